"""The elastic net, by rounds of proximal quasi-Newton steps on a working set."""

from dataclasses import dataclass

import numpy as np

from .checks import require_between, require_shape
from .fit import Fit
from .line_search import Iterate, backtrack
from .problem import Evaluation, Problem
from .quadratic import MOST_UPDATES, QuadraticModel
from .working_set import WorkingSet

MOST_ROUNDS = 200
FEWEST_NEWCOMERS = 10  # a class's working set grows by this many a round, or doubles
NEARLY_ACTIVE = 0.9  # a zero weight is a candidate once its gradient passes this share of the L1 penalty
FORCING = 0.01  # far from the optimum, a round ends when steps promise this share of its best one
CAUTION = 0.25  # a step promises less than what is left to gain, so it has to fall well below the tolerance


@dataclass(frozen=True)
class Penalty:
    l1: float
    l2: float

    def of(self, weights: np.ndarray) -> float:
        return float(self.l1 * np.abs(weights).sum() + self.l2 / 2 * np.vdot(weights, weights))

    def best_shift(self, weights: np.ndarray) -> np.ndarray:
        """For each column, the number whose subtraction leaves the least penalty."""
        classes = len(weights)
        if self.l2 == 0:  # of all the medians, the one nearest to zero
            ordered = np.sort(weights, axis=0)
            return np.clip(0, ordered[(classes - 1) // 2], ordered[classes // 2])
        # With i weights above the shift, the derivative is zero at the i-th of these. The answer is the joint median.
        stationary = weights.mean(axis=0) + self.l1 / self.l2 * np.linspace(-1, 1, classes + 1)[:, None]
        return np.partition(np.vstack([weights, stationary]), classes, axis=0)[classes]


class ElasticNet:
    """Solves one problem at one penalty after another, each time from where the last solutions point."""

    def __init__(self, problem: Problem, l1_ratio: float, support: np.ndarray | None, start: Fit | None) -> None:
        require_between("l1_ratio", l1_ratio, 0, 1)
        self.problem, self.l1_ratio = problem, l1_ratio
        self.allowed = np.tile(problem.variance > 0, (problem.classes, 1))
        if support is not None:
            require_shape("the support", np.asarray(support), self.allowed.shape)
            self.allowed &= np.asarray(support, bool)
        self.coefficients = problem.starting_point(start)
        self.coefficients[:, :-1] *= self.allowed
        self.evaluation = problem.evaluate(problem.logits(self.coefficients))
        self.solved: list[tuple[float, np.ndarray]] = []
        self.steps = 0

    def solve(self, strength: float) -> Fit:
        require_between("The penalty", strength, 0)
        penalty = Penalty(strength * self.l1_ratio, strength * (1 - self.l1_ratio))
        self._extrapolate(strength, penalty)
        self.steps, converged = 0, False
        for _ in range(MOST_ROUNDS):
            before = self._objective(penalty)
            chosen = self._choose(penalty)
            had_all = not self._missed(chosen, penalty)
            settled = self._improve(chosen, penalty)
            reached = self._objective(penalty)
            if self.problem.softmax:
                self._recentre(penalty)
            after = self._objective(penalty)
            settled &= reached - after <= CAUTION * self.problem.negligible(after)
            gained_little = before - after <= self.problem.negligible(after)
            converged = settled and ((had_all and gained_little) or not self._missed(chosen, penalty))
            if converged or not after < before:
                break
        self.solved = [*self.solved[-1:], (strength, self.coefficients.copy())]
        return self.problem.to_fit(self.coefficients, strength, self._objective(penalty), converged, self.steps)

    def _objective(self, penalty: Penalty) -> float:
        return self.evaluation.loss + penalty.of(self.coefficients[:, :-1])

    def _extrapolate(self, strength: float, penalty: Penalty) -> None:
        """Follow the last two solutions linearly in the log of the penalty, if that lowers the objective."""
        if len(self.solved) < 2:
            return
        (older_strength, older), (last_strength, last) = self.solved
        if not older_strength > last_strength > strength > 0:
            return
        reach = np.log(strength / last_strength) / np.log(last_strength / older_strength)
        guess = last + (last - older) * min(reach, 2)
        guess[:, :-1] *= guess[:, :-1] * last[:, :-1] > 0
        evaluation = self.problem.evaluate(self.problem.logits(guess))
        if evaluation.loss + penalty.of(guess[:, :-1]) < self._objective(penalty):
            self.coefficients, self.evaluation = guess, evaluation

    def _choose(self, penalty: Penalty) -> np.ndarray:
        """The non-zero weights, and for each class the zero ones with the steepest gradients."""
        if penalty.l1 == 0:
            return self.allowed
        active = self.coefficients[:, :-1] != 0
        pull = np.abs(self.evaluation.gradient[:, :-1]) * (self.allowed & ~active)
        candidates = pull > NEARLY_ACTIVE * penalty.l1
        room = np.maximum(FEWEST_NEWCOMERS, active.sum(axis=1))
        for k in np.flatnonzero(candidates.sum(axis=1) > room):
            candidates[k, np.argsort(-pull[k], kind="stable")[room[k] :]] = False
        return active | candidates

    def _missed(self, chosen: np.ndarray, penalty: Penalty) -> bool:
        """Whether a weight outside the working set breaks the optimality conditions."""
        outside = self.allowed & ~chosen
        return bool(outside.any() and (np.abs(self.evaluation.gradient[:, :-1][outside]) > penalty.l1).any())

    def _improve(self, chosen: np.ndarray, penalty: Penalty) -> bool:
        """One round of steps. True if the chosen weights reached their optimum."""
        working = WorkingSet(self.problem, chosen, self.evaluation, penalty.l2)
        model = QuadraticModel(working, penalty.l1)

        def visit(point: np.ndarray, known: Evaluation | None = None) -> Iterate:
            evaluation = known or working.evaluate(point)
            return Iterate(point, evaluation, evaluation.loss + penalty.of(point[working.penalised]))

        here = visit(working.pack(self.coefficients), self.evaluation)
        l2 = penalty.l2 * working.penalised
        # Choosing the working set has paid for the whole gradient already, unless there was nothing to choose.
        gradient = working.gradient(here.evaluation, from_whole=penalty.l1 > 0) + l2 * here.point
        settled, best = False, 0.0
        for taken in range(MOST_UPDATES):
            negligible = self.problem.negligible(here.objective)
            # Two steps come first, for the model to learn of directions flatter than it assumes.
            enough = CAUTION * model.trust * negligible if taken >= 2 else -1
            step, promised = model.minimise(here.point, gradient, verify_below=enough)
            settled, best = promised <= enough, max(best, promised)
            if settled or 20 * negligible < promised < FORCING * best:
                break
            there = backtrack(visit, here, step)
            if there is None:
                settled = promised <= CAUTION * negligible
                break
            previous, gradient = gradient, working.gradient(there.evaluation) + l2 * there.point
            model.learn(there.point - here.point, gradient - previous)
            here = there
            self.steps += 1
        self.coefficients, self.evaluation = working.unpack(here.point), here.evaluation
        return settled

    def _recentre(self, penalty: Penalty) -> None:
        """Softmax ignores a shift of one feature's weight in every class, so the penalty alone decides it."""
        weights = self.coefficients[:, :-1]
        shared = self.allowed.all(axis=0) & (2 * np.count_nonzero(weights, axis=0) >= len(weights))
        weights[:, shared] -= penalty.best_shift(weights[:, shared])
