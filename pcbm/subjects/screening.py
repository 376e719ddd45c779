"""The items that must stay out of a score: copies of training items, and files that have been deleted."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings, unit
from embedstore.errors import counted
from embedstore.feedback import note
from pcbm.subjects.data import TRAINING_SPLITS, batches, split_names
from pcbm.subjects.seen import Exposure

if TYPE_CHECKING:
    from embedstore import StoreLike

_WIDTH = 64  # random directions, along which neighbours are sought
_NEAR = 0.8  # the cosine of centred vectors from which two pictures are compared
_SIDE = 16
_SAME_PICTURE = 0.2  # no cell of two copies differs by more, in standard deviations of the picture
_MOST_PAIRS = 4 * 10**9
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
    deleted = _deleted(store, info.name, split) if info.with_media else frozenset()
    if split == "test" and ids - seen - deleted:
        return Screened(frozenset(seen - deleted), deleted, frozenset())
    return Screened(frozenset(), deleted, frozenset(seen - deleted))


def _deleted(store: "StoreLike", dataset: str, split: str) -> frozenset[str]:
    """If every file has gone, the folder has moved or the store has, and the items still count."""
    files = {
        item.id: item.source for item in store.items(dataset, split=None if split == "all" else split) if item.source
    }
    gone = frozenset(id for id, file in files.items() if not Path(file).exists())
    return gone if len(gone) < len(files) else frozenset()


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
    copies, step = [], max(1, _BLOCK // len(known))
    for start in range(0, len(points), min(step, 1000)):
        cosines = points[start : start + min(step, 1000)] @ known.T
        near = np.flatnonzero(cosines.max(axis=1) >= _NEAR)
        if len(near):
            pairs = ids[start + near].tolist(), taught_ids[cosines[near].argmax(axis=1)].tolist()
            ours, theirs = (exposure.store.thumbnails(side, exposure.dataset) for side in pairs)
            copies += [id for id, one, other in zip(pairs[0], ours, theirs, strict=True) if _same_picture(one, other)]
    return copies


def _same_picture(one: bytes | None, other: bytes | None) -> bool:
    from PIL import Image

    if one is None or other is None:
        return False
    ours, theirs = (
        np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), float)
        for jpeg in (one, other)
    )
    return bool(np.abs(ours - theirs).max() < _SAME_PICTURE * ours.std(axis=(0, 1)).mean())
