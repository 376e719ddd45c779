"""What choosing a few weights needs: a quick path that proposes them, and the cost of removing each."""

from collections.abc import Iterator

import numpy as np

from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.fit import Fit
from pcbm.solvers.kernels import class_sums, compiled
from pcbm.solvers.working_set import WorkingSet

PATH_STEPS, PATH_DEPTH = 30, 1e-3
SHORTLIST = 48  # zero weights that a class watches between two gradients over all features
STEPS_PER_SHORTLIST = 3
SPARSE_TARGETS = 0.015  # with fewer of them not zero, a loop over those beats BLAS on all
COSTING_ROWS = 1000  # a class's Hessian decides which weights go, so it takes a larger sample than a step's


def rough_path(solver: ElasticNet) -> Iterator[Fit]:
    """A new solver's path, at one round for each penalty. A weight that a round misses enters at the next."""
    allowed = solver.allowed
    pull = solver.pull(_first_gradient(solver)) * allowed
    highest = float(pull.max(initial=0)) / max(solver.l1_ratio, 1e-3)
    for step, penalty in enumerate(highest * np.geomspace(1, PATH_DEPTH, PATH_STEPS)[1:]):
        if step % STEPS_PER_SHORTLIST == 0:
            if step:
                solver.allow(allowed)
                pull = solver.pull(solver.gradient()) * allowed
            solver.allow(allowed & _shortlist(pull, solver.coefficients[:, :-1] != 0))
        yield solver.solve(penalty, rough=True)


def _first_gradient(solver: ElasticNet) -> np.ndarray:
    """Without weights every row has the same probabilities, which the centred features cancel. The targets remain."""
    problem = solver.problem
    targets = problem.weighted_targets
    if problem.offset is not None or np.count_nonzero(targets[0]) > SPARSE_TARGETS * targets[0].size:
        return solver.gradient()
    sums = np.zeros((problem.width + 1, problem.classes), problem.dtype)
    for block, weights in zip(problem.features, targets, strict=True):
        rows, classes = np.divmod(np.flatnonzero(weights.T != 0), problem.classes)
        class_sums(block, classes, rows, weights[classes, rows], sums)
    return -sums.T


def _shortlist(pull: np.ndarray, active: np.ndarray) -> np.ndarray:
    size = SHORTLIST + 3 * int(np.count_nonzero(active) / len(active))
    if 8 * size > pull.shape[1]:  # a gradient over all features then costs little more
        return np.ones_like(active)
    return active | (pull >= np.partition(pull, -size, axis=1)[:, -size, None]) & (pull > 0)


def removal_costs(solver: ElasticNet, ridge: float) -> np.ndarray:
    """For each allowed weight of a solved ridge, about how much the loss rises when it goes and its row adapts."""
    chosen = solver.selection()
    hessians = WorkingSet(chosen, solver.evaluation, ridge, COSTING_ROWS).hessians.astype(np.float64)
    weights, costs = chosen.gather(solver.coefficients), np.zeros(chosen.used.shape)
    for k, size in enumerate(chosen.sizes.tolist()):
        _eliminate(weights[k, 1:size], np.linalg.inv(hessians[k, 1:size, 1:size]), costs[k, 1:size])
    return chosen.scatter(costs)[:, :-1]


@compiled
def _eliminate(weights: np.ndarray, inverse: np.ndarray, costs: np.ndarray) -> None:
    """Drop the cheapest weight of a quadratic, again and again, so that of two synonyms only one looks cheap."""
    cost = 0.0
    for _ in range(len(weights)):
        dropped, least = -1, 0.0
        for j in range(len(weights)):
            if costs[j] == 0 and (dropped < 0 or weights[j] ** 2 / inverse[j, j] < least):
                dropped, least = j, weights[j] ** 2 / inverse[j, j]
        cost = costs[dropped] = max(cost, least) * (1 + 1e-12) + 1e-100  # rising, so that sorting keeps the order
        for j in range(len(weights)):
            if costs[j] == 0:
                shift = inverse[dropped, j] / inverse[dropped, dropped]
                weights[j] -= weights[dropped] * shift
                for i in range(len(weights)):
                    inverse[j, i] -= shift * inverse[dropped, i]
