"""The items behind a CAV, and what refitting it on some of them shows."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from embedstore.bank import ConceptBank
from embedstore.concepts import fit_cav
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import track
from embedstore.records import Embeddings
from pcbm.analysis.gap import FEWEST
from pcbm.analysis.likeness import Population
from pcbm.analysis.stability import cav_stability

if TYPE_CHECKING:
    from embedstore import Store

_NEARLY_ALL, _MOST = 0.95, 0.8


@dataclass(frozen=True)
class Examples:
    """The items that a CAV was fitted on."""

    positives: Embeddings
    negatives: Embeddings
    method: Literal["svm", "mean"]
    c: float | None

    @classmethod
    def of(cls, store: "Store", bank: ConceptBank, concept: str) -> "Examples | None":
        """None for anything but a CAV whose examples are still in the store."""
        facts = bank.details.get(concept, {})
        if not (facts.get("positives") and facts.get("negatives")):
            return None
        try:
            origin = store.concepts.get(facts["bank"]).origin if "bank" in facts else bank.origin
            data = store.embeddings(origin["dataset"], bank.space, ids=[*facts["positives"], *facts["negatives"]])
        except (NotFoundError, InputError, KeyError):
            return None
        positive = np.arange(len(data)) < len(facts["positives"])
        return cls(data.take(positive), data.take(~positive), origin.get("method", "svm"), facts.get("c"))

    def stability(self, population: Population, seed: int) -> float | None:
        sides = self.positives.vectors, self.negatives.vectors
        return cav_stability(*sides, population, method=self.method, c=self.c, seed=seed)

    def one_class(self, classes: Container[str]) -> str | None:
        """The class that nearly all the positives have, and few of the negatives."""
        for label in self.positives.classes if len(self.positives) >= FEWEST else ():
            shares = self.positives.has_label(label).mean(), 1 - self.negatives.has_label(label).mean()
            if label in classes and shares[0] >= _NEARLY_ALL and shares[1] >= _MOST:
                return label
        return None


def blind_banks(store: "Store", bank: ConceptBank, held_out: Sequence[np.ndarray]) -> list[ConceptBank]:
    """For each set of held-out vectors, the bank with its CAVs refitted without them.

    CAVs are often fitted on training items, on which they then look far better than they are.
    """
    fitted = {row: one for row, name in enumerate(bank.names) if (one := Examples.of(store, bank, name))}
    if not fitted:
        return [bank] * len(held_out)
    banks = []
    for held in track(held_out, "Refitting CAVs"):
        hidden, vectors, intercepts = {one.tobytes() for one in held}, bank.vectors.copy(), bank.intercepts.copy()
        for row, examples in fitted.items():
            sides = examples.positives.vectors, examples.negatives.vectors
            kept = [side[[one.tobytes() not in hidden for one in side]] for side in sides]
            if all(map(len, kept)) and sum(map(len, kept)) < sum(map(len, sides)):
                cav = fit_cav(kept[0], kept[1], method=examples.method, c=examples.c)
                if cav.vector.any():
                    vectors[row], intercepts[row] = cav.vector, cav.intercept
        banks.append(replace(bank, vectors=vectors, intercepts=intercepts))
    return banks
