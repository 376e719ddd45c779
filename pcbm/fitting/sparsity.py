"""Choosing the NEC, the way to select concepts and the refit's ridge on validation rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from embedstore.feedback import track
from pcbm.core.bottleneck import Rule
from pcbm.fitting.rows import SEARCH_TOL, Rows, Validation
from pcbm.fitting.support import SupportSearch
from pcbm.solvers import ridge_path

NECS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)
BREADTHS = (1, 2)  # at 4 the selection overfits
RIDGES = (1e-2, 1e-3, 1e-4)
TOLERANCE = 0.01  # the sparsest model within one point of the best
_PATIENCE = 3  # denser models to try after the last real gain
_REAL_GAIN = 0.002


@dataclass(frozen=True)
class _Trial:
    rule: Rule
    score: float
    loss: float


def choose_sparsity(rows: Rows, validation: Validation, rule: Rule) -> Rule:
    """The rule with `breadth` and `ridge` chosen, and `nec` too unless it has one. `rows` are standardised."""
    folds = [(own.take(fitted), own.features[held]) for own, fitted, held in validation.seen_by(rows, rule.standardize)]
    searches = [SupportSearch(fitted, rule.l1_ratio) for fitted, _ in folds]
    variance = rows.variance()

    def trials_at(nec: float, breadth: int) -> Iterator[_Trial]:
        solvers = [
            ridge_path(fitted.features, support=search.support(nec, breadth), tol=SEARCH_TOL, **fitted.problem())
            for (fitted, _), search in zip(folds, searches, strict=True)
        ]
        previous = np.inf
        for ridge in RIDGES:
            fits = [solve(ridge * variance) for solve in solvers]
            logits = [held @ fit.weights.T + fit.bias for (_, held), fit in zip(folds, fits, strict=True)]
            trial = _Trial(replace(rule, nec=nec, breadth=breadth, ridge=ridge * variance), *validation.judge(logits))
            yield trial
            if trial.loss > previous:
                return
            previous = trial.loss

    def attempt(nec: float) -> _Trial:
        # The loss tells models of one size apart with far less noise than the score does.
        return min((trial for breadth in BREADTHS for trial in trials_at(nec, breadth)), key=lambda trial: trial.loss)

    if rule.nec is not None:
        return attempt(rule.nec).rule
    concepts = rows.features.shape[1]
    trials: list[_Trial] = []
    for nec in track(sorted({min(nec, concepts) for nec in NECS}), "Choosing the sparsity"):
        trials.append(attempt(nec))
        if _settled([trial.score for trial in trials]):
            break
    best = max(trial.score for trial in trials)
    return next(trial.rule for trial in trials if trial.score >= best - TOLERANCE)


def _settled(scores: list[float]) -> bool:
    """Whether denser models are unlikely to change the choice."""
    earlier, latest = scores[:-_PATIENCE], scores[-_PATIENCE:]
    return scores[-1] == 1 or (len(earlier) > _PATIENCE and max(latest) < max(earlier) + _REAL_GAIN)
