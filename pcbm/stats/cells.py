"""Cutting each class into the slices that a repair balances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcbm.core.tasks import Task
from pcbm.stats.slices import Slice, Slices

_FEWEST = 5  # a smaller part of a class stays with the rest, or a few items would decide the fit
_MOST_WEIGHT = 50  # of one item, against the mean of its class


@dataclass(frozen=True, eq=False)
class Region:
    """Items that share something, and the class for which that matters."""

    label: str | None  # None for every class
    name: str
    inside: np.ndarray  # a mask over the items of all classes
    absent: bool = False  # it matters among the items that lack the label, in multi-label data


def cells(task: Task, truth: np.ndarray, regions: Sequence[Region]) -> Slices:
    """Every class in parts that do not overlap. An item goes to the first region that holds it."""
    parts: list[Slice] = []
    for at, label in enumerate(task.classes):
        own = [region for region in regions if region.label in (None, label)]
        for absent in (False, True) if task.kind == "multilabel" else (False,):
            rest, before = truth[:, at] != absent, len(parts)
            for region in own:
                part = rest & region.inside
                if region.absent == absent and part.sum() >= _FEWEST:
                    parts.append(Slice(label, region.name, part, not absent))
                    rest = rest & ~part
            if own or task.kind != "multilabel":  # other labels are classifiers of their own, which stay as they are
                parts.append(Slice(label, "otherwise" if len(parts) > before else "all", rest, not absent))
    return Slices(task, parts)


def balancing_weights(parts: Slices, used: np.ndarray) -> np.ndarray:
    """Weights for the items under the mask `used`, by which each part of a class counts as much as any other.

    Classes get equal weight too, except in multi-label data, where that would raise false alarms for rare labels.
    """
    by_class: dict[tuple[str, bool], list[np.ndarray]] = {}
    for part in parts:
        rows = part.rows[used[part.rows]]
        if len(rows):
            by_class.setdefault((part.label, part.has_label), []).append(rows)
    weights = np.zeros(len(used))
    for members in by_class.values():
        size = sum(map(len, members))
        for rows in members:
            relative = min(size / len(members) / len(rows), _MOST_WEIGHT)
            weights[rows] += relative if parts.task.kind == "multilabel" else relative / size
    return (weights[used] / weights[used].mean()).astype(np.float32)
