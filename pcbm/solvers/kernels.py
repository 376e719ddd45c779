"""The loops over rows that NumPy cannot vectorise, compiled on first use. Importing this module imports numba."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from pcbm.solvers.problem import LEAST_CURVATURE, LOWEST_LOGIT


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    options = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache folder is writable
        return numba.njit(**options)(function)


@compiled
def sparse_logits(
    features: np.ndarray, columns: np.ndarray, sizes: np.ndarray, values: np.ndarray, logits: np.ndarray
) -> None:
    """Class k weighs `columns[k, :sizes[k]]` by `values[k]`. Values are padded with zeros to a multiple of four."""
    for block in range(len(features)):
        x = features[block]
        for k in range(len(sizes)):
            out = logits[block, k]
            for j in range(0, max(sizes[k], 1), 4):
                a, b, c, d = x[columns[k, j]], x[columns[k, j + 1]], x[columns[k, j + 2]], x[columns[k, j + 3]]
                wa, wb, wc, wd = values[k, j], values[k, j + 1], values[k, j + 2], values[k, j + 3]
                if j == 0:
                    for i in range(len(out)):
                        out[i] = wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]
                    continue
                for i in range(len(out)):
                    out[i] += wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i]


@compiled
def sparse_gradient(
    features: np.ndarray, columns: np.ndarray, sizes: np.ndarray, residuals: np.ndarray, gradient: np.ndarray
) -> None:
    """The transpose of `sparse_logits`, added to `gradient`."""
    zero = features.dtype.type(0)
    for block in range(len(features)):
        x = features[block]
        for k in range(len(sizes)):
            residual = residuals[block, k]
            for j in range(0, sizes[k], 4):
                a, b, c, d = x[columns[k, j]], x[columns[k, j + 1]], x[columns[k, j + 2]], x[columns[k, j + 3]]
                ga = gb = gc = gd = zero
                for i in range(len(residual)):
                    ga += residual[i] * a[i]
                    gb += residual[i] * b[i]
                    gc += residual[i] * c[i]
                    gd += residual[i] * d[i]
                gradient[k, j] += ga
                gradient[k, j + 1] += gb
                gradient[k, j + 2] += gc
                gradient[k, j + 3] += gd


@compiled
def class_sums(block: np.ndarray, classes: np.ndarray, rows: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add each of these rows of a block, times its weight, to its class's column of `sums`."""
    for j in range(len(block)):
        x, out = block[j], sums[j]
        for at in range(len(weights)):
            out[np.uintp(classes[at])] += weights[at] * x[np.uintp(rows[at])]  # unsigned spares a check of the sign


@compiled
def softmax_residuals(logits: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> float:
    """`Problem.to_residuals` for a float32 softmax, in three passes over a block where NumPy takes eight."""
    classes, rows = logits.shape[1:]
    highest, totals, fitted = np.empty(rows, np.float32), np.empty(rows, np.float32), np.empty(rows, np.float32)
    loss = 0.0
    for block in range(len(logits)):
        for i in range(rows):
            highest[i], totals[i], fitted[i] = -np.inf, 0, 0
        for k in range(classes):
            z = logits[block, k]
            for i in range(rows):
                highest[i] = z[i] if z[i] > highest[i] else highest[i]
        for k in range(classes):
            z, target = logits[block, k], targets[block, k]
            for i in range(rows):
                shifted = z[i] - highest[i]
                fitted[i] += shifted * target[i]
                z[i] = odds = _exp(shifted)
                totals[i] += odds
        for i in range(rows):
            loss += shares[block, 0, i] * np.log(np.float64(totals[i])) - fitted[i]
            totals[i] = shares[block, 0, i] / totals[i]
        for k in range(classes):
            z, target = logits[block, k], targets[block, k]
            for i in range(rows):
                z[i] = z[i] * totals[i] - target[i]
    return loss


@compiled
def _exp(x: np.float32) -> np.float32:
    """e to a power of at most zero, in arithmetic that the compiler can vectorise, which the library's is not."""
    single = np.float32
    x = (x if x > single(LOWEST_LOGIT) else single(LOWEST_LOGIT)) * single(1 / math.log(2))
    whole = np.floor(x + single(0.5))
    rest = (x - whole) * single(math.log(2))
    series = single(1 / 24) + rest * (single(1 / 120) + rest * single(1 / 720))
    series = single(1) + rest * (single(1) + rest * (single(1 / 2) + rest * (single(1 / 6) + rest * series)))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)  # the bits of 2 ** whole


@compiled
def curvature_sample(
    features: np.ndarray,
    columns: np.ndarray,
    residuals: np.ndarray,
    targets: np.ndarray,
    shares: np.ndarray,
    k: int,
    wanted: int,
    centre: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Columns × about `wanted` rows, whose product with itself estimates class k's Hessian; and its bias's curvature.

    The columns are centred where the curvature lies, which is written to `centre`.
    """
    blocks, length = len(features), features.shape[2]
    curvature = np.empty(blocks * length, features.dtype)
    zero = features.dtype.type(0)
    for block in range(blocks):
        residual, target, share = residuals[block, k], targets[block, k], shares[block, 0]
        out = curvature[block * length : (block + 1) * length]
        for i in range(length):
            value = abs((residual[i] + target[i]) / share[i] * (share[i] - target[i] - residual[i]))
            out[i] = value if share[i] > 0 else zero
    rows, weights = np.empty(len(curvature), np.int64), np.empty(len(curvature), features.dtype)
    count = sample_rows(curvature, wanted, rows, weights)
    sample, mass = np.empty((len(columns), count), features.dtype), LEAST_CURVATURE
    for i in range(count):
        block, place = divmod(rows[i], length)
        mass += weights[i]
        for j in range(len(columns)):
            sample[j, i] = features[block, columns[j], place]
    for j in range(len(columns)):
        total = zero
        for i in range(count):
            total += weights[i] * sample[j, i]
        centre[j] = mean = features.dtype.type(total / mass)
        for i in range(count):
            sample[j, i] = (sample[j, i] - mean) * np.sqrt(weights[i])
    return sample, mass


@compiled
def sample_rows(mass: np.ndarray, wanted: int, rows: np.ndarray, weights: np.ndarray) -> int:
    """Fill `rows` and `weights` with an evenly spread sample that stands for `mass`, and return its size.

    Rows heavier than the sampling interval are all taken as they are; a lighter one stands for a whole interval.
    """
    zero = mass.dtype.type(0)
    interval = mass.dtype.type(np.inf)
    for _ in range(3):
        light, heavy = zero, 0
        for i in range(len(mass)):
            light += mass[i] if mass[i] < interval else zero
            heavy += mass[i] >= interval
        interval = mass.dtype.type(light / max(wanted - heavy, 1))
    count, due, state = 0, interval / 2, 1
    for i in range(len(mass)):
        if mass[i] < interval:
            due -= mass[i]
            if due > 0:
                continue
            state = state * 48271 % (2**31 - 1)
            due += interval * (0.5 + state / 2**31)  # uneven gaps, or data that repeats would give one row many times
        if mass[i] > 0:
            rows[count], weights[count] = i, max(mass[i], interval)
            count += 1
    return count
