"""Choosing the NEC and the refit's ridge on validation rows."""

from dataclasses import dataclass, replace

import numpy as np

from embedstore.feedback import track
from pcbm.bottleneck import Rule
from pcbm.fitting.rows import SEARCH_TOL, Rows, Validation
from pcbm.fitting.support import SupportSearch, refit_support

NECS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)
RIDGES = (1e-2, 1e-3, 1e-4)
TOLERANCE = 0.01  # the sparsest model within one point of the best
_PATIENCE = 3  # denser models to try after the last real gain
_REAL_GAIN = 0.002


@dataclass(frozen=True)
class _Trial:
    nec: float
    ridge: float
    score: float
    loss: float


def choose_sparsity(rows: Rows, validation: Validation, rule: Rule) -> Rule:
    """The rule with its `ridge` chosen, and its `nec` too unless it has one. `rows` are already standardised."""
    folds = [(rows.take(fitted), rows.features[held]) for fitted, held in validation.splits]
    searches = [SupportSearch(fitted, rule.l1_ratio) for fitted, _ in folds]
    variance = rows.variance()

    def attempt(nec: float) -> _Trial:
        logits: dict[float, list[np.ndarray]] = {ridge * variance: [] for ridge in RIDGES}
        for (fitted, held), search in zip(folds, searches, strict=True):
            support, fit = search.support(nec), None
            for ridge in logits:
                fit = refit_support(fitted, support, ridge, start=fit, tol=SEARCH_TOL)
                logits[ridge].append(held @ fit.weights.T + fit.bias)
        # The loss tells ridges apart with far less noise than the score does.
        return min((_Trial(nec, ridge, *validation.judge(logits[ridge])) for ridge in logits), key=lambda t: t.loss)

    if rule.nec is not None:
        return replace(rule, ridge=attempt(rule.nec).ridge)
    concepts = rows.features.shape[1]
    trials: list[_Trial] = []
    for nec in track(sorted({min(nec, concepts) for nec in NECS}), "Choosing the sparsity"):
        trials.append(attempt(nec))
        if _settled([trial.score for trial in trials]):
            break
    best = max(trial.score for trial in trials)
    chosen = next(trial for trial in trials if trial.score >= best - TOLERANCE)
    return replace(rule, nec=chosen.nec, ridge=chosen.ridge)


def _settled(scores: list[float]) -> bool:
    """Whether denser models are unlikely to change the choice."""
    earlier, latest = scores[:-_PATIENCE], scores[-_PATIENCE:]
    return scores[-1] == 1 or (len(earlier) > _PATIENCE and max(latest) < max(earlier) + _REAL_GAIN)
