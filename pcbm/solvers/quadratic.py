"""The model of the objective whose minimum gives the elastic net its next step."""

import numpy as np

from .subproblem import descend, solve_faces
from .working_set import WorkingSet

MOST_UPDATES = 16
MOST_SWEEPS = 30
SWEEP_ACCURACY = 1e-3  # sweeps end when one adds less than this share of the decrease so far
FLATTEST = 0.01
MOST_JOINT_WEIGHTS = 300  # up to here exact solves take all classes at once, and so follow moves that they share
MOST_EXACT_SOLVES = 4
WORTHWHILE = 0.1  # an exact solve pays if it adds this share of the decrease so far


class QuadraticModel:
    """Per-class Hessians, with BFGS updates that learn what those leave out, chiefly the coupling between classes."""

    def __init__(self, working: WorkingSet, l1: float, sides: np.ndarray) -> None:
        chosen = working.chosen
        self.hessians, self.sizes, self.dtype = working.hessians, chosen.sizes, working.hessians.dtype
        self.l1 = np.where(chosen.used, l1 * chosen.penalised, 1).astype(self.dtype)  # holds the padding at zero
        self.sides = sides.astype(self.dtype)
        self.joint = None
        if len(self.sizes) > 1 and self.l1.size <= MOST_JOINT_WEIGHTS and working.problem.softmax:
            separate = np.eye(len(self.sizes), dtype=self.dtype)[:, None, :, None]
            self.joint = (self.hessians[:, :, None] * separate).reshape(1, self.l1.size, -1)
        self.diagonal = np.einsum("kjj->kj", self.hessians).copy()
        self.updates = np.zeros((*chosen.used.shape, 2 * MOST_UPDATES), self.dtype)
        self.signs = np.tile(np.array([1, -1], self.dtype), MOST_UPDATES)
        self.rank = 0
        self.stiff = True
        self.trust = 1.0  # the observed over the modelled curvature along the last step, at most 1

    def minimise(self, point: np.ndarray, gradient: np.ndarray, verify_below: float) -> tuple[np.ndarray, float]:
        """The step to the minimum of the model plus the L1 penalty, and the decrease that it promises.

        Coordinate descent is cheap and finds which weights are zero, but crawls where features nearly repeat each
        other. Exact solves follow it for as long as they pay, always before a promise under `verify_below`, and
        in the second half of a round, which only a crawl reaches.
        """
        rounded, slopes, step = point.astype(self.dtype), gradient.astype(self.dtype), np.zeros_like(self.l1)
        by_class, projection = (self.updates, self.l1, self.sides, rounded, step, slopes), np.zeros_like(self.signs)
        state: tuple[np.ndarray, ...] = (self.hessians, self.sizes, *by_class, self.signs, projection)
        exact_state = state
        if self.joint is not None and self.rank:  # the same memory, seen as one class
            as_one = (array.reshape(1, step.size, *array.shape[2:]) for array in by_class)
            exact_state = (self.joint, np.array([step.size]), *as_one, self.signs, projection)
        promised = descend(*state, self.diagonal, MOST_SWEEPS, SWEEP_ACCURACY)
        if self.stiff or promised <= verify_below or self.rank >= MOST_UPDATES:
            for attempt in range(MOST_EXACT_SOLVES):
                gain = solve_faces(*exact_state, self.rank)
                pays = gain > WORTHWHILE * promised
                self.stiff = pays or attempt > 0
                promised += gain
                if not pays:
                    break
                promised += descend(*state, self.diagonal, MOST_SWEEPS // 4, SWEEP_ACCURACY)
        ends_at_zero = (step == -rounded) | ((point + step) * self.sides < 0)  # rounding can overshoot a bound
        return np.where(ends_at_zero, -point, step), promised

    def learn(self, step: np.ndarray, gradient_change: np.ndarray) -> None:
        """Replace the model's curvature along `step` with what was observed."""
        step = step.astype(self.dtype)
        updates = self.updates.reshape(step.size, -1)
        expected = (self.hessians @ step[:, :, None]).ravel() + updates @ (self.signs * (step.ravel() @ updates))
        modelled, observed = np.vdot(step, expected), np.vdot(step, gradient_change)
        if not modelled > 0:
            return
        if observed < FLATTEST * modelled:  # Powell's damping, which keeps the model positive definite
            blend = (1 - FLATTEST) * modelled / (modelled - observed)
            gradient_change = blend * gradient_change + (1 - blend) * expected.reshape(step.shape)
            observed = FLATTEST * modelled
        self.trust = min(float(observed / modelled), 1)
        gained, lost = gradient_change.ravel() / np.sqrt(observed), expected / np.sqrt(modelled)
        diagonal = self.diagonal + (gained**2 - lost**2).reshape(step.shape)
        if (diagonal >= 1e-4 * self.diagonal).all():  # otherwise rounding has the upper hand
            self.diagonal[:] = diagonal
            updates[:, self.rank], updates[:, self.rank + 1] = gained, lost
            self.rank += 2
