"""Which rows are for a concept, and which are against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from embedstore.core.records import Embeddings, Item
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import note, warn

__all__ = ["Pool", "example_pools", "label_pools", "marked_masks", "marked_pool", "mask", "within"]


@dataclass(frozen=True, eq=False)
class Pool:
    """Boolean masks of the rows known to show a concept, and of those known not to.

    With `assumed`, the negatives are merely unmarked. Some may show the concept, so nothing is scored on them.
    """

    positive: np.ndarray
    negative: np.ndarray
    assumed: bool = False

    def __repr__(self) -> str:
        return f"Pool({self.positive.sum():,} positives, {self.negative.sum():,} negatives)"


def label_pools(data: Embeddings) -> dict[str, Pool]:
    """A pool for each label. An unlabelled item is a negative only where items can have several labels."""
    rows: dict[str, list[int]] = {}
    for row, labels in enumerate(data.labels):
        for label in labels:
            rows.setdefault(label, []).append(row)
    known = np.array([bool(labels) for labels in data.labels]) | data.multilabel
    masks = {label: mask(len(data), rows[label]) for label in sorted(rows)}
    return {label: Pool(present, known & ~present) for label, present in masks.items()}


def example_pools(data: Embeddings, items: Sequence[Item]) -> dict[str, Pool]:
    """From example folders. A concept with no negatives of its own takes the other concepts' positives."""
    metadata = {item.id: item.metadata for item in items}
    concepts = np.array([metadata[id]["concept"] for id in data.ids.tolist()])
    present = np.array([metadata[id]["present"] for id in data.ids.tolist()], bool)
    contents = np.unique(data.hashes, return_inverse=True)[1]
    pools, borrowers = {}, []
    for concept in sorted(set(concepts.tolist())):
        own = concepts == concept
        negative = own & ~present
        if not negative.any():
            negative = present & ~np.isin(contents, contents[own])
            borrowers.append(concept)
        pools[concept] = Pool(own & present, negative)
    if borrowers:
        note(f"The other concepts' examples serve as the negatives of {listing(borrowers, 5)}.")
    return pools


def marked_pool(data: Embeddings, concept: str, positives: Sequence[str], negatives: Sequence[str]) -> Pool:
    """From ids. With no negatives, every other row is assumed to be one."""
    positive, negative = marked_masks(data, concept, positives, negatives)
    if negatives:
        return Pool(positive, negative)
    note(f"Random items stand in for the negatives of {concept!r}, so it has no score. Mark some that do not show it.")
    return Pool(positive, ~positive, assumed=True)


def marked_masks(
    data: Embeddings, concept: str, positives: Sequence[str], negatives: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each side, once the ids are checked."""
    if unknown := set(positives).union(negatives).difference(data.ids.tolist()):
        raise not_found("item", min(unknown), data.ids.tolist())
    if both := sorted(set(positives).intersection(negatives)):
        raise InputError(f"{listing(both)} cannot be both for and against {concept!r}. Mark each item once.")
    positive, negative = (np.array([id in side for id in data.ids], bool) for side in (set(positives), set(negatives)))
    if tested := data.ids[(positive | negative) & (data.splits == "test")].tolist():
        warn(f"Test items never shape a concept, so {concept!r} does without {listing(tested, 5)}.")
    return positive, negative


def within(pools: Mapping[str, Pool], usable: np.ndarray) -> dict[str, Pool]:
    """The pools, less the rows that are not usable."""
    return {
        concept: Pool(pool.positive & usable, pool.negative & usable, pool.assumed) for concept, pool in pools.items()
    }


def mask(size: int, rows: list[int]) -> np.ndarray:
    chosen = np.zeros(size, bool)
    chosen[rows] = True
    return chosen
