"""Which weights a model of a given NEC keeps.

The elastic net's first few concepts for a class can be near-synonyms, because shrinkage leaves each of them something
to add. So the path may propose more weights than are wanted, of which those that an unshrunk model misses least go.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pcbm.model.fitting.rows import SEARCH_TOL
from pcbm.solvers import Fit
from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.problem import Problem
from pcbm.solvers.selection import removal_costs, rough_path

_KEPT_PER_ROUND = 0.75
_PRUNING_RIDGE = 3e-3
_FEW_CLASSES = 100  # beyond, a ridge against the mean loss has to shrink as each class's share of that loss does
_PATH_SHARE = 0.6  # of the time that a search takes

Reached = Callable[[float], None]  # hears what share of the work is done


def unheard(share: float) -> None:
    """For searches that show no progress."""


@dataclass(frozen=True, eq=False)
class Support:
    mask: np.ndarray  # rows × concepts
    near: Fit | None  # where a fit on it should start


class SupportSearch:
    """Supports for any NEC from one path, which is followed no further than they need.

    `allowed` and `signs` limit the weights as they do in `pcbm.solvers`.
    """

    def __init__(
        self, problem: Problem, l1_ratio: float, allowed: np.ndarray | None = None, signs: np.ndarray | None = None
    ) -> None:
        self._problem, self._signs, self._shape = problem.roughly(SEARCH_TOL), signs, (problem.classes, problem.width)
        solver = ElasticNet(self._problem, l1_ratio, allowed, signs=signs)
        self._path = rough_path(solver)
        # Softmax rows compete for one budget. Sigmoid rows each get their own, or rare labels would get nothing.
        self._budgets = 1 if problem.softmax else problem.classes
        self._ridge = _PRUNING_RIDGE * problem.unit_variance * min(1, _FEW_CLASSES * self._budgets / problem.classes)
        self._available = self._count(solver.allowed)
        self._seen = [(csr_array(self._shape), solver.coefficients[:, -1])]
        self._counts = [np.zeros(self._budgets, int)]

    def support(self, nec: float, breadth: int, reached: Reached = unheard) -> Support:
        """At most `nec` weights a row on average."""
        total = int(min(nec, self._shape[1]) * self._shape[0] + 1e-9)
        wanted = total // self._budgets + (np.arange(self._budgets) < total % self._budgets)
        fit = self._proposal(np.minimum(breadth * wanted, self._available), reached)
        mask = self._keep(np.abs(fit.weights), breadth * wanted)
        while (self._count(mask) > wanted).any():
            solver = ElasticNet(self._problem, 0, mask, fit, self._signs)
            fit = solver.solve(self._ridge, rough=True)
            kept = np.maximum(wanted, (_KEPT_PER_ROUND * self._count(mask)).astype(int))
            mask = self._keep(removal_costs(solver, self._ridge), kept)
            reached(_PATH_SHARE + (1 - _PATH_SHARE) * wanted.sum() / max(kept.sum(), 1))
        return Support(mask, fit)

    def _count(self, values: np.ndarray) -> np.ndarray:
        return np.count_nonzero(values.reshape(self._budgets, -1), axis=1)

    def _proposal(self, sizes: np.ndarray, reached: Reached) -> Fit:
        """For each budget, the first weights on the path that fill it, or else the most that the path reaches."""
        while (np.max(self._counts, axis=0) < sizes).any():
            fit = next(self._path, None)
            if fit is None:
                break
            self._seen.append((csr_array(fit.weights), fit.bias))
            self._counts.append(self._count(fit.weights))
            # The first steps add few weights in nearly the same time.
            reached(_PATH_SHARE * np.sqrt(np.minimum(self._counts[-1], sizes).sum() / sizes.sum()))
        steps = np.broadcast_to(np.minimum(self._counts, sizes).argmax(axis=0), self._shape[:1])
        weights, bias = np.zeros(self._shape), np.zeros(self._shape[0])
        for step in np.unique(steps):
            rows, (seen_weights, seen_bias) = np.flatnonzero(steps == step), self._seen[step]
            weights[rows], bias[rows] = seen_weights[rows].toarray(), seen_bias[rows]
        return Fit(weights, bias, penalty=0, objective=np.nan, converged=False, iterations=0)

    def _keep(self, merits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The support of each budget's highest merits above zero."""
        merits = merits.reshape(self._budgets, -1)
        mask = np.zeros(merits.shape, bool)
        for budget, size in enumerate(sizes):
            places = np.flatnonzero(merits[budget] > 0)
            mask[budget, places[np.argsort(-merits[budget, places], kind="stable")[:size]]] = True
        return mask.reshape(self._shape)
