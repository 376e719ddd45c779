"""Vectors in two dimensions, with their clusters."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from embedstore.core import unit
from embedstore.feedback import progress, track
from pcbm.core.scaling import spread

FITTED = 5000  # items that t-SNE is fitted to. Each of the others is placed among its nearest ones of those
_COMPONENTS = 50
_PERPLEXITY = 30
_EARLY_STEPS, _LATE_STEPS, _STEPS_A_REPORT = 125, 250, 25
_NEIGHBOURS = 8
_BATCH = 8192
_MOST_CLUSTERS = 14


def lay_out(vectors: np.ndarray, seed: int = 0, fitted: int = FITTED) -> np.ndarray:
    """Items × 2, within the unit square. Items that are near by cosine stay near, and long distances mean little."""
    order = np.random.default_rng(seed).permutation(len(vectors))
    sample, rest = order[:fitted], order[fitted:]
    components = min(_COMPONENTS, len(sample), vectors.shape[1])
    reducer = PCA(components, random_state=seed).fit(unit(vectors[sample]))
    known, points = reducer.transform(unit(vectors[sample])), np.zeros((len(vectors), 2), np.float32)
    points[sample] = _t_sne(known, seed)

    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(sample)), algorithm="brute").fit(known)
    for start in track(range(0, len(rest), _BATCH), "Placing the other items"):
        rows = rest[start : start + _BATCH]
        distances, nearest = search.kneighbors(reducer.transform(unit(vectors[rows])))
        points[rows] = _among(points[sample[nearest]], distances)
    low, high = points.min(axis=0), points.max(axis=0)
    return (points - (low + high) / 2) / max(float((high - low).max()), 1e-12) + 0.5


def clusters_of(points: np.ndarray, seed: int = 0) -> np.ndarray:
    """A number for each point. The clusters are regions of the map, as many as can carry a name each."""
    sample = np.unique(points[spread(len(points), 20_000)], axis=0)
    count = int(np.clip(np.sqrt(len(sample) / 10), 1, _MOST_CLUSTERS))
    found = KMeans(count, n_init=3, random_state=seed).fit(sample).predict(points)
    return np.unique(found, return_inverse=True)[1].astype(np.int32)


def _t_sne(vectors: np.ndarray, seed: int) -> np.ndarray:
    from openTSNE import TSNE

    start = np.random.default_rng(seed).normal(0, 1e-6, (len(vectors), 2))  # parts identical items
    start[:, : vectors.shape[1]] += 1e-4 * vectors[:, :2] / max(float(vectors[:, 0].std()), 1e-12)
    with progress("Laying out the map", _EARLY_STEPS + _LATE_STEPS) as advance:

        def report(*state: Any) -> None:
            advance(_STEPS_A_REPORT)

        fit = TSNE(
            perplexity=min(_PERPLEXITY, (len(vectors) - 1) / 3),
            early_exaggeration_iter=_EARLY_STEPS,
            n_iter=_LATE_STEPS,
            initialization=start,
            neighbors="exact",
            callbacks=report,
            callbacks_every_iters=_STEPS_A_REPORT,
            random_state=seed,
        )
        return np.array(fit.fit(vectors))


def _among(neighbours: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A weighted mean near the nearest neighbour. A plain mean would fall in the gap between two clusters."""
    apart = np.square(neighbours - neighbours[:, :1]).sum(axis=2)
    weights = 1 / ((distances + 1e-6) * (1 + apart / 4))
    return (neighbours * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True)
