"""Remedies for a stored PCBM: its own edit methods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from embedstore.feedback import track
from pcbm.audit.cases import standardized
from pcbm.model.edits import Edit, apply_edit
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.repairing.layers import CONTROL, REFIT, USUAL
from pcbm.repairing.problems import Problem, balancing_weights
from pcbm.repairing.trials import Bench, Trial

_REMOVALS = ("project", "erase")


def edit_trials(bench: Bench, model: FittedModel, rows: Rows, origin: Mapping[str, Any]) -> Iterator[Trial]:
    """Balancing the classes, balancing the slices, and removing the concepts that mark the slices.

    `rows` are the bench's items as the model sees them, and `origin` names the slices in the model's history.
    """
    options = {**origin, "with_val": not bench.seen.all(), "apart": not bench.judging.all()}
    classes = replace(bench, targets=()).problems
    concepts = _marking_concepts(bench, model, rows)
    edits = {CONTROL.name: (Edit((), method="balance", options=options | {"findings": [], "by": []}), classes)}
    if bench.targets:
        edits[USUAL.name] = Edit((), method="balance", options=options), bench.problems
    edits |= {method: (Edit(concepts, method=method), []) for method in _REMOVALS if concepts}
    for name, (edit, problems) in track(edits.items(), "Trying remedies"):
        yield _trial(bench, name, partial(_fit, model, rows, edit, problems))


def plain_refit(bench: Bench, model: FittedModel, rows: Rows) -> np.ndarray:
    edit = Edit((), method="balance", options={"findings": []})  # with no slices, every item weighs alike
    return _trial(bench, REFIT.name, partial(_fit, model, rows, edit, [])).logits


def _trial(bench: Bench, name: str, fit: Callable[[np.ndarray], FittedModel]) -> Trial:
    return Trial(name, bench.held_out_logits(list(map(fit, bench.splits()))), partial(fit, np.ones_like(bench.seen)))


def _fit(model: FittedModel, rows: Rows, edit: Edit, problems: Sequence[Problem], fitted: np.ndarray) -> FittedModel:
    rows = replace(rows, weights=None).take(fitted)
    if edit.concepts:  # as `pcbm edit` makes it, from the training split
        return apply_edit(model, edit, rows.training())
    return apply_edit(model, edit, replace(rows, validation=None, weights=balancing_weights(problems, fitted)))


def _marking_concepts(bench: Bench, model: FittedModel, rows: Rows) -> tuple[str, ...]:
    """For each side of each target, the concept of the model that best tells it from the rest of its class."""
    used, names = model.bottleneck_.used, []
    truth = np.column_stack([bench.truth, np.ones(len(bench.truth))]).astype(np.float32)
    features = rows.features[:, used]
    features = standardized(features - truth @ np.linalg.lstsq(truth, features, rcond=None)[0])
    for target in bench.targets if len(used) else ():
        names += [model.bottleneck_.concepts[used[at]] for at in (target.shares.T @ features).argmax(axis=1)]
    return tuple(dict.fromkeys(names))
