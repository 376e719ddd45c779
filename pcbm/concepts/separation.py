"""How well a concept's feature tells the items that show the concept from those that do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcbm.stats.metrics import ranking_estimate
from pcbm.stats.ranking import auroc, auroc_influence

FEWEST = 5  # items a side, below which no figure is given


@dataclass(frozen=True)
class Separation:
    gap: float  # the positives' mean feature minus the negatives'
    standardized_gap: float  # in pooled standard deviations
    auroc: float
    interval: tuple[float, float]  # 95%, of the AUROC
    positives: int
    negatives: int


@dataclass(frozen=True)
class WithinClass:
    """The AUROC between items that have the same labels, where the class gives no hint."""

    auroc: float
    interval: tuple[float, float]
    by_class: dict[str, float]  # among the items of each class that has enough of both kinds


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Sequence[float] | np.ndarray) -> "Spread":
        if not len(values):
            return cls(math.nan, math.nan)
        return cls(float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else 0.0)


def separation(positives: np.ndarray, negatives: np.ndarray) -> Separation:
    (high, high_squares), (low, low_squares) = _moments(positives), _moments(negatives)
    pooled = math.sqrt((high_squares + low_squares) / (len(positives) + len(negatives) - 2))
    present = np.arange(len(positives) + len(negatives)) < len(positives)
    area, influence = auroc_influence(present, ~present, np.concatenate([positives, negatives]))
    standardized = (high - low) / pooled if pooled else 0.0 if high == low else math.copysign(math.inf, high - low)
    interval = _interval(area, float(influence @ influence), min(len(positives), len(negatives)))
    return Separation(high - low, standardized, area, interval, len(positives), len(negatives))


def within_class(
    feature: np.ndarray, present: np.ndarray, labels: Sequence[tuple[str, ...]], sets: np.ndarray
) -> WithinClass | None:
    """Row `i` has the labels `labels[sets[i]]`. None where too few items differ in the concept but not in labels."""
    positives, totals = np.bincount(sets[present], minlength=len(labels)), np.bincount(sets, minlength=len(labels))
    negatives = totals - positives
    mixed = np.flatnonzero((positives > 0) & (negatives > 0))
    if np.minimum(positives, negatives).sum() < 2 * FEWEST:
        return None
    members = [sets == one for one in mixed]
    areas, pulls = zip(
        *(auroc_influence(present[rows], ~present[rows], feature[rows]) for rows in members), strict=True
    )
    # Van Elteren's weights: by pairs alone, the largest class would drown the others.
    weights = positives[mixed] * negatives[mixed] / (totals[mixed] + 1)
    weights /= weights.sum()
    pooled = float(weights @ areas)
    # A side of one item has no spread of its own, so deviations are taken from the pooled area.
    spread = np.square(np.array(areas) - pooled) * (1 / positives[mixed] + 1 / negatives[mixed])
    variance = float(weights**2 @ (spread + [pull @ pull for pull in pulls]))
    by_class = {}
    for label in sorted({label for names in labels for label in names}):
        has = np.array([label in names for names in labels])
        if min(positives[has].sum(), negatives[has].sum()) >= FEWEST:
            by_class[label] = auroc(feature[has[sets] & present], feature[has[sets] & ~present])
    return WithinClass(pooled, _interval(pooled, variance, np.minimum(positives, negatives).sum()), by_class)


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean, and the sum of squares around it."""
    mean = float(values.sum()) / len(values)
    centred = values - mean
    return mean, float(centred @ centred)


def _interval(area: float, variance: float, items: int) -> tuple[float, float]:
    found = ranking_estimate(area, variance, items)
    return found.low, found.high
