"""Weighted sums of queries. A sum is itself one query, so it costs one pass over the items."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from embedstore.core.bank import unit
from embedstore.index.exact import Query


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
