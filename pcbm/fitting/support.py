"""Which weights a model of a given NEC keeps.

The elastic net's first few concepts for a class can be near-synonyms, because shrinkage leaves each of them something
to add. So the path may propose more weights than are wanted, of which those that an unshrunk model misses least go.
"""

import numpy as np

from pcbm.fitting.rows import SEARCH_TOL, Rows
from pcbm.solvers import Fit, elastic_net_path, fit_ridge

_KEPT_PER_ROUND = 0.75
_PRUNING_RIDGE = 3e-3


class SupportSearch:
    """Supports for any NEC from one path, which is followed no further than they need."""

    def __init__(self, rows: Rows, l1_ratio: float, allowed: np.ndarray | None = None) -> None:
        self._rows, self._shape = rows, (rows.task.rows, rows.features.shape[1])
        self._path = elastic_net_path(
            rows.features, l1_ratio=l1_ratio, support=allowed, tol=SEARCH_TOL, **rows.problem()
        )
        self._ridge = _PRUNING_RIDGE * rows.variance()
        # Softmax rows compete for one budget. Sigmoid rows each get their own, or rare labels would get nothing.
        self._budgets = 1 if rows.task.loss == "softmax" else rows.task.rows
        self._seen = [self._by_budget(np.zeros(self._shape, np.float32))]

    def support(self, nec: float, breadth: int) -> np.ndarray:
        """Rows × concepts, true for at most `nec` weights a row on average."""
        total = int(min(nec, self._shape[1]) * self._shape[0] + 1e-9)
        wanted = total // self._budgets + (np.arange(self._budgets) < total % self._budgets)
        support = self._keep(np.abs(self._proposal(breadth * wanted)), breadth * wanted)
        fit = None
        while ((sizes := self._by_budget(support).sum(axis=1)) > wanted).any():
            fit = fit_ridge(
                self._rows.features,
                penalty=self._ridge,
                support=support,
                start=fit,
                tol=SEARCH_TOL,
                **self._rows.problem(),
            )
            costs = _removal_costs(self._rows, fit, support, self._ridge)
            support = self._keep(costs, np.maximum(wanted, (_KEPT_PER_ROUND * sizes).astype(int)))
        return support

    def _by_budget(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(self._budgets, -1)

    def _proposal(self, sizes: np.ndarray) -> np.ndarray:
        """For each budget, the first weights on the path that fill it, or else the most that the path reaches."""
        counts = [np.count_nonzero(seen, axis=1) for seen in self._seen]
        while (np.max(counts, axis=0) < sizes).any() and (fit := next(self._path, None)):
            self._seen.append(self._by_budget(fit.weights))
            counts.append(np.count_nonzero(self._seen[-1], axis=1))
        steps = np.minimum(counts, sizes).argmax(axis=0)
        return np.stack([self._seen[step][budget] for budget, step in enumerate(steps)])

    def _keep(self, merits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The support of each budget's highest merits above zero."""
        merits = self._by_budget(merits)
        rank = np.argsort(np.argsort(-merits, axis=1, kind="stable"), axis=1)
        return ((rank < sizes[:, None]) & (merits > 0)).reshape(self._shape)


def _removal_costs(rows: Rows, fit: Fit, support: np.ndarray, ridge: float) -> np.ndarray:
    """For each weight, about how much the loss rises when it goes and the rest of its row makes up for it."""
    probabilities = rows.task.by_row(rows.task.probabilities(rows.features @ fit.weights.T + fit.bias))
    curvatures = (probabilities * (1 - probabilities) + 1e-12) * rows.shares()[:, None]
    costs = np.zeros(support.shape)
    used = support.any(axis=0)
    by_concept = np.ascontiguousarray(rows.features.T[used])  # so that each row gathers whole lines of memory
    for row in np.flatnonzero(support.any(axis=1)):
        lines, curvature = by_concept[support[row, used]].astype(np.float64), curvatures[:, row].copy()
        lines -= (lines @ curvature / curvature.sum())[:, None]  # the bias adapts too
        lines *= np.sqrt(curvature)
        hessian = lines @ lines.T + ridge * np.eye(len(lines))
        costs[row, support[row]] = _eliminate(fit.weights[row, support[row]].astype(np.float64), hessian)
    return costs


def _eliminate(weights: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """Drop the cheapest weight of a quadratic, again and again, so that of two synonyms only one looks cheap."""
    inverse, costs, cost = np.linalg.inv(hessian), np.zeros(len(weights)), 0.0
    for _ in weights:
        left = np.flatnonzero(costs == 0)
        rises = weights[left] ** 2 / inverse[left, left]
        dropped = left[rises.argmin()]
        cost = costs[dropped] = np.nextafter(max(cost, rises.min()), np.inf)  # rising, so that sorting keeps the order
        shift = inverse[dropped] / inverse[dropped, dropped]
        weights = weights - weights[dropped] * shift
        inverse -= np.outer(inverse[dropped], shift)
    return costs
