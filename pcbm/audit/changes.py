"""Words for the items that a new model fixes or breaks: the audit's search, with a change in place of a mistake."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcbm.audit.cases import Cases
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.evidence import FALSE_ALARMS
from pcbm.audit.findings import either
from pcbm.audit.search import word_candidates
from pcbm.stats.paired import share_change
from pcbm.stats.slices import SliceChange


def changed_slices(
    before: Sequence[Cases], after: Sequence[Cases], descriptions: Descriptions, groups: np.ndarray, seed: int
) -> Iterator[SliceChange]:
    """The confirmed slices in which fixes or breaks gather, where the slice's accuracy clearly changes."""
    pairs = {(old.label, old.absent): (old, new) for old, new in zip(before, after, strict=True)}
    searched = [
        replace(worse.with_mistakes(worse.wrong & ~better.wrong), margins=_drop(better, worse))
        for pair in pairs.values()
        for better, worse in (pair, pair[::-1])
    ]
    candidates, tests = word_candidates(searched, descriptions, groups, seed)
    reported = set()
    for candidate in sorted(candidates, key=lambda one: -one.strength):
        cases, theme = candidate.cases, candidate.theme
        if theme is None or theme.rival or candidate.p_value > FALSE_ALARMS / tests:
            continue
        old, new = pairs[cases.label, cases.absent]
        # The sample holds more changed items than the class does, so each kind is counted by its own weight.
        sample = old.with_mistakes(old.wrong != new.wrong).sampled(np.isin(old.rows, cases.rows))
        rows = np.searchsorted(old.rows, cases.rows[candidate.inside])
        kinds = 2 * ~old.wrong[rows] + ~new.wrong[rows]
        counts = np.bincount(kinds, sample.weights[candidate.inside], minlength=4).round().astype(int)
        change = share_change(counts[None])
        key = cases.label, cases.absent, change.change > 0
        shows, lacks = theme.true_words(cases, descriptions)
        if (change.low > 0 or change.high < 0) and (shows or lacks) and key not in reported:
            reported.add(key)
            where = f"with {either(shows)}" if shows else f"without {either(lacks)}"
            yield SliceChange(str(cases.label), where, not cases.absent, **vars(change))


def _drop(better: Cases, worse: Cases) -> np.ndarray:
    """How each margin moves from one model to the other, whose logits may have another scale."""
    return worse.margins / max(np.abs(worse.margins).mean(), 1e-9) - better.margins / max(
        np.abs(better.margins).mean(), 1e-9
    )
