"""Ridge on all features, by preconditioned L-BFGS."""

import math
from collections import deque

import numpy as np

from pcbm.solvers.fit import Fit
from pcbm.solvers.line_search import Iterate, backtrack
from pcbm.solvers.problem import LEAST_CURVATURE, Evaluation, Problem, require_between

HEAVY_ROWS = (128, 256)  # the range of how many rows per class are treated exactly
MOST_HEAVY_VALUES = 2**25
MOST_STEPS = 2000
MEMORY = 12
FIRST_REFRESH = 8  # most large penalties are solved by then, without the costly sharp preconditioner
EASY = 1e-4  # tolerance × penalty, beyond which a few more plain steps cost less than that
CAUTION = 0.25  # a step promises less than what is left to gain, so it has to fall well below the tolerance
REMEMBERED_SOLUTIONS = 32
Pairs = deque[tuple[np.ndarray, np.ndarray, float]]  # a step, the gradient's change over it, and their inner product


class Spectrum:
    """The eigenvalues and eigenvectors of the features' covariance; at most one pair per row."""

    def __init__(self, problem: Problem) -> None:
        scaled = (x[:-1] * np.sqrt(shares) for x, shares in zip(problem.features, problem.shares, strict=True))
        if problem.rows < 0.8 * problem.width:
            columns = np.hstack(list(scaled), dtype=np.float64)
            values, vectors = np.linalg.eigh(columns.T @ columns)
            self.floor = problem.eps * values[-1]
            kept = values > 1e-12 * values[-1]
            values, vectors = values[kept], columns @ (vectors[:, kept] / np.sqrt(values[kept]))
        else:
            covariance = np.diag(problem.eps * problem.variance.astype(np.float64))
            for block in scaled:
                covariance += block @ block.T
            values, vectors = np.linalg.eigh(covariance)
            self.floor = 1e-15 * values.max(initial=0)
            values = np.maximum(np.abs(values), self.floor)
        self.values, self.vectors = values, vectors.astype(problem.dtype)


class Preconditioner:
    """Each class's Hessian is taken as a multiple of the covariance, plus the penalty.

    That is poor at small penalties, where the curvature gathers on the few rows near a class's boundary. With
    `sharp`, each class's heaviest rows are therefore taken exactly, through the Woodbury identity.
    """

    def __init__(self, problem: Problem, spectrum: Spectrum, at: Evaluation, penalty: float, sharp: bool) -> None:
        self.problem, self.vectors = problem, spectrum.vectors
        curvature = problem.curvature(at)
        self.mass = curvature.sum(axis=1, keepdims=True) + LEAST_CURVATURE
        self.centres = np.zeros((problem.classes, problem.width))
        self.heavy: np.ndarray | None = None
        light = self.mass
        count = int(np.clip(problem.rows // (4 * problem.classes), *HEAVY_ROWS))
        count = min(count, problem.rows, MOST_HEAVY_VALUES // max(self.centres.size, 1))
        if sharp and count:
            rows = np.argpartition(curvature, -count, axis=1)[:, -count:]
            weights = np.take_along_axis(curvature, rows, axis=1)
            light = np.maximum(self.mass - weights.sum(axis=1, keepdims=True), 1e-3 * self.mass)
            self.centres = problem.weighted_sums(curvature) / self.mass
        self.scales = ((light * spectrum.values + penalty + 1e-30) ** -0.5).astype(problem.dtype)
        self.elsewhere = 1 / (self.mass.astype(np.float64) * spectrum.floor + penalty + 1e-30)
        if sharp and count:
            self.heavy = self._factorise(rows, weights)

    def _factorise(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """F for each class, such that 1 - FᵀF inverts its Hessian in the scaled eigenbasis."""
        distinct, positions = np.unique(rows, return_inverse=True)
        rotated = self.problem.centred(distinct) @ self.vectors
        centres = self.centres.astype(rotated.dtype) @ self.vectors
        factors = np.empty((*rows.shape, rotated.shape[1]), rotated.dtype)
        for k, factor in enumerate(factors):
            heavy = (rotated[positions[k]] - centres[k]) * np.sqrt(weights[k])[:, None] * self.scales[k]
            inner = (heavy @ heavy.T).astype(np.float64)
            inner += np.eye(len(inner)) * (1 + 10 * self.problem.eps * inner.trace())
            np.matmul(_invert_lower(np.linalg.cholesky(inner)).astype(heavy.dtype), heavy, out=factor)
        return factors

    def apply(self, gradients: np.ndarray) -> np.ndarray:
        """Multiply a stack of gradients. Reading the matrices is the cost, so a few take little longer than one."""
        slopes = (gradients[..., :-1] - gradients[..., -1:] * self.centres).astype(self.vectors.dtype)
        rotated = np.tensordot(slopes, self.vectors, 1)
        scaled = rotated * self.scales
        if self.heavy is not None:
            by_class = scaled.swapaxes(0, 1)
            by_class -= (self.heavy @ by_class.mT).mT @ self.heavy
        weights = np.tensordot(scaled * self.scales, self.vectors.T, 1).astype(np.float64)
        if rotated.shape != slopes.shape:  # directions along which the rows do not vary
            weights += (slopes - np.tensordot(rotated, self.vectors.T, 1)) * self.elsewhere
        weights *= self.problem.variance > 0
        bias = gradients[..., -1:] / self.mass - np.vecdot(weights, self.centres)[..., None]
        return np.concatenate([weights, bias], axis=-1)


def _invert_lower(triangle: np.ndarray) -> np.ndarray:
    """By halves. NumPy's own inverse ignores the zeros, and SciPy's would wake a second pool of BLAS threads."""
    if len(triangle) <= 32:
        return np.linalg.inv(triangle)
    half, inverse = len(triangle) // 2, np.zeros_like(triangle)
    inverse[:half, :half] = upper = _invert_lower(triangle[:half, :half])
    inverse[half:, half:] = lower = _invert_lower(triangle[half:, half:])
    inverse[half:, :half] = -lower @ triangle[half:, :half] @ upper
    return inverse


class Ridge:
    """Solves one problem at penalties in any order, each time from the solution at the nearest penalty."""

    def __init__(self, problem: Problem, start: Fit | None) -> None:
        self.problem = problem
        self.spectrum = Spectrum(problem)
        self.start = problem.starting_point(start)
        self.start[:, :-1] *= problem.variance > 0
        self.solved: deque[tuple[float, np.ndarray]] = deque(maxlen=REMEMBERED_SOLUTIONS)

    def solve(self, penalty: float) -> Fit:
        require_between("The penalty", penalty, 0)
        problem = self.problem
        strengths = np.append(np.full(problem.width, float(penalty)), 0)

        def visit(point: np.ndarray) -> Iterate:
            evaluation = problem.evaluate(point)
            return Iterate(point, evaluation, evaluation.loss + float(np.vdot(point, strengths * point)) / 2)

        here = min((visit(self._centred(guess)) for guess in self._guesses(penalty)), key=lambda at: at.objective)
        gradient = here.evaluation.gradient + strengths * here.point
        pairs: Pairs = deque(maxlen=MEMORY)
        converged, refresh = False, 0
        for steps in range(MOST_STEPS + 1):
            if steps == refresh:
                preconditioner = Preconditioner(problem, self.spectrum, here.evaluation, penalty, sharp=steps > 0)
                refresh = max(FIRST_REFRESH * (2 if problem.tol * penalty > EASY else 1), 3 * steps)
            step, promised = self._step(gradient, pairs, preconditioner)
            was_small = converged
            converged = promised <= CAUTION * problem.negligible(here.objective)
            if (converged and was_small) or steps == MOST_STEPS:
                break
            there = backtrack(visit, here, step)
            if there is None:
                break
            previous, gradient = gradient, there.evaluation.gradient + strengths * there.point
            moved, change = there.point - here.point, gradient - previous
            overlap = float(np.vdot(moved, change))
            if overlap > 0:
                pairs.append((moved, change, overlap))
            here = there
        if penalty > 0:
            self.solved.append((math.log(penalty), here.point))
        return problem.to_fit(here.point, penalty, here.objective, converged, steps)

    def _guesses(self, penalty: float) -> list[np.ndarray]:
        """The nearest solution, and the line through the nearest two in the log of the penalty."""
        if not self.solved or penalty == 0:
            return [self.start]
        wanted = math.log(penalty)
        (nearest_at, nearest), *others = sorted(self.solved, key=lambda solution: abs(solution[0] - wanted))
        for other_at, other in others:
            if other_at != nearest_at:
                return [nearest, nearest + (other - nearest) * (wanted - nearest_at) / (other_at - nearest_at)]
        return [nearest, self.start]

    def _centred(self, coefficients: np.ndarray) -> np.ndarray:
        """Softmax ignores what all classes share, so at the optimum each feature's weights sum to zero."""
        if not self.problem.softmax:
            return coefficients
        return coefficients - np.append(coefficients[:, :-1].mean(axis=0), 0)

    def _step(self, gradient: np.ndarray, pairs: Pairs, preconditioner: Preconditioner) -> tuple[np.ndarray, float]:
        """The two-loop recursion of L-BFGS: a step, and an estimate of what is left to gain."""
        rest, amounts = gradient.copy(), []
        for moved, change, overlap in reversed(pairs):
            amounts.append(np.vdot(moved, rest) / overlap)
            rest -= amounts[-1] * change
        last_change = pairs[-1][1] if pairs else gradient
        direction, plain, expected_step = preconditioner.apply(np.stack([rest, gradient, last_change]))
        direction = self._centred(direction)
        if pairs:
            direction *= pairs[-1][2] / np.vdot(last_change, expected_step)
        for (moved, change, overlap), amount in zip(pairs, reversed(amounts), strict=True):
            direction += (amount - np.vdot(change, direction) / overlap) * moved
        # Pairs from a region of far higher curvature can shrink the step; the preconditioner alone is the check.
        return -direction, float(max(abs(np.vdot(direction, gradient)), np.vdot(plain, gradient) / 10)) / 2
