"""Seeded splits that are stratified by label and keep each group whole."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

Labels = Sequence[tuple[str, ...]]


def holdout(
    labels: Labels, groups: np.ndarray, fraction: float, seed: int, settled: np.ndarray | None = None
) -> np.ndarray:
    """A mask of about `fraction` of each label's rows. A label with two groups or more lands on both sides.

    `settled` is 1 for rows that must be held out, 0 for rows that must not, and -1 for the rest.
    """
    if not len(labels):
        return np.zeros(0, bool)
    group_of_row, strata = _shuffled_strata(labels, groups, seed)
    sizes = np.bincount(group_of_row)
    side = np.full(len(sizes), -1)
    if settled is not None:
        side[group_of_row[settled == 1]] = 1
        side[group_of_row[settled == 0]] = 0  # a group with both stays in, as a model may have been fitted on it
    for members in strata:
        free, held = members[side[members] < 0], members[side[members] == 1]
        wanted = fraction * sizes[members].sum() - sizes[held].sum()
        count = int(np.searchsorted(np.cumsum(sizes[free]) - sizes[free] / 2, wanted))
        if fraction > 0 and not len(held):
            count = max(count, 1)
        if not (side[members] == 0).any():
            count = min(count, len(free) - 1)
        side[free[: max(count, 0)]] = 1
    return side[group_of_row] == 1


def folds(labels: Labels, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold, from 0 to `count - 1`."""
    if not len(labels):
        return np.zeros(0, int)
    group_of_row, strata = _shuffled_strata(labels, groups, seed)
    dealt = np.concatenate(strata)
    fold_of_group = np.empty(len(dealt), int)
    fold_of_group[dealt] = np.arange(len(dealt)) % count
    return fold_of_group[group_of_row]


def _shuffled_strata(labels: Labels, groups: np.ndarray, seed: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's group number, and the groups of each stratum in random order. A group goes by its rarest label."""
    combinations = Counter(map(tuple, labels))
    frequency: Counter[str] = Counter()
    for combination, rows in combinations.items():
        frequency.update(dict.fromkeys(combination, rows))
    rank = {label: place for place, label in enumerate(sorted(frequency, key=lambda name: (frequency[name], name)))}
    rarest = {found: min((rank[label] for label in found), default=len(rank)) for found in combinations}

    distinct, group_of_row = np.unique(groups, return_inverse=True)
    stratum = np.full(len(distinct), len(rank))
    np.minimum.at(stratum, group_of_row, np.fromiter((rarest[tuple(row)] for row in labels), int, len(labels)))
    order = np.random.default_rng(seed).permutation(len(distinct))
    order = order[np.argsort(stratum[order], kind="stable")]
    return group_of_row, np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)
