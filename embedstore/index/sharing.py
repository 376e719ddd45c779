"""Lets searches that run at the same time share one pass over the vectors.

A pass is bound by the speed of memory, so twenty directions cost about three times what one does.
"""

import threading
import time
from dataclasses import dataclass
from functools import cache

import numpy as np
from threadpoolctl import threadpool_info

_MOST_DIRECTIONS = 32
_AVX512 = ("SkylakeX", "Cooperlake", "SapphireRapids")  # OpenBLAS's names for its kernels


@cache
def _block_rows() -> int:
    """A block stays in the cache while every direction meets it. With AVX-512, a small one is not even copied."""
    return 32 if any(library.get("architecture") in _AVX512 for library in threadpool_info()) else 256


def products(matrix: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """`directions @ matrix.T`. For a few directions BLAS would spend most of its time copying the matrix."""
    if len(directions) == 1:
        return (matrix @ directions[0])[None]
    rows = _block_rows()
    whole = len(matrix) - len(matrix) % rows
    found = np.empty((len(directions), len(matrix)), np.float32)
    blocks = matrix[:whole].reshape(-1, rows, matrix.shape[1])
    by_block = found[:, :whole].reshape(len(directions), -1, rows).transpose(1, 0, 2)
    np.matmul(directions, blocks.transpose(0, 2, 1), out=by_block)
    found[:, whole:] = directions @ matrix[whole:].T
    return found


@dataclass(eq=False)
class _Request:
    matrix: np.ndarray
    direction: np.ndarray
    products: np.ndarray | None = None


class SharedPasses:
    """One caller at a time makes a pass, for itself and for all who are waiting with the same matrix."""

    def __init__(self) -> None:
        self._waiting: list[_Request] = []
        self._running = False
        self._expected = 1  # how many were searching when the last pass ended
        self._patience = 0.0  # how long to wait for one more of them: half of what a second pass would cost
        self._guard = threading.Lock()
        self._arrived, self._passed = threading.Condition(self._guard), threading.Condition(self._guard)

    def products(self, matrix: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """`matrix @ direction`, in an array of the caller's own."""
        request = _Request(matrix, direction.astype(np.float32))
        with self._guard:
            self._waiting.append(request)
            self._arrived.notify()
            try:
                self._passed.wait_for(lambda: request.products is not None or not self._running)
                if request.products is None:
                    self._lead(request)
            finally:
                self._waiting = [other for other in self._waiting if other is not request]
        assert request.products is not None
        return request.products

    def _lead(self, own: _Request) -> None:
        """Called with the lock, which is let go for the pass itself. If that fails, another caller takes over."""
        self._running = True
        try:
            while len(self._unanswered()) < self._expected and self._arrived.wait(self._patience):
                pass
            others = [other for other in self._unanswered() if other is not own and other.matrix is own.matrix]
            batch = [own, *others][:_MOST_DIRECTIONS]
            started = time.monotonic()
            self._guard.release()
            try:
                found = products(own.matrix, np.stack([request.direction for request in batch]))
            finally:
                self._guard.acquire()
            self._patience = (time.monotonic() - started) / 2
            self._expected = min(len(self._unanswered()), _MOST_DIRECTIONS)
            for request, row in zip(batch, found, strict=True):
                request.products = row
        finally:
            self._running = False
            self._passed.notify_all()

    def _unanswered(self) -> list[_Request]:
        return [request for request in self._waiting if request.products is None]
