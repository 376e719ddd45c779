"""95% intervals for the change between two models on the same items, fast enough to follow a click.

Nothing here resamples items. Shares need only the counts of items fixed and broken, and ranking scores have a
closed-form variance: that of each item's influence on the score (for AUROC, DeLong's).
"""

from dataclasses import dataclass

import numpy as np

from pcbm.core.tasks import Task

_Z = 1.959964
_DRAWS = 1000


@dataclass(frozen=True)
class Change:
    """A score before and after, and the interval of the difference. All NaN where the items do not define it."""

    items: int
    before: float
    after: float
    change: float
    low: float
    high: float

    @classmethod
    def around(cls, items: int, before: float, after: float, variance: float) -> "Change":
        change, margin = float(after - before), _Z * float(np.sqrt(variance))
        low, high = max(change - margin, -1.0), min(change + margin, 1.0)  # scores lie between 0 and 1
        return cls(int(items), float(before), float(after), change, low, high)


UNDEFINED = Change(0, *[np.nan] * 5)


def tally(before: np.ndarray, after: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Groups × 4: how many items are always wrong, fixed, broken and always right."""
    return np.bincount(4 * groups + 2 * before + after, minlength=4 * count).reshape(count, 4)


def share_change(counts: np.ndarray) -> Change:
    """The mean of the groups' accuracies. Half an item in each cell keeps small groups honest (Agresti and Min)."""
    counts = counts[counts.any(axis=1)]
    if not len(counts):
        return UNDEFINED
    before, after = _accuracies(counts)
    padded = counts + 0.5 / len(counts)
    items, fixed, broken = padded.sum(axis=1), padded[:, 1], padded[:, 2]
    variances = (fixed + broken - (fixed - broken) ** 2 / items) / items**2
    return Change.around(counts.sum(), before.mean(), after.mean(), variances.sum() / len(counts) ** 2)


def worst_change(counts: np.ndarray, seed: int) -> Change:
    """The lowest accuracy of any group, which need not be the same group before and after. Resamples the counts."""
    before, after = _accuracies(counts)
    items = counts.sum(axis=1)
    near = np.union1d(np.argsort(before)[:6], np.argsort(after)[:6])  # the others are hardly ever the worst
    shares = (counts[near] + 0.5) / (items[near, None] + 2)
    drawn = _accuracies(np.random.default_rng(seed).multinomial(items[near], shares, (_DRAWS, len(near))))
    variance = np.var(drawn[1].min(axis=1) - drawn[0].min(axis=1))
    return Change.around(items[after.argmin()], before.min(), after.min(), variance)


def ranking_changes(task: Task, truth: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[Change]:
    """AUROC or average precision for each row of weights, and last their mean."""
    measure = _auroc if task.kind == "binary" else _average_precision
    changes, total = [], np.zeros(len(truth))
    for positive, old, new in zip(*(np.ascontiguousarray(a.T) for a in (truth[:, -task.rows :], before, after))):  # noqa: B905
        if not positive.any() or (task.kind == "binary" and positive.all()):
            changes.append(UNDEFINED)
            continue
        first = measure(positive, old)
        second = first if np.array_equal(old, new) else measure(positive, new)
        influence = second[1] - first[1]
        total += influence
        changes.append(Change.around(positive.sum(), first[0], second[0], float(influence @ influence)))
    if not (defined := [(change.before, change.after) for change in changes if change.items]):
        return [*changes, UNDEFINED]
    means = np.mean(defined, axis=0)
    return [*changes, Change.around(len(truth), means[0], means[1], float(total @ total) / len(defined) ** 2)]


def _accuracies(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    items = counts.sum(axis=-1)
    return (counts[..., 2] + counts[..., 3]) / items, (counts[..., 1] + counts[..., 3]) / items


def _levels(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each item's place among the distinct scores, the highest first, and each place's positives and items."""
    _, level, items = np.unique(-scores, return_inverse=True, return_counts=True)
    return level, np.bincount(level[positive], minlength=len(items)), items


def _auroc(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The score, and its derivative by each item's weight."""
    level, hits, items = _levels(positive, scores)
    misses = items - hits
    outranks = 1 - (misses.cumsum() - misses / 2) / misses.sum()
    outranked = (hits.cumsum() - hits / 2) / hits.sum()
    value = hits @ outranks / hits.sum()
    return value, np.where(positive, (outranks[level] - value) / hits.sum(), (outranked[level] - value) / misses.sum())


def _average_precision(positive: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
    level, hits, items = _levels(positive, scores)
    retrieved = items.cumsum()
    precision = hits.cumsum() / retrieved
    value = hits @ precision / hits.sum()
    # An item counts in the precision of every positive at or below it.
    gained, diluted = (np.cumsum((terms / retrieved)[::-1])[::-1] for terms in (hits, hits * precision))
    return value, (positive * (precision - value + gained)[level] - diluted[level]) / hits.sum()
