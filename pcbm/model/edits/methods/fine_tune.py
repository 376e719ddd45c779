"""The edit that trains on the target domain too."""

import numpy as np

from pcbm.model.edits.method import Method, Outcome, Request
from pcbm.model.edits.refitting import refit_on
from pcbm.model.fitting import Rows


def _fine_tune(request: Request) -> Outcome:
    return refit_on(request, _pooled(request.training.training(), request.target))


def _pooled(training: Rows, target: Rows) -> Rows:
    """Each domain has half of a class's weight, so the classes keep their shares."""
    task = training.task
    weights = [np.ones(len(rows)) if rows.weights is None else rows.weights for rows in (training, target)]
    if task.kind == "multilabel":
        weights[1] = weights[1] * weights[0].sum() / weights[1].sum()
    else:
        ours, theirs = weights[0] @ training.targets, weights[1] @ target.targets
        weights[0] = weights[0] * (training.targets @ np.where(theirs > 0, 1, 2))
        weights[1] = weights[1] * (target.targets @ (ours / np.where(theirs > 0, theirs, 1)))
    vectors = None
    if training.vectors is not None and target.vectors is not None:
        vectors = np.concatenate([training.vectors, target.vectors])
    features, targets = np.r_[training.features, target.features], np.r_[training.targets, target.targets]
    return Rows(task, features, targets, vectors, np.concatenate(weights))


FINE_TUNE = Method(
    name="fine-tune",
    summary="Trains on labelled items of the target domain too.",
    apply=_fine_tune,
    needs_concepts=False,
    needs_target=True,
)
