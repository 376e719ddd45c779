"""CAVs as they would be without the held-out items.

CAVs are often fitted on the task's own training items, on which they then look far better than they are.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from embedstore.concepts import Recognizer, fit_cav
from embedstore.core import ConceptBank, Embeddings, Projection
from embedstore.feedback import warn

_NOTABLE = 0.05  # a smaller share of the items moves a validation score by next to nothing


@dataclass(frozen=True)
class Examples:
    """The items that a CAV was fitted on."""

    positives: Embeddings
    negatives: Embeddings
    c: float | None  # of the SVM; a difference of means has none

    @property
    def method(self) -> Literal["svm", "mean"]:
        return "mean" if self.c is None else "svm"


def example_ids(facts: Mapping[str, Any]) -> list[list[str]]:
    """The positives and the negatives in a concept's details. Empty for anything but a CAV."""
    sides = [facts.get("positives", []), facts.get("negatives", [])]
    return sides if all(sides) else []


def blind_bank(bank: ConceptBank, examples: Mapping[str, Examples], held_out: np.ndarray) -> ConceptBank:
    """The bank with these CAVs refitted without the examples that have one of the `held_out` vectors."""
    if not examples:
        return bank
    hidden, vectors, intercepts = {one.tobytes() for one in held_out}, bank.vectors.copy(), bank.intercepts.copy()
    for concept, own in examples.items():
        sides = own.positives.vectors, own.negatives.vectors
        kept = [side[[one.tobytes() not in hidden for one in side]] for side in sides]
        if all(map(len, kept)) and sum(map(len, kept)) < sum(map(len, sides)):
            cav = fit_cav(kept[0], kept[1], method=own.method, c=own.c)
            if cav.vector.any():
                vectors[bank.index(concept)], intercepts[bank.index(concept)] = cav.vector, cav.intercept
    return replace(bank, vectors=vectors, intercepts=intercepts)


class BlindFeatures:
    """`Rows.blind` for the rows with these `vectors`, where some of the bank's CAVs may stem from `data`."""

    def __init__(self, bank: ConceptBank, projection: Projection, data: Embeddings, vectors: np.ndarray) -> None:
        self._bank, self._projection, self._data, self._vectors = bank, projection, data, vectors
        self._banks: dict[int, ConceptBank] = {}  # the sparsity and the residual are chosen on the same folds

    def __call__(self, held_out: np.ndarray) -> np.ndarray:
        if (key := hash(held_out.tobytes())) not in self._banks:
            self._banks[key] = blind_bank(self._bank, self._examples, held_out)
        return self._banks[key].project(self._vectors, self._projection)

    @cached_property
    def _examples(self) -> dict[str, Examples]:
        bank, data, recognizer = self._bank, self._data, Recognizer(self._data)
        rows = {data.ids[row]: row for row in np.flatnonzero(recognizer.fitted(bank)).tolist()}
        found = {}
        for concept, facts in bank.details.items():
            if (sides := example_ids(facts)) and all(id in rows for side in sides for id in side):
                positives, negatives = (data.take([rows[id] for id in side]) for side in sides)
                found[concept] = Examples(positives, negatives, facts.get("c"))
        if (seen := recognizer.fitted(bank, set(bank.names) - set(found))).mean() >= _NOTABLE:
            warn(
                f"CAVs of {bank.name!r} were fitted on {seen.sum():,} of the {len(seen):,} training items, and cannot "
                "be refitted without them here. Settings are then chosen on validation scores that are too high. "
                "Fit the CAVs on this dataset itself, or on other items."
            )
        return found
