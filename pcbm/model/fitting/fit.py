"""From training rows to a `Bottleneck`, with the NEC, the selection and the ridge chosen on validation rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.feedback import progress, track
from pcbm.core.bottleneck import Bottleneck, Linear, Rule
from pcbm.model.fitting import paper
from pcbm.model.fitting.concepts import ConceptFits, Reached, Support, unheard
from pcbm.model.fitting.convergence import checked
from pcbm.model.fitting.dense import choose_penalty, embeddings_of, fit_dense
from pcbm.model.fitting.rows import SEARCH_TOL, Rows, Validation
from pcbm.solvers import TOL

NECS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 75, 100, 150, 200)
BREADTHS = (1, 2)  # at 4 the selection overfits
RIDGES = (1e-2, 1e-3, 1e-4)
TOLERANCE = 0.01  # the sparsest model within one point of the best
CANDIDATES = (20, 50, 100)  # the concepts that a class shows most are the ones that a person would name
CANDIDATES_TOLERANCE = 0.015  # so a positive fit keeps to them where that costs at most this much
_PATIENCE = 3  # denser models to try after the last real gain
_REAL_GAIN = 0.002
_SELECTING_PERCENT = 85  # of a fit's time


@dataclass(frozen=True)
class _Trial:
    rule: Rule
    score: float
    loss: float


def choose_sparsity(rows: Rows, concepts: Sequence[str], rule: Rule) -> Rule:
    """The rule with `breadth`, `ridge` and `candidates` chosen, and `nec` too unless it has one."""
    # How many concepts tell a class from the rest depends on all the rest, so a sample cannot choose the NEC.
    sample = rows if rule.nec is None else rows.of_fewer_classes(rule.seed)
    trials = _Trials(sample, concepts, rule)
    if rule.nec is None:
        best = _sparsest(trials, rule, rows.features.shape[1])
    else:
        best = trials.best(rule, track(BREADTHS, "Choosing the settings"))
    chosen = (_narrowest(trials, best) if rule.positive else best).rule
    assert chosen.ridge is not None
    # A ridge weighs against the mean loss, of which each class has a smaller share among more classes.
    return replace(chosen, ridge=chosen.ridge * (len(sample) / len(rows)))


def gain_at(bottleneck: Bottleneck, rows: Rows, nec: float) -> float:
    """By how much the validation score would rise if a model that has a set NEC had this one."""
    rule = bottleneck.rule
    assert rule.ridge is not None
    trials = _Trials(rows, bottleneck.concepts, rule)
    now, then = (next(trials.at(one, [rule.ridge])) for one in (rule, replace(rule, nec=nec, candidates=None)))
    return then.score - now.score


class _Trials:
    """Fits on each validation split, scored on its held-out rows."""

    def __init__(self, rows: Rows, concepts: Sequence[str], rule: Rule) -> None:
        self._validation = Validation(rows, rule.seed)
        self._folds = [
            (ConceptFits(own, concepts, fitted, rule, SEARCH_TOL), own.features[held])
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


def fit_bottleneck(rows: Rows, concepts: Sequence[str], rule: Rule, *, hybrid: bool = False) -> Bottleneck:
    """Choose on validation rows whatever `rule` leaves open, then fit on the training rows.

    Args:
        rows: the training rows, with any `val` split marked.
        concepts: the names of the features' columns.
        rule: the settings.
        hybrid: add a residual on the embedding.

    Returns:
        The fitted arrays, whose rule holds what was chosen.
    """
    if rule.penalty is None and (rule.nec is None or rule.ridge is None):
        rule = choose_sparsity(rows, concepts, rule)
    with progress("Fitting the concepts' weights", 100) as advance:
        done = 0

        def reached(share: float) -> None:
            nonlocal done
            gained = max(0, int(_SELECTING_PERCENT * share) - done)
            done += gained
            advance(gained)

        bottleneck = _fit_concepts(rows, tuple(concepts), rule, reached=reached)
        advance(100 - done)
    return add_residual(bottleneck, rows) if hybrid else bottleneck


def refit(
    bottleneck: Bottleneck, rows: Rows, *, forbidden: np.ndarray | None = None, keep_support: bool = False
) -> Bottleneck:
    """Fit again with the settings already chosen, on rows whose features, vectors or weights may have changed.

    `forbidden` is a boolean mask of the weights that must be zero: rows × concepts, or one entry a concept. With
    `keep_support` no weight that is zero now may grow; otherwise the concepts are selected anew at the same NEC or
    penalty. A positive model stays positive: its weights keep their signs, or are selected among the concepts that
    these rows show. A hybrid's residual is fitted again as well.
    """
    allowed = bottleneck.weights != 0 if keep_support else None
    if forbidden is not None:
        allowed = ~forbidden & (np.ones(bottleneck.weights.shape, bool) if allowed is None else allowed)
    refitted = _fit_concepts(rows, bottleneck.concepts, bottleneck.rule, allowed, bottleneck if keep_support else None)
    return refitted if bottleneck.residual is None else add_residual(refitted, rows)


def add_residual(bottleneck: Bottleneck, rows: Rows) -> Bottleneck:
    """Freeze the concepts' part and fit a residual on the embedding. Its penalty is chosen unless the rule has it."""
    rule, training = bottleneck.rule, rows.training()
    offset, penalty = bottleneck.logits(training.features), rule.residual_penalty
    residual: Linear
    if rule.recipe == "paper":
        penalty = paper.RESIDUAL_PENALTY
        residual = paper.fit_adam(training, embeddings_of(training), offset, penalty, rule.seed)
    else:
        penalty = penalty or _choose_residual_penalty(bottleneck.concepts_only(), rows)
        residual = fit_dense(training, penalty, offset)
    return replace(bottleneck, residual=residual, rule=replace(rule, residual_penalty=penalty))


def _choose_residual_penalty(bottleneck: Bottleneck, rows: Rows) -> float:
    validation = Validation(rows, bottleneck.rule.seed)
    # Concepts that were fitted on the held-out rows would leave the residual too little to add.
    offsets = [refit(bottleneck, own.take(fitted)).logits(own.features) for own, fitted, _ in validation.seen_by(rows)]
    return choose_penalty(rows, validation, offsets, "Fitting the residual")


def _fit_concepts(
    rows: Rows,
    concepts: tuple[str, ...],
    rule: Rule,
    allowed: np.ndarray | None = None,
    kept: Bottleneck | None = None,
    reached: Reached = unheard,
) -> Bottleneck:
    """With `kept`, `allowed` is a part of that model's support, and nothing is selected."""
    if rule.recipe == "paper":
        rows = rows.training()
        mean, scale = rows.scaling(rule.standardize)
        layer = paper.fit_sgd(rows.scaled(mean, scale), rule, allowed)
        return Bottleneck(rows.task, concepts, mean, scale, *layer, rule)
    training = np.ones(len(rows), bool) if rows.validation is None else ~rows.validation
    signs = None if kept is None else np.sign(kept.weights).astype(np.int8)
    fits = ConceptFits(rows, concepts, training, rule, TOL, allowed, signs)
    if rule.penalty is not None:
        fit = fits.elastic_net(rule.penalty)
    else:
        assert rule.nec is not None and rule.ridge is not None
        if kept is None or allowed is None:
            support = fits.select(rule, reached)
        else:
            support = Support(allowed, fits.start_at(kept))
        fit = fits.ridge_on(support).solve(rule.ridge)
    checked(fit, "the concepts' weights", "A sparser model converges sooner.")
    return Bottleneck(rows.task, concepts, fits.problem.centre, fits.problem.scale, fit.weights, fit.bias, rule)
