"""Whether a slice holds more of a model's mistakes than chance would put there."""

import numpy as np
from scipy.stats import binom, hypergeom, mannwhitneyu

from pcbm.audit.cases import Cases

FALSE_ALARMS = 0.02  # the chance that an audit of a model whose mistakes are random confirms anything
FEWEST_IN_SLICE = 5


def excess(cases: Cases, inside: np.ndarray) -> float:
    """The one-sided p-value for the slice's items being hard more often than others of their class."""
    hard = np.count_nonzero(cases.hard[inside])
    if not hard:
        return 1.0
    if cases.label is not None:  # Fisher's exact test
        return float(hypergeom.sf(hard - 1, len(cases), np.count_nonzero(cases.hard), np.count_nonzero(inside)))
    # A binomial count varies more than a sum of draws without replacement, so this errs towards silence.
    expected = (cases.hard - cases.centred(cases.hard))[inside].mean()
    return float(binom.sf(hard - 1, np.count_nonzero(inside), np.clip(expected, 0, 1)))


def confirmation(cases: Cases, scores: np.ndarray, threshold: float) -> float:
    """The p-value for a slice that was found on other items. Few items tell more by their order than by a cut."""
    return min(1.0, 2 * min(excess(cases, scores > threshold), by_order(cases, scores)))


def by_order(cases: Cases, scores: np.ndarray) -> float:
    """The one-sided p-value for the hard items scoring higher than others of their class."""
    if cases.hard.all() or not cases.hard.any():
        return 1.0
    centred = cases.centred(scores)
    return float(mannwhitneyu(centred[cases.hard], centred[~cases.hard], alternative="greater").pvalue)


def best_threshold(cases: Cases, scores: np.ndarray) -> tuple[float, float]:
    """The cut of `scores` that best parts the difficult items from the rest, and the z-score of that parting."""
    order = np.argsort(-scores, kind="stable")
    ordered, sizes = scores[order], np.arange(1, len(cases))
    gathered = np.cumsum(cases.difficulty()[order])[:-1]
    parting = gathered / np.sqrt(sizes * (len(cases) - sizes) / len(cases))
    allowed = (np.minimum(sizes, len(cases) - sizes) >= FEWEST_IN_SLICE) & (ordered[:-1] > ordered[1:])
    if not allowed.any():
        return np.inf, 0.0
    last = int(np.argmax(np.where(allowed, parting, -np.inf)))
    return float(ordered[last] + ordered[last + 1]) / 2, float(parting[last])


def at_least_midway(threshold: float, scores: np.ndarray, others: np.ndarray) -> float:
    """Where other classes usually show the words, an item must come halfway towards them to count as showing them."""
    if len(others) < 2 * FEWEST_IN_SLICE:
        return threshold
    midway = float(np.median(scores) + np.median(others)) / 2
    usual = np.median(others) > threshold and np.count_nonzero(scores >= midway) >= FEWEST_IN_SLICE
    return max(threshold, midway) if usual else threshold


def independent(cases: Cases, groups: np.ndarray) -> np.ndarray:
    """Marks one row of each group: a patient's pictures fail together, so they count as one piece of evidence."""
    first = np.zeros(len(cases), bool)
    first[np.unique(groups[cases.rows], return_index=True)[1]] = True
    return first
