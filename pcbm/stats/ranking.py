"""AUROC and average precision, with each item's influence on them.

An item's influence is the derivative of the score by the item's weight. The sum of the squared influences estimates
the score's variance (for AUROC it is DeLong's), so no interval needs resampling.
"""

import numpy as np

from pcbm.core.tasks import Task


def auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    """The share of pairs in which the positive scores higher. A tie counts half."""
    return float(_share_below(positives, negatives).mean())


def weighted_auroc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    outranked = _share_below(scores[positive], scores[~positive], weights[~positive])
    return float(np.average(outranked, weights=weights[positive]))


def average_precision(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean, over the items marked `positive`, of the precision among all items that score at least as high."""
    _, hits, retrieved = _levels(positive, scores, weights)
    return float(hits @ (hits.cumsum() / np.where(retrieved > 0, retrieved, 1)) / hits.sum())


def defined_rows(task: Task, truth: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The rows of weights that these items can score: AUROC needs both classes, and average precision a positive."""
    present = (truth if weights is None else truth[weights > 0]).any(axis=0)
    return np.flatnonzero([present.all()] if task.kind == "binary" else present)


def with_influence(task: Task, truth: np.ndarray, logits: np.ndarray, row: int) -> tuple[float, np.ndarray]:
    """One row's AUROC or average precision, and every item's influence on it."""
    scores = np.ascontiguousarray(logits[:, row])
    if task.kind == "binary":
        return auroc_influence(truth[:, 1], truth[:, 0], scores)
    return _precision_influence(np.ascontiguousarray(truth[:, row]), scores)


def _share_below(values: np.ndarray, others: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each value, the share of `others` that lie below it, counting ties half."""
    if weights is None:
        ordered = np.sort(others)
        return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(others))
    order = np.argsort(others)
    shares = np.r_[0, weights[order].cumsum()] / weights.sum()
    return np.mean([shares[others[order].searchsorted(values, side)] for side in ("left", "right")], axis=0)


def auroc_influence(positive: np.ndarray, negative: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The AUROC between the items under two masks, and every item's influence on it."""
    outranks = _share_below(scores[positive], scores[negative])
    outranked = 1 - _share_below(scores[negative], scores[positive])
    value, influence = float(outranks.mean()), np.zeros(len(scores))
    influence[positive] = (outranks - value) / len(outranks)
    influence[negative] = (outranked - value) / len(outranked)
    return value, influence


def _precision_influence(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    level, hits, retrieved = _levels(positive, scores)
    precision = hits.cumsum() / retrieved
    value = float(hits @ precision / hits.sum())
    # An item counts in the precision of every positive at or below it.
    gained, diluted = (np.cumsum((terms / retrieved)[::-1])[::-1] for terms in (hits, hits * precision))
    return value, (positive * (precision - value + gained)[level] - diluted[level]) / hits.sum()


def _levels(
    positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's place among the distinct scores, highest first; each place's positives; the items down to it."""
    weights = np.ones(len(scores)) if weights is None else weights
    level = np.unique(-scores, return_inverse=True)[1]
    return level, np.bincount(level, weights * positive), np.bincount(level, weights).cumsum()
