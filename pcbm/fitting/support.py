"""Which weights a model of a given NEC keeps, and their refit."""

import numpy as np

from pcbm.fitting.rows import Rows
from pcbm.solvers import Fit, elastic_net_path, fit_ridge

RIDGES = (1e-2, 1e-3, 1e-4)


class SupportSearch:
    """Follows the elastic net's path, no further than the supports that are asked for need."""

    def __init__(self, rows: Rows, l1_ratio: float, allowed: np.ndarray | None = None) -> None:
        self._rows, self._targets = rows, rows.task.by_row(rows.targets)
        options = {"loss": rows.task.loss, "sample_weight": rows.weights, "support": allowed}
        self._path = elastic_net_path(rows.features, self._targets, l1_ratio=l1_ratio, **options)
        self._seen = [np.zeros((rows.task.rows, rows.features.shape[1]), np.float32)]
        # Softmax rows compete for one budget. Sigmoid rows each get their own, or rare labels would get nothing.
        self._budgets = 1 if rows.task.loss == "softmax" else rows.task.rows

    def support(self, nec: float) -> np.ndarray:
        """Rows × concepts, true for at most `nec` weights a row on average."""
        total = int(nec * self._rows.task.rows + 1e-9)
        sizes = total // self._budgets + (np.arange(self._budgets) < total % self._budgets)
        strength = np.abs(self._reaching(sizes))
        rank = np.argsort(np.argsort(-strength, axis=1, kind="stable"), axis=1)
        return ((rank < sizes[:, None]) & (strength > 0)).reshape(self._seen[0].shape)

    def _reaching(self, sizes: np.ndarray) -> np.ndarray:
        """For each budget, the first weights on the path that fill it."""

        def counts() -> np.ndarray:
            return np.array([np.count_nonzero(seen.reshape(self._budgets, -1), axis=1) for seen in self._seen])

        while (counts().max(axis=0) < sizes).any() and (fit := next(self._path, None)):
            self._seen.append(fit.weights)
        steps = np.minimum(counts(), sizes).argmax(axis=0)
        return np.stack([self._seen[step].reshape(self._budgets, -1)[budget] for budget, step in enumerate(steps)])


def refit_support(rows: Rows, support: np.ndarray, ridge: float, start: Fit | None = None) -> Fit:
    """The weights on `support` with no L1 shrinkage left in them."""
    options = {"loss": rows.task.loss, "sample_weight": rows.weights, "support": support, "start": start}
    return fit_ridge(rows.features, rows.task.by_row(rows.targets), penalty=ridge, **options)
