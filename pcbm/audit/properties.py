"""What the store knows of items besides their vectors: metadata, and plain measures of their files."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore import media
from embedstore.errors import EmbedstoreError
from embedstore.feedback import track
from pcbm.audit.duplicates import fingerprint
from pcbm.audit.sources.measures import BANDS, CLIP_MEASURES, PICTURE_MEASURES, clip_measures, picture_measures, timbre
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
    """Each plain measure of these items, and a clip's timbre. An item without a file has NaN. None is taken twice."""
    if not len(ids):
        return {}
    names, bands = (CLIP_MEASURES, BANDS) if modality == "audio" else (PICTURE_MEASURES, 0)
    hashes = [str(item.content_hash) for item in store.items(dataset, ids=ids)]
    id_of = dict(zip(hashes, ids, strict=True))

    def measured(wanted: Sequence[str]) -> np.ndarray:
        chosen = [id_of[one] for one in wanted]
        table = np.full((len(chosen), len(names) + bands), _UNKNOWN, np.float32)
        files = _clips(store, dataset, chosen) if bands else thumbnails(store, dataset, chosen)
        for row, file in zip(table, track(files, "Measuring the items", len(chosen)), strict=True):
            if isinstance(file, media.Clip):
                row[:] = *map(clip_measures(file.samples, file.rate).get, names), *timbre(file.samples, file.rate)
            elif file is not None:
                row[:] = list(map(picture_measures(file).get, names))
        return np.nan_to_num(table, nan=_UNKNOWN)  # the store's cache takes only finite numbers

    table = store.cached_texts(f"measures 2: {names}{' and timbre' * bool(bands)}", hashes, measured)
    missing = np.flatnonzero(table[:, 0] == _UNKNOWN)
    if len(missing):  # a file may have come back
        table[missing] = measured([hashes[row] for row in missing])
    table = np.where(table == _UNKNOWN, np.nan, table)
    return dict(zip(names, table.T.astype(float), strict=False)) | ({"timbre": table[:, -bands:]} if bands else {})


def fingerprints(store: "StoreLike", dataset: str, ids: Sequence[str]) -> np.ndarray:
    """Each picture's fingerprint, or zeros for an item that has none."""
    pictures = track(thumbnails(store, dataset, ids), "Looking for duplicates", len(ids))
    return np.array([fingerprint(picture) for picture in pictures])


def _clips(store: "StoreLike", dataset: str, ids: Sequence[str]) -> Iterator[media.Clip | None]:
    for id in ids:
        try:
            clip = media.decode(store.media(id, dataset), "audio")
        except EmbedstoreError:  # the file has gone since it was ingested
            clip = None
        yield clip if isinstance(clip, media.Clip) else None
