"""Scores with 95% intervals: accuracy for several classes, AUROC for two, mean average precision for multi-label.

`truth` is items × classes and boolean, as from `Task.encode`; `logits` is items × rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from pcbm.core.tasks import Task

RESAMPLES = 1000
_FEWEST_RESAMPLES = 200
_BOOTSTRAP_CELLS = 50_000_000  # resamples × items × rows, past which fewer resamples are drawn
_CHUNK_CELLS = 1_000_000

# Takes resamples × items weights, and gives a score for each resample: NaN where it is undefined.
Statistic = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. All three are NaN where the items do not define the value."""

    value: float
    low: float
    high: float


def score(task: Task, truth: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The task's own metric."""
    weights = np.ones(len(truth)) if weights is None else weights
    return float(_statistic(task, truth, logits)(weights[None])[0])


def estimate(task: Task, truth: np.ndarray, logits: np.ndarray, seed: int = 0) -> Estimate:
    """The score, with Wilson's interval for accuracy and a percentile bootstrap over items otherwise."""
    if task.kind == "multiclass":
        return proportion(correct(task, truth, logits))
    found = bootstrap(_statistic(task, truth, logits), len(truth), seed, cost=task.rows)
    if found.low < 1 or np.isnan(found.low):
        return found
    # Every resample of a perfect ranking is perfect, however few the items. The rarer side still bounds the doubt.
    return proportion(np.ones(truth.sum(axis=0).min() if task.kind == "binary" else truth.any(axis=1).sum()))


def difference(task: Task, truth: np.ndarray, logits: np.ndarray, baseline: np.ndarray, seed: int = 0) -> Estimate:
    """How far `logits` score above `baseline`, with both scored on the same resamples."""
    ours, theirs = _statistic(task, truth, logits), _statistic(task, truth, baseline)
    return bootstrap(lambda weights: ours(weights) - theirs(weights), len(truth), seed, cost=task.rows)


def per_class(task: Task, truth: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    """Each class's recall, or each label's average precision. NaN for a class with no items."""
    everything = np.ones((1, len(truth)))
    if task.kind == "multilabel":
        values = [_average_precision(has, scores)(everything)[0] for has, scores in zip(truth.T, logits.T, strict=True)]
    else:
        values = list(_ratio((task.decide(logits) & truth).sum(axis=0), truth.sum(axis=0)))
    return dict(zip(task.classes, map(float, values), strict=True))


def correct(task: Task, truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """For each item, whether the prediction is exactly its labels."""
    return (task.decide(logits) == truth).all(axis=1)


def agreement(task: Task, logits: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each item, whether two models decide alike."""
    return correct(task, task.decide(other), logits)


def proportion(hits: np.ndarray) -> Estimate:
    if not len(hits):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return Estimate(float(hits.mean()), float(low), float(high))


def bootstrap(statistic: Statistic, items: int, seed: int = 0, cost: int = 1) -> Estimate:
    value = float(statistic(np.ones((1, items)))[0])
    if np.isnan(value):
        return Estimate(value, value, value)
    count = int(np.clip(_BOOTSTRAP_CELLS // (items * cost), _FEWEST_RESAMPLES, RESAMPLES))
    draws = np.concatenate([statistic(weights) for weights in _resamples(items, count, seed)])
    low, high = np.nanquantile(draws, [0.025, 0.975])
    return Estimate(value, float(low), float(high))


def _resamples(items: int, count: int, seed: int) -> Iterator[np.ndarray]:
    """How often each item is drawn, a few resamples at a time."""
    generator, step = np.random.default_rng(seed), max(1, _CHUNK_CELLS // items)
    for start in range(0, count, step):
        draws = generator.integers(items, size=(min(step, count - start), items))
        yield np.stack([np.bincount(drawn, minlength=items) for drawn in draws]).astype(np.float64)


def _statistic(task: Task, truth: np.ndarray, logits: np.ndarray) -> Statistic:
    if task.kind == "multiclass":
        hits = correct(task, truth, logits).astype(np.float64)
        return lambda weights: _ratio(weights @ hits, weights.sum(axis=1))
    if task.kind == "binary":
        return _auroc(truth[:, 1], truth[:, 0], logits[:, 0])
    labels = [_average_precision(has, scores) for has, scores in zip(truth.T, logits.T, strict=True)]

    def mean_over_present_labels(weights: np.ndarray) -> np.ndarray:
        values = np.stack([label(weights) for label in labels])
        return _ratio(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))

    return mean_over_present_labels


def _auroc(positive: np.ndarray, negative: np.ndarray, scores: np.ndarray) -> Statistic:
    above = _weight_above(scores, negative, scores[positive])

    def statistic(weights: np.ndarray) -> np.ndarray:
        positives, negatives = weights[:, positive], weights[:, negative].sum(axis=1)
        outranked = (positives * (above(weights, True) + above(weights, False)) / 2).sum(axis=1)
        return 1 - _ratio(outranked, positives.sum(axis=1) * negatives)

    return statistic


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> Statistic:
    hits = _weight_above(scores, positive, scores[positive])
    retrieved = _weight_above(scores, np.ones_like(positive), scores[positive])

    def statistic(weights: np.ndarray) -> np.ndarray:
        precision = np.nan_to_num(_ratio(hits(weights, True), retrieved(weights, True)))
        return _ratio((weights[:, positive] * precision).sum(axis=1), weights[:, positive].sum(axis=1))

    return statistic


def _weight_above(
    scores: np.ndarray, among: np.ndarray, levels: np.ndarray
) -> Callable[[np.ndarray, bool], np.ndarray]:
    """A function that sums the weights of the items in `among` that score above each level, with or without ties.

    Sorting happens here, once for all resamples.
    """
    order = np.flatnonzero(among)[np.argsort(-scores[among])]
    ends = {ties: np.searchsorted(-scores[order], -levels, "right" if ties else "left") for ties in (True, False)}

    def total(weights: np.ndarray, ties: bool) -> np.ndarray:
        sums = np.zeros((len(weights), len(order) + 1))
        np.cumsum(weights[:, order], axis=1, out=sums[:, 1:])
        return sums[:, ends[ties]]

    return total


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), np.nan), where=denominator > 0)
