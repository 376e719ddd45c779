"""Near-duplicates across splits, such as a recompressed or resized copy of a training picture in the test split."""

from itertools import combinations

import numpy as np
from PIL import Image

from embedstore.core import SPLITS, unit
from pcbm.core.neighbours import nearest, projected

_SIDE = 16
FINGERPRINT_SIZE = _SIDE**2
_SAME_PICTURE = 0.2  # no cell of two copies differs by more, in standard deviations of the picture's brightness
_SAME_VECTOR = 0.98  # the cosine of centred vectors
_MUCH_NEARER, _SAMPLE = 10, 100  # a copy is this many times nearer than the nearest item usually is, in a sample


def fingerprint(thumbnail: Image.Image) -> np.ndarray:
    """The picture as a small grid of brightness, which resizing, recompression and exposure leave alone."""
    thumbnail.draft("L", (4 * _SIDE, 4 * _SIDE))
    cells = np.asarray(thumbnail.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)).ravel()
    return (cells - cells.mean()) / cells.std() if cells.std() > 1 else np.zeros_like(cells)


def copy_cosine(vectors: np.ndarray) -> float:
    """From which cosine of centred vectors a new item is a copy. It is higher where distinct items lie close."""
    directions = unit(vectors - vectors.mean(axis=0))
    cosines = directions[:: 1 + len(directions) // _SAMPLE] @ directions.T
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
        known, others = unit(points[earlier] - centre), unit(points[later] - centre)
        rows = nearest(others, known)
        close = np.vecdot(known[rows], others) >= same_vector
        pairs.update(zip(earlier[rows[close]].tolist(), later[close].tolist(), strict=True))
        if fingerprints is not None:
            known, others = fingerprints[earlier], fingerprints[later]
            rows = nearest(others, known)
            close = (np.abs(known[rows] - others).max(axis=1) <= _SAME_PICTURE) & others.any(axis=1)
            pairs.update(zip(earlier[rows[close]].tolist(), later[close].tolist(), strict=True))
    return sorted(pairs)
