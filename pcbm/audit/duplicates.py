"""Near-duplicates across splits, such as a recompressed or resized copy of a training picture in the test split."""

from itertools import combinations

import numpy as np
from PIL import Image

from embedstore.core import SPLITS, unit
from pcbm.core.neighbours import nearest, projected
from pcbm.core.scaling import spread
from pcbm.subjects.pictures import SAME_PICTURE, grid

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SAME_VECTOR = 0.98  # the cosine of centred vectors
_AT_ONCE = 2**18  # earlier items, so that a million are never copied whole
_MUCH_NEARER, _SAMPLE = 10, 100  # a copy is this many times nearer than the nearest item usually is, in a sample


def fingerprint(thumbnail: Image.Image | None) -> np.ndarray:
    """The brightness of the picture's grid, which a change of exposure leaves alone too. Zeros for a blank one."""
    cells = grid(thumbnail) @ _LUMA
    return (cells - cells.mean()) / cells.std() if cells.std() > 1 else np.zeros_like(cells)


def copy_cosine(vectors: np.ndarray) -> float:
    """From which cosine of centred vectors a new item is a copy. It is higher where distinct items lie close."""
    directions = unit(vectors - vectors.mean(axis=0))
    cosines = directions[spread(len(directions), _SAMPLE)] @ directions.T
    nearest = np.partition(cosines, -2, axis=1)[:, -2] if len(directions) > 1 else np.zeros(1)
    return float(np.clip(1 - (1 - np.median(nearest)) / _MUCH_NEARER, _SAME_VECTOR, 1 - 1e-6))


def find_duplicates(
    splits: np.ndarray, vectors: np.ndarray, fingerprints: np.ndarray | None, same_vector: float = _SAME_VECTOR
) -> list[tuple[int, int]]:
    """Pairs of rows from different splits whose vectors or pictures all but agree, the earlier split's first.

    Every cell of two fingerprints must agree. A perceptual hash would also pair different things on one background.
    """
    pairs: set[tuple[int, int]] = set()
    points, sides = projected(vectors), [np.flatnonzero(splits == name) for name in SPLITS]
    centre = points.mean(axis=0)
    for earlier, later in combinations(filter(len, sides), 2):
        rows, cosines = _nearest_vectors(points, earlier, later, centre)
        close = cosines >= same_vector
        pairs.update(zip(earlier[rows[close]].tolist(), later[close].tolist(), strict=True))
        if fingerprints is not None:
            known, others = fingerprints[earlier], fingerprints[later]
            rows = nearest(others, known)
            close = (np.abs(known[rows] - others).max(axis=1) <= SAME_PICTURE) & others.any(axis=1)
            pairs.update(zip(earlier[rows[close]].tolist(), later[close].tolist(), strict=True))
    return sorted(pairs)


def _nearest_vectors(
    points: np.ndarray, earlier: np.ndarray, later: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each later row, the place of its nearest among the earlier ones, and their cosine."""
    others = _directions(points, later, centre)
    found, best = np.zeros(len(later), np.intp), np.full(len(later), -np.inf, np.float32)
    for start in range(0, len(earlier), _AT_ONCE):
        known = _directions(points, earlier[start : start + _AT_ONCE], centre)
        rows = nearest(others, known)
        cosines = np.vecdot(known[rows], others)
        found, best = np.where(cosines > best, start + rows, found), np.maximum(cosines, best)
        del known
    return found, best


def _directions(points: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Worked out in place, since there may be a million."""
    moved = points[rows]
    moved -= centre
    moved /= np.maximum(np.sqrt(np.vecdot(moved, moved)), 1e-12)[:, None]
    return moved
