"""Carrying an attribute to items that were not described, through the vectors that the store holds for all."""

import numpy as np
from scipy.special import expit

from pcbm.audit.cases import Cases
from pcbm.audit.findings import FEW_ITEMS
from pcbm.audit.sources.modes import with_class_rates
from pcbm.core.scaling import SAMPLE, USEFUL_AXES, USUAL_PENALTY, mean_and_deviation, principal_axes
from pcbm.solvers import Fit, fit_ridge


def boundary_of(classes: np.ndarray, vectors: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """Weights and then a bias, so that `vectors @ weights + bias` is 0 or more where the known depths are.

    Each side of each class weighs alike, so that the boundary learns the attribute and not the class that goes with it.
    """
    known = np.flatnonzero(~np.isnan(depths))
    cells = 2 * classes[known] + (depths[known] >= 0)
    order = np.argsort(cells, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
    kept = order[np.argsort(turns, kind="stable")[:SAMPLE]]
    points, cells = vectors[known[kept]], cells[kept]
    mean, deviation = mean_and_deviation(points)
    points, targets = (points - mean) / deviation, expit(depths[known[kept], None])
    axes = (
        principal_axes(points, USEFUL_AXES)[1] if len(mean) > 2 * USEFUL_AXES else np.eye(len(mean), dtype=np.float32)
    )
    points, weights = points @ axes, (1 / (np.bincount(cells) + FEW_ITEMS))[cells].astype(np.float32)

    def fit(features: np.ndarray, rows: slice, penalty: float) -> Fit:
        return fit_ridge(
            features[rows], targets[rows], loss="sigmoid", penalty=penalty, sample_weight=weights[rows], tol=1e-3
        )

    # The penalty leaves the log-odds too timid, so items that a fit has not seen set their scale.
    order = np.argsort(cells, kind="stable")
    points, targets, weights = points[order], targets[order], weights[order]
    halves, held_out = (slice(0, None, 2), slice(1, None, 2)), np.zeros_like(targets)
    layers = [fit(points, rows, USUAL_PENALTY) for rows in halves]
    for layer, rows in zip(layers, halves[::-1], strict=True):
        held_out[rows] = points[rows] @ layer.weights.T + layer.bias
    scale = fit(held_out, slice(None), 1 / len(points))
    direction = scale.weights[0, 0] * axes @ np.mean([layer.weights[0] for layer in layers], axis=0) / deviation
    bias = scale.weights[0, 0] * np.mean([layer.bias[0] for layer in layers]) + scale.bias[0]
    return np.append(direction, bias - direction @ mean).astype(np.float32)


def completed(cases: Cases, vectors: np.ndarray, depths: np.ndarray, boundary: np.ndarray) -> np.ndarray:
    """The depths, with the boundary's in place of the unknown ones. Those allow for each class's own rate."""
    unknown = np.isnan(depths)
    carried = with_class_rates(cases, np.where(unknown, vectors @ boundary[:-1] + boundary[-1], np.nan))
    return np.where(unknown, carried, depths)
