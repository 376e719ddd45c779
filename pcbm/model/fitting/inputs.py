"""What `PCBM.fit` is given, checked and turned into `Rows`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d

from embedstore.core import Embeddings
from embedstore.errors import InputError, counted
from embedstore.feedback import note
from pcbm.core.tasks import Task
from pcbm.model.fitting import Rows
from pcbm.solvers.layout import CACHED_VALUES


def read_targets(y: Any) -> tuple[Task, np.ndarray, np.ndarray]:
    """The task, the classes in y's own type, and the targets, from labels or a multi-label indicator matrix."""
    y = y.toarray() if hasattr(y, "toarray") else y
    check_classification_targets(y)
    if type_of_target(y) == "multilabel-indicator":
        classes = np.arange(y.shape[1])
        return Task.of(list(map(str, classes)), multilabel=True), classes, (y > 0).astype(np.float32)
    classes, codes = np.unique(column_or_1d(y, warn=True), return_inverse=True)
    return Task.of(list(map(str, classes))), classes, np.eye(len(classes), dtype=np.float32)[codes]


def check_probabilities(probabilities: Any, items: int, task: Task) -> np.ndarray:
    soft = np.asarray(probabilities, np.float32)
    if soft.shape != (items, len(task.classes)):
        raise InputError(f"probabilities needs the shape {(items, len(task.classes))}, not {soft.shape}.")
    sums_to_one = task.kind == "multilabel" or np.allclose(soft.sum(axis=1), 1, atol=1e-3)
    if not (((soft >= 0) & (soft <= 1)).all() and sums_to_one):
        raise InputError("probabilities must lie between 0 and 1, and add up to 1 unless the task is multi-label.")
    return soft


def check_weights(sample_weight: Any, items: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (items,):
        raise InputError(f"sample_weight needs the shape {(items,)}, not {weights.shape}.")
    if (weights < 0).any() or not weights.any():
        raise InputError("Sample weights must not be negative, and at least one weight must be above zero.")
    return weights


def learnable(data: Embeddings) -> np.ndarray:
    """Marks the rows that training may see: test rows only where there are no others."""
    usable = data.splits != "test"
    if not usable.any():
        return ~usable
    if not usable.all():
        note(f"Leaving out the {np.count_nonzero(~usable):,} test items.")
    return usable


def prepare(rows: Rows, data: Embeddings | None, usable: np.ndarray | None) -> Rows:
    """The rows that can teach something, with the groups and the `val` split of their `data`."""
    keep = np.ones(len(rows), bool) if usable is None else usable.copy()
    if rows.task.kind != "multilabel" and (unlabelled := keep & ~rows.targets.any(axis=1)).any():
        note(f"Leaving out {counted(int(unlabelled.sum()))} with no label.")
        keep &= ~unlabelled
    if rows.weights is not None:
        keep &= rows.weights > 0
    if data is not None:
        validation = data.splits == "val"
        has_both = validation[keep].any() and not validation[keep].all()
        rows = replace(rows, groups=data.groups, validation=validation if has_both else None)
    rows = rows if keep.all() else rows.take(keep)
    fitted = rows.targets if rows.validation is None else rows.targets[~rows.validation]
    if rows.task.kind != "multilabel" and np.count_nonzero(fitted.any(axis=0)) < 2:
        raise InputError("The items left to train on are all of one class. Add items of another.")
    return _merge_duplicates(rows) if data is None else rows


def _merge_duplicates(rows: Rows) -> Rows:
    """One weighted row for each distinct one, in an order that depends on the content alone.

    Bare arrays name no groups, so this is what keeps copies out of each other's validation folds. It also makes a
    weight of two exactly the same as a repeated row.
    """
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    keys = _row_keys(rows.features, 0) + _row_keys(rows.targets, 1)
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    summed = np.bincount(copies, weights)
    return replace(rows.take(first), weights=None if (summed == 1).all() else summed)


def _row_keys(values: np.ndarray, seed: int) -> np.ndarray:
    """A 64-bit multilinear hash of each row."""
    multipliers = np.random.default_rng(seed).integers(2**64, size=values.shape[1], dtype=np.uint64)
    keys, step = np.empty(len(values), np.uint64), CACHED_VALUES // values.shape[1] + 1
    for start in range(0, len(values), step):
        words = np.ascontiguousarray(values[start : start + step], np.float32).view(np.uint32)
        # Round floats end in zero bits, which would waste the low bits of the product.
        keys[start : start + step] = np.einsum("ij,j->i", words ^ (words >> 16), multipliers)
    return keys
