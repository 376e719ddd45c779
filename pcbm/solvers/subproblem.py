"""Two compiled ways to lower `slopes·step + step·B·step / 2 + |l1 (point + step)|`. Both return the decrease.

B is `hessians`, one block a class, plus the outer product of each of the `updates` with itself, times its sign.
Both work in place and can alternate: they keep the model's gradient at `slopes + updates @ projection`.
A weight whose entry in `sides` is 1 or -1 may only take that sign.
A weight that ends at zero has a step of exactly `-point`.
"""

import math

import numpy as np

from .kernels import compiled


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
