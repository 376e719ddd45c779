"""Exact top-k by inner product."""

import hashlib
import sys
from dataclasses import dataclass

import numpy as np

FAISS_IS_SAFE = sys.platform != "darwin"  # there, faiss and torch each bundle OpenMP and can crash together
_FAISS_FROM_QUERIES = 32  # below this, NumPy's product and partition are faster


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

    def scores(self, vectors: np.ndarray, known_lengths: np.ndarray | None = None) -> np.ndarray:
        scores = vectors @ self.direction.astype(np.float32)
        scores += self.offset
        if self.cosine:
            scores /= lengths(vectors, self.center) if known_lengths is None else known_lengths
        return scores


def lengths(vectors: np.ndarray, center: np.ndarray | None) -> np.ndarray:
    blocks = (
        block if center is None else block - center for block in np.array_split(vectors, len(vectors) // 1024 + 1)
    )
    return np.maximum(np.sqrt(np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])), 1e-12)


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores, best first. Ties go to the earlier position."""
    candidates = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k < len(scores) else np.arange(len(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]


def top_k(vectors: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the positions and inner products of its best rows."""
    k = min(k, len(vectors))
    if len(queries) >= _FAISS_FROM_QUERIES and k and FAISS_IS_SAFE:
        import faiss

        scores, positions = faiss.knn(np.ascontiguousarray(queries, np.float32), vectors, k, faiss.METRIC_INNER_PRODUCT)
        return positions, scores
    products = (vectors @ query for query in queries.astype(np.float32))
    found = [(positions := best(scores, k), scores[positions]) for scores in products]
    return np.stack([positions for positions, _ in found]), np.stack([scores for _, scores in found])
