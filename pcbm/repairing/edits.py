"""Remedies for a stored PCBM: its own edit methods."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from embedstore.feedback import track
from pcbm.audit.cases import standardized
from pcbm.model.edits import Edit, apply_edit
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.repairing.trials import CONTROL, Bench, Trial
from pcbm.stats.cells import Region

_REMOVALS = ("project", "erase", "neutralize")


def edit_trials(
    bench: Bench, model: FittedModel, rows: Rows, regions: Sequence[Region], origin: Mapping[str, Any]
) -> Iterator[Trial]:
    """The plain refit, slice balancing, and the removal of the concepts that mark the slices.

    `rows` are the bench's items as the model sees them, and `origin` names the slices in the model's history.
    """
    rows, concepts = replace(rows, validation=None, weights=None), _marking_concepts(bench, model, rows, regions)
    with_val = {"with_val": True} if not bench.in_training.all() else {}
    edits = {
        CONTROL: Edit((), method="balance", options={"findings": [], **with_val}),  # one slice a class: no balancing
        "balance": Edit((), method="balance", options={**origin, **with_val}),
        **{method: Edit(concepts, method=method) for method in _REMOVALS if concepts},
    }

    def fit(method: str, fitted: np.ndarray) -> FittedModel:
        if method in _REMOVALS:  # as `pcbm edit` makes them, from the training split
            fitted = fitted & bench.in_training if bench.in_training.any() else fitted
            return apply_edit(model, edits[method], rows.take(fitted))
        weights = bench.balancing_weights(fitted) if method == "balance" else np.ones(fitted.sum(), np.float32)
        return apply_edit(model, edits[method], replace(rows.take(fitted), weights=weights))

    everything = np.ones(len(rows), bool)
    for method in track(edits, "Trying remedies"):
        once = method in _REMOVALS and bench.unseen and bench.in_training.any()  # it never sees a judging item
        splits = bench.splits()
        scorers = [fit(method, everything)] * len(splits) if once else [fit(method, fitted) for fitted in splits]
        yield Trial(method, bench.held_out_logits(scorers), partial(fit, method, everything))


def _marking_concepts(bench: Bench, model: FittedModel, rows: Rows, regions: Sequence[Region]) -> tuple[str, ...]:
    """For each region, the concept of the model that best tells it from the rest of its class."""
    used, names = model.bottleneck_.used, []
    for region in regions if len(used) else ():
        members = slice(None) if region.label is None else bench.truth[:, bench.task.index(region.label)]
        features, inside = rows.features[members][:, used], region.inside[members]
        agreement = (inside - inside.mean()) @ standardized(features - features.mean(axis=0))
        names.append(model.bottleneck_.concepts[used[np.abs(agreement).argmax()]])
    return tuple(dict.fromkeys(names))
