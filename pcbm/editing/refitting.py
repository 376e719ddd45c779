"""The edits that fit again."""

from dataclasses import replace

import numpy as np

from embedstore.core import ConceptBank
from pcbm.core.bottleneck import Bottleneck, Linear
from pcbm.editing.edit import ERASING, Edit
from pcbm.editing.erasure import Erasure, find_erasure
from pcbm.fitting import Rows, add_residual, refit
from pcbm.model import PCBM


def erase(model: PCBM, edit: Edit, rows: Rows) -> tuple[Bottleneck, ConceptBank | None]:
    """`project` or `erase`: select and fit the weights again, on rows that the concepts have been taken out of."""
    before, rows = model.bottleneck_, rows.training()
    erasure, edited = _erasure(model, edit, rows), edit.rows(before)
    cleaned = erasure.clean_features(rows)
    after = refit(before.concepts_only(), cleaned, forbidden=_forbidden(model, edit, erasure))
    if edit.method == "project" and before.residual is not None:
        # Fitted again, a residual would find whatever traces of the shortcut the projection leaves.
        after = replace(after, residual=erasure.fold_residual(before.residual))
    else:
        after = _with_residual(after, before, cleaned, erasure)
    if model.bank is None:  # the features are given, so a weight on the concept has to cancel it in the others
        after = after.with_raw(*erasure.shift(after.raw_weights, after.raw_bias, -1))
        return _splice(after, before.raw_weights, before.raw_bias, before, edited), None
    if before.task.kind == "multilabel" and not edited.all():
        # Another label needs a weight on the concept to make up for each changed concept it shares, so change few.
        spared = ~after.weights[edited].any(axis=0)
        mean, scale = np.where(spared, before.mean, after.mean), np.where(spared, before.scale, after.scale)
        erasure, after = replace(erasure, spared=spared), replace(after, mean=mean, scale=scale)
        after = _splice(after, *erasure.shift(before.raw_weights, before.raw_bias, +1), before, edited)
    bank, after = erasure.fold_bank(model.bank, model.projection, after)
    return after, bank


def refit_without(model: PCBM, edit: Edit, rows: Rows) -> Bottleneck:
    """A residual stays as it is, or it would take the shortcut over."""
    before = model.bottleneck_
    erasure = _erasure(model, edit, rows.training()) if _erasing(model, edit) else None
    after = refit(before.concepts_only(), rows, forbidden=_forbidden(model, edit, erasure))
    after = replace(after, residual=before.residual)
    return _splice(after, before.raw_weights, before.raw_bias, before, edit.rows(before))


def fine_tune(model: PCBM, edit: Edit, rows: Rows, target: Rows) -> Bottleneck:
    """Fit on both domains. Each has half of a class's weight, so the classes keep their shares."""
    before, pooled = model.bottleneck_, _pooled(rows.training(), target)
    erasure = _erasure(model, edit, pooled) if _erasing(model, edit) else None
    after = refit(before.concepts_only(), pooled, forbidden=_forbidden(model, edit, erasure))
    after = _with_residual(after, before, pooled, erasure)
    return _splice(after, before.raw_weights, before.raw_bias, before, edit.rows(before))


def as_edited(model: PCBM, rows: Rows) -> tuple[Rows, np.ndarray | None, np.ndarray]:
    """What further fits need in order to keep the model's edits.

    That is `rows` with the erased concepts taken out of the embeddings, the weights that must stay zero, and the
    columns of those concepts, which the cleaned embeddings no longer show.
    """
    edits = [Edit.from_entry(entry) for entry in model.history_]
    if not edits:
        return rows, None, np.zeros(0, int)
    erasing = [one for one in edits if one.method in ERASING]
    erasure = _find(model, erasing, rows.training()) if erasing else None
    forbidden = np.logical_or.reduce([_forbidden(model, one, erasure) for one in edits])
    if erasure is None:
        return rows, forbidden, np.zeros(0, int)
    return erasure.clean_vectors(rows), forbidden, np.flatnonzero(erasure.vanished)


def _edits(model: PCBM, edit: Edit) -> list[Edit]:
    """The earlier edits count too, or a refit would undo them."""
    return [*map(Edit.from_entry, model.history_), edit]


def _erasing(model: PCBM, edit: Edit) -> list[Edit]:
    edits = [one for one in _edits(model, edit) if one.method in ERASING]
    if model.task_.kind != "multilabel":
        return edits
    return [one for one in edits if (one.rows(model.bottleneck_) & edit.rows(model.bottleneck_)).any()]


def _erasure(model: PCBM, edit: Edit, rows: Rows) -> Erasure:
    return _find(model, _erasing(model, edit), rows)


def _find(model: PCBM, edits: list[Edit], rows: Rows) -> Erasure:
    columns = np.unique([model.bottleneck_.index(concept) for one in edits for concept in one.concepts])
    return find_erasure(model.bank, model.projection, rows, columns, edits[-1].method)


def _forbidden(model: PCBM, edit: Edit, erasure: Erasure | None) -> np.ndarray:
    before = model.bottleneck_
    named = np.logical_or.reduce([one.mask(before) for one in _edits(model, edit)])
    gone = edit.mask(before).any(axis=0)
    if erasure is not None:
        gone |= erasure.vanished
        copies = erasure.vanished
        copies[erasure.columns] = False
        named |= copies & edit.rows(before)[:, None]
    # Weights against its rivals would give a class its shortcut back, so only what speaks for another class stays.
    stays = before.weights > 0 if before.task.loss == "softmax" else before.weights != 0
    return named | (gone & ~stays)


def _with_residual(after: Bottleneck, before: Bottleneck, rows: Rows, erasure: Erasure | None) -> Bottleneck:
    if before.residual is None:
        return after
    if erasure is None:
        return add_residual(after, rows)
    after = add_residual(after, erasure.clean_vectors(rows))
    assert after.residual is not None
    return replace(after, residual=erasure.fold_residual(after.residual))


def _splice(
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


def _pooled(training: Rows, target: Rows) -> Rows:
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
