"""From a model and an `Edit` to the next model, with the ways in which an edit does less than its user may think."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, listing
from embedstore.feedback import warn
from pcbm.core.seen import Seen, joined
from pcbm.model.edits.edit import Edit, edits_of, method_named
from pcbm.model.edits.method import Request
from pcbm.model.edits.methods import DEFAULT_METHOD
from pcbm.model.edits.refitting import constraints
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows

_NEGLIGIBLE = 0.005  # in logits; it would print as 0.00
Model = TypeVar("Model", bound=FittedModel)
TargetItems = Embeddings | tuple[Any, Any]  # or (X, y), as `fit` takes them


def cautions(model: FittedModel, edit: Edit) -> list[str]:
    """What to tell the user about applying `edit` to `model`."""
    bottleneck, found = model.bottleneck_, []
    weights = bottleneck.weights * edit.mask(bottleneck)
    where = "any class" if edit.label is None else f"the class {edit.label!r}"
    for concept in edit.concepts if edit.record.removes else ():
        column = bottleneck.index(concept)
        if not weights[:, column].any():
            found.append(f"{concept!r} has no weight in {where}{_elsewhere(model, concept)}. {_still(edit)}".strip())
        slope = 0 if edit.record.erases else residual_slope(model, concept, edit.label)
        if abs(slope) > _NEGLIGIBLE:
            unit = "standard deviation" if bottleneck.rule.standardize else "unit"
            found.append(
                f"The hybrid's residual still uses {concept!r}: one {unit} along its direction moves the logit by "
                f"{slope:+.2f}. The method {DEFAULT_METHOD!r} takes it out of the residual too."
            )
    return [*found, *edit.record.cautions(model, edit.step)]


def residual_slope(model: FittedModel, concept: str, label: str | None = None) -> float:
    """The residual's own weight on a concept, in the units of the model's weights: for a class, or the largest."""
    bottleneck = model.bottleneck_
    if bottleneck.residual is None or model.bank is None:
        return 0.0
    column = bottleneck.index(concept)
    direction = model.bank.select([concept]).affine(model.projection)[0][0]
    slopes = bottleneck.residual.weights @ direction / (direction @ direction) * bottleneck.scale[column]
    if model.task_.loss == "softmax":
        slopes = slopes - slopes.mean()  # what all classes share cancels
    if label is None:
        return float(slopes[np.abs(slopes).argmax()])
    row, sign = model.task_.row(label)
    return float(sign * slopes[row])


def _elsewhere(model: FittedModel, concept: str) -> str:
    users = [label for label, weights in model.weights_.items() if concept in weights]
    return f", only in {listing(users, 4)}" if users else ""


def _still(edit: Edit) -> str:
    if edit.record.erases:
        return "The edit still takes it out of the concepts that overlap with it."
    return "" if edit.record.fits else "Setting it to zero changes nothing."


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
