"""What an item is taken for by the other items' labels: the opinions of two probes and of its neighbours, blended."""

import numpy as np
from scipy import sparse

from embedstore.core import folds, unit
from embedstore.feedback import track
from pcbm.audit.noise import blend
from pcbm.core.bottleneck import Linear
from pcbm.core.neighbours import neighbourhoods
from pcbm.core.scaling import SAMPLE, USEFUL_AXES, mean_and_deviation, principal_axes
from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge

_FOLDS, _TOLERANCE = 5, 0.003
_LARGE, _WHEN_LARGE = 1_000_000, (3, 128, 0.02)  # from so many items × classes, fewer folds, axes and steps serve
_MOST_FITTED = 20_000  # items; more add little to a probe
_PENALTY = 300.0  # against the summed loss, on vectors of unit variance
_SQUARES_PENALTY = 3.0  # likewise, on vectors of length 1
_NEIGHBOURS, _SHARPNESS = 20, 10.0  # a neighbour's vote grows by a factor of e for each 0.1 of cosine


def judge_labels(
    task: Task, truth: np.ndarray, groups: np.ndarray, vectors: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Each item's logits, and the chance that each of its given answers is wrong. None where the items are too few.

    Two quick opinions come first. Items that they doubt then count for less, so that no probe learns a mistake that
    is made again and again. No opinion of an item is fitted on its own group.
    """
    count, width, tolerance = _WHEN_LARGE if truth.size >= _LARGE else (_FOLDS, USEFUL_AXES, _TOLERANCE)
    strata, several = _rarest(truth), task.kind == "multilabel"
    fold = folds([(stratum,) for stratum in strata.astype(str).tolist()], groups, count, seed)
    if len(truth) < 10 * _FOLDS or len(np.unique(fold)) < 2:
        return None
    drawn = np.random.default_rng(seed).permutation(len(truth))
    points = _components(vectors, drawn[:SAMPLE], max(width, truth.shape[1] // 2))
    # Half whitened, since the leading axes would otherwise decide who is near.
    scales = np.maximum(points[drawn[:SAMPLE]].var(axis=0), 1e-6) ** -0.25
    rows, closeness = _neighbours(points, scales, groups)
    parts = [(_runs(fold == one), drawn[fold[drawn] != one][:_MOST_FITTED]) for one in np.unique(fold)]

    squares, probe = np.zeros((2, *truth.shape), np.float32)
    for held, known in parts:
        layer = _least_squares(unit(points[known] * scales), truth[known])
        for run in held:
            squares[run] = layer.logits(unit(points[run] * scales))
    trust = 1 - blend([squares, _votes(truth, rows, closeness)], truth, multilabel=several)[1].mean(axis=1)
    trust /= np.maximum(np.bincount(strata, trust) / np.maximum(np.bincount(strata), 1), 1e-6)[strata]  # no class fades
    for held, known in track(parts, "Checking labels"):
        targets, penalty = task.by_row(truth[known]), _PENALTY / len(known)
        fit = fit_ridge(
            points[known], targets, loss=task.loss, penalty=penalty, sample_weight=trust[known], tol=tolerance
        )
        for run in held:
            probe[run] = points[run] @ fit.weights.T.astype(np.float32) + fit.bias
    del points  # the largest of these arrays
    return blend([probe, squares, _votes(truth, rows, closeness * trust[rows])], truth, multilabel=several)


def _runs(mask: np.ndarray) -> list[np.ndarray]:
    """The rows under a mask, few enough at a time that copies of their vectors stay small."""
    return np.array_split(np.flatnonzero(mask), 1 + mask.sum() // _MOST_FITTED)


def _rarest(truth: np.ndarray) -> np.ndarray:
    """Each item's rarest label, by its place among the labels from the rarest on."""
    return truth[:, np.argsort(truth.sum(axis=0), kind="stable")].argmax(axis=1)


def _components(vectors: np.ndarray, sample: np.ndarray, count: int) -> np.ndarray:
    """The items' directions along the leading axes of a sample. The penalty would all but silence the other axes."""
    points = unit(vectors[sample])
    mean, deviation = mean_and_deviation(points)
    axes = principal_axes(points - mean, count)[1] / deviation
    components = vectors @ axes
    components /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    components -= mean @ axes
    return components


def _neighbours(points: np.ndarray, scales: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each item's nearest outside its own group, and their shares of its vote."""
    rows, shares = np.zeros((len(points), _NEIGHBOURS), np.int32), np.zeros((len(points), _NEIGHBOURS), np.float32)
    for members in neighbourhoods(points):
        directions = unit(points[members] * scales)
        cosines = directions @ directions.T
        cosines[groups[members, None] == groups[members]] = -np.inf
        nearest = np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:]
        votes = np.exp(_SHARPNESS * np.take_along_axis(cosines, nearest, axis=1))
        rows[members], shares[members] = members[nearest], votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12)
    return rows, shares


def _votes(truth: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The log-odds of each label among the neighbours."""
    starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=rows.dtype)
    voters = sparse.csr_array((weights.ravel(), rows.ravel(), starts), (len(rows), len(rows)))
    votes = voters @ truth.astype(np.float32)
    against = weights.sum(axis=1, keepdims=True) + 0.5 - votes
    votes += 0.5 / max(truth.shape[1], 2)
    votes /= against
    return np.log(votes, out=votes)


def _least_squares(known: np.ndarray, truth: np.ndarray) -> Linear:
    """A probe that a wrong label pulls no harder than any other. A label seems to apply above 0."""
    mean, targets = known.mean(axis=0), truth.astype(np.float32)
    known = known - mean
    gram = known.T @ known + _SQUARES_PENALTY * np.eye(known.shape[1], dtype=np.float32)
    weights = np.linalg.solve(gram, known.T @ targets)
    return Linear(weights.T, targets.mean(axis=0) - 0.5 - mean @ weights)
