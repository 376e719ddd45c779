"""Checking a concept against a person's marks, where no label says which items show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Literal

import numpy as np

_LEVEL = 0.05
_FEWEST = 5  # top items; fewer could not fail even if none showed the concept


@dataclass(frozen=True)
class Verification:
    """How many of the marked items show the concept: of its top items, and of random ones from its lower half.

    The items are chosen by their scores, so an AUROC on them would flatter the concept, and none is given.
    """

    top_shown: int
    top_marked: int
    low_shown: int
    low_marked: int
    within: str | None  # the class that all the items were taken from, for a concept that follows it closely
    p_value: float  # Fisher's one-sided exact test that top items show it more often
    verdict: Literal["fails", "doubtful", "unverified", "sound"]
    text: str


def items_to_mark(
    feature: np.ndarray, usable: np.ndarray, count: int, seed: int, classes: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Rows among the `usable`: half the highest, half random from below the median, in an order that hides which.

    `classes` are the masks of those that the concept spans. They take turns to give the highest.
    """
    if not len(feature):
        return np.zeros(0, int)
    generator, high = np.random.default_rng(seed), feature > np.median(feature)
    top, low = np.flatnonzero(usable & high), np.flatnonzero(usable & ~high)
    top = top[np.argsort(-feature[top], kind="stable")]
    turns = np.full(len(top), len(top))
    for members in classes:
        turns[members[top]] = np.arange(np.count_nonzero(members[top]))
    top = top[np.argsort(turns, kind="stable")]
    return generator.permutation(np.concatenate([top[: count // 2], generator.permutation(low)[: count // 2]]))


def verification(
    feature: np.ndarray, rows: Sequence[int], shown: Sequence[bool], within: str | None = None
) -> Verification:
    """Judge a concept's feature by the marks of the rows that `items_to_mark` chose, perhaps `within` a class."""
    high, marks = feature[list(rows)] > np.median(feature), np.array(shown, bool)
    top_shown, top, low_shown, low = (int(mask.sum()) for mask in (marks & high, high, marks & ~high, ~high))
    total = top_shown + low_shown
    as_uneven = sum(comb(top, some) * comb(low, total - some) for some in range(top_shown, total + 1))
    p_value = as_uneven / comb(top + low, total)
    as_few = sum(comb(top, some) for some in range(top_shown + 1)) / 2**top  # if half of the top items showed it

    verdict: Literal["fails", "doubtful", "unverified", "sound"]
    if top < _FEWEST:
        verdict, conclusion = "unverified", "That is too few to tell. Mark more."
    elif p_value < _LEVEL and 2 * top_shown > top:
        verdict, conclusion = "sound", "It finds the concept."
    elif as_few < _LEVEL:
        verdict, conclusion = "fails", "It mostly finds something else, or few items here show it."
    elif within and top_shown == top and low_shown == low:
        verdict, conclusion = "doubtful", "Here the concept cannot be told from the class. Add items that lack it."
    else:
        verdict, conclusion = "doubtful", "More marks may settle it."
    counts = f"{top_shown} of its {top} top items show it, against {low_shown} of {low} that score low"
    text = f"As marked{f' within the class {within!r}' if within else ''}, {counts}. {conclusion}"
    return Verification(top_shown, top, low_shown, low, within, p_value, verdict, text)
