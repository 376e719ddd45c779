"""The items that must stay out of a score: copies of training items, and files that have been deleted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from embedstore.core import Embeddings, unit
from embedstore.feedback import progress
from pcbm.core.neighbours import exactly_nearest, nearest, projected
from pcbm.subjects.data import TRAINING_SPLITS, batches, split_names
from pcbm.subjects.pictures import SAME_PICTURE, grid, thumbnails
from pcbm.subjects.seen import Exposure

_NEIGHBOURS = 2  # however far: recompression alone can halve the cosine of two vectors
_MOST_PAIRS = 2 * 10**9  # that are all compared
_AT_ONCE = 2000  # pictures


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
    return data.ids, projected(data.vectors)


def _saved_again(exposure: Exposure, scored: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[str]:
    """Resized or recompressed copies. Vectors only propose them: a good model puts a whole class close together."""
    if not exposure.splits and not exposure.record:
        return []
    source = batches(exposure.store, exposure.dataset, exposure.space, TRAINING_SPLITS)
    taught = [_projected(batch.take(exposure.surely_seen(batch))) for batch in source]
    if not any(len(ids) for ids, _ in taught):
        return []
    (ids, points), (taught_ids, known) = (map(np.concatenate, zip(*parts, strict=True)) for parts in (scored, taught))
    points, known = unit(points - known.mean(axis=0)), unit(known - known.mean(axis=0))
    few = len(points) * len(known) <= _MOST_PAIRS
    proposed = exactly_nearest(points, known, _NEIGHBOURS) if few else nearest(points, known)[:, None]
    copies = []
    with progress("Looking for copies", len(ids)) as advance:
        for start in range(0, len(ids), _AT_ONCE):
            block = slice(start, start + _AT_ONCE)
            ours, theirs = _grids(exposure, ids[block, None]), _grids(exposure, taught_ids[proposed[block]])
            furthest = np.abs(ours - theirs).max(axis=(2, 3)).min(axis=1)
            copies += ids[block][furthest < SAME_PICTURE * ours.std(axis=2).mean(axis=(1, 2))].tolist()
            advance(len(ours))
    return copies


def _grids(exposure: Exposure, ids: np.ndarray) -> np.ndarray:
    """Cells × colours for each id of a table of them."""
    distinct, rows = np.unique(ids, return_inverse=True)
    pictures = thumbnails(exposure.store, exposure.dataset, distinct.tolist())
    return np.array([grid(one) for one in pictures], np.float32)[rows.reshape(ids.shape)]
