"""Exact top-k by inner product."""

import sys

import numpy as np

_FAISS_FROM_QUERIES = 32  # below this, NumPy's product and partition are faster


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k highest scores, best first. Ties go to the earlier position."""
    candidates = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k < len(scores) else np.arange(len(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]


def top_k(vectors: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the positions and inner products of its best rows."""
    k = min(k, len(vectors))
    # On macOS, faiss and torch each bundle OpenMP and can crash together.
    if len(queries) >= _FAISS_FROM_QUERIES and k and sys.platform != "darwin":
        import faiss

        scores, positions = faiss.knn(np.ascontiguousarray(queries, np.float32), vectors, k, faiss.METRIC_INNER_PRODUCT)
        return positions, scores
    products = (vectors @ query for query in queries.astype(np.float32))
    found = [(positions := best(scores, k), scores[positions]) for scores in products]
    return np.stack([positions for positions, _ in found]), np.stack([scores for _, scores in found])
