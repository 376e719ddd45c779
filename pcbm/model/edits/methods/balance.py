"""The edit that gives each slice of a class as much weight as the rest of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from embedstore.errors import InputError
from embedstore.spelling import option
from pcbm.model.edits.method import Method, Outcome, Request, Step
from pcbm.model.edits.refitting import refit_on
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.stats.cells import Region, balancing_weights, cells


def _balance(request: Request) -> Outcome:
    """Slices of stored items, such as an audit's, arrive as the rows' weights. Those of concepts are made here."""
    rows, step = request.training, request.step
    if step.options.get("with_val"):
        rows = replace(rows, validation=None)
    if step.concepts:
        truth = rows.task.harden(rows.targets)
        regions = [_showing(request.model, rows, truth, concept, step.label) for concept in step.concepts]
        weights = balancing_weights(cells(rows.task, truth, regions), np.ones(len(rows), bool))
        rows = replace(rows, weights=weights if rows.weights is None else weights * rows.weights)
    elif rows.weights is None:
        raise InputError(
            f"Balancing needs slices. Name a concept with {option('concepts', flag='--concept')}, or repair an audit."
        )
    return refit_on(request, rows)


def _showing(model: FittedModel, rows: Rows, truth: np.ndarray, concept: str, label: str | None) -> Region:
    """The items past the midpoint between the class that goes with the concept and the other items."""
    feature = rows.features[:, model.bottleneck_.index(concept)]
    seen = [at for at in range(truth.shape[1]) if truth[:, at].any() and not truth[:, at].all()]
    usual = max(seen, key=lambda at: np.median(feature[truth[:, at]])) if label is None else rows.task.index(label)
    midway = (np.median(feature[truth[:, usual]]) + np.median(feature[~truth[:, usual]])) / 2
    return Region(label if rows.task.kind == "multilabel" else None, f"with {concept}", feature > midway)


def _cautions(model: FittedModel, step: Step) -> Iterator[str]:
    yield "A later edit that fits again does not keep this balance. Make the other edits first."


BALANCE = Method(
    name="balance",
    summary="Fits again, with a class's items that show the concept weighing as much as those that do not.",
    apply=_balance,
    needs_concepts=False,
    removes=False,
    options=("audit", "findings", "by", "with_val", "apart"),
    cautions=_cautions,
)
