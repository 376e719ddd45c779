"""What an edit asks for: the entry of a model's history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from embedstore.errors import InputError, not_found
from pcbm.core.bottleneck import Bottleneck

METHODS = {
    "project": "Takes the concept's direction out of the other concepts and any residual, and refits the concepts.",
    "erase": "Regresses the concept out of the other concepts and any residual within each class, and refits.",
    "refit": "Selects and fits the weights again without the concept, and leaves the other concepts as they are.",
    "neutralize": "Sets the weight to zero, and moves its average contribution into the bias.",
    "prune": "Sets the weight to zero in raw feature units, and leaves the bias.",
    "prune-normalize": "Prunes, then scales the class's other weights back to their former L1 norm.",
    "fine-tune": "Trains on labelled items of the target domain too.",
}
DEFAULT_METHOD = "project"
ERASING = ("project", "erase")  # these change the bank
ZEROING = ("neutralize", "prune", "prune-normalize")  # these fit nothing


@dataclass(frozen=True)
class Edit:
    """Concepts go by name, so an edit means the same in any model that has them."""

    concepts: tuple[str, ...]
    label: str | None = None  # None for every class
    method: str = DEFAULT_METHOD
    target: dict[str, Any] | None = None  # the stored items that fine-tuning used: dataset, split, seed and digest

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise not_found("method", self.method, METHODS)
        if not self.concepts and self.method != "fine-tune":
            raise InputError("An edit needs a concept. Name one with --concept.")

    @classmethod
    def of(cls, concepts: str | Sequence[str], label: Any = None, method: str | None = None) -> "Edit":
        names = [concepts] if isinstance(concepts, str) else map(str, concepts)
        return cls(tuple(dict.fromkeys(names)), None if label is None else str(label), method or DEFAULT_METHOD)

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Edit":
        return cls(tuple(entry["concepts"]), entry["label"], entry["method"], entry.get("target"))

    def entry(self) -> dict[str, Any]:
        entry = {"method": self.method, "concepts": list(self.concepts), "label": self.label}
        return entry if self.target is None else {**entry, "target": self.target}

    def rows(self, bottleneck: Bottleneck) -> np.ndarray:
        """Marks the rows of weights that the edit is about."""
        rows = np.arange(bottleneck.task.rows)
        return rows >= 0 if self.label is None else rows == bottleneck.task.row(self.label)[0]

    def mask(self, bottleneck: Bottleneck) -> np.ndarray:
        """Rows × concepts, true for the weights that the edit names."""
        mask = np.zeros(bottleneck.weights.shape, bool)
        mask[:, [bottleneck.index(concept) for concept in self.concepts]] = True
        return mask & self.rows(bottleneck)[:, None]
