"""A FAISS index for large datasets: a scan of compressed vectors picks candidates, which are then scored exactly.

It scans everything because concept vectors lie far from the items, where cluster and graph indexes lose their way.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from embedstore.feedback import track
from embedstore.index.exact import Query, RunningBest, lengths
from embedstore.storage.tables import View

TARGET_RECALL = 0.99  # on the calibration queries, which leaves room for others
MIN_RECALL = 0.95
_K = 10
_CANDIDATES = (32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)
_DROPPED = 2  # the share of the variance that is not encoded, against that of the results that may be missed
_TRAINING_ROWS, _BATCH = 8_192, 32_768
_BITS, _WIDTH = 4, 2  # each pair of axes becomes one of 16 centroids: at most a sixteenth of the size


@dataclass(frozen=True, eq=False)
class Compressed:
    """A view's vectors, scaled as one kind of query scores them, less their mean, and quantised."""

    centroids: np.ndarray
    codes: np.ndarray
    candidates: int  # how many to score exactly for ten results
    recall: float  # at ten, measured against an exact search
    axes: np.ndarray | None = None  # along which the vectors are quantised; an index of format 1 or 2 has none

    @cached_property
    def _index(self) -> Any:
        import faiss

        plain = faiss.IndexPQ(
            len(self.centroids) >> _BITS, len(self.centroids) // _WIDTH >> _BITS, _BITS, faiss.METRIC_INNER_PRODUCT
        )
        faiss.copy_array_to_vector(self.centroids, plain.pq.centroids)
        plain.is_trained = True
        plain.add_sa_codes(self.codes)
        index = faiss.IndexPQFastScan(plain)
        index.orig_codes = None  # points into `plain`, which is about to go
        return index

    def shortlist(self, directions: np.ndarray, count: int) -> np.ndarray:
        """The positions that each direction scores highest on the codes, best first."""
        return self._index.search(_projected(directions, self.axes), min(count, len(self.codes)))[1]

    def search(self, directions: np.ndarray, k: int, allowed: np.ndarray | None) -> list[np.ndarray] | None:
        """For each direction, the positions to score exactly, in order. None where too few of them pass the mask."""
        count = wanted = self.candidates * max(k, _K) // _K
        while count <= min(len(self.codes) // 4, 65_536):
            found = [row[row >= 0] for row in self.shortlist(directions, count)]  # FAISS pads with -1
            found = found if allowed is None else [row[allowed[row]] for row in found]
            if min(map(len, found)) >= wanted:
                return [np.sort(row[:wanted]) for row in found]
            count *= 8
        return None


def compress(view: View, rows: np.ndarray, queries: list[Query], target: float) -> Compressed:
    """Index these rows for queries of one kind, and measure on them how many candidates give the `target` recall."""
    import faiss

    sample = _scaled(view.read(rows[:: max(1, len(rows) // _TRAINING_ROWS)]), queries[0])
    mean = sample.mean(axis=0)  # shifts every item's score alike, so it need not be encoded
    axes = _paired_axes(sample - mean, _DROPPED * (1 - target))
    sample = _projected(sample - mean, axes)
    quantizer = faiss.ProductQuantizer(sample.shape[1], sample.shape[1] // _WIDTH, _BITS)
    quantizer.cp.niter, quantizer.cp.min_points_per_centroid = 10, 1
    quantizer.train(sample[np.argsort(lengths(sample, None))[len(sample) // 2 :]])  # the best items lie far out

    directions = np.stack([query.direction for query in queries]).astype(np.float32)
    codes = np.empty((len(rows), quantizer.code_size), np.uint8)
    truth = RunningBest(directions, _K)
    for start, vectors in _batches(view, rows, queries[0]):
        truth.add(vectors)
        codes[start : start + len(vectors)] = quantizer.compute_codes(_projected(vectors - mean, axes))

    trial = Compressed(faiss.vector_to_array(quantizer.centroids), codes, 0, 0.0, axes)
    shortlists = trial.shortlist(directions, _CANDIDATES[-1])
    is_best = np.array([np.isin(found, top) for found, top in zip(shortlists, truth.positions, strict=True)])
    for count in _CANDIDATES:
        if (recall := float(is_best[:, :count].sum() / truth.positions.size)) >= target:
            break
    return replace(trial, candidates=count, recall=recall)


def _paired_axes(centred: np.ndarray, dropped: float) -> np.ndarray:
    """The principal axes, less weak ones with this share of the variance. Strong and weak ones share a code."""
    variances, axes = np.linalg.eigh(centred.T @ centred)
    left_out = np.searchsorted(np.cumsum(variances), dropped * variances.sum())
    kept = _padded(axes[:, left_out:][:, ::-1])
    strong, weak = np.hsplit(kept, 2)
    return np.stack([strong, weak[:, ::-1]], axis=2).reshape(kept.shape)


def _projected(vectors: np.ndarray, axes: np.ndarray | None) -> np.ndarray:
    return _padded(vectors if axes is None else vectors @ axes)


def _batches(view: View, rows: np.ndarray, kind: Query) -> Iterator[tuple[int, np.ndarray]]:
    for start in track(range(0, len(rows), _BATCH), "Indexing"):
        yield start, _scaled(view.read(rows[start : start + _BATCH]), kind)


def _scaled(vectors: np.ndarray, kind: Query) -> np.ndarray:
    """Vectors whose inner product with a direction ranks them as that kind of query does."""
    if not kind.cosine:
        return vectors
    return (vectors if kind.center is None else vectors - kind.center) / lengths(vectors, kind.center)[:, None]


def _padded(vectors: np.ndarray) -> np.ndarray:
    extra = -vectors.shape[1] % (2 * _WIDTH)  # two codes share a byte
    return np.ascontiguousarray(np.pad(vectors, ((0, 0), (0, extra))) if extra else vectors, np.float32)
