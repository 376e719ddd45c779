"""From a model and an `Edit` to the next model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError
from embedstore.feedback import warn
from pcbm.core.seen import Seen, joined
from pcbm.model.edits.cautions import cautions
from pcbm.model.edits.edit import Edit, edits_of, method_named
from pcbm.model.edits.method import Request
from pcbm.model.edits.refitting import constraints
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows

Model = TypeVar("Model", bound=FittedModel)
TargetItems = Embeddings | tuple[Any, Any]  # or (X, y), as `fit` takes them


def edit_model(
    model: Model,
    concepts: str | Sequence[str],
    label: Any = None,
    method: str | None = None,
    *,
    training: Embeddings | None = None,
    probabilities: Any = None,
    target: TargetItems | None = None,
    **options: Any,
) -> Model:
    """What `PCBM.edit` does, which documents the arguments."""
    edit = replace(Edit.of(concepts, label, method), options=options)
    rows = None if training is None else model.training_rows(training, probabilities=probabilities)
    edited = apply_edit(model, edit, rows, target)
    for caution in cautions(model, edit):
        warn(caution)
    return edited


def needs_training(model: FittedModel, method: str) -> bool:
    """Whether the method reads this model's training items."""
    return method_named(method).needs_training(model.bottleneck_)


def apply_edit(model: Model, edit: Edit, rows: Rows | None = None, target: TargetItems | None = None) -> Model:
    """Make one edit, and warn of nothing.

    Args:
        model: stays as it is.
        edit: what to do.
        rows: the training rows as `model` sees them. By default, those that it was fitted on.
        target: labelled items of the target domain, for a method that trains on them.

    Returns:
        The edited model, with `edit` added to its history.

    Raises:
        NotFoundError: the model has no such concept or class.
        InputError: items that the method needs are missing, or it has no use for `target`.
    """
    method = edit.record
    edit.mask(model.bottleneck_)  # unknown names fail before any work
    if method.needs_target and target is None:
        raise InputError(f"The method {method.name!r} needs labelled items of the target domain as `target`.")
    if target is not None and not method.needs_target:
        raise InputError(f"The method {method.name!r} takes no `target`. Leave it out.")
    unknown = sorted(set(edit.options) - set(method.options))
    if unknown:
        raise InputError(f"The method {method.name!r} has no option {unknown[0]!r}. Leave it out.")
    training = _training(model, rows) if method.needs_training(model.bottleneck_) else None
    earlier = tuple(one.step for one in edits_of(model))
    request = Request(model, edit.step, earlier, training, None if target is None else _target_rows(model, target))
    after, bank = method.apply(request)
    edited = model.successor(after, edit.entry(), bank=bank)
    if isinstance(target, Embeddings):
        edited.seen_ = joined([model.seen_, {"tuning": Seen.of(target)}])
    return edited


def as_edited(model: FittedModel, rows: Rows) -> tuple[Rows, np.ndarray | None, np.ndarray]:
    """The `constraints` under which a further fit keeps the model's edits."""
    return constraints(model, [one.step for one in edits_of(model)], rows)


def _training(model: FittedModel, rows: Rows | None) -> Rows:
    rows = model.rows() if rows is None else rows
    if model.bank is None or rows.vectors is None or "erased" not in model.bank.origin:
        return rows
    return replace(rows, features=model.features(rows.vectors))  # an earlier edit changed the bank


def _target_rows(model: FittedModel, target: TargetItems) -> Rows:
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
