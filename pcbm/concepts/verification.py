"""Checking a concept against a person's marks, where no label says which items show it.

The marks stay in the store, so that the commands' cards show them too.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import Any, Literal

import numpy as np

from embedstore.core import Artifact, ConceptBank
from pcbm.concepts.banks import own_name
from pcbm.concepts.evidence import Evidence

KIND = "marks"
_LEVEL = 0.05
_FEWEST = 5  # top items; fewer could not fail even if none showed the concept


@dataclass(frozen=True)
class Verification:
    """How many of the marked items show the concept: of its top items, and of random ones from its lower half.

    The items are chosen by their scores, so an AUROC on them would flatter the concept, and none is given.
    """

    top_shown: int
    top_marked: int
    low_shown: int
    low_marked: int
    within: str | None  # the class that all the items were taken from, for a concept that follows it closely
    p_value: float  # Fisher's one-sided exact test that top items show it more often
    verdict: Literal["fails", "doubtful", "unverified", "sound"]
    text: str


def items_to_mark(
    feature: np.ndarray, usable: np.ndarray, count: int, seed: int, classes: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Rows among the `usable`: half the highest, half random from below the median, in an order that hides which.

    `classes` are the masks of those that the concept spans. They take turns to give the highest.
    """
    if not len(feature):
        return np.zeros(0, int)
    generator, high = np.random.default_rng(seed), feature > np.median(feature)
    top, low = np.flatnonzero(usable & high), np.flatnonzero(usable & ~high)
    top = top[np.argsort(-feature[top], kind="stable")]
    turns = np.full(len(top), len(top))
    for members in classes:
        turns[members[top]] = np.arange(np.count_nonzero(members[top]))
    top = top[np.argsort(turns, kind="stable")]
    return generator.permutation(np.concatenate([top[: count // 2], generator.permutation(low)[: count // 2]]))


def verification(
    feature: np.ndarray, rows: Sequence[int], shown: Sequence[bool], within: str | None = None
) -> Verification:
    """Judge a concept's feature by the marks of the rows that `items_to_mark` chose, perhaps `within` a class."""
    high, marks = feature[list(rows)] > np.median(feature), np.array(shown, bool)
    top_shown, top, low_shown, low = (int(mask.sum()) for mask in (marks & high, high, marks & ~high, ~high))
    total = top_shown + low_shown
    as_uneven = sum(comb(top, some) * comb(low, total - some) for some in range(top_shown, total + 1))
    p_value = as_uneven / comb(top + low, total)
    as_few = sum(comb(top, some) for some in range(top_shown + 1)) / 2**top  # if half of the top items showed it

    verdict: Literal["fails", "doubtful", "unverified", "sound"]
    if top < _FEWEST:
        verdict, conclusion = "unverified", "That is too few to tell. Mark more."
    elif p_value < _LEVEL and 2 * top_shown > top:
        verdict, conclusion = "sound", "It finds the concept."
    elif as_few < _LEVEL:
        verdict, conclusion = "fails", "It mostly finds something else, or few items here show it."
    elif within and top_shown == top and low_shown == low:
        verdict, conclusion = "doubtful", "Here the concept cannot be told from the class. Add items that lack it."
    else:
        verdict, conclusion = "doubtful", "More marks may settle it."
    counts = f"{top_shown} of its {top} top items show it, against {low_shown} of {low} that score low"
    text = f"As marked{f' within the class {within!r}' if within else ''}, {counts}. {conclusion}"
    return Verification(top_shown, top, low_shown, low, within, p_value, verdict, text)


class SavedMarks:
    """Which of a dataset's items were marked as showing each concept."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._saved = {one.name: one.meta for one in evidence.store.artifacts.describe(KIND)}

    def of(self, bank: ConceptBank, concept: str) -> dict[str, bool]:
        return self._saved.get(self._key(bank, concept), {}).get("shown", {})

    def judge(self, bank: ConceptBank, concept: str, feature: np.ndarray) -> Verification | None:
        """None where no item of the evidence is marked."""
        marks = self.of(bank, concept)
        if not marks:
            return None
        within = self._within(bank, concept, None)
        among = self._members(within)
        ids = self._evidence.data.ids[among]
        rows = np.flatnonzero(np.isin(ids, list(marks))).tolist()
        return verification(feature[among], rows, [marks[ids[row]] for row in rows], within) if rows else None

    def next_items(
        self, bank: ConceptBank, concept: str, count: int, within: str | None = None, across: Sequence[str] = ()
    ) -> list[str]:
        """Unmarked items that the concept was not fitted on. Marks can drop it from training, so they avoid `test`."""
        data, among = self._evidence.data, self._members(self._within(bank, concept, within))
        training, unseen = data.splits != "test", self._evidence.unseen(bank, concept)
        usable = ~np.isin(data.ids, list(self.of(bank, concept)))
        if training.any():
            usable &= training
        if unseen is not None:
            usable &= unseen
        feature = data.vectors @ bank.vectors[bank.index(concept)]
        classes = [data.has_label(label)[among] for label in across]
        rows = items_to_mark(feature[among], usable[among], count, self._evidence.seed, classes)
        return list(data.ids[among][rows].tolist())

    def save(self, bank: ConceptBank, concept: str, shown: Mapping[str, bool], within: str | None = None) -> None:
        """Replace the concept's marks. `within` is the class that their items were taken from."""
        store, dataset, key = self._evidence.store, self._evidence.data.dataset, self._key(bank, concept)
        if shown:
            store.items(dataset, ids=list(shown))  # refuses an unknown id
        meta: dict[str, Any] = {"dataset": dataset, "concept": own_name(bank, concept), "shown": dict(shown)}
        meta["within"] = self._within(bank, concept, within)
        store.artifacts.save(KIND, Artifact(key, bank.space, meta, {}), replace=True)
        self._saved[key] = meta

    def _within(self, bank: ConceptBank, concept: str, wanted: str | None) -> str | None:
        """Further marks are taken where the first ones were."""
        return self._saved[self._key(bank, concept)].get("within") if self.of(bank, concept) else wanted

    def _members(self, label: str | None) -> np.ndarray:
        data = self._evidence.data
        return np.ones(len(data), bool) if label is None else data.has_label(label)

    def _key(self, bank: ConceptBank, concept: str) -> str:
        """The direction chose the items, so the marks follow it into a merged bank, and a corrected one starts anew."""
        names = json.dumps([self._evidence.data.dataset, own_name(bank, concept)]).encode()
        return hashlib.sha256(names + bank.vectors[bank.index(concept)].tobytes()).hexdigest()[:16]


def check_marks(saved: Artifact) -> None:
    """Raise unless an uploaded artifact can be read as marks."""
    if not all(isinstance(shown, bool) for shown in saved.meta["shown"].values()):
        raise ValueError("A mark is true or false.")
