"""Moving a slice's boundary to agree with items that a person has marked."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

_MARGIN = 0.25  # how far a marked item should lie on its side, in standard deviations of the class's depths
_SLACK = 0.02  # lets marks that contradict each other be met in part
_SHIFT = 0.1  # how readily the whole boundary shifts, as against turning


def moved_boundary(
    boundary: np.ndarray, members: np.ndarray, marked: np.ndarray, depths: np.ndarray, inside: np.ndarray
) -> np.ndarray:
    """The nearest boundary that has the marked items on their sides. Marks that it already meets change nothing.

    Args:
        boundary: weights and then a bias. The slice is where `vectors @ weights + bias` is zero or more.
        members: the vectors of the slice's class, which set the scale.
        marked: the vectors of the marked items.
        depths: how deep in the slice each of those lies now.
        inside: for each of those, whether it belongs in the slice.
    """
    centre = members.mean(axis=0)
    scale = max(float(np.sqrt(members.var(axis=0).sum())), 1e-12)
    signs = np.where(inside, 1.0, -1.0)
    features = signs[:, None] * np.column_stack([(marked - centre) / scale, np.full(len(marked), np.sqrt(_SHIFT))])
    margin = _MARGIN * (members @ boundary[:-1]).std()
    shortfalls = margin - signs * depths

    # The dual of a support vector machine whose weights start from the old boundary's.
    factor = cholesky(features @ features.T + _SLACK * np.eye(len(marked)))
    pulls, _ = nnls(factor, solve_triangular(factor, shortfalls, trans="T"))
    step = pulls @ features
    turn = step[:-1] / scale
    return (boundary + np.append(turn, np.sqrt(_SHIFT) * step[-1] - turn @ centre)).astype(np.float32)
