"""The marks that verify concepts. They stay in the store, so that the commands' cards show them too."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np

from embedstore.core import Artifact, ConceptBank
from pcbm.analysis.verification import Verification, items_to_mark, verification
from pcbm.stored.banks import own_name
from pcbm.stored.evidence import Evidence

__all__ = ["KIND", "SavedMarks", "check_marks"]

KIND = "marks"


class SavedMarks:
    """Which of a dataset's items were marked as showing each concept."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._saved = {one.name: one.meta["shown"] for one in evidence.store.artifacts.describe(KIND)}

    def of(self, bank: ConceptBank, concept: str) -> dict[str, bool]:
        return self._saved.get(self._key(bank, concept), {})

    def judge(self, bank: ConceptBank, concept: str, feature: np.ndarray) -> Verification | None:
        """None where no item of the evidence is marked."""
        marks, ids = self.of(bank, concept), self._evidence.data.ids
        rows = np.flatnonzero(np.isin(ids, list(marks))).tolist() if marks else []
        return verification(feature, rows, [marks[ids[row]] for row in rows]) if rows else None

    def next_items(self, bank: ConceptBank, concept: str, count: int) -> list[str]:
        """Unmarked items that the concept was not fitted on. Marks can drop it from training, so they avoid `test`."""
        data = self._evidence.data
        training, unseen = data.splits != "test", self._evidence.unseen(bank, concept)
        usable = ~np.isin(data.ids, list(self.of(bank, concept)))
        if training.any():
            usable &= training
        if unseen is not None:
            usable &= unseen
        feature = data.vectors @ bank.vectors[bank.index(concept)]
        return data.ids[items_to_mark(feature, usable, count, self._evidence.seed)].tolist()

    def save(self, bank: ConceptBank, concept: str, shown: Mapping[str, bool]) -> None:
        """Replace the concept's marks."""
        store, dataset, key = self._evidence.store, self._evidence.data.dataset, self._key(bank, concept)
        if shown:
            store.items(dataset, ids=list(shown))  # refuses an unknown id
        meta = {"dataset": dataset, "concept": own_name(bank, concept), "shown": dict(shown)}
        store.artifacts.save(KIND, Artifact(key, bank.space, meta, {}), replace=True)
        self._saved[key] = dict(shown)

    def _key(self, bank: ConceptBank, concept: str) -> str:
        """The direction chose the items, so the marks follow it into a merged bank, and a corrected one starts anew."""
        names = json.dumps([self._evidence.data.dataset, own_name(bank, concept)]).encode()
        return hashlib.sha256(names + bank.vectors[bank.index(concept)].tobytes()).hexdigest()[:16]


def check_marks(saved: Artifact) -> None:
    """Raise unless an uploaded artifact can be read as marks."""
    if not all(isinstance(shown, bool) for shown in saved.meta["shown"].values()):
        raise ValueError("A mark is true or false.")
