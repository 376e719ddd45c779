"""Checks imported vectors against what their backbone makes of the same files."""

from collections.abc import Sequence

import numpy as np

from embedstore import media
from embedstore.backbones.protocols import Backbone
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, SpaceMismatchError
from embedstore.spelling import option
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables

SAMPLE_SIZE = 4
MIN_AGREEMENT = 0.95  # mean cosine; leaves room for another JPEG decoder or a resized copy, not for other weights


def check_declared(tables: Tables, record: SpaceRecord, backbone: Backbone) -> None:
    """Refuse a backbone that does not give the vectors which were imported under its name."""
    for name, dataset in tables.catalog.read().datasets.items():
        if record.table in dataset.spaces:
            view = tables.view(name, record)
            rows = view.embedded(np.flatnonzero(view.items.rows["has_media"].to_numpy()))
            rows = rows[:: max(1, len(rows) // SAMPLE_SIZE)][:SAMPLE_SIZE]
            samples = []
            for item, vector in zip(view.items.items(rows), view.read(rows), strict=True):
                try:
                    samples.append((tables.media_of(item), vector))
                except EmbedstoreError:
                    continue  # the file has gone or changed, so it proves nothing
            check_agreement(backbone, samples)


def embed_bytes(backbone: Backbone, datas: Sequence[bytes]) -> np.ndarray:
    vectors = [np.empty((0, backbone.space.dim), np.float32)]
    for start in range(0, len(datas), backbone.batch_size):
        batch = datas[start : start + backbone.batch_size]
        decoded = (media.decode(data, backbone.space.modality, min_side=backbone.min_side) for data in batch)
        vectors.append(backbone.embed([backbone.prepare(one) for one in decoded]))
    return np.concatenate(vectors)


def check_agreement(backbone: Backbone, samples: Sequence[tuple[bytes, np.ndarray]]) -> None:
    """Refuse imported vectors that the backbone they were declared to come from does not give."""
    if samples:
        ours = embed_bytes(backbone, [data for data, _ in samples])
        require_agreement(backbone.space, ours, np.stack([vector for _, vector in samples]))


def require_agreement(space: Space, ours: np.ndarray, theirs: np.ndarray) -> None:
    """`ours` are the backbone's own vectors of some files, and `theirs` those that were imported for them."""
    lengths = np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1)
    cosine = float(np.mean((ours * theirs).sum(axis=1) / np.maximum(lengths[0] * lengths[1], 1e-12)))
    scale = float(lengths[1].mean() / max(lengths[0].mean(), 1e-12))
    if cosine < MIN_AGREEMENT or not 0.8 < scale < 1.25:
        raise SpaceMismatchError(
            f"The imported vectors do not come from {space.name}: on {len(ours)} of their files it gives "
            f"cosine {cosine:.2f} to them, and they are {scale:.2f} times as long. "
            f"Import them unnormalised, with the right {option('backbone')}."
        )
