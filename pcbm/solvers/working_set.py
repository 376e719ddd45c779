"""The few weights that one round of the elastic net may move, and the curvature over them."""

import numpy as np

from pcbm.solvers import kernels
from pcbm.solvers.problem import NEARLY_SURE, Evaluation, Problem

DENSE_SHARE = 0.45  # past this share of the features, BLAS on all of them beats the sparse loops
SAMPLED_ROWS_PER_WEIGHT = 6
FEWEST_SAMPLED_ROWS = 200
CURVATURE_FLOOR = 0.02  # as a share of the curvature that a feature's variance suggests


class Selection:
    """Some of the weights. Arrays here are packed: row k holds class k's bias, its chosen weights, then padding."""

    def __init__(self, problem: Problem, chosen: np.ndarray) -> None:
        self.problem = problem
        classes, columns = np.divmod(np.flatnonzero(chosen), max(problem.width, 1))
        self.sizes = np.bincount(classes, minlength=problem.classes) + 1
        self.used = np.arange(-(-self.sizes.max() // 4) * 4) < self.sizes[:, None]
        self.penalised = self.used.copy()
        self.penalised[:, 0] = False
        self.columns = np.full(self.used.shape, problem.width)
        self.columns[self.penalised] = columns
        self.positions = (self.columns + np.arange(problem.classes)[:, None] * (problem.width + 1))[self.used]
        self.dense = self.sizes.mean() > DENSE_SHARE * problem.width

    def gather(self, full: np.ndarray) -> np.ndarray:
        packed = np.zeros(self.used.shape)
        packed[self.used] = full.take(self.positions)
        return packed

    def scatter(self, packed: np.ndarray) -> np.ndarray:
        full = np.zeros((self.problem.classes, self.problem.width + 1))
        full.put(self.positions, packed[self.used])
        return full

    def evaluate(self, packed: np.ndarray) -> tuple[Evaluation, np.ndarray]:
        """The loss and its packed gradient. Each part of the rows is read from memory once, for both."""
        problem = self.problem
        if self.dense:
            evaluation = problem.evaluate(self.scatter(packed))
            return evaluation, self.gather(evaluation.gradient)
        order = np.argsort(packed == 0, axis=1, kind="stable")  # many candidates stay at zero, and add nothing
        values = np.take_along_axis(packed, order, axis=1).astype(problem.dtype)
        terms = np.take_along_axis(self.columns, order, axis=1), np.count_nonzero(packed, axis=1), values
        residuals = problem.empty_logits()

        def visit(part: slice) -> tuple[float, np.ndarray]:
            return self._residuals(terms, residuals[part], part), self._slopes(residuals, part)

        loss, gradient = 0.0, np.zeros(self.used.shape)
        for part_loss, slopes in problem.layout.map(visit):
            loss += part_loss
            gradient += slopes
        return problem.evaluation(loss, residuals), gradient * self.used

    def gradient(self, evaluation: Evaluation) -> np.ndarray:
        if self.dense:
            return self.gather(evaluation.gradient)
        parts = self.problem.layout.map(lambda part: self._slopes(evaluation.residuals, part))
        return sum(parts, np.zeros(self.used.shape)) * self.used

    def _residuals(self, terms: tuple[np.ndarray, ...], out: np.ndarray, part: slice) -> float:
        problem, shares = self.problem, self.problem.shares[part]
        kernels.sparse_logits(problem.features[part], *terms, out)
        if problem.softmax and problem.dtype == np.float32 and problem.offset is None:
            loss = kernels.softmax_residuals(out, problem.weighted_targets[part], shares)
            if loss > NEARLY_SURE * shares.sum():
                return loss
            kernels.sparse_logits(problem.features[part], *terms, out)
        return problem.to_residuals(out, part)

    def _slopes(self, residuals: np.ndarray, part: slice) -> np.ndarray:
        slopes = np.zeros(self.used.shape)
        kernels.sparse_gradient(self.problem.features[part], self.columns, self.sizes, residuals[part], slopes)
        return slopes


class WorkingSet:
    """A selection with each class's Hessian over it.

    Each class sees the features centred where its own curvature lies, which decouples its bias from its weights.
    A *point* is packed coefficients in those terms.
    """

    def __init__(self, chosen: Selection, evaluation: Evaluation, l2: float, sampled: int = FEWEST_SAMPLED_ROWS):
        self.chosen, self.problem = chosen, chosen.problem
        self.centres = np.zeros(chosen.used.shape)
        self.hessians = np.zeros((*chosen.used.shape, chosen.used.shape[1]), self.problem.dtype)
        self._l2 = (l2 * chosen.penalised).astype(self.problem.dtype)
        self._estimate_hessians(evaluation, sampled)

    def _estimate_hessians(self, evaluation: Evaluation, sampled: int) -> None:
        """Most rows are sure about most classes and add no curvature, so a small weighted sample is enough."""
        problem, chosen = self.problem, self.chosen
        rows = evaluation.residuals, problem.weighted_targets, problem.shares

        def estimate(classes: slice) -> None:
            for k, size in enumerate(chosen.sizes[classes].tolist(), classes.start):
                wanted, centre = max(SAMPLED_ROWS_PER_WEIGHT * size, sampled), self.centres[k, 1:size]
                sample, mass = kernels.curvature_sample(
                    problem.features, chosen.columns[k, 1:size], *rows, k, wanted, centre
                )
                self.hessians[k, 0, 0] = mass
                self.hessians[k, 1:size, 1:size] = sample @ sample.T

        list(problem.layout.map_classes(estimate))
        diagonal = np.einsum("kjj->kj", self.hessians)
        diagonal *= 1 + 100 * problem.eps  # rounding must not leave a block indefinite
        # The sample can miss every row on which a rare feature varies.
        floor = CURVATURE_FLOOR * diagonal[:, :1] * np.append(problem.variance, 0)[chosen.columns]
        diagonal[:] = np.maximum(diagonal, floor) + self._l2

    def evaluate(self, point: np.ndarray) -> tuple[Evaluation, np.ndarray]:
        evaluation, gradient = self.chosen.evaluate(self.uncentred(point))
        return evaluation, self.centred_gradient(gradient)

    def moves(self, step: np.ndarray) -> np.ndarray:
        """For each class, the root mean square of the change in its logit over the rows where its curvature lies."""
        step = step.astype(self.hessians.dtype)
        bend = np.vecdot(step, (self.hessians @ step[:, :, None])[:, :, 0] - self._l2 * step)
        return np.sqrt(np.maximum(bend, 0) / self.hessians[:, 0, 0], dtype=np.float64)

    def centred(self, values: np.ndarray) -> np.ndarray:
        point = values.copy()
        point[:, 0] += np.vecdot(values, self.centres)
        return point

    def uncentred(self, point: np.ndarray) -> np.ndarray:
        values = point.copy()
        values[:, 0] -= np.vecdot(point, self.centres)
        return values

    def centred_gradient(self, slopes: np.ndarray) -> np.ndarray:
        return slopes - slopes[:, :1] * self.centres

    def uncentred_gradient(self, slopes: np.ndarray) -> np.ndarray:
        return slopes + slopes[:, :1] * self.centres
