"""Trying the first suspects on held-out items, and finding items that show each at work."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from embedstore.core import Embeddings
from embedstore.feedback import track
from pcbm.core.halves import halves
from pcbm.core.tasks import Task
from pcbm.editing.effects import preview
from pcbm.model.edits import DEFAULT_METHOD, Edit, apply_edit
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.shortcuts.ranking import Domains, Items, Suspect, rank
from pcbm.stats.paired import Z95, Change

REMEDIES = (DEFAULT_METHOD, "balance")
_SLIGHTEST_LEAN = 0.01  # in log-odds; a residual leaves a trace of every concept


def has_labels(task: Task, data: Embeddings) -> bool:
    return bool(task.encode(data.labels).any())


def find_shortcuts(
    model: FittedModel,
    training: Embeddings,
    target: Embeddings,
    *,
    rows: Rows | None = None,
    label: str | None = None,
    top: int = 10,
    tries: int = 5,
    examples: int = 5,
    seed: int = 0,
    methods: Sequence[str] = REMEDIES,
) -> list[Suspect]:
    """Rank suspected shortcuts on one half of the target's items, and try editing them out on the other.

    Args:
        model: a fitted model.
        training: the items that it was fitted on.
        target: items from where it is to be used. Without labels, no edit can be scored.
        rows: `training` with the targets that the model learnt, if those are not its labels.
        label: list only this class's suspects.
        top: how many suspects to list.
        tries: how many of them to edit and score.
        examples: how many items to list as each kind of evidence.
        seed: draws the halves.
        methods: the edits to try on each suspect. The one that gains most on the ranking half is scored.

    Returns:
        The suspects, the likeliest first.

    Raises:
        InputError: the target has too few items to halve.
    """
    rows = model.rows(training) if rows is None else rows
    ranked_on, held = halves(target, seed)
    suspects = [one for one in rank(model, rows, ranked_on, label) if abs(one.lean) >= _SLIGHTEST_LEAN][:top]
    again = Domains(model, rows, held)
    seen = Items.of(model, training), Items.of(model, target)
    for place, suspect in enumerate(suspects):
        (shift,) = again.shifts(suspect.label, np.array([model.bottleneck_.index(suspect.concept)]))
        suspects[place] = replace(suspect, held_out_shift=float(shift))
    if tries > 0 and has_labels(model.task_, held):
        for place, suspect in enumerate(track(suspects[:tries], "Checking suspects")):
            suspects[place] = _tried(suspect, model, rows, ranked_on, held, methods, len(suspects[:tries]))
    return [_with_evidence(suspect, model, *seen, examples) for suspect in suspects]


def _tried(
    suspect: Suspect,
    model: FittedModel,
    rows: Rows,
    choosing: Embeddings,
    held: Embeddings,
    methods: Sequence[str],
    tries: int,
) -> Suspect:
    """The half that ranked the suspect also picks its method, so that the held-out half still judges it fairly.

    That half judges all the `tries`, and the best of several looks better than it is, so they share one error rate.
    """
    edited = {method: apply_edit(model, Edit((suspect.concept,), suspect.label, method), rows) for method in methods}

    def gain_on(items: Embeddings, method: str) -> Change:
        outcome = preview(model, edited[method], items, examples=0)
        return outcome.balanced or outcome.per_class[suspect.label]

    best = methods[0]
    if methods[1:] and has_labels(model.task_, choosing):
        best = max(methods, key=lambda method: gain_on(choosing, method).change)
    gain = gain_on(held, best)
    margin = (gain.change - gain.low) * NormalDist().inv_cdf(1 - 0.025 / tries) / Z95
    return replace(suspect, method=best, gain=gain, confirmed=bool(gain.change > margin))


def _with_evidence(suspect: Suspect, model: FittedModel, training: Items, target: Items, examples: int) -> Suspect:
    at, column = model.task_.index(suspect.label), model.bottleneck_.index(suspect.concept)
    mean, slope = training.features[:, column].mean(), suspect.lean / (training.features[:, column].std() or 1)
    taught, added = (slope * (items.features[:, column] - mean) for items in (training, target))
    gets, got = (_gets_class(model.task_, items.margins, at) for items in (target, training))
    member, leaning = target.truth[:, at], target.margins[:, at] - added > 0

    def first(items: Items, among: np.ndarray, strength: np.ndarray) -> tuple[str, ...]:
        return tuple(items.ids[among][np.argsort(-strength[among], kind="stable")[:examples]].tolist())

    usual = taught[got].mean() if got.any() else 0
    return replace(
        suspect,
        relied_on=first(training, got, taught),
        missed=first(target, ~gets & (added < usual) & np.where(target.known, member, leaning), -added),
        false_alarms=first(target, gets & (added > 0) & np.where(target.known, ~member, ~leaning), added),
    )


def _gets_class(task: Task, margins: np.ndarray, at: int) -> np.ndarray:
    return margins.argmax(axis=1) == at if task.kind == "multiclass" else margins[:, at] > 0
