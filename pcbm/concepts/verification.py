"""The marks that verify concepts. They stay in the store, so that the commands' cards show them too."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from embedstore.core import Artifact, ConceptBank
from pcbm.concepts.agreement import Verification, items_to_mark, verification
from pcbm.concepts.banks import own_name
from pcbm.concepts.evidence import Evidence

KIND = "marks"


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
