"""How well a concept's feature tells the items that show the concept from those that do not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcbm.stats.paired import Z95
from pcbm.stats.ranking import auroc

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
    area = auroc(positives, negatives)
    standardized = (high - low) / pooled if pooled else 0.0 if high == low else math.copysign(math.inf, high - low)
    interval = _interval(area, _variance(area, len(positives), len(negatives)))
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
    areas = [auroc(feature[(sets == one) & present], feature[(sets == one) & ~present]) for one in mixed]
    # Van Elteren's weights: by pairs alone, the largest class would drown the others.
    weights = positives[mixed] * negatives[mixed] / (totals[mixed] + 1)
    weights /= weights.sum()
    pooled = float(weights @ areas)
    variance = float(weights**2 @ [_variance(pooled, positives[one], negatives[one], 0) for one in mixed])
    by_class = {}
    for label in sorted({label for names in labels for label in names}):
        has = np.array([label in names for names in labels])
        if min(positives[has].sum(), negatives[has].sum()) >= FEWEST:
            by_class[label] = auroc(feature[has[sets] & present], feature[has[sets] & ~present])
    return WithinClass(pooled, _interval(pooled, variance), by_class)


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean, and the sum of squares around it."""
    mean = float(values.sum()) / len(values)
    centred = values - mean
    return mean, float(centred @ centred)


def _variance(area: float, positives: int, negatives: int, prior: int = 1) -> float:
    """Hanley and McNeil's. The prior pulls the area towards a half, so that few items never give certainty."""
    fewer = min(positives, negatives)
    area = (area * fewer + prior / 2) / (fewer + prior)
    shared = (positives - 1) * (area / (2 - area) - area**2) + (negatives - 1) * (2 * area**2 / (1 + area) - area**2)
    return max(area * (1 - area) + shared, 0) / (positives * negatives)


def _interval(area: float, variance: float) -> tuple[float, float]:
    margin = Z95 * math.sqrt(variance)
    return max(area - margin, 0.0), min(area + margin, 1.0)
