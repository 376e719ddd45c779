"""What the store knows of items besides their vectors: metadata, and plain measures of their files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore import media
from embedstore.errors import EmbedstoreError
from embedstore.feedback import track
from pcbm.audit.duplicates import fingerprint
from pcbm.audit.sources.measures import CLIP_MEASURES, PICTURE_MEASURES, clip_measures, picture_measures
from pcbm.stats.slices import value_name
from pcbm.subjects.pictures import thumbnails

if TYPE_CHECKING:
    from embedstore import StoreLike

_UNKNOWN = -1000.0  # below any measure


def metadata_columns(store: "StoreLike", dataset: str, ids: Sequence[str]) -> dict[str, list[Any]]:
    """Every metadata column, with a value or None for each of these items."""
    items = store.items(dataset, ids=ids)
    names = dict.fromkeys(name for item in items for name in item.metadata)
    columns = {name: [item.metadata.get(name) for item in items] for name in names}
    groups = [item.group for item in items]
    if any(groups) and not any(list(map(value_name, values)) == groups for values in columns.values()):
        columns["group"] = groups
    return columns


def measure(store: "StoreLike", dataset: str, ids: Sequence[str], modality: str) -> dict[str, np.ndarray]:
    """Each plain measure of these items. It is NaN for an item that has no file. A file is measured only once."""
    if not len(ids):
        return {}
    names = CLIP_MEASURES if modality == "audio" else PICTURE_MEASURES
    hashes = [str(item.content_hash) for item in store.items(dataset, ids=ids)]
    id_of = dict(zip(hashes, ids, strict=True))

    def measured(wanted: Sequence[str]) -> np.ndarray:
        chosen = [id_of[one] for one in wanted]
        if modality == "audio":
            rows = [_of_clip(store, dataset, id) for id in track(chosen, "Measuring clips")]
        else:
            pictures = track(thumbnails(store, dataset, chosen), "Measuring pictures", len(chosen))
            rows = [picture_measures(one) if one else {} for one in pictures]
        return np.array([[row.get(name, np.nan) for name in names] for row in rows], np.float32)

    # The store's cache takes only finite numbers, and a file that was missing may have come back.
    table = store.cached_texts(f"measures 2: {names}", hashes, lambda new: np.nan_to_num(measured(new), nan=_UNKNOWN))
    unknown = np.flatnonzero((table == _UNKNOWN).any(axis=1))
    if len(unknown):
        table[unknown] = measured([hashes[row] for row in unknown])
    return dict(zip(names, table.T.astype(float), strict=True))


def fingerprints(store: "StoreLike", dataset: str, ids: Sequence[str]) -> np.ndarray:
    """Each picture's fingerprint, or zeros for an item that has none."""
    pictures = track(thumbnails(store, dataset, ids), "Looking for duplicates", len(ids))
    return np.array([fingerprint(picture) for picture in pictures])


def _of_clip(store: "StoreLike", dataset: str, id: str) -> dict[str, float]:
    try:
        clip = media.decode(store.media(id, dataset), "audio")
    except EmbedstoreError:  # the file has gone since it was ingested
        return {}
    assert isinstance(clip, media.Clip)
    return clip_measures(clip.samples, clip.rate)
