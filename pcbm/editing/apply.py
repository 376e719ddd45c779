"""From a model and an `Edit` to the next model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError
from embedstore.feedback import warn
from pcbm.editing import refitting, zeroing
from pcbm.editing.cautions import cautions
from pcbm.editing.edit import ERASING, Edit
from pcbm.fitting import Rows
from pcbm.model import PCBM

Target = Embeddings | tuple[Any, Any]  # or (X, y), as `fit` takes them


def edit_model(
    model: PCBM,
    concepts: str | Sequence[str],
    label: Any = None,
    method: str | None = None,
    *,
    training: Embeddings | None = None,
    target: Target | None = None,
) -> PCBM:
    """What `PCBM.edit` does. A loaded model needs its `training` items to refit, and `fine-tune` a `target`."""
    edit = Edit.of(concepts, label, method)
    if training is not None and model.lineage_.mimic:
        raise InputError("A mimic refits on the original head's outputs. Edit it with `pcbm edit`.")
    edited = apply_edit(model, edit, None if training is None else model.rows(training), target)
    for caution in cautions(model, edit):
        warn(caution)
    return edited


def needs_training(model: PCBM, method: str) -> bool:
    """Whether the method reads the training items."""
    return not (method.startswith("prune") or (method == "neutralize" and model.bottleneck_.rule.standardize))


def apply_edit(model: PCBM, edit: Edit, rows: Rows | None = None, target: Target | None = None) -> PCBM:
    """`rows` are the training rows as `model` sees them; by default, those that it was fitted on."""
    before, bank = model.bottleneck_, None
    mask = edit.mask(before)
    if (target is None) == (edit.method == "fine-tune"):
        raise InputError("The method 'fine-tune', and no other, takes labelled items of the target domain as `target`.")
    if edit.method == "prune":
        after = zeroing.prune(before, mask)
    elif edit.method == "prune-normalize":
        after = zeroing.prune_normalize(before, mask)
    elif edit.method == "neutralize":
        means = before.mean if before.rule.standardize else _means(_training(model, edit, rows))
        after = zeroing.neutralize(before, mask, means)
    elif edit.method == "refit":
        after = refitting.refit_without(model, edit, _training(model, edit, rows))
    elif edit.method in ERASING:
        after, bank = refitting.erase(model, edit, _training(model, edit, rows))
    else:
        assert target is not None
        after = refitting.fine_tune(model, edit, _training(model, edit, rows), _target_rows(model, target))
    return model.successor(after, edit.entry(), bank=bank)


def _training(model: PCBM, edit: Edit, rows: Rows | None) -> Rows:
    try:
        rows = model.rows() if rows is None else rows
    except InputError:
        raise InputError(
            f"The method {edit.method!r} reads the training items, which a loaded model does not hold. "
            "Pass them as `training`."
        ) from None
    if model.bank is None or rows.vectors is None or "erased" not in model.bank.origin:
        return rows
    return replace(rows, features=model.features(rows.vectors))  # an earlier edit changed the bank


def _means(rows: Rows) -> np.ndarray:
    rows = rows.training()
    return rows.moments(rows.features)[0]


def _target_rows(model: PCBM, target: Target) -> Rows:
    task = model.task_
    vectors: np.ndarray | None
    if isinstance(target, Embeddings):
        features, vectors, targets = model.features(target), target.vectors, task.encode(target.labels)
    else:
        features, labels = model.features(target[0]), np.asarray(target[1])
        vectors = np.asarray(target[0], np.float32) if model.bank else None
        targets = labels > 0 if task.kind == "multilabel" else labels.reshape(-1, 1) == model.classes_
    if targets.shape != (len(features), len(task.classes)):
        raise InputError(f"The target has {len(features):,} items, and labels of the shape {targets.shape}.")
    if not targets.any():
        raise InputError("No target item has one of the model's labels. Fine-tuning needs labelled items.")
    rows = Rows(task, features.astype(np.float32), targets.astype(np.float32), vectors)
    return rows if task.kind == "multilabel" else rows.take(targets.sum(axis=1) == 1)
