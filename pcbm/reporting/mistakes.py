"""A model's most confident mistakes, each split into what caused it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pcbm.core.bottleneck import Bottleneck
from pcbm.core.tasks import Task


@dataclass(frozen=True)
class Slip:
    """What went wrong with one item. In multi-label data it concerns one label, so one of the two is None."""

    row: int
    wrong: str | None  # predicted, but not true
    missed: str | None  # true, but not predicted


@dataclass(frozen=True)
class Mistake:
    """`margin = bias + residual + sum(contributions)`. Whatever is positive pushed towards the mistake."""

    id: str
    labels: tuple[str, ...]
    wrong: str | None
    missed: str | None
    probability: float  # of the wrong class, or else of the missed label
    margin: float
    bias: float
    residual: float
    contributions: dict[str, float]


def worst_slips(task: Task, truth: np.ndarray, logits: np.ndarray, count: int) -> list[Slip]:
    """The most confident mistakes, one of each kind before a second, missed labels by turns with wrong ones."""
    by_class = task.by_class(logits)
    if task.kind == "multilabel":
        against = np.where(truth, -by_class, by_class)
        margins, columns = against.max(axis=1), against.argmax(axis=1)
    else:
        margins = np.where(truth.any(axis=1), by_class.max(axis=1) - (by_class * truth).sum(axis=1), 0)
        columns = by_class.argmax(axis=1)
    seen, ranked = Counter[object](), list[tuple[int, int, int, Slip]]()
    for row in np.argsort(-margins, kind="stable")[: min(np.count_nonzero(margins > 0), 500 * count)].tolist():
        label = task.classes[columns[row]]
        if task.kind == "multilabel":
            slip = Slip(row, None, label) if truth[row, columns[row]] else Slip(row, label, None)
        else:
            slip = Slip(row, label, task.classes[truth[row].argmax()])
        seen[slip.wrong, slip.missed] += 1
        seen[slip.wrong is None] += 1
        ranked.append((seen[slip.wrong, slip.missed], seen[slip.wrong is None], len(ranked), slip))
    return [slip for *_, slip in sorted(ranked)[:count]]


def explain_slip(
    bottleneck: Bottleneck, slip: Slip, id: str, labels: tuple[str, ...], features: np.ndarray, vector: np.ndarray
) -> Mistake:
    # A binary task's one row already weighs one class against the other.
    sides = [(slip.wrong, 1), (None if bottleneck.task.kind == "binary" else slip.missed, -1)]
    parts = [(bottleneck.explain(features, vector, label), sign) for label, sign in sides if label is not None]
    contributions: dict[str, float] = {}
    for part, sign in parts:
        for concept, value in part.contributions.items():
            contributions[concept] = contributions.get(concept, 0) + sign * value
    margin, bias, residual = (
        sum(sign * getattr(one, key) for one, sign in parts) for key in ("logit", "bias", "residual")
    )
    ordered = dict(sorted(contributions.items(), key=lambda entry: -abs(entry[1])))
    return Mistake(id, labels, slip.wrong, slip.missed, parts[0][0].probability, margin, bias, residual, ordered)
