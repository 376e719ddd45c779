"""Scores with 95% intervals: accuracy for several classes, AUROC for two, mean average precision for multi-label.

`truth` is items × classes and boolean, as from `Task.encode`; `logits` is items × rows. Given the items' `groups`,
an interval allows for them.
"""

from dataclasses import dataclass

import numpy as np

from pcbm.core.tasks import Task
from pcbm.stats import ranking
from pcbm.stats.groups import design_effect
from pcbm.stats.paired import Z95, score_change


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. All three are NaN where the items do not define the value."""

    value: float
    low: float
    high: float


_UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def score(task: Task, truth: np.ndarray, logits: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The task's own metric, or NaN where the items do not define it."""
    weights = np.ones(len(truth)) if weights is None else weights
    if task.kind == "multiclass":
        return float(np.average(correct(task, truth, logits), weights=weights)) if weights.any() else np.nan
    rows = ranking.defined_rows(task, truth, weights)
    if not len(rows):
        return np.nan
    if task.kind == "binary":
        known = truth.any(axis=1)
        return ranking.weighted_auroc(truth[known, 1], logits[known, 0], weights[known])
    return float(np.mean([ranking.average_precision(truth[:, row], logits[:, row], weights) for row in rows]))


def estimate(task: Task, truth: np.ndarray, logits: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    """The score. Accuracy has Wilson's interval, and the others a normal one on the logit scale."""
    if task.kind == "multiclass":
        return proportion(correct(task, truth, logits), groups)
    rows = ranking.defined_rows(task, truth)
    if not len(rows):
        return _UNDEFINED
    value, influence = 0.0, np.zeros(len(truth))
    for row in rows:
        part, pull = ranking.with_influence(task, truth, logits, row)
        value, influence = value + part / len(rows), influence + pull / len(rows)
    items = truth.sum(axis=0).min() if task.kind == "binary" else truth.any(axis=1).sum()
    return ranking_estimate(value, float(influence @ influence) * design_effect(influence, groups), items)


def ranking_estimate(value: float, variance: float, items: int) -> Estimate:
    """An AUROC or average precision with its interval. `items` counts those of the rarer side."""
    if variance < 1e-24 or not 0 < value < 1:  # a perfect ranking has no variance, so the few items bound the doubt
        return _wilson(value, items)
    factor = float(np.exp(min(Z95 * np.sqrt(variance) / (value * (1 - value)), 50)))
    return Estimate(value, value / (value + (1 - value) * factor), value / (value + (1 - value) / factor))


def difference(
    task: Task, truth: np.ndarray, logits: np.ndarray, baseline: np.ndarray, groups: np.ndarray | None = None
) -> Estimate:
    """How far `logits` score above `baseline` on the same items."""
    change = score_change(task, truth, baseline, logits, groups)
    return Estimate(change.change, change.low, change.high)


def per_class(task: Task, truth: np.ndarray, logits: np.ndarray) -> dict[str, float]:
    """Each class's recall, or each label's average precision. NaN for a class with no items."""
    values, items = np.full(len(task.classes), np.nan), truth.sum(axis=0)
    if task.kind == "multilabel":
        for row in np.flatnonzero(items):
            values[row] = ranking.average_precision(truth[:, row], logits[:, row])
    else:
        np.divide((task.decide(logits) & truth).sum(axis=0), items, out=values, where=items > 0)
    return dict(zip(task.classes, values.tolist(), strict=True))


def correct(task: Task, truth: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """For each item, whether the prediction is exactly its labels."""
    return (task.decide(logits) == truth).all(axis=1)


def agreement(task: Task, logits: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each item, whether two models decide alike."""
    return correct(task, task.decide(other), logits)


def proportion(hits: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    """The share of true values, with Wilson's interval."""
    if not len(hits):
        return _UNDEFINED
    share = float(hits.mean())
    return _wilson(share, len(hits) / design_effect(hits - share, groups))


def _wilson(share: float, items: float) -> Estimate:
    # Written out because importing scipy.stats takes longer than a whole evaluation.
    pull = Z95**2 / items
    centre = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(share * (1 - share) * pull + pull**2 / 4) / (1 + pull)
    return Estimate(share, float(np.clip(centre - margin, 0, share)), float(np.clip(centre + margin, share, 1)))
