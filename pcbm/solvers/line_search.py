"""Backtracking, which makes any estimate of the curvature safe to use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from pcbm.solvers.problem import Evaluation

SHRINK = 0.3
MOST_TRIES = 30


@dataclass(frozen=True)
class Iterate:
    point: np.ndarray
    evaluation: Evaluation
    objective: float


@dataclass(frozen=True)
class Sloped(Iterate):
    gradient: np.ndarray  # of the objective without its L1 term


At = TypeVar("At", bound=Iterate)


def backtrack(visit: Callable[[np.ndarray], At], origin: At, step: np.ndarray) -> At | None:
    """Shorten `step` until the objective rises by no more than its own rounding error. None if it never does."""
    highest = origin.objective * (1 + 2 * float(np.finfo(origin.evaluation.residuals.dtype).eps))
    for tries in range(MOST_TRIES):
        with np.errstate(over="ignore", invalid="ignore"):  # a wild step gives NaN, and is shortened like any other
            trial = visit(origin.point + SHRINK**tries * step)
        if trial.objective <= highest:
            return trial
    return None
