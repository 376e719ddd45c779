"""Bringing vectors to one scale, so that a penalty means the same for any backbone."""

import numpy as np


def mean_and_deviation(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """All dimensions share one deviation, which keeps the angles between the centred vectors."""
    return vectors.mean(axis=0), max(float(np.sqrt(vectors.var(axis=0).mean())), 1e-12)
