"""The elastic net, by rounds of proximal quasi-Newton steps on a working set."""

from dataclasses import dataclass

import numpy as np

from embedstore.errors import InputError
from pcbm.solvers.fit import Fit
from pcbm.solvers.line_search import Sloped, backtrack
from pcbm.solvers.problem import Evaluation, Problem, require_between, require_shape
from pcbm.solvers.quadratic import MOST_UPDATES, QuadraticModel
from pcbm.solvers.working_set import Selection, WorkingSet

FORCING = 0.01  # far from the optimum, a round ends when steps promise this share of its best one
CAUTION = 0.25  # a step promises less than what is left to gain, so it has to fall well below the tolerance
# The loss is close to its quadratic model only while logits move by about one. Among many classes some step is always
# too long, and shortening them all for its sake would stall the rest.
LONGEST_MOVE = 1.5
STALE_MOVE = 2.5  # the Hessians are estimated again once a class's logits have moved this far
MOST_ROUNDS = 200
ROUGH_STEPS = 2
FEWEST_NEWCOMERS = 10  # a class's working set grows by this many a round, or doubles
NEARLY_ACTIVE = 0.9  # a zero weight is a candidate once its gradient passes this share of the L1 penalty
SPARSE_GRADIENT_SHARE = 0.13  # with fewer of the weights allowed, their gradient alone beats BLAS on all


@dataclass(frozen=True)
class Penalty:
    l1: float
    l2: float

    def of(self, weights: np.ndarray) -> float:
        used = weights[weights != 0]
        return float(self.l1 * np.abs(used).sum() + self.l2 / 2 * np.vdot(used, used))

    def best_shift(self, weights: np.ndarray) -> np.ndarray:
        """For each column, the number whose subtraction leaves the least penalty."""
        classes = len(weights)
        if self.l2 == 0:  # of all the medians, the one nearest to zero
            ordered = np.sort(weights, axis=0)
            return np.clip(0, ordered[(classes - 1) // 2], ordered[classes // 2])
        # With i weights above the shift, the derivative is zero at the i-th of these. The answer is the joint median.
        stationary = weights.mean(axis=0) + self.l1 / self.l2 * np.linspace(-1, 1, classes + 1)[:, None]
        return np.partition(np.vstack([weights, stationary]), classes, axis=0)[classes]


class Descent:
    """`sides` holds the sign that each chosen weight may take, or zero."""

    def __init__(self, chosen: Selection, penalty: Penalty, sides: np.ndarray) -> None:
        self.chosen, self.penalty, self.sides = chosen, penalty, sides
        self.steps, self.settled = 0, False
        self._best = 0.0

    def run(
        self, values: np.ndarray, evaluation: Evaluation, slopes: np.ndarray, most_steps: int
    ) -> tuple[np.ndarray, Evaluation]:
        """From packed coefficients with their loss and gradient, to better ones."""
        stale = True
        while stale and self.steps < most_steps:
            working = WorkingSet(self.chosen, evaluation, self.penalty.l2)
            start = self._at(working.centred(values), evaluation, working.centred_gradient(slopes))
            end, stale = self._follow(working, start, most_steps)
            values, evaluation = working.uncentred(end.point), end.evaluation
            slopes = working.uncentred_gradient(end.gradient - self._ridge_slopes(end.point))
        return values, evaluation

    def _ridge_slopes(self, point: np.ndarray) -> np.ndarray:
        return self.penalty.l2 * self.chosen.penalised * point

    def _at(self, point: np.ndarray, evaluation: Evaluation, slopes: np.ndarray) -> Sloped:
        objective = evaluation.loss + self.penalty.of(point[self.chosen.penalised])
        return Sloped(point, evaluation, objective, slopes + self._ridge_slopes(point))

    def _follow(self, working: WorkingSet, here: Sloped, most_steps: int) -> tuple[Sloped, bool]:
        """Steps under one estimate of the Hessians. Returns where they end, and whether that estimate went stale."""
        model, origin = QuadraticModel(working, self.penalty.l1, self.sides), here.point
        for taken in range(most_steps - self.steps):
            negligible = working.problem.negligible(here.objective)
            # Two steps come first, for the model to learn of directions flatter than it assumes.
            enough = CAUTION * model.trust * negligible if taken >= 2 else -1
            step, promised = model.minimise(here.point, here.gradient, verify_below=enough)
            self.settled, self._best = promised <= enough, max(self._best, promised)
            if self.settled or 20 * negligible < promised < FORCING * self._best:
                break
            step = step * (LONGEST_MOVE / np.maximum(working.moves(step), LONGEST_MOVE))[:, None]
            there = backtrack(lambda point: self._at(point, *working.evaluate(point)), here, step)
            if there is None:
                self.settled = promised <= CAUTION * negligible
                break
            self.steps += 1
            if promised > negligible and working.moves(there.point - origin).max() > STALE_MOVE:
                return there, True
            model.learn(there.point - here.point, there.gradient - here.gradient)
            here = there
        return here, False


class ElasticNet:
    """Solves one problem at one penalty after another, each time from where the last solutions point."""

    def __init__(
        self,
        problem: Problem,
        l1_ratio: float,
        support: np.ndarray | None = None,
        start: Fit | None = None,
        signs: np.ndarray | None = None,
    ) -> None:
        require_between("l1_ratio", l1_ratio, 0, 1)
        self.problem, self.l1_ratio = problem, l1_ratio
        self.allowed = np.tile(problem.variance > 0, (problem.classes, 1))
        if support is not None:
            require_shape("the support", np.asarray(support), self.allowed.shape)
            self.allowed &= np.asarray(support, bool)
        self.sides = np.zeros((problem.classes, problem.width + 1), np.int8)
        if signs is not None:
            require_shape("the signs", np.asarray(signs), self.allowed.shape)
            if not all((np.abs(row) == (row != 0)).all() for row in np.asarray(signs)):
                raise InputError("Some signs are not 1, -1 or 0. Pass 0 for a weight that may take either sign.")
            self.sides[:, :-1] = signs
        self.coefficients = problem.starting_point(start)
        if start is not None:
            self.coefficients[:, :-1] *= self.allowed & (self.coefficients * self.sides >= 0)[:, :-1]
        self.evaluation = self._evaluate(self.coefficients)
        self.solved: list[tuple[float, np.ndarray]] = []
        self.steps = 0
        self._known: tuple[Evaluation, np.ndarray] | None = None

    def allow(self, allowed: np.ndarray) -> None:
        """Change which weights may move. They must include those that are not zero now."""
        self.allowed, self._known = allowed, None

    def selection(self) -> Selection:
        """The allowed weights."""
        return Selection(self.problem, self.allowed)

    def pull(self, gradient: np.ndarray) -> np.ndarray:
        """How steeply the loss falls as each weight leaves zero, in a direction that its sign allows."""
        slopes = gradient[:, :-1].astype(self.problem.dtype)
        return np.abs(slopes) * (slopes * self.sides[:, :-1] <= 0)

    def solve(self, strength: float, *, rough: bool = False) -> Fit:
        """With `rough`, stop after one short round, without checking what is left to gain."""
        require_between("The penalty", strength, 0)
        penalty = Penalty(strength * self.l1_ratio, strength * (1 - self.l1_ratio))
        self._extrapolate(strength, penalty)
        self.steps, converged = 0, False
        after = self._objective(penalty)
        for _ in range(MOST_ROUNDS):
            before = after
            chosen = self._choose(penalty)
            had_all = not rough and not self._missed(chosen, penalty)
            settled = self._improve(chosen, penalty, ROUGH_STEPS if rough else MOST_UPDATES)
            after = reached = self._objective(penalty)
            if self.problem.softmax and self._recentre(penalty):
                after = self._objective(penalty)
            if rough:
                break
            settled &= reached - after <= CAUTION * self.problem.negligible(after)
            gained_little = before - after <= self.problem.negligible(after)
            converged = settled and ((had_all and gained_little) or not self._missed(chosen, penalty))
            if converged or not after < before:
                break
        self.solved = [*self.solved[-1:], (strength, self.coefficients)]
        return self.problem.to_fit(self.coefficients, strength, after, converged, self.steps)

    def _objective(self, penalty: Penalty) -> float:
        return self.evaluation.loss + penalty.of(self.coefficients[:, :-1])

    def _evaluate(self, coefficients: np.ndarray) -> Evaluation:
        active = Selection(self.problem, coefficients[:, :-1] != 0)
        return self.problem.evaluate(coefficients) if active.dense else active.evaluate(active.gather(coefficients))[0]

    def gradient(self) -> np.ndarray:
        """At the current coefficients, for the biases and at least the allowed weights."""
        if np.count_nonzero(self.allowed) >= SPARSE_GRADIENT_SHARE * self.allowed.size:
            return self.evaluation.gradient
        if self._known is None or self._known[0] is not self.evaluation:
            watched = self.selection()
            self._known = self.evaluation, watched.scatter(watched.gradient(self.evaluation))
        return self._known[1]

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
        evaluation = self._evaluate(guess)
        if evaluation.loss + penalty.of(guess[:, :-1]) < self._objective(penalty):
            self.coefficients, self.evaluation = guess, evaluation

    def _choose(self, penalty: Penalty) -> np.ndarray:
        """The non-zero weights, and for each class the zero ones with the steepest gradients."""
        if penalty.l1 == 0:
            return self.allowed
        active = self.coefficients[:, :-1] != 0
        pull = self.pull(self.gradient()) * (self.allowed & ~active)
        candidates = pull > NEARLY_ACTIVE * penalty.l1
        room = np.maximum(FEWEST_NEWCOMERS, np.count_nonzero(active, axis=1))
        for k in np.flatnonzero(np.count_nonzero(candidates, axis=1) > room):
            columns = np.flatnonzero(candidates[k])
            candidates[k, columns[np.argsort(-pull[k, columns], kind="stable")[room[k] :]]] = False
        return active | candidates

    def _missed(self, chosen: np.ndarray, penalty: Penalty) -> bool:
        """Whether a weight outside the working set breaks the optimality conditions."""
        outside = self.allowed & ~chosen
        return bool(outside.any() and (outside & (self.pull(self.gradient()) > penalty.l1)).any())

    def _improve(self, mask: np.ndarray, penalty: Penalty, most_steps: int) -> bool:
        """One round of steps. True if the chosen weights reached their optimum."""
        chosen = Selection(self.problem, mask)
        # Choosing the working set has paid for the gradient already, unless there was nothing to choose.
        slopes = chosen.gather(self.gradient()) if penalty.l1 > 0 else chosen.gradient(self.evaluation)
        descent = Descent(chosen, penalty, chosen.gather(self.sides))
        values, self.evaluation = descent.run(chosen.gather(self.coefficients), self.evaluation, slopes, most_steps)
        self.coefficients = chosen.scatter(values)
        self.steps += descent.steps
        return descent.settled

    def _recentre(self, penalty: Penalty) -> bool:
        """Softmax ignores a shift of one feature's weight in every class, so the penalty alone decides it.

        True if any weight moved.
        """
        weights = self.coefficients[:, :-1]
        shared = np.flatnonzero(2 * np.count_nonzero(weights, axis=0) >= len(weights))
        shared = shared[self.allowed[:, shared].all(axis=0)]
        columns, sides = weights[:, shared], self.sides[:, shared]
        lowest = columns.max(axis=0, where=sides < 0, initial=-np.inf)
        highest = columns.min(axis=0, where=sides > 0, initial=np.inf)
        weights[:, shared] -= np.clip(penalty.best_shift(columns), lowest, highest)
        return bool(len(shared))
