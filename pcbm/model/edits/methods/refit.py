"""The edit that fits again without the concepts."""

from dataclasses import replace

from pcbm.model.edits.method import Method, Outcome, Request
from pcbm.model.edits.refitting import erasure_of, forbidden_weights, splice
from pcbm.model.fitting import refit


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
