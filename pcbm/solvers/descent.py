"""One round of proximal quasi-Newton steps on a few chosen weights."""

from dataclasses import dataclass

import numpy as np

from .line_search import Sloped, backtrack
from .problem import Evaluation
from .quadratic import QuadraticModel
from .working_set import Selection, WorkingSet

FORCING = 0.01  # far from the optimum, a round ends when steps promise this share of its best one
CAUTION = 0.25  # a step promises less than what is left to gain, so it has to fall well below the tolerance
# The loss is close to its quadratic model only while logits move by about one. Among many classes some step is always
# too long, and shortening them all for its sake would stall the rest.
LONGEST_MOVE = 1.5
STALE_MOVE = 2.5  # the Hessians are estimated again once a class's logits have moved this far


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
