"""The edits that fit again without some concepts, or without whatever else in a model stands for them."""

from dataclasses import replace
from functools import partial

import numpy as np

from pcbm.model.edits.method import Method, Outcome, Request
from pcbm.model.edits.refitting import erasure_of, forbidden_weights, splice, with_residual
from pcbm.model.fitting import refit


def _erase(request: Request, *, keep_residual: bool) -> Outcome:
    model, rows = request.model, request.training.training()
    before = model.bottleneck_
    erasure, edited = erasure_of(request, rows), request.step.rows(before)
    assert erasure is not None
    cleaned = erasure.clean_features(rows)
    after = refit(before.concepts_only(), cleaned, forbidden=forbidden_weights(request, erasure))
    if keep_residual and before.residual is not None:
        after = replace(after, residual=erasure.fold_residual(before.residual))
    else:
        after = with_residual(after, before, cleaned, erasure)
    if model.bank is None:  # the features are given, so a weight on the concept has to cancel it in the others
        after = after.with_raw(*erasure.shift(after.raw_weights, after.raw_bias, -1))
        return Outcome(splice(after, before.raw_weights, before.raw_bias, before, edited))
    if before.task.kind == "multilabel" and not edited.all():
        # Another label needs a weight on the concept to make up for each changed concept it shares, so change few.
        spared = ~after.weights[edited].any(axis=0)
        mean, scale = np.where(spared, before.mean, after.mean), np.where(spared, before.scale, after.scale)
        erasure, after = replace(erasure, spared=spared), replace(after, mean=mean, scale=scale)
        after = splice(after, *erasure.shift(before.raw_weights, before.raw_bias, +1), before, edited)
    bank, after = erasure.fold_bank(model.bank, model.projection, after)
    return Outcome(after, bank)


PROJECT = Method(
    name="project",
    summary="Takes the concept's direction out of the other concepts and any residual, and refits the concepts.",
    # Fitted again, a residual would find whatever traces of the shortcut the projection leaves.
    apply=partial(_erase, keep_residual=True),
    erases="direction",
)
ERASE = Method(
    name="erase",
    summary="Regresses the concept out of the other concepts and any residual within each class, and refits.",
    apply=partial(_erase, keep_residual=False),
    erases="regression",
)


def _refit(request: Request) -> Outcome:
    """A residual stays as it is, or it would take the shortcut over."""
    before, rows = request.model.bottleneck_, request.training
    forbidden = forbidden_weights(request, erasure_of(request, rows.training()))
    after = replace(refit(before.concepts_only(), rows, forbidden=forbidden), residual=before.residual)
    return Outcome(splice(after, before.raw_weights, before.raw_bias, before, request.step.rows(before)))


REFIT = Method(
    name="refit",
    summary="Selects and fits the weights again without the concept, and leaves the other concepts as they are.",
    apply=_refit,
)
