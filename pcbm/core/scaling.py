"""Bringing vectors to one scale, so that a penalty means the same for any backbone, and to fewer dimensions."""

import numpy as np

SAMPLE = 4000  # items are enough for a mean, a covariance or one boundary
USUAL_PENALTY = 0.1  # a ridge against the mean loss, on vectors of unit variance
USEFUL_AXES = 256  # such a ridge all but silences the others
_NARROW = 512  # up to this width, all the axes cost little
_SPARE_AXES, _ITERATIONS = 64, 3


def spread(count: int, most: int = SAMPLE) -> slice:
    """Up to `most` of so many items, from all over."""
    return slice(None, None, 1 + count // most)


def mean_and_deviation(vectors: np.ndarray) -> tuple[np.ndarray, float]:
    """All dimensions share one deviation, which keeps the angles between the centred vectors."""
    return vectors.mean(axis=0), max(float(np.sqrt(vectors.var(axis=0).mean())), 1e-12)


def principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` variances and their axes as columns, the largest last. For wide vectors the last few are rough."""
    covariance, dim = centred.T @ centred / len(centred), centred.shape[1]
    if dim <= max(_NARROW, 2 * count):
        variances, axes = np.linalg.eigh(covariance)
    else:  # subspace iteration; scikit-learn's takes longer to import than this does to run
        basis = np.random.default_rng(0).standard_normal((dim, count + _SPARE_AXES), np.float32)
        for _ in range(_ITERATIONS):
            basis = np.linalg.qr(covariance @ basis)[0]
        variances, axes = np.linalg.eigh(basis.T @ covariance @ basis)
        axes = basis @ axes
    return np.maximum(variances[-count:], 0), axes[:, -count:]
