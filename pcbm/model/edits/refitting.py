"""Fitting a model again without undoing its edits: what the methods that refit share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcbm.core.bottleneck import Bottleneck, Linear
from pcbm.model.edits.erasure import Erasure, find_erasure
from pcbm.model.edits.method import Outcome, Request, Step
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows, add_residual, refit


def refit_on(request: Request, rows: Rows) -> Outcome:
    """Select and fit the weights and any residual again, on other or reweighted rows."""
    before, erasure = request.model.bottleneck_, erasure_of(request, rows.training())
    after = refit(before.concepts_only(), rows, forbidden=forbidden_weights(request, erasure))
    after = with_residual(after, before, rows, erasure)
    return Outcome(splice(after, before.raw_weights, before.raw_bias, before, request.step.rows(before)))


def constraints(model: FittedModel, steps: Sequence[Step], rows: Rows) -> tuple[Rows, np.ndarray | None, np.ndarray]:
    """What further fits need in order to keep these edits.

    That is `rows` with the erased concepts taken out of the embeddings, the weights that must stay zero, and the
    columns of those concepts, which the cleaned embeddings no longer show.
    """
    if not steps:
        return rows, None, np.zeros(0, int)
    erasure = _find(model, steps, rows.training())
    forbidden = np.logical_or.reduce([forbidden_weights(Request(model, one, tuple(steps)), erasure) for one in steps])
    if erasure is None:
        return rows, forbidden, np.zeros(0, int)
    return erasure.clean_vectors(rows), forbidden, np.flatnonzero(erasure.vanished)


def erasure_of(request: Request, rows: Rows) -> Erasure | None:
    """Of all the concepts that this edit and earlier ones erase from the rows of weights that it changes."""
    model, steps = request.model, [*request.earlier, request.step]
    if model.task_.kind == "multilabel":
        edited = request.step.rows(model.bottleneck_)
        steps = [one for one in steps if (one.rows(model.bottleneck_) & edited).any()]
    return _find(model, steps, rows)


def _find(model: FittedModel, steps: Sequence[Step], rows: Rows) -> Erasure | None:
    erasing = [one for one in steps if one.method.erases]
    if not erasing:
        return None
    columns = np.unique([model.bottleneck_.index(concept) for one in erasing for concept in one.concepts])
    within_class = erasing[-1].method.erases == "regression"
    return find_erasure(model.bank, model.projection, rows, columns, within_class=within_class)


def forbidden_weights(request: Request, erasure: Erasure | None) -> np.ndarray:
    """Rows × concepts, true for the weights that a refit must leave at zero."""
    before, step = request.model.bottleneck_, request.step
    named = np.logical_or.reduce([one.mask(before) & one.method.removes for one in (*request.earlier, step)])
    gone = step.mask(before).any(axis=0) & step.method.removes
    if erasure is not None:
        gone |= erasure.vanished
        copies = erasure.vanished
        copies[erasure.columns] = False
        named |= copies & step.rows(before)[:, None]
    # Weights against its rivals would give a class its shortcut back, so only what speaks for another class stays.
    stays = before.weights > 0 if before.task.loss == "softmax" else before.weights != 0
    return named | (gone & ~stays)


def with_residual(after: Bottleneck, before: Bottleneck, rows: Rows, erasure: Erasure | None) -> Bottleneck:
    if before.residual is None:
        return after
    if erasure is None:
        return add_residual(after, rows)
    after = add_residual(after, erasure.clean_vectors(rows))
    assert after.residual is not None
    return replace(after, residual=erasure.fold_residual(after.residual))


def splice(
    after: Bottleneck, weights: np.ndarray, bias: np.ndarray, before: Bottleneck, edited: np.ndarray
) -> Bottleneck:
    """Labels of multi-label data are separate classifiers: give those not `edited` their old logits back."""
    if after.task.kind != "multilabel" or edited.all():
        return after
    rows, new, old = edited[:, None], after.residual, before.residual
    after = after.with_raw(np.where(rows, after.raw_weights, weights), np.where(edited, after.raw_bias, bias))
    if new is None or old is None:
        return after
    return replace(
        after, residual=Linear(np.where(rows, new.weights, old.weights), np.where(edited, new.bias, old.bias))
    )
