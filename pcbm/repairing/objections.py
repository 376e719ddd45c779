"""Why the best remedy must still not be saved."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.stats import binom

from pcbm.repairing.problems import Target
from pcbm.repairing.trials import LIKELY, Bench, worst_of
from pcbm.stats.paired import Z95

Cause = Literal["shortcut", "confirmed", "unproven"]  # how much the audit knows of what a remedy is for

BEARABLE_LOSS = 0.03  # in the mean error of the slices, for a better worst one
_SURE = 1.645  # the standard errors by which the cost must fall; less is asked for a confirmed cause
_MENDED = 0.2  # the share of the weak slices' mistakes that must go, for a shortcut to be taken as real
_BY_LUCK = 1 / 8  # the chance of fixing three items of the worst slice and breaking none
_WELL_BELOW = 0.05  # in accuracy


def objection(
    bench: Bench, before: np.ndarray, after: np.ndarray, guarded: Sequence[Target], cause: Cause = "unproven"
) -> str | None:
    """The reason, or None if the remedy helps. It must not sacrifice a slice of `guarded` either."""
    if lost := _sacrificed_class(bench, before, after):
        return f"it would sacrifice {lost}"
    if not _lifts(bench, before, after, cause):
        return "it does not clearly lift the worst slice by more than it costs the others"
    if _unlearns(bench, before, after):
        return "it would unlearn what tells the classes apart"
    if bench.has_unseen and replace(bench, judging=~bench.seen).surety(before, after) < -LIKELY:
        return "it does worse on the items that the model has never seen"
    benches = [bench, *(replace(bench, targets=[target]) for target in guarded)]
    lowest = min(one.accuracies(before)[1] for one in benches)
    slices = (_sacrificed_slice(one, before, after, lowest) for one in benches)
    return next((f"it would sacrifice {name}" for name in slices if name), None)


def _lifts(bench: Bench, before: np.ndarray, after: np.ndarray, cause: Cause) -> bool:
    """A confirmed shortcut has only a few counterexamples to judge by, and an offset is known to help those."""
    surety, (old, _, fixed, broken) = bench.surety(before, after), bench.changes(before, after)
    worst, weak = worst_of(bench.softened(before)), old < old.mean()
    mistakes = np.sum((bench.sizes * (1 - old))[weak])
    mended = (fixed - broken)[weak].sum() >= max(2, _MENDED * mistakes) and fixed[worst] >= broken[worst]
    if cause == "shortcut" and surety > 0 and mended:
        return True
    lifted = binom.cdf(broken[worst], fixed[worst] + broken[worst], 0.5) <= _BY_LUCK
    return bool(fixed[worst] > broken[worst] and surety >= (LIKELY if cause != "unproven" and lifted else _SURE))


def _unlearns(bench: Bench, before: np.ndarray, after: np.ndarray) -> bool:
    """Whether the slices lose much on average, or lose much in all and end no better than by guessing.

    Slices of wrong labels, or of items that look like another class, can be evened out only in these ways.
    """
    (old, new, fixed, broken), sizes = bench.changes(before, after), bench.sizes
    change_error = np.sqrt(np.sum((fixed + broken) / sizes**2)) / len(sizes)
    guess = 1 / max(bench.truth.any(axis=0).sum(), 2) if bench.task.kind == "multiclass" else 0.5
    guess_error = np.sqrt(np.sum(guess * (1 - guess) / sizes)) / len(sizes)
    guessing = new.mean() < guess + Z95 * guess_error and np.sum(broken - fixed) > 2 * _WELL_BELOW * sizes.sum()
    return bool(np.mean(old - new) > BEARABLE_LOSS + change_error or guessing)


def _sacrificed_slice(bench: Bench, before: np.ndarray, after: np.ndarray, worst: float) -> str | None:
    """One that clearly falls to well below the former worst."""
    _, new, fixed, broken = bench.changes(before, after)
    lost = np.flatnonzero(_clearly_fall(fixed, broken) & (new < worst - _WELL_BELOW)).tolist()
    return next((f"{bench.judged[at][0].label} {bench.judged[at][0].value}" for at in lost), None)


def _sacrificed_class(bench: Bench, before: np.ndarray, after: np.ndarray) -> str | None:
    """One, however small, that ends well below the former worst, or that clearly falls far below the average."""
    subjects = [part.label if part.has_label else f"not {part.label}" for part, _ in bench.judged]
    names, classes, parts = np.unique(subjects, return_inverse=True, return_counts=True)
    *shares, fixed, broken = (np.bincount(classes, values) for values in bench.changes(before, after))
    old, new = (total / parts for total in shares)
    far_below = new < min(old.mean(), new.mean()) - 3 * _WELL_BELOW
    lost = (new < old.min() - _WELL_BELOW) | (_clearly_fall(fixed, broken) & far_below)
    return next((f"the class {name}" for name in names[lost].tolist()), None)


def _clearly_fall(fixed: np.ndarray, broken: np.ndarray) -> np.ndarray:
    """McNemar's exact test, allowing for how many are tested."""
    return binom.cdf(fixed, fixed + broken, 0.5) * len(fixed) < 0.05
