"""The few weights that one round of the elastic net may move, and the curvature over them."""

import numpy as np

from . import kernels
from .problem import LEAST_CURVATURE, Evaluation, Problem, aligned_empty

DENSE_SHARE = 0.45  # past this share of the features, BLAS on all of them beats the sparse loops
SAMPLED_ROWS_PER_WEIGHT = 6
FEWEST_SAMPLED_ROWS = 200
CURVATURE_FLOOR = 0.02  # as a share of the curvature that a feature's variance suggests


class WorkingSet:
    """Arrays here are packed: row k holds class k's bias, then its chosen weights, then padding.

    Each class sees the features centred where its own curvature lies, which decouples its bias from its weights.
    """

    def __init__(self, problem: Problem, chosen: np.ndarray, evaluation: Evaluation, l2: float) -> None:
        self.problem = problem
        self.sizes = chosen.sum(axis=1) + 1
        self.used = np.arange(-(-self.sizes.max() // 4) * 4) < self.sizes[:, None]
        self.penalised = self.used.copy()
        self.penalised[:, 0] = False
        self.columns = np.full(self.used.shape, problem.width)
        self.columns[self.penalised] = np.nonzero(chosen)[1]
        self.positions = (self.columns + np.arange(problem.classes)[:, None] * (problem.width + 1))[self.used]
        self.dense = self.sizes.mean() > DENSE_SHARE * problem.width
        self.centres = np.zeros(self.used.shape)
        self.hessians = np.zeros((*self.used.shape, self.used.shape[1]), problem.dtype)
        self._estimate_hessians(evaluation, l2)

    def _estimate_hessians(self, evaluation: Evaluation, l2: float) -> None:
        """Most rows are sure about most classes and add no curvature, so a small weighted sample is enough."""
        problem = self.problem
        curvature = problem.curvature(evaluation)
        rows, weights = np.empty(curvature.shape[1], np.int64), np.empty_like(curvature[0])
        for k, size in enumerate(self.sizes):
            wanted = max(SAMPLED_ROWS_PER_WEIGHT * int(size), FEWEST_SAMPLED_ROWS)
            count = kernels.sample_rows(curvature[k], wanted, rows, weights)
            sample, weight = problem.centred(rows[:count], self.columns[k, 1:size]), weights[:count]
            mass = weight.sum() + LEAST_CURVATURE
            self.centres[k, 1:size] = centre = weight @ sample / mass
            sample -= centre
            sample *= np.sqrt(weight)[:, None]
            self.hessians[k, 0, 0] = mass
            self.hessians[k, 1:size, 1:size] = sample.T @ sample
        diagonal = np.einsum("kjj->kj", self.hessians)
        diagonal *= 1 + 100 * problem.eps  # rounding must not leave a block indefinite
        # The sample can miss every row on which a rare feature varies.
        floor = CURVATURE_FLOOR * diagonal[:, :1] * np.append(problem.variance, 0)[self.columns]
        diagonal[:] = np.maximum(diagonal, floor) + l2 * self.penalised

    def _gather(self, full: np.ndarray) -> np.ndarray:
        packed = np.zeros(self.used.shape)
        packed[self.used] = full.take(self.positions)
        return packed

    def _uncentred(self, point: np.ndarray) -> np.ndarray:
        values = point.copy()
        values[:, 0] -= np.vecdot(point, self.centres)
        return values

    def pack(self, coefficients: np.ndarray) -> np.ndarray:
        point = self._gather(coefficients)
        point[:, 0] += np.vecdot(point, self.centres)
        return point

    def pack_gradient(self, gradient: np.ndarray) -> np.ndarray:
        packed = self._gather(gradient)
        return packed - packed[:, :1] * self.centres

    def unpack(self, point: np.ndarray) -> np.ndarray:
        coefficients = np.zeros((self.problem.classes, self.problem.width + 1))
        coefficients.put(self.positions, self._uncentred(point)[self.used])
        return coefficients

    def evaluate(self, point: np.ndarray) -> Evaluation:
        problem = self.problem
        if self.dense:
            return problem.evaluate(problem.logits(self.unpack(point)))
        logits = aligned_empty(problem.weighted_targets.shape, problem.dtype)
        values = self._uncentred(point).astype(problem.dtype)
        kernels.sparse_logits(problem.features, self.columns, self.sizes, values, logits)
        return problem.evaluate(logits)

    def gradient(self, evaluation: Evaluation, from_whole: bool = False) -> np.ndarray:
        if self.dense or from_whole:
            return self.pack_gradient(evaluation.gradient)
        packed = np.zeros(self.used.shape)
        kernels.sparse_gradient(self.problem.features, self.columns, self.sizes, evaluation.residuals, packed)
        return (packed - packed[:, :1] * self.centres) * self.used
