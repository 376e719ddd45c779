"""Where a model can go wrong: each item's class, with how near it came to a mistake."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from pcbm.core.tasks import Task

NEAR_SHARE = 0.05  # of a class, the least certain items, which count as near misses
_DOUBTED_SHARE = 0.2
ENOUGH_UNSEEN = 50  # items outside training, to judge a model by


@dataclass(frozen=True, eq=False)
class Cases:
    """Items that each have one class. A label of multi-label data makes two classes: without it, and with it."""

    names: tuple[str, ...]
    of_label: int | None  # which label of multi-label data
    classes: np.ndarray
    rivals: np.ndarray  # the class that each item comes nearest to, besides its own
    margins: np.ndarray  # by how much its own class leads that one
    wrong: np.ndarray
    near: np.ndarray  # wrong, or among the least certain of its class
    hard: np.ndarray  # what counts as a failure: a mistake, or a near miss on an item that the model was trained on
    seen: np.ndarray  # the model is known to have been trained on it
    groups: np.ndarray
    counts: np.ndarray  # how many items each stands for in a class's size and mean

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, chosen: np.ndarray) -> "Cases":
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return replace(self, **{name: value[chosen] for name, value in values.items() if isinstance(value, np.ndarray)})

    def sample(self, chosen: np.ndarray) -> "Cases":
        """The items under a mask, standing for all. A sample favours the near misses, which would seem a cluster."""
        return replace(self, counts=self.weights(chosen).astype(np.float32)).take(chosen)

    def with_mistakes(self, wrong: np.ndarray) -> "Cases":
        return replace(self, wrong=wrong, near=wrong, hard=wrong)

    def doubting(self) -> "Cases":
        """With many more of the least certain items as failures, which shows a weakness that seldom costs a mistake."""
        return replace(self, hard=self.wrong | (_shares_below(self.margins, self.strata) <= _DOUBTED_SHARE))

    @property
    def strata(self) -> np.ndarray:
        """Only items of one stratum are compared: a model does better on its training items whatever they show."""
        return 2 * self.classes + self.seen

    @cached_property
    def grouped(self) -> bool:
        return bool(np.bincount(self.groups).max() > 1)

    @cached_property
    def by_class(self) -> sparse.csr_array:
        return summing(self.classes, len(self.names), self.counts)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.classes, self.counts, len(self.names)).astype(np.float32)

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the mean of each item's class."""
        return values - ((self.by_class @ values).T / np.maximum(self.sizes, 1)).T[self.classes]

    def weights(self, sampled: np.ndarray) -> np.ndarray:
        """How many items each one under a mask stands for, so that rates speak of all the items. The others get 0."""
        kinds = 8 * self.strata + 4 * self.near + 2 * self.hard + self.wrong
        return sampled * (np.bincount(kinds, self.counts) / np.maximum(np.bincount(kinds, sampled), 1))[kinds]


def summing(codes: np.ndarray, count: int, weights: np.ndarray | None = None) -> sparse.csr_array:
    """The matrix that sums the rows of each code."""
    weights = np.ones(len(codes), np.float32) if weights is None else weights
    return sparse.csr_array((weights, (codes, np.arange(len(codes)))), (count, len(codes)))


def standardized(centred: np.ndarray) -> np.ndarray:
    return centred / np.maximum(centred.std(axis=0), 1e-9)


def contests(by_class: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's best other class, and by how much its own leads that one."""
    rows, others = np.arange(len(classes)), by_class.copy()
    others[rows, classes] = -np.inf
    rivals = others.argmax(axis=1)
    return rivals, by_class[rows, classes] - others[rows, rivals]


def cases_of(task: Task, truth: np.ndarray, logits: np.ndarray, seen: np.ndarray, groups: np.ndarray) -> list[Cases]:
    """One set of cases, or for multi-label data one for each label.

    Args:
        task: what is predicted.
        truth: items × classes, true where the item has the label.
        logits: items × the task's rows.
        seen: marks the items that the model is known to have been trained on.
        groups: items of one group, such as a patient's pictures, tend to fail together.
    """
    mistaken, codes = task.decide(logits) != truth, np.unique(groups, return_inverse=True)[1]
    ones = np.ones(len(truth), np.float32)

    def cases(names: tuple[str, ...], label: int | None, classes: np.ndarray, by_class: np.ndarray) -> Cases:
        rivals, margins = contests(by_class, classes)
        wrong = mistaken.any(axis=1) if label is None else mistaken[:, label]
        below = _shares_below(margins, 2 * classes + seen)
        # No more of the training items count as failures than the model gets wrong elsewhere.
        expected = min(NEAR_SHARE, wrong[~seen].mean()) if np.sum(~seen) >= ENOUGH_UNSEEN else NEAR_SHARE
        near, hard = wrong | (below <= NEAR_SHARE), wrong | (seen & (below <= expected))
        return Cases(names, label, classes, rivals, margins, wrong, near, hard, seen, codes, ones)

    if task.kind != "multilabel":
        return [cases(task.classes, None, truth.argmax(axis=1), task.by_class(logits))]
    return [
        cases((f"not {label}", label), at, truth[:, at].astype(np.intp), logits[:, [at]] * np.array([0, 1], np.float32))
        for at, label in enumerate(task.classes)
    ]


def _shares_below(margins: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """For each item, the share of its stratum whose margin is no larger."""
    levels = np.unique(margins, return_inverse=True)[1]
    keys, sizes = strata * len(margins) + levels, np.bincount(strata)
    return (np.searchsorted(np.sort(keys), keys, "right") - (np.cumsum(sizes) - sizes)[strata]) / sizes[strata]


def choose_sample(all_cases: Sequence[Cases], available: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask of up to `size` available items: as many near misses as others, spread evenly over the strata.

    Mistakes are rare, so a sample that takes them all tells nearly as much as the whole dataset.
    """
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(available))
    turns = np.full(len(rows), len(rows))
    for cases in all_cases:
        kinds = (2 * cases.strata + cases.near)[rows]
        order = np.argsort(kinds, kind="stable")
        turns[order] = np.minimum(turns[order], np.arange(len(rows)) - np.searchsorted(kinds[order], kinds[order]))
    chosen = np.zeros(len(available), bool)
    chosen[rows[np.argsort(turns, kind="stable")[:size]]] = True
    return chosen


def half_of(cases: Cases, seed: int) -> np.ndarray:
    """Marks half of the items: whole groups where there are many, and half of each stratum's near misses."""
    generator, groups = np.random.default_rng(seed), np.unique(cases.groups)
    if cases.grouped and len(groups) >= ENOUGH_UNSEEN:
        return np.isin(cases.groups, generator.permutation(groups)[::2])
    half = np.zeros(len(cases), bool)
    half[np.lexsort((generator.random(len(cases)), cases.wrong, cases.near, cases.strata))[::2]] = True
    return half
