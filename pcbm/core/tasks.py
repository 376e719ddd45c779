"""The three kinds of classification, and how labels and logits look in each.

Targets have a column for each class. Logits have a column for each *row* of weights: one for a binary task, whose
row speaks for the second class, and otherwise one a class.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedstore.errors import InputError, not_found
from pcbm.core.brief import brief

Kind = Literal["binary", "multiclass", "multilabel"]


@brief
@dataclass(frozen=True)
class Task:
    """What is predicted."""

    kind: Kind
    classes: tuple[str, ...]

    @classmethod
    def of(cls, classes: Sequence[str], multilabel: bool = False) -> "Task":
        if not classes:
            raise InputError("The training items have no labels. Ingest class folders, or a manifest with labels.")
        if multilabel:
            return cls("multilabel", tuple(classes))
        if len(classes) == 1:
            raise InputError(f"The training items are all of one class, {classes[0]!r}. Add items of another.")
        return cls("binary" if len(classes) == 2 else "multiclass", tuple(classes))

    @classmethod
    def from_labels(cls, labels: Iterable[tuple[str, ...]]) -> "Task":
        distinct = set(labels)
        classes = sorted({label for names in distinct for label in names})
        return cls.of(classes, multilabel=any(len(names) > 1 for names in distinct))

    @property
    def rows(self) -> int:
        return 1 if self.kind == "binary" else len(self.classes)

    @property
    def loss(self) -> Literal["softmax", "sigmoid"]:
        return "softmax" if self.kind == "multiclass" else "sigmoid"

    @property
    def metric(self) -> str:
        return {"binary": "auroc", "multiclass": "accuracy", "multilabel": "map"}[self.kind]

    def penalty(self, lam: float, concepts: int) -> float:
        """The paper's λ divided by concepts × classes. A sigmoid row counts as two classes."""
        return lam / (concepts * (len(self.classes) if self.kind == "multiclass" else 2))

    def index(self, label: str) -> int:
        if label not in self.classes:
            raise not_found("class", label, self.classes)
        return self.classes.index(label)

    def row(self, label: str) -> tuple[int, int]:
        """The row of weights that speaks of a class, and the sign with which it does."""
        position = self.index(label)
        return (0, 1 if position else -1) if self.kind == "binary" else (position, 1)

    def encode(self, labels: Sequence[tuple[str, ...]]) -> np.ndarray:
        """Items × classes, true where the item has the label. Labels of no known class set nothing."""
        codes = {names: code for code, names in enumerate(set(labels))}
        columns = {label: at for at, label in enumerate(self.classes)}
        patterns = np.zeros((len(codes), len(columns)), bool)
        for names, code in codes.items():
            patterns[code, [columns[label] for label in names if label in columns]] = True
        return patterns[np.fromiter((codes[names] for names in labels), np.intp, len(labels))]

    def decode(self, chosen: np.ndarray) -> list[tuple[str, ...]]:
        """Each item's labels, from items × classes."""
        labels: list[tuple[str, ...]] = [()] * len(chosen)
        for row, column in np.argwhere(chosen).tolist():
            labels[row] += (self.classes[column],)
        return labels

    def by_row(self, targets: np.ndarray) -> np.ndarray:
        """Targets with a column for each row of weights, as the solvers take them."""
        return np.ascontiguousarray(targets[:, -self.rows :], np.float32)

    def by_class(self, logits: np.ndarray) -> np.ndarray:
        """Logits with a column for each class."""
        return np.concatenate([-logits, logits], axis=1) if self.kind == "binary" else logits

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        if self.loss == "sigmoid":
            return np.exp(-np.logaddexp(0, -self.by_class(logits)))
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def decide(self, logits: np.ndarray) -> np.ndarray:
        """Items × classes, true for what is predicted."""
        return logits > 0 if self.kind == "multilabel" else _largest(self.by_class(logits))

    def harden(self, targets: np.ndarray) -> np.ndarray:
        """The decisions that soft targets stand for."""
        return targets > 0.5 if self.kind == "multilabel" else _largest(targets)

    def losses(self, targets: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Each item's cross-entropy."""
        if self.loss == "sigmoid":
            return (np.logaddexp(0, logits) - self.by_row(targets) * logits).mean(axis=1)
        shifted = logits - logits.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - (targets * shifted).sum(axis=1)


def _largest(values: np.ndarray) -> np.ndarray:
    return values.argmax(axis=1)[:, None] == np.arange(values.shape[1])
