"""From training rows to a `Bottleneck`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcbm.core.bottleneck import Bottleneck, Linear, Rule
from pcbm.fitting import paper
from pcbm.fitting.convergence import checked
from pcbm.fitting.dense import choose_penalty, embeddings_of, fit_dense
from pcbm.fitting.rows import Rows, Validation
from pcbm.fitting.sparsity import choose_sparsity
from pcbm.fitting.support import SupportSearch
from pcbm.solvers import fit_elastic_net, fit_ridge


def fit_bottleneck(rows: Rows, concepts: Sequence[str], rule: Rule, *, hybrid: bool = False) -> Bottleneck:
    """Choose on validation rows whatever `rule` leaves open, then fit on the training rows."""
    if rule.penalty is None and (rule.nec is None or rule.ridge is None):
        mean, scale = rows.training().scaling(rule.standardize)
        rule = choose_sparsity(rows.scaled(mean, scale), Validation(rows, rule.seed), rule)
    bottleneck = _fit_concepts(rows.training(), tuple(concepts), rule)
    return add_residual(bottleneck, rows) if hybrid else bottleneck


def refit(
    bottleneck: Bottleneck, rows: Rows, *, forbidden: np.ndarray | None = None, keep_support: bool = False
) -> Bottleneck:
    """Fit again with the settings already chosen, on rows whose features, vectors or weights may have changed.

    `forbidden` is a boolean mask of the weights that must be zero: rows × concepts, or one entry a concept. With
    `keep_support` no weight that is zero now may grow; otherwise the concepts are selected anew at the same NEC or
    penalty. A hybrid's residual is fitted again as well.
    """
    allowed = bottleneck.weights != 0 if keep_support else None
    if forbidden is not None:
        allowed = ~forbidden & (np.ones(bottleneck.weights.shape, bool) if allowed is None else allowed)
    refitted = _fit_concepts(rows.training(), bottleneck.concepts, bottleneck.rule, allowed, select=not keep_support)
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
    rows: Rows, concepts: tuple[str, ...], rule: Rule, allowed: np.ndarray | None = None, *, select: bool = True
) -> Bottleneck:
    task = rows.task
    mean, scale = rows.scaling(rule.standardize)
    if rule.standardize:
        rows = rows.scaled(mean, scale)
    if rule.recipe == "paper":
        return Bottleneck(task, concepts, mean, scale, *paper.fit_sgd(rows, rule, allowed), rule)
    if rule.penalty is not None:
        fit = fit_elastic_net(
            rows.features, penalty=rule.penalty, l1_ratio=rule.l1_ratio, support=allowed, **rows.problem()
        )
    else:
        assert rule.nec is not None and rule.ridge is not None
        if select or allowed is None:
            allowed = SupportSearch(rows, rule.l1_ratio, allowed).support(rule.nec, rule.breadth)
        fit = fit_ridge(rows.features, penalty=rule.ridge, support=allowed, **rows.problem())
    checked(fit, "the concepts' weights", "A sparser model converges sooner.")
    return Bottleneck(task, concepts, mean, scale, fit.weights, fit.bias, rule)
