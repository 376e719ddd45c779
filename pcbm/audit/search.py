"""Trying words and conditions on every class, and keeping the slices that hold up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from embedstore.core import holdout, unit
from embedstore.feedback import track
from pcbm.audit.cases import Cases
from pcbm.audit.conditions import Condition
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.evidence import (
    FEWEST_IN_SLICE,
    at_least_midway,
    best_threshold,
    by_order,
    confirmation,
    excess,
    independent,
)
from pcbm.audit.shifts import find_shift
from pcbm.audit.words import Theme, find_themes

_THEMES = 2  # for each class, besides the rival that it is taken for
_MOST_EASY = 2000  # of a class's items that the model gets right; more would only cost time
_SAME_THEME = 0.5


@dataclass(frozen=True, eq=False)
class Candidate:
    """A slice and the evidence for it."""

    cases: Cases
    scores: np.ndarray  # of each row of `cases`; the slice is where they reach `threshold`
    threshold: float
    p_value: float
    theme: Theme | None = None
    condition: Condition | None = None
    fresh: np.ndarray | None = None  # marks the rows that are in no earlier slice of the class

    @property
    def inside(self) -> np.ndarray:
        return self.scores >= self.threshold

    @cached_property
    def strength(self) -> float:
        """By how many standard errors the slice's items are more difficult, leaving out those of earlier slices."""
        counted = slice(None) if self.fresh is None else self.fresh
        inside, difficulty = self.inside[counted], self.cases.difficulty()[counted]
        if inside.all() or not inside.any():
            return 0.0
        return float((difficulty - difficulty.mean())[inside].sum() / np.sqrt(inside.sum() * (1 - inside.mean())))


def word_candidates(
    all_cases: Sequence[Cases], descriptions: Descriptions, groups: np.ndarray, seed: int
) -> tuple[list[Candidate], int]:
    """Each class's themes, and the number of tests that were made.

    The words that are reported come from all the items, which names a slice best. The evidence does not: each half
    of the items finds themes of its own, and the other half tests them.
    """
    found, tests = [], 0
    for cases in track(all_cases, "Trying words"):
        cases = _thinned(cases.sampled(descriptions.described[cases.rows]), seed)
        if len(cases) < 2 * FEWEST_IN_SLICE:
            continue
        shift, fresh = find_shift(cases, descriptions), np.ones(len(cases), bool)
        if shift is not None:  # no mistake had a part in finding it, so they can all test it
            scores, threshold, _ = _slice_of(shift, cases, descriptions)
            counted = independent(cases, groups)
            p_value = by_order(cases.take(counted), scores[counted])
            found.append(Candidate(cases, scores, threshold, p_value, shift))
            tests, fresh = tests + 1, scores < threshold
        tested = list(_cross_tested(cases, descriptions, groups, seed, shift, fresh))
        tests += len(tested)
        for theme in find_themes(cases, descriptions, _THEMES, shift):
            scores, threshold, parting = _slice_of(theme, cases, descriptions)
            matches = [p_value for other, p_value in tested if _same(theme, other, cases, descriptions)]
            if parting > 0:
                found.append(Candidate(cases, scores, threshold, min(matches, default=1.0), theme, fresh=fresh))
                fresh = fresh & (scores < threshold)
    return found, tests


def _slice_of(theme: Theme, cases: Cases, descriptions: Descriptions) -> tuple[np.ndarray, float, float]:
    """The items' scores, where the slice begins, and how well that cut parts the difficult items from the rest."""
    scores = theme.scores(descriptions, cases.rows)
    threshold, parting = best_threshold(cases, scores)
    if cases.exclusive:
        others = np.setdiff1d(np.flatnonzero(descriptions.described), cases.rows)
        threshold = at_least_midway(threshold, scores, theme.scores(descriptions, others))
    return scores, threshold, parting


def _cross_tested(
    cases: Cases, descriptions: Descriptions, groups: np.ndarray, seed: int, known: Theme | None, fresh: np.ndarray
) -> Iterator[tuple[Theme, float]]:
    """Each theme that one half finds, with the p-value that the other half gives it."""
    strata = [(f"{at} {hard}",) for at, hard in zip(cases.classes.tolist(), cases.hard.tolist(), strict=True)]
    first, counted = holdout(strata, groups[cases.rows], 0.5, seed), independent(cases, groups) & fresh
    if known is not None:  # the splits differ, and a model does better on its training items whatever they show
        counted &= cases.unseen
    for finding in (first, ~first):
        finders, testing = cases.take(finding), ~finding & counted
        for theme in find_themes(finders, descriptions, _THEMES, known):
            scores = theme.scores(descriptions, cases.rows)
            threshold, _ = best_threshold(finders, scores[finding])
            yield theme, confirmation(cases.take(testing), scores[testing], threshold)
            testing = testing & (scores < threshold)  # the next theme must account for other mistakes


def _thinned(cases: Cases, seed: int) -> Cases:
    kept = np.ones(len(cases), bool)
    for hard in (True, False):
        kept[np.random.default_rng(seed).permutation(np.flatnonzero(cases.hard == hard))[_MOST_EASY:]] = False
    return cases.sampled(kept)


def _same(theme: Theme, other: Theme, cases: Cases, descriptions: Descriptions) -> bool:
    """Whether two themes say the same, of the same items."""
    ours, theirs = (unit(cases.centred(one.scores(descriptions, cases.rows))) for one in (theme, other))
    return min(ours @ theirs, theme.meaning(descriptions) @ other.meaning(descriptions)) >= _SAME_THEME


def condition_candidates(
    all_cases: Sequence[Cases],
    conditions: Sequence[Condition],
    values: Mapping[tuple[str, str], Sequence[Any] | np.ndarray],
    groups: np.ndarray,
) -> tuple[list[Candidate], int]:
    """The best slice of each class by each measure or column, and the number of tests that were made.

    These slices are fixed before any mistake is looked at, so all the items can test them.
    """
    best: dict[tuple[int, str, str], Candidate] = {}
    counted, tests = [independent(cases, groups) for cases in all_cases], 0
    for condition in conditions:
        depths = condition.depth(values[condition.source, condition.name])
        for position, cases in enumerate(all_cases):
            known = ~np.isnan(depths[cases.rows])
            inside = depths[cases.rows] >= 0
            if min(inside.sum(), (known & ~inside).sum()) < FEWEST_IN_SLICE:
                continue
            tests += 1
            testing = known & counted[position]
            p_value = excess(cases.take(testing), inside[testing])
            key = position, condition.source, condition.name
            if p_value < (best[key].p_value if key in best else 0.05):
                best[key] = Candidate(cases.sampled(known), depths[cases.rows][known], 0, p_value, condition=condition)
    return list(best.values()), tests
