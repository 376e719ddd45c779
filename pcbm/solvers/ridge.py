"""Ridge on all features, by preconditioned L-BFGS."""

import math
from collections import deque

import numpy as np

from .checks import require_between
from .fit import Fit
from .line_search import Iterate, backtrack
from .preconditioner import Preconditioner, Spectrum
from .problem import Problem

MOST_STEPS = 2000
MEMORY = 12
FIRST_REFRESH = 8  # most large penalties are solved by then, without the costly sharp preconditioner
CAUTION = 0.25  # a step promises less than what is left to gain, so it has to fall well below the tolerance
REMEMBERED_SOLUTIONS = 32

Pairs = deque[tuple[np.ndarray, np.ndarray, float]]  # a step, the gradient's change over it, and their inner product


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
                refresh = max(FIRST_REFRESH, 3 * steps)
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
