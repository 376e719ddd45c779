"""95% intervals for the change between two models on the same items, fast enough to follow a click.

Nothing here resamples items. Shares need only the counts of items fixed and broken, and ranking scores have a
closed-form variance.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pcbm.core.tasks import Task
from pcbm.stats import ranking
from pcbm.stats.groups import design_effect

Z95 = 1.959964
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
        change, margin = float(after - before), Z95 * float(np.sqrt(variance))
        low, high = max(change - margin, -1.0), min(change + margin, 1.0)  # scores lie between 0 and 1
        return cls(int(items), float(before), float(after), change, low, high)


UNDEFINED = Change(0, *[np.nan] * 5)


def tally(before: np.ndarray, after: np.ndarray, slices: np.ndarray | int = 0, count: int = 1) -> np.ndarray:
    """Slices × 4: how many items are always wrong, fixed, broken and always right. `slices` numbers each item's."""
    return np.bincount(4 * slices + 2 * before + after, minlength=4 * count).reshape(count, 4)


def share_change(counts: np.ndarray, effect: float = 1.0) -> Change:
    """The mean of the slices' accuracies. Half an item in each cell keeps small slices honest (Agresti and Min)."""
    counts = counts[counts.any(axis=1)]
    if not len(counts):
        return UNDEFINED
    before, after = _accuracies(counts)
    padded = counts + 0.5 / len(counts)
    items, fixed, broken = padded.sum(axis=1), padded[:, 1], padded[:, 2]
    variances = (fixed + broken - (fixed - broken) ** 2 / items) / items**2
    return Change.around(counts.sum(), before.mean(), after.mean(), effect * variances.sum() / len(counts) ** 2)


def group_effect(
    before: np.ndarray, after: np.ndarray, groups: np.ndarray | None, slices: np.ndarray | int = 0
) -> float:
    """The `effect` for `share_change`, where items come in groups. `slices` is as for `tally`."""
    if groups is None or np.array_equal(before, after):
        return 1.0
    moved, slices = after.astype(float) - before, np.broadcast_to(slices, len(before))
    sizes = np.bincount(slices)[slices]
    return design_effect((moved - np.bincount(slices, moved)[slices] / sizes) / sizes, groups)


def slice_effects(
    before: np.ndarray, after: np.ndarray, groups: np.ndarray | None, slices: np.ndarray, count: int
) -> np.ndarray:
    """The same for each slice alone."""
    effects = np.ones(count)
    if groups is not None:
        for at in np.unique(slices[before != after]):
            rows = slices == at
            effects[at] = group_effect(before[rows], after[rows], groups[rows])
    return effects


def hits_change(before: np.ndarray, after: np.ndarray, groups: np.ndarray | None = None) -> tuple[Change, float]:
    """The change in the share of right answers, and McNemar's exact p-value. Both allow for the items' groups."""
    return _tested(tuple(tally(before, after)[0].tolist()), group_effect(before, after, groups))


@lru_cache(4096)  # a column with thousands of values makes as many small slices, with few distinct tallies
def _tested(tallied: tuple[int, ...], effect: float) -> tuple[Change, float]:
    from scipy.special import betainc  # slow to import

    counts = np.array([tallied])
    fewer, more = np.sort(counts[0, 1:3]) / effect
    return share_change(counts, effect), min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0


def worst_change(counts: np.ndarray, effects: np.ndarray, seed: int) -> Change:
    """The lowest accuracy of any slice, which need not be the same one before and after. Resamples the counts."""
    before, after = _accuracies(counts)
    items = counts.sum(axis=1)
    near = np.union1d(np.argsort(before)[:6], np.argsort(after)[:6])  # the others are hardly ever the worst
    shares = (counts[near] + 0.5) / (items[near, None] + 2)
    drawn = _accuracies(np.random.default_rng(seed).multinomial(items[near], shares, (_DRAWS, len(near))))
    variance = np.var(drawn[1].min(axis=1) - drawn[0].min(axis=1)) * effects[[before.argmin(), after.argmin()]].max()
    return Change.around(items[after.argmin()], before.min(), after.min(), variance)


def score_change(
    task: Task, truth: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray | None = None
) -> Change:
    """The change in the task's own metric between two sets of logits."""
    if task.kind != "multiclass":
        return ranking_changes(task, truth, before, after, groups)[-1]
    old, new = ((task.decide(logits) == truth).all(axis=1) for logits in (before, after))
    return hits_change(old, new, groups)[0] if len(old) else UNDEFINED


def ranking_changes(
    task: Task, truth: np.ndarray, before: np.ndarray, after: np.ndarray, groups: np.ndarray | None = None
) -> list[Change]:
    """AUROC or average precision for each row of weights, and last their mean."""
    changes, total = [UNDEFINED] * task.rows, np.zeros(len(truth))
    rows = ranking.defined_rows(task, truth)
    for row in rows:
        old = ranking.with_influence(task, truth, before, row)
        new = old if np.array_equal(before[:, row], after[:, row]) else ranking.with_influence(task, truth, after, row)
        influence = new[1] - old[1]
        total += influence
        variance = float(influence @ influence) * design_effect(influence, groups)
        changes[row] = Change.around(truth[:, row - task.rows].sum(), old[0], new[0], variance)
    if not len(rows):
        return [*changes, UNDEFINED]
    means = np.mean([(changes[row].before, changes[row].after) for row in rows], axis=0)
    variance = float(total @ total) * design_effect(total, groups) / len(rows) ** 2
    return [*changes, Change.around(len(truth), means[0], means[1], variance)]


def _accuracies(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    items = counts.sum(axis=-1)
    return (counts[..., 2] + counts[..., 3]) / items, (counts[..., 1] + counts[..., 3]) / items
