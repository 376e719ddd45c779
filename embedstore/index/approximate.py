"""A FAISS index for large datasets: a scan of compressed vectors picks candidates, which are then scored exactly.

It scans everything because concept vectors lie far from the items, where cluster and graph indexes lose their way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from embedstore.feedback import track
from embedstore.index.exact import Query, RunningBest, best, lengths
from embedstore.storage.tables import View

TARGET_RECALL = 0.99  # on the calibration queries, which leaves room for others
MIN_RECALL = 0.95
_K = 10
_CANDIDATES = (32, 64, 128, 256, 512, 1024, 2048, 4096)
_TRAINING_ROWS, _BATCH = 8_192, 32_768
_BITS, _WIDTH = 4, 2  # each pair of dimensions becomes one of 16 centroids: a sixteenth of the size


@dataclass(frozen=True, eq=False)
class Compressed:
    """A view's vectors, scaled as one kind of query scores them, less their mean, and quantised."""

    centroids: np.ndarray
    codes: np.ndarray
    candidates: int  # how many to score exactly for ten results
    recall: float  # at ten, measured against an exact search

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

    def shortlist(self, direction: np.ndarray, count: int) -> np.ndarray:
        positions = self._index.search(_padded(direction[None]), count)[1][0]
        return positions[positions >= 0]  # FAISS pads with -1

    def search(
        self, query: Query, k: int, allowed: np.ndarray | None, read: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The best positions that the mask allows, with exact scores. None where too few candidates pass it."""
        wanted = self.candidates * max(k, _K) // _K
        count = wanted
        while count <= min(len(self.codes) // 4, 65_536):
            shortlist = self.shortlist(query.direction, count)
            shortlist = shortlist if allowed is None else shortlist[allowed[shortlist]]
            if len(shortlist) >= wanted:
                shortlist = np.sort(shortlist[:wanted])
                scores = query.scores(read(shortlist))
                found = best(scores, k)
                return shortlist[found], scores[found]
            count *= 8
        return None


def compress(view: View, rows: np.ndarray, queries: list[Query]) -> Compressed:
    """Index these rows for queries of one kind, and measure on them how many candidates are enough."""
    import faiss

    sample = _scaled(view.read(rows[:: max(1, len(rows) // _TRAINING_ROWS)]), queries[0])
    mean = sample.mean(axis=0)  # shifts every item's score alike, so it need not be encoded
    sample = _padded(sample - mean)
    quantizer = faiss.ProductQuantizer(sample.shape[1], sample.shape[1] // _WIDTH, _BITS)
    quantizer.cp.niter, quantizer.cp.min_points_per_centroid = 10, 1
    quantizer.train(sample)

    directions = np.stack([query.direction for query in queries]).astype(np.float32)
    codes = np.empty((len(rows), quantizer.code_size), np.uint8)
    truth = RunningBest(directions, _K)
    for start, vectors in _batches(view, rows, queries[0]):
        truth.add(vectors)
        codes[start : start + len(vectors)] = quantizer.compute_codes(_padded(vectors - mean))

    centroids = faiss.vector_to_array(quantizer.centroids)
    trial = Compressed(centroids, codes, 0, 0.0)
    shortlists = [trial.shortlist(direction, _CANDIDATES[-1]) for direction in directions]
    for count in _CANDIDATES:
        recall = float(
            np.mean(
                [np.isin(top, found[:count]).mean() for top, found in zip(truth.positions, shortlists, strict=True)]
            )
        )
        if recall >= TARGET_RECALL:
            break
    return Compressed(centroids, codes, count, recall)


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
