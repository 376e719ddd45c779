"""The model of the objective whose minimum gives the elastic net its next step, and two compiled ways to find that.

Both lower `slopes·step + step·B·step / 2 + |l1 (point + step)|`, and return the decrease.
"""

import math

import numpy as np

from pcbm.solvers.kernels import compiled
from pcbm.solvers.working_set import WorkingSet

MOST_UPDATES = 16
MOST_SWEEPS = 30
SWEEP_ACCURACY = 1e-3  # sweeps end when one adds less than this share of the decrease so far
FLATTEST = 0.01
MOST_JOINT_WEIGHTS = 300  # up to here exact solves take all classes at once, and so follow moves that they share
MOST_EXACT_SOLVES = 4
WORTHWHILE = 0.1  # an exact solve pays if it adds this share of the decrease so far


@compiled
def descend(
    hessians: np.ndarray,
    sizes: np.ndarray,
    updates: np.ndarray,
    l1: np.ndarray,
    sides: np.ndarray,
    point: np.ndarray,
    step: np.ndarray,
    slopes: np.ndarray,
    signs: np.ndarray,
    projection: np.ndarray,
    diagonal: np.ndarray,
    most_sweeps: int,
    accuracy: float,
) -> float:
    """Coordinate descent, until a sweep adds less than the share `accuracy` of the decrease."""
    order = np.empty(point.shape[1], np.int64)
    for j in range(len(order)):
        order[j] = j
    total, state = 0.0, 1
    for _ in range(most_sweeps):
        # Shuffle, since a fixed order is the worst case for features that all correlate with each other.
        for j in range(1, len(order)):
            state = state * 48271 % (2**31 - 1)
            other = state * (j + 1) >> 31
            order[j], order[other] = order[other], order[j]
        gain = 0.0
        for k in range(len(sizes)):
            for position in range(len(order)):
                j = order[position]
                if j >= sizes[k]:
                    continue
                slope = slopes[k, j]
                for r in range(len(signs)):
                    slope += updates[k, j, r] * projection[r]
                old, curvature = point[k, j] + step[k, j], diagonal[k, j]
                pull = old * curvature - slope
                if abs(pull) > l1[k, j] and pull * sides[k, j] >= 0:
                    change = -(slope + (l1[k, j] if pull > 0 else -l1[k, j])) / curvature
                    step[k, j] += change
                elif old != 0:
                    change = -old
                    step[k, j] = -point[k, j]
                else:
                    continue
                gain += curvature * change * change / 2
                for i in range(sizes[k]):
                    slopes[k, i] += change * hessians[k, j, i]
                for r in range(len(signs)):
                    projection[r] += change * signs[r] * updates[k, j, r]
        total += gain
        if gain <= accuracy * total:
            break
    return total


@compiled
def solve_faces(
    hessians: np.ndarray,
    sizes: np.ndarray,
    updates: np.ndarray,
    l1: np.ndarray,
    sides: np.ndarray,
    point: np.ndarray,
    step: np.ndarray,
    slopes: np.ndarray,
    signs: np.ndarray,
    projection: np.ndarray,
    rank: int,
) -> float:
    """For one class after another, Newton's method on its non-zero weights, dropping any that reaches zero."""
    width = point.shape[1]
    free, factor, move = np.empty(width, np.int64), np.empty((width, width)), np.empty(width)
    total = 0.0
    for k in range(len(sizes)):
        count = 0
        for j in range(sizes[k]):
            if point[k, j] + step[k, j] != 0 or (l1[k, j] == 0 and sides[k, j] == 0):
                free[count] = j
                count += 1
        for a in range(count):
            for b in range(a, count):
                entry = hessians[k, free[a], free[b]]
                for r in range(rank):
                    entry += signs[r] * updates[k, free[a], r] * updates[k, free[b], r]
                factor[a, b] = entry
            factor[a, a] *= 1 + 1e-12
        if not _cholesky(factor, count):
            continue
        while True:
            for a in range(count):
                j = free[a]
                move[a] = -slopes[k, j] - math.copysign(l1[k, j], point[k, j] + step[k, j])
                for r in range(rank):
                    move[a] -= updates[k, j, r] * projection[r]
            decrease = _solve(factor, count, move)
            length, blocked = 1.0, -1
            for a in range(count):
                old = point[k, free[a]] + step[k, free[a]]
                stops_at_zero = l1[k, free[a]] > 0 or sides[k, free[a]] != 0
                if stops_at_zero and math.copysign(1, old) * (old + length * move[a]) < 0:
                    length, blocked = -old / move[a], a
            total += decrease * length * (1 - length / 2)
            for a in range(count):
                j, change = free[a], hessians.dtype.type(length * move[a])
                step[k, j] = -point[k, j] if a == blocked else step[k, j] + change
                for i in range(sizes[k]):
                    slopes[k, i] += change * hessians[k, j, i]
                for r in range(rank):
                    projection[r] += change * signs[r] * updates[k, j, r]
            if blocked < 0:
                break
            _drop(factor, count, blocked)
            count -= 1
            for a in range(blocked, count):
                free[a] = free[a + 1]
    return total


@compiled
def _cholesky(factor: np.ndarray, count: int) -> bool:
    """Turn the upper triangle into R, with RᵀR the matrix. False if that is not positive definite."""
    for a in range(count):
        row = factor[a, a:count]
        for above in range(a):
            other = factor[above, a:count]
            weight = other[0]
            for b in range(len(row)):
                row[b] -= weight * other[b]
        if not row[0] > 0:
            return False
        scale = 1 / math.sqrt(row[0])
        for b in range(len(row)):
            row[b] *= scale
    return True


@compiled
def _solve(factor: np.ndarray, count: int, vector: np.ndarray) -> float:
    """Replace v with (RᵀR)⁻¹v, and return the inner product of the two."""
    product = 0.0
    for a in range(count):
        vector[a] = solved = vector[a] / factor[a, a]
        product += solved * solved
        row, rest = factor[a, a + 1 : count], vector[a + 1 : count]
        for b in range(len(row)):
            rest[b] -= solved * row[b]
    for a in range(count - 1, -1, -1):
        row, rest, value = factor[a, a + 1 : count], vector[a + 1 : count], vector[a]
        for b in range(len(row)):
            value -= row[b] * rest[b]
        vector[a] = value / factor[a, a]
    return product


@compiled
def _drop(factor: np.ndarray, count: int, dropped: int) -> None:
    """Remove one variable from R: delete its column, then rotate the rows back into a triangle."""
    for a in range(count):
        for b in range(max(dropped, a - 1), count - 1):
            factor[a, b] = factor[a, b + 1]
    for a in range(dropped, count - 1):
        upper, lower = factor[a, a : count - 1], factor[a + 1, a : count - 1]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for b in range(len(upper)):
            upper[b], lower[b] = cosine * upper[b] + sine * lower[b], cosine * lower[b] - sine * upper[b]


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
