"""Exact top-k by inner product. A weighted sum of queries is itself one query, so it costs one pass."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.core.bank import unit

FAISS_IS_SAFE = sys.platform != "darwin"  # there, faiss and torch each bundle OpenMP and can crash together
_FAISS_FROM_QUERIES = 32  # below this, NumPy's product and partition are faster
_SAMPLE_STEP = 32


@dataclass(frozen=True, eq=False)
class Query:
    """Scores a vector x as `<x, direction> + offset`, divided by `|x - center|` for a cosine."""

    direction: np.ndarray
    offset: float = 0.0
    cosine: bool = False
    center: np.ndarray | None = None

    @property
    def kind(self) -> str:
        """Queries of one kind scale the items alike, so they can share an index."""
        if self.center is None or not self.cosine:
            return "cosine" if self.cosine else "product"
        return f"centred-{hashlib.sha256(self.center.tobytes()).hexdigest()[:8]}"

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        products = vectors @ self.direction.astype(np.float32)
        return self.from_products(products, lengths(vectors, self.center) if self.cosine else None)

    def from_products(self, products: np.ndarray, known_lengths: np.ndarray | None) -> np.ndarray:
        """The scores of vectors with these inner products, which are overwritten."""
        products += self.offset
        if known_lengths is not None:
            products /= known_lengths
        return products


def lengths(vectors: np.ndarray, center: np.ndarray | None) -> np.ndarray:
    blocks = (
        block if center is None else block - center for block in np.array_split(vectors, len(vectors) // 1024 + 1)
    )
    return np.maximum(np.sqrt(np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])), 1e-12)


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores, best first. Ties go to the earlier position."""
    candidates = (
        np.arange(len(scores)) if len(scores) <= k * _SAMPLE_STEP else _reaching(scores, scores[::_SAMPLE_STEP], k)
    )
    if k < len(candidates):
        candidates = candidates[_reaching(scores[candidates], scores[candidates], k)]
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]


def _reaching(scores: np.ndarray, sample: np.ndarray, k: int) -> np.ndarray:
    """The positions that score at least the sample's k-th best. The k best of all are among them."""
    return np.flatnonzero(scores >= np.partition(sample, -k)[-k])


class RunningBest:
    """The best rows for each of several directions, and their inner products, over consecutive blocks of rows."""

    def __init__(self, directions: np.ndarray, k: int) -> None:
        self._directions, self._k, self._seen = np.ascontiguousarray(directions, np.float32), k, 0
        self.positions = np.zeros((len(directions), 0), np.intp)
        self.products = np.zeros((len(directions), 0), np.float32)

    def add(self, vectors: np.ndarray) -> None:
        products, positions = _top_k(vectors, self._directions, min(self._k, len(vectors)))
        positions, products = np.hstack([self.positions, self._seen + positions]), np.hstack([self.products, products])
        kept = np.lexsort((positions, -products))[:, : self._k]
        self.positions, self.products = np.take_along_axis(positions, kept, 1), np.take_along_axis(products, kept, 1)
        self._seen += len(vectors)


def _top_k(vectors: np.ndarray, directions: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    if len(directions) >= _FAISS_FROM_QUERIES and FAISS_IS_SAFE:
        import faiss

        if faiss.omp_get_max_threads() > 1:  # on one thread it scans once for each direction, seven times slower
            return faiss.knn(directions, vectors, k, faiss.METRIC_INNER_PRODUCT)
    products = directions @ vectors.T
    positions = np.stack([best(row, k) for row in products])
    return np.take_along_axis(products, positions, 1), positions


def cosine_query(vector: np.ndarray, center: np.ndarray | None = None) -> Query:
    direction = unit(vector)
    return Query(direction, 0.0 if center is None else -float(center @ direction), True, center)


def weighted_sum(
    first: Query, weight: float, others: Sequence[tuple[np.ndarray, float]], sample: Callable[[], np.ndarray]
) -> Query:
    """Texts, images and CAVs score on different scales, so each other direction gets the spread of the first query."""
    direction, offset = weight * first.direction, weight * first.offset
    if others:
        items = sample()
        spread = first.scores(items).std()
        for vector, own_weight in others:
            term = replace(cosine_query(vector, first.center), cosine=first.cosine)
            scale = float(own_weight * spread / max(term.scores(items).std(), 1e-12))
            direction, offset = direction + scale * term.direction, offset + scale * term.offset
    return replace(first, direction=direction, offset=offset)
