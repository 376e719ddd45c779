"""The loops over rows that NumPy cannot vectorise, compiled on first use. Importing this module imports numba."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np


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
    """Class k weighs `columns[k, :sizes[k]]` by `values[k]`. Both are padded with zeros to a multiple of four."""
    for block in range(len(features)):
        x = features[block]
        for k in range(len(sizes)):
            out = logits[block, k]
            for i in range(len(out)):
                out[i] = 0
            for j in range(0, sizes[k], 4):
                a, b, c, d = x[columns[k, j]], x[columns[k, j + 1]], x[columns[k, j + 2]], x[columns[k, j + 3]]
                wa, wb, wc, wd = values[k, j], values[k, j + 1], values[k, j + 2], values[k, j + 3]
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
