"""What the subject said of each audited item. An audit keeps it, since the model or table may not be there later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pcbm.audit.cases import Cases
from pcbm.core.tasks import Task


@dataclass(frozen=True, eq=False)
class Answers:
    """In the order of the audit's `keys`. Labels are pairs of an item's position and a class's."""

    classes: Sequence[str]
    labels: np.ndarray
    predicted: np.ndarray
    margins: np.ndarray  # in logits, below zero for a mistake; of multi-label data, that of the closest label
    multilabel: bool

    @classmethod
    def of(cls, task: Task, truth: np.ndarray, logits: np.ndarray, all_cases: list[Cases]) -> Self:
        labels, predicted = (np.argwhere(chosen).astype(np.int32) for chosen in (truth, task.decide(logits)))
        margins = np.min([cases.margins for cases in all_cases], axis=0).astype(np.float32)
        margins /= 2 if task.kind == "binary" else 1  # whose one logit the cases count for both classes
        return cls(task.classes, labels, predicted, margins, task.kind == "multilabel")

    def names(self, pairs: np.ndarray) -> list[list[str]]:
        named: list[list[str]] = [[] for _ in self.margins]
        for row, at in pairs.tolist():
            named[row].append(self.classes[at])
        return named

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {f"answers.{name}": getattr(self, name) for name in ("labels", "predicted", "margins")}
        return {"answered": {"classes": self.classes, "multilabel": self.multilabel}}, arrays

    @classmethod
    def from_saved(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self | None:
        if "answered" not in meta:
            return None
        labels, predicted, margins = (arrays[f"answers.{name}"] for name in ("labels", "predicted", "margins"))
        return cls(meta["answered"]["classes"], labels, predicted, margins, meta["answered"]["multilabel"])
