"""Penalised logistic regression: arrays in, arrays out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Loss = Literal["softmax", "sigmoid"]


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    bias: np.ndarray
    penalty: float
    objective: float
    converged: bool
    iterations: int


def fit_elastic_net(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    penalty: float,
    l1_ratio: float = 0.99,
    sample_weight: np.ndarray | None = None,
    support: np.ndarray | None = None,
    start: Fit | None = None,
    tol: float = 1e-5,
    offset: np.ndarray | None = None,
) -> Fit:
    from scipy.optimize import Bounds, minimize

    share = np.ones(len(features)) if sample_weight is None else np.asarray(sample_weight, float)
    share = share / share.sum()
    mean = share @ features
    x = np.c_[features - mean, np.ones(len(features))]
    shape = (2, targets.shape[1], x.shape[1])
    penalised = np.r_[np.ones(len(mean)), 0]
    l1, l2 = penalty * l1_ratio * penalised, penalty * (1 - l1_ratio) * penalised

    def evaluate(flat: np.ndarray) -> tuple[float, np.ndarray]:
        plus, minus = flat.reshape(shape)
        w = plus - minus
        z = x @ w.T + (0 if offset is None else offset)
        norm = np.logaddexp.reduce(z, axis=1, keepdims=True) if loss == "softmax" else np.logaddexp(0, z)
        value = share @ (norm.sum(1) - (targets * z).sum(1)) + (l1 * (plus + minus) + l2 / 2 * w * w).sum()
        gradient = ((np.exp(z - norm) - targets) * share[:, None]).T @ x + l2 * w
        return value, np.ravel([l1 + gradient, l1 - gradient])

    upper = np.full(shape, np.inf)
    if support is not None:
        upper[:, :, :-1] = np.where(support, np.inf, 0)
    w = np.zeros(shape[1:]) if start is None else np.c_[start.weights, start.bias + start.weights @ mean]
    first = np.maximum([w, -w], 0).ravel()
    found = minimize(evaluate, first, jac=True, bounds=Bounds(0, upper.ravel()), options={"ftol": tol / 100})
    w = np.subtract(*found.x.reshape(shape))
    return Fit(w[:, :-1], w[:, -1] - w[:, :-1] @ mean, penalty, found.fun, found.success, found.nit)


def max_penalty(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    l1_ratio: float = 0.99,
    sample_weight: np.ndarray | None = None,
) -> float:
    share = np.ones(len(features)) if sample_weight is None else np.asarray(sample_weight, float)
    share = share / share.sum()
    return float(np.abs(((targets - share @ targets) * share[:, None]).T @ features).max() / max(l1_ratio, 1e-3))


def elastic_net_path(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    l1_ratio: float = 0.99,
    penalties: Iterable[float] | None = None,
    steps: int = 30,
    min_ratio: float = 1e-3,
    sample_weight: np.ndarray | None = None,
    support: np.ndarray | None = None,
    tol: float = 1e-5,
) -> Iterator[Fit]:
    shared: dict[str, Any] = {"loss": loss, "l1_ratio": l1_ratio, "sample_weight": sample_weight}
    if penalties is None:
        penalties = max_penalty(features, targets, **shared) * np.geomspace(1, min_ratio, steps)
    fit = None
    for penalty in sorted(penalties, reverse=True):
        fit = fit_elastic_net(features, targets, penalty=penalty, support=support, start=fit, tol=tol, **shared)
        yield fit


def fit_ridge(features: np.ndarray, targets: np.ndarray, **options: Any) -> Fit:
    return fit_elastic_net(features, targets, l1_ratio=0, **options)


def ridge_path(features: np.ndarray, targets: np.ndarray, **options: Any) -> Callable[[float], Fit]:
    return lambda penalty: fit_ridge(features, targets, penalty=penalty, **options)
