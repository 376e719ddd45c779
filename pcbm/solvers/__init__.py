"""Penalised logistic regression: arrays in, arrays out. docs/solver.md describes the method.

`features` are rows × features, used as they are, without standardising. `targets` are rows × classes, one-hot or
probabilities. With the "sigmoid" loss each column is a problem of its own. The bias is never penalised. `support`
(classes × features) marks the weights that may be non-zero. `signs` has the same shape: 1 keeps a weight at or above
zero, -1 at or below, and 0 leaves it free. `tol` is the share of the objective that may be left ungained; below 1e-7
the work is done in float64.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from pcbm.solvers.fit import Fit, Loss
from pcbm.solvers.problem import Problem, require_between
from pcbm.solvers.ridge import Ridge

if TYPE_CHECKING:
    from pcbm.solvers.elastic_net import ElasticNet

__all__ = ["Fit", "Loss", "elastic_net_path", "fit_elastic_net", "fit_ridge", "max_penalty", "ridge_path"]

TOL = 1e-5


def fit_elastic_net(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    penalty: float,
    l1_ratio: float = 0.99,
    sample_weight: np.ndarray | None = None,
    support: np.ndarray | None = None,
    signs: np.ndarray | None = None,
    start: Fit | None = None,
    tol: float = TOL,
) -> Fit:
    """Minimise the mean loss + penalty × (l1_ratio |W|₁ + (1 - l1_ratio) |W|² / 2).

    Args:
        features: rows × features.
        targets: rows × classes, one-hot or probabilities.
        loss: "softmax", or "sigmoid" for columns that are separate problems.
        penalty: the strength of the penalty.
        l1_ratio: the L1 share of the penalty.
        sample_weight: a weight of 0 or more for each row.
        support: classes × features, true for the weights that may be non-zero.
        signs: classes × features, the sign that each weight may take, or 0 for either.
        start: a nearby solution.
        tol: the share of the objective that may be left ungained.

    Returns:
        The weights and bias, and whether they converged.

    Raises:
        InputError: an array has the wrong shape, or holds values that cannot be fitted.
    """
    problem = Problem(features, targets, loss, sample_weight, tol)
    return _solver(problem, l1_ratio, support, signs, start).solve(penalty)


def elastic_net_path(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    l1_ratio: float = 0.99,
    penalties: Iterable[float] | None = None,
    steps: int = 30,
    min_ratio: float = 1e-3,
    sample_weight: np.ndarray | None = None,
    support: np.ndarray | None = None,
    signs: np.ndarray | None = None,
    tol: float = TOL,
) -> Iterator[Fit]:
    """One fit per penalty, the largest penalty first, each computed only when it is asked for.

    Without `penalties`, there are `steps` of them, evenly spaced in log from the smallest that leaves every weight
    at zero down to `min_ratio` times that.
    """
    problem = Problem(features, targets, loss, sample_weight, tol)
    solver = _solver(problem, l1_ratio, support, signs, None)
    if penalties is None:
        require_between("steps", steps, 1)
        require_between("min_ratio", min_ratio, 1e-12, 1)
        penalties = _max_penalty(problem, l1_ratio, support, signs) * np.geomspace(1, min_ratio, steps)
    return map(solver.solve, sorted(penalties, reverse=True))


def max_penalty(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    l1_ratio: float = 0.99,
    sample_weight: np.ndarray | None = None,
) -> float:
    """The smallest penalty that leaves every weight at zero. Ridge has none: `l1_ratio` counts as at least 0.001."""
    require_between("l1_ratio", l1_ratio, 0, 1)
    return _max_penalty(Problem(features, targets, loss, sample_weight, TOL), l1_ratio, None, None)


def fit_ridge(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    penalty: float,
    offset: np.ndarray | None = None,
    support: np.ndarray | None = None,
    signs: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
    start: Fit | None = None,
    tol: float = TOL,
) -> Fit:
    """Minimise the mean loss + penalty × |W|² / 2.

    Args:
        features: rows × features.
        targets: rows × classes, one-hot or probabilities.
        loss: "softmax", or "sigmoid" for columns that are separate problems.
        penalty: the strength of the penalty.
        offset: rows × classes, added to the logits.
        sample_weight: a weight of 0 or more for each row.
        support: classes × features, true for the weights that may be non-zero.
        signs: classes × features, the sign that each weight may take, or 0 for either.
        start: a nearby solution.
        tol: the share of the objective that may be left ungained.

    Returns:
        The weights and bias, and whether they converged.

    Raises:
        InputError: an array has the wrong shape, or holds values that cannot be fitted.
    """
    problem = Problem(features, targets, loss, sample_weight, tol, offset)
    return _solver(problem, 0, support, signs, start).solve(penalty)


def ridge_path(
    features: np.ndarray,
    targets: np.ndarray,
    *,
    loss: Loss,
    offset: np.ndarray | None = None,
    support: np.ndarray | None = None,
    signs: np.ndarray | None = None,
    sample_weight: np.ndarray | None = None,
    start: Fit | None = None,
    tol: float = TOL,
) -> Callable[[float], Fit]:
    """`fit_ridge` as a function of the penalty, which shares set-up and warm starts between calls in any order."""
    return _solver(Problem(features, targets, loss, sample_weight, tol, offset), 0, support, signs, start).solve


def _solver(
    problem: Problem, l1_ratio: float, support: np.ndarray | None, signs: np.ndarray | None, start: Fit | None
) -> "Ridge | ElasticNet":
    if l1_ratio == 0 and support is None and signs is None:
        return Ridge(problem, start)
    from pcbm.solvers.elastic_net import ElasticNet  # imports numba

    return ElasticNet(problem, l1_ratio, support, start, signs)


def _max_penalty(problem: Problem, l1_ratio: float, support: np.ndarray | None, signs: np.ndarray | None) -> float:
    slopes = problem.evaluate(problem.null_model()).gradient[:, :-1]
    pull = np.abs(slopes) if signs is None else np.abs(slopes) * (slopes * signs <= 0)
    steepest = pull.max(initial=0, where=True if support is None else np.asarray(support, bool))
    return float(steepest) / max(l1_ratio, 1e-3) * (1 + 1e-5)  # the margin covers float32 rounding
