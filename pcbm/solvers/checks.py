"""Refuse input that the solvers cannot use."""

import math

import numpy as np

from embedstore.errors import InputError


def require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise InputError(f"The shape of {name} is {array.shape}. Pass an array of shape {shape}.")


def require_finite(name: str, array: np.ndarray) -> None:
    if not np.isfinite(array).all():
        raise InputError(f"There are NaN, infinite or overly large values in {name}. Remove or rescale them.")


def require_between(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not (math.isfinite(value) and low <= value <= high):
        allowed = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{name} cannot be {value}. Pass a finite number {allowed}.")


def check_data(features: np.ndarray, targets: np.ndarray, loss: str) -> None:
    if loss not in ("softmax", "sigmoid"):
        raise InputError(f"There is no loss {loss!r}. Choose 'softmax' or 'sigmoid'.")
    for name, array in (("features", features), ("targets", targets)):
        if array.ndim != 2 or not len(array) or array.dtype.kind not in "biuf":
            raise InputError(f"The {name} are {array.dtype} of shape {array.shape}. Pass numbers, one row per item.")
    require_shape("the targets", targets, (len(features), max(targets.shape[1], 1)))
    if not (targets.min() >= 0 and targets.max() <= 1 + 1e-6):
        raise InputError("Some targets lie outside 0 to 1. Pass one-hot rows or probabilities.")
    if loss == "softmax" and targets.shape[1] < 2:
        raise InputError("The softmax loss needs two or more classes. Use the sigmoid loss for one column of targets.")


def row_shares(sample_weight: np.ndarray | None, rows: int) -> np.ndarray:
    """Each row's share of the mean loss."""
    if sample_weight is None:
        return np.full(rows, 1 / rows)
    weights = np.asarray(sample_weight, np.float64)
    require_shape("the sample weights", weights, (rows,))
    require_finite("the sample weights", weights)
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("The sample weights are negative or all zero. Pass weights of 0 or more, some above 0.")
    return weights / weights.sum()
