"""Each item's nearest among others, in a time that grows no faster than their number."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from embedstore.core import unit
from pcbm.core.scaling import spread

_WIDTH = 128  # random directions, which keep a distance to within a tenth
_MOST_PAIRS = 2**27  # that are all compared
_BLOCK = 2**22  # similarities held at once
_BITS, _ROUNDS, _RUN = 40, 6, 64
_PAIRS_WITHIN, _SMALLEST_CUT, _ITERATIONS = 2**24, 256, 4


def projected(vectors: np.ndarray) -> np.ndarray:
    return vectors if vectors.shape[1] <= _WIDTH else vectors @ _directions(vectors.shape[1])


@cache
def _directions(dim: int) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((dim, _WIDTH), np.float32))[0]


def exactly_nearest(queries: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """For each query, the few rows of `known` that have the largest products with it, from all pairs."""
    found, step = np.zeros((len(queries), count), np.intp), max(_RUN, _BLOCK // len(known))
    for start in range(0, len(queries), step):
        products = queries[start : start + step] @ known.T
        for rank in range(count):
            found[start : start + step, rank] = at = products.argmax(axis=1)
            products[np.arange(len(products)), at] = -np.inf
    return found


def nearest(queries: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The row of `known` that has the largest product with each query. Both are centred, and of one length.

    Among very many pairs, only a near copy is sure to be found. The items are then sorted by the sides of random planes
    on which they lie, several times over, and a run of queries is compared with the items that sort among them.
    """
    if len(queries) * len(known) <= _MOST_PAIRS or len(queries) <= 2 * _ROUNDS * _RUN:
        return exactly_nearest(queries, known, 1)[:, 0]
    generator = np.random.default_rng(0)
    found, best = np.zeros(len(queries), np.intp), np.full(len(queries), -np.inf, np.float32)
    for _ in range(_ROUNDS):
        planes = generator.standard_normal((known.shape[1], _BITS), np.float32)
        codes, own = _codes(known, planes), _codes(queries, planes)
        order, asked = np.argsort(codes), np.argsort(own)
        places = np.searchsorted(codes[order], own[asked])
        for start in range(0, len(asked), _RUN):
            rows, span = asked[start : start + _RUN], places[start : start + _RUN]
            among = order[max(span[0] - _RUN // 2, 0) : span[-1] + _RUN // 2]
            products = queries[rows] @ known[among].T
            at = products.argmax(axis=1)
            highest = products[np.arange(len(rows)), at]
            better = highest > best[rows]
            found[rows[better]], best[rows[better]] = among[at[better]], highest[better]
    return found


def neighbourhoods(points: np.ndarray) -> Iterator[np.ndarray]:
    """The rows in parts of near items, small enough for all the pairs within each to be compared.

    A part that is too large is cut in half across the direction in which it is widest.
    """
    largest, parts = max(_PAIRS_WITHIN // len(points), _SMALLEST_CUT), [np.arange(len(points))]
    while parts:
        rows = parts.pop()
        if len(rows) <= largest:
            yield rows
            continue
        sample = points[rows[spread(len(rows), _SMALLEST_CUT)]]
        sample -= sample.mean(axis=0)
        widest = sample[0]
        for _ in range(_ITERATIONS):
            widest = unit(widest @ sample.T @ sample)
        along = (points @ widest)[rows] if 8 * len(rows) > len(points) else points[rows] @ widest  # no large copy
        parts += np.array_split(rows[np.argsort(along)], 2)


def _codes(points: np.ndarray, planes: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(points), 8), np.uint8)
    packed[:, : _BITS // 8] = np.packbits(points @ planes > 0, axis=1)
    return packed.view(">u8")[:, 0].astype(np.uint64)
