"""From training rows to a `Bottleneck`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from embedstore.feedback import progress
from pcbm.core.bottleneck import Bottleneck, Linear, Rule
from pcbm.model.fitting import paper
from pcbm.model.fitting.concepts import ConceptFits
from pcbm.model.fitting.convergence import checked
from pcbm.model.fitting.dense import choose_penalty, embeddings_of, fit_dense
from pcbm.model.fitting.rows import Rows, Validation
from pcbm.model.fitting.sparsity import choose_sparsity
from pcbm.model.fitting.support import Reached, Support, unheard
from pcbm.solvers import TOL

_SELECTING_PERCENT = 85  # of a fit's time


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
        rule = choose_sparsity(rows, rule)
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
    fits = ConceptFits(rows, training, rule, TOL, allowed, signs)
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
