"""Allowing for items that come in groups, such as one patient's pictures, and so are not independent."""

import numpy as np


def design_effect(influence: np.ndarray, groups: np.ndarray | None) -> float:
    """How many times larger a score's variance is than if its items were independent. It is never below one.

    `influence` is each item's pull on the score, and sums to zero. As Korn and Graubard propose, few groups widen the
    interval further, by Student's t. Items of one group alone speak for that group, and count as independent.
    """
    if groups is None:
        return 1.0
    codes = np.unique(groups, return_inverse=True)[1]
    items, count = len(codes), int(codes.max(initial=0)) + 1
    if count == 1 or count >= items:
        return 1.0
    from scipy.special import stdtrit  # slow to import, and most data has no groups

    sums, squares = np.bincount(codes, influence), float(influence @ influence)
    ratio = float(sums @ sums) * count / (count - 1) / squares if squares else 1.0
    # However few the groups, each is worth at least one independent item.
    widened = ratio * (stdtrit(count - 1, 0.975) / stdtrit(items - 1, 0.975)) ** 2
    return float(np.clip(widened, 1, np.square(np.bincount(codes)).sum() / items))
