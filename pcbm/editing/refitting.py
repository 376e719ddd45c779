"""The edits that fit again."""

from dataclasses import replace

import numpy as np

from embedstore.bank import ConceptBank
from pcbm.bottleneck import Bottleneck, Linear
from pcbm.editing.edit import ERASING, Edit
from pcbm.editing.erasure import Erasure, find_erasure
from pcbm.fitting import Rows, add_residual, refit
from pcbm.model import PCBM


def erase(model: PCBM, edit: Edit, rows: Rows) -> tuple[Bottleneck, ConceptBank | None]:
    """`project` or `erase`: refit on rows that the concepts have been taken out of."""
    before, rows = model.bottleneck_, rows.training()
    erasure = _erasure(model, edit, rows)
    cleaned, forbidden = erasure.clean_features(rows), _forbidden(model, edit)
    edited_rows = edit.mask(before).any(axis=1)
    # A softmax class could bring the shortcut back through weights against its rivals, so only what speaks for
    # another class may stay.
    speaks_for_another = ~edited_rows[:, None] & (before.weights > 0)
    forbidden |= erasure.vanished & ~speaks_for_another
    after = refit(before.concepts_only(), cleaned, forbidden=forbidden, keep_support=edit.method == "project")
    after = _with_residual(after, before, cleaned, erasure)
    if model.bank is None:  # the features are given, so a weight on the concept has to cancel it in the others
        after = after.with_raw(*erasure.shift(after.raw_weights, after.raw_bias, -1))
        return _splice(after, before.raw_weights, before.raw_bias, before, edited_rows), None
    after = _splice(after, *erasure.shift(before.raw_weights, before.raw_bias, +1), before, edited_rows)
    bank, after = erasure.fold_bank(model.bank, model.projection, after)
    return after, bank


def fine_tune(model: PCBM, edit: Edit, rows: Rows, target: Rows) -> Bottleneck:
    """Fit on both domains. Each has half of a class's weight, so the classes keep their shares."""
    before, pooled = model.bottleneck_, _pooled(rows.training(), target)
    after = refit(before.concepts_only(), pooled, forbidden=_forbidden(model, edit))
    erasure = _erasure(model, edit, pooled) if before.residual and _erased(model, edit) else None
    after = _with_residual(after, before, pooled, erasure)
    edited_rows = np.ones(before.task.rows, bool)
    if edit.label is not None:
        edited_rows = np.arange(before.task.rows) == before.task.row(edit.label)[0]
    return _splice(after, before.raw_weights, before.raw_bias, before, edited_rows)


def _edits(model: PCBM, edit: Edit) -> list[Edit]:
    return [*map(Edit.from_entry, model.history_), edit]


def _forbidden(model: PCBM, edit: Edit) -> np.ndarray:
    """A refit must not undo an earlier edit."""
    return np.logical_or.reduce([one.mask(model.bottleneck_) for one in _edits(model, edit)])


def _erased(model: PCBM, edit: Edit) -> list[str]:
    return [concept for one in _edits(model, edit) if one.method in ERASING for concept in one.concepts]


def _erasure(model: PCBM, edit: Edit, rows: Rows) -> Erasure:
    columns = np.unique([model.bottleneck_.index(concept) for concept in _erased(model, edit)])
    method = [one.method for one in _edits(model, edit) if one.method in ERASING][-1]
    return find_erasure(model.bank, model.projection, rows, columns, method)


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
