"""The items that must stay out of a score: copies of training items, and files that have been deleted."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedstore.core import Embeddings, unit
from embedstore.errors import counted
from embedstore.feedback import note, progress
from pcbm.subjects.data import TRAINING_SPLITS, batches, split_names
from pcbm.subjects.seen import Exposure

_WIDTH = 128  # random directions, along which neighbours are sought
_NEIGHBOURS = 2  # however far: recompression alone can halve the cosine of two vectors
_SIDE = 16
_SAME_PICTURE = 0.2  # no cell of two copies differs by more, in standard deviations of the picture
_MOST_PAIRS = 2 * 10**9
_AT_ONCE = 2000  # pictures
_BLOCK = 2**24  # similarities held at once


@dataclass(frozen=True)
class Screened:
    """Ids of one split. The copies are left out; items that are merely `seen` stay, and flatter the score."""

    copies: frozenset[str]
    deleted: frozenset[str]
    seen: frozenset[str]

    def kept(self, data: Embeddings) -> Embeddings:
        if not self.copies and not self.deleted:
            return data
        return data.take([row for row, id in enumerate(data.ids) if id not in self.copies and id not in self.deleted])

    @property
    def caveats(self) -> list[str]:
        reasons = {
            "that the model was trained on, or their copies": self.copies,
            "whose files are deleted": self.deleted,
        }
        return [
            f"The score leaves out items {why}: {len(ids):,}, such as {min(ids)}."
            for why, ids in reasons.items()
            if ids
        ]


def screen(exposure: Exposure, split: str) -> Screened:
    """Copies are left out of the test split only, and only if something is then left to score."""
    store, info = exposure.store, exposure.store.datasets(exposure.dataset)[0]
    pictures = split == "test" and info.modality == "image" and info.with_media > 0
    ids, seen, points = set[str](), set[str](), []
    for batch in batches(store, info.name, exposure.space, split_names(split)):
        known = exposure.surely_seen(batch)
        ids.update(batch.ids.tolist())
        seen.update(batch.ids[known].tolist())
        points += [_projected(batch.take(~known))] if pictures and not known.all() else []
    if points:
        seen.update(_saved_again(exposure, points))
    deleted = frozenset(store.deleted(info.name, split=None if split == "all" else split))
    if split == "test" and ids - seen - deleted:
        return Screened(frozenset(seen - deleted), deleted, frozenset())
    return Screened(frozenset(), deleted, frozenset(seen - deleted))


def _projected(data: Embeddings) -> tuple[np.ndarray, np.ndarray]:
    directions = np.random.default_rng(0).standard_normal((data.space.dim, _WIDTH), np.float32)
    return data.ids, data.vectors @ directions


def _saved_again(exposure: Exposure, scored: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[str]:
    """Resized or recompressed copies. Vectors only propose them: a good model puts a whole class close together."""
    if not exposure.splits and not exposure.record:
        return []
    source = batches(exposure.store, exposure.dataset, exposure.space, TRAINING_SPLITS)
    taught = [_projected(batch.take(exposure.surely_seen(batch))) for batch in source]
    if not any(len(ids) for ids, _ in taught):
        return []
    (ids, points), (taught_ids, known) = (map(np.concatenate, zip(*parts, strict=True)) for parts in (scored, taught))
    if len(points) * len(known) > _MOST_PAIRS:
        note(f"Among {counted(len(points) + len(known))}, only exact copies of training items are looked for.")
        return []
    points, known = unit(points - known.mean(axis=0)), unit(known - known.mean(axis=0))
    copies, step = [], int(np.clip(_BLOCK // len(known), 1, _AT_ONCE))
    with progress("Looking for copies", len(points)) as advance:
        for start in range(0, len(points), step):
            cosines, block = points[start : start + step] @ known.T, ids[start : start + step]
            ours, same = _grids(exposure, block), np.zeros(len(block), bool)
            for _ in range(_NEIGHBOURS):
                nearest = cosines.argmax(axis=1)
                cosines[np.arange(len(block)), nearest] = -np.inf
                furthest = np.abs(ours - _grids(exposure, taught_ids[nearest])).max(axis=(1, 2))
                same |= furthest < _SAME_PICTURE * ours.std(axis=1).mean(axis=1)
            copies += block[same].tolist()
            advance(len(block))
    return copies


def _grids(exposure: Exposure, ids: np.ndarray) -> np.ndarray:
    """Items × cells × colours. An item without a picture is NaN, and so like no other."""
    from PIL import Image

    distinct, rows = np.unique(ids, return_inverse=True)
    grids = np.full((len(distinct), _SIDE**2, 3), np.nan, np.float32)
    for at, jpeg in enumerate(exposure.store.thumbnails(distinct.tolist(), exposure.dataset)):
        if jpeg is not None:
            picture = Image.open(io.BytesIO(jpeg))
            picture.draft("RGB", (4 * _SIDE, 4 * _SIDE))
            grids[at] = np.asarray(picture.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)).reshape(
                -1, 3
            )
    return grids[rows]
