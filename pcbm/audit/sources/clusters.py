"""Clusters: the values of an attribute that has many, such as speakers or cameras. A mode would lump them into two."""

import numpy as np
from scipy.special import softmax

from pcbm.audit.attributes import FEWEST_IN_SLICE
from pcbm.audit.cases import standardized
from pcbm.core.scaling import spread

_COUNTS = (8, 12, 16, 24, 32, 48)  # a group of 4% may need a few dozen clusters to get one of its own
_STEPS = 20
_RECURS = 0.85  # the correlation from which two mixtures have found one cluster


def recurring_clusters(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Items × clusters: the chance of being in each that several mixtures find. Cuts through a cloud seldom recur.

    `counts` has how many items each point stands for.
    """
    some = spread(len(points))
    rules = [_mixture(points[some], counts[some], one) for one in _COUNTS if 2 * FEWEST_IN_SLICE * one <= len(points)]
    if not rules:
        return np.zeros((len(points), 0), np.float32)
    shares = np.hstack([softmax(points @ weights + biases, axis=1) for weights, biases in rules])
    scores = standardized(shares[some] - shares[some].mean(axis=0))
    same, left, found = scores.T @ scores >= _RECURS * len(scores), np.ones(shares.shape[1], bool), []
    for at in np.argsort(-same.sum(axis=1), kind="stable"):
        if left[at] and np.sum(same[at] & left) > 1:
            found.append(shares[:, same[at] & left].mean(axis=1))
            left &= ~same[at]
    return np.array(found, np.float32).reshape(-1, len(points)).T


def _mixture(points: np.ndarray, counts: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The linear rule of Gaussians that share a covariance, by EM. scikit-learn's takes no weights for the points."""
    centres, parts = points[np.random.default_rng(size).choice(len(points), size, replace=False)], counts / counts.sum()
    total = (points.T * parts) @ points + 1e-3 * np.eye(points.shape[1], dtype=np.float32)
    weights, biases = centres.T, -(centres**2).sum(axis=1) / 2
    for _ in range(_STEPS):
        shares = softmax(points @ weights + biases, axis=1) * parts[:, None]
        sizes = shares.sum(axis=0) + 1e-9
        centres = shares.T @ points / sizes[:, None]
        weights = np.linalg.solve(total - (centres.T * sizes) @ centres, centres.T)
        biases = np.log(sizes) - (centres * weights.T).sum(axis=1) / 2
    return weights, biases
