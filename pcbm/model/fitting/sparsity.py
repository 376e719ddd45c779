"""Choosing the NEC, the way to select concepts and the refit's ridge on validation rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.feedback import track
from pcbm.core.bottleneck import Rule
from pcbm.model.fitting.concepts import ConceptFits
from pcbm.model.fitting.rows import SEARCH_TOL, Rows, Validation

NECS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)
BREADTHS = (1, 2)  # at 4 the selection overfits
RIDGES = (1e-2, 1e-3, 1e-4)
TOLERANCE = 0.01  # the sparsest model within one point of the best
CANDIDATES = (20, 50, 100)  # the concepts that a class shows most are the ones that a person would name
CANDIDATES_TOLERANCE = 0.015  # so a positive fit keeps to them where that costs at most this much
_PATIENCE = 3  # denser models to try after the last real gain
_REAL_GAIN = 0.002


@dataclass(frozen=True)
class _Trial:
    rule: Rule
    score: float
    loss: float


def choose_sparsity(rows: Rows, rule: Rule) -> Rule:
    """The rule with `breadth`, `ridge` and `candidates` chosen, and `nec` too unless it has one."""
    # How many concepts tell a class from the rest depends on all the rest, so a sample cannot choose the NEC.
    sample = rows if rule.nec is None else rows.of_fewer_classes(rule.seed)
    trials = _Trials(sample, rule)
    if rule.nec is None:
        best = _sparsest(trials, rule, rows.features.shape[1])
    else:
        best = trials.best(rule, track(BREADTHS, "Choosing the settings"))
    chosen = (_narrowest(trials, best) if rule.positive else best).rule
    assert chosen.ridge is not None
    # A ridge weighs against the mean loss, of which each class has a smaller share among more classes.
    return replace(chosen, ridge=chosen.ridge * (len(sample) / len(rows)))


class _Trials:
    """Fits on each validation split, scored on its held-out rows."""

    def __init__(self, rows: Rows, rule: Rule) -> None:
        self._validation = Validation(rows, rule.seed)
        self._folds = [
            (ConceptFits(own, fitted, rule, SEARCH_TOL), own.features[held])
            for own, fitted, held in self._validation.seen_by(rows)
        ]
        variance = 1.0 if rule.standardize else self._folds[0][0].problem.unit_variance
        self._ridges = [ridge * variance for ridge in RIDGES]
        self.most_allowed = max(fits.most_allowed for fits, _ in self._folds)

    def best(self, rule: Rule, breadths: Iterable[int] = BREADTHS) -> _Trial:
        """Of every breadth and ridge. The loss tells models of one size apart with far less noise than the score."""
        trials = (trial for breadth in breadths for trial in self.at(replace(rule, breadth=breadth), self._ridges))
        return min(trials, key=lambda trial: trial.loss)

    def at(self, rule: Rule, ridges: Sequence[float]) -> Iterator[_Trial]:
        """One selection under falling ridges, until the loss turns."""
        solvers = [fits.ridge_on(fits.select(rule)) for fits, _ in self._folds]
        previous = np.inf
        for ridge in ridges:
            solved = [solver.solve(ridge) for solver in solvers]
            logits = [fits.logits(fit, held) for (fits, held), fit in zip(self._folds, solved, strict=True)]
            trial = _Trial(replace(rule, ridge=ridge), *self._validation.judge(logits))
            yield trial
            if trial.loss > previous:
                return
            previous = trial.loss


def _sparsest(trials: _Trials, rule: Rule, concepts: int) -> _Trial:
    tried: list[_Trial] = []
    for nec in track(sorted({min(nec, concepts) for nec in NECS}), "Choosing the sparsity"):
        tried.append(trials.best(replace(rule, nec=nec)))
        if nec >= trials.most_allowed or _settled([trial.score for trial in tried]):
            break
    best = max(trial.score for trial in tried)
    return next(trial for trial in tried if trial.score >= best - TOLERANCE)


def _settled(scores: list[float]) -> bool:
    """Whether denser models are unlikely to change the choice."""
    earlier, latest = scores[:-_PATIENCE], scores[-_PATIENCE:]
    return scores[-1] == 1 or (len(earlier) > _PATIENCE and max(latest) < max(earlier) + _REAL_GAIN)


def _narrowest(trials: _Trials, best: _Trial) -> _Trial:
    assert best.rule.nec is not None and best.rule.ridge is not None
    for count in CANDIDATES:
        if best.rule.nec < count < trials.most_allowed:
            trial = next(trials.at(replace(best.rule, candidates=count), [best.rule.ridge]))
            if trial.score >= best.score - CANDIDATES_TOLERANCE:
                return trial
    return best
