"""Carrying a slice from the described sample to every item, through the vectors that the store holds for all."""

import numpy as np

from pcbm.audit.evidence import at_least_midway
from pcbm.audit.search import Candidate

_SHRINKAGE = 0.5  # the ridge, in units of a typical coordinate's variance times the vectors' width


class Carrier:
    """Predicts a score of the describer from the stored vectors, by ridge regression on the described items."""

    def __init__(self, vectors: np.ndarray, described: np.ndarray) -> None:
        self._vectors, self._centred = vectors, vectors[described] - vectors[described].mean(axis=0)
        gram = (self._centred.T @ self._centred).astype(np.float64)
        ridge = _SHRINKAGE * np.trace(gram) / len(self._centred) + 1e-12
        self._inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))

    def boundary(self, candidate: Candidate, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Weights and then a bias, so that `vectors @ weights + bias` is zero or more inside the slice.

        `scores` are the described items'. The slice keeps its share of `rows`, the class's items.
        """
        weights = (self._inverse @ (self._centred.T @ (scores - scores.mean()))).astype(np.float32)
        carried = self._vectors[rows] @ weights
        cut = np.quantile(carried, np.average(~candidate.inside, weights=candidate.cases.weights), method="lower")
        above = carried[carried > cut]
        cut = (cut + above.min()) / 2 if len(above) else cut
        if candidate.cases.exclusive:
            cut = at_least_midway(float(cut), carried, np.delete(self._vectors @ weights, rows))
        return np.append(weights, -cut).astype(np.float32) / max(float(carried.std()), 1e-12)
