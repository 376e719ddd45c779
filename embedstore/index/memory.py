"""A dataset's vectors in memory. Searches share a pass over them, and a new version reads only its new ones."""

import threading
import time
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
from threadpoolctl import threadpool_info

from embedstore.index.exact import Query, lengths
from embedstore.storage.content import VectorSnapshot

_MOST_DIRECTIONS = 32
_AVX512 = ("SkylakeX", "Cooperlake", "SapphireRapids")  # OpenBLAS's names for its kernels
_ROOM = 1.5  # a buffer's size against its first content; pages that are never written take no memory
_MOST_UNUSED = 0.25  # slots of removed items, which every search still multiplies, against those in use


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
    """One caller at a time makes a pass, for itself and for all who are waiting with the same matrix.

    A pass is bound by the speed of memory, so twenty directions cost about three times what one does.
    """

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


@dataclass(frozen=True, eq=False)
class Held:
    """Some vectors of one snapshot. Row i is `positions[i]` there, and `matrix[slots[i]]` here."""

    snapshot: VectorSnapshot
    positions: np.ndarray
    matrix: np.ndarray
    slots: np.ndarray
    passes: SharedPasses
    lengths: dict[str, np.ndarray] = field(default_factory=dict)  # of the first slots, for each kind of cosine

    @cached_property
    def _in_order(self) -> bool:
        return np.array_equal(self.slots, np.arange(len(self.matrix)))

    def read(self, rows: np.ndarray | slice) -> np.ndarray:
        return self.matrix[rows if self._in_order else self.slots[rows]]

    def scores(self, query: Query) -> np.ndarray:
        products = self.passes.products(self.matrix, query.direction)
        scores = query.from_products(products, self._lengths(query) if query.cosine else None)
        return scores if self._in_order else scores[self.slots]

    def slots_of(self, snapshot: VectorSnapshot, positions: np.ndarray) -> np.ndarray:
        """Which slot holds each of these vectors of another snapshot, or -1."""
        moved, by_position = snapshot.follow(self.snapshot, self.positions), np.full(len(snapshot.keys), -1)
        by_position[moved[moved >= 0]] = self.slots[moved >= 0]
        return by_position[positions]

    def _lengths(self, query: Query) -> np.ndarray:
        known = self.lengths.get(query.kind, np.zeros(0, np.float32))
        if len(known) < len(self.matrix):
            known = self.lengths[query.kind] = np.append(known, lengths(self.matrix[len(known) :], query.center))
        return known


class Memory:
    """Shared by the versions of one dataset. A slot is written once, so searches of earlier versions go on safely."""

    def __init__(self, dim: int) -> None:
        self._buffer = np.empty((0, dim), np.float32)
        self._latest: Held | None = None
        self._passes = SharedPasses()
        self._guard = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._latest is not None

    def hold(self, snapshot: VectorSnapshot, positions: np.ndarray) -> Held:
        """If the read fails, nothing changes."""
        with self._guard:
            earlier, buffer, dim = self._latest, self._buffer, self._buffer.shape[1]
            slots = earlier.slots_of(snapshot, positions) if earlier else np.full(len(positions), -1)
            used, known_lengths = (len(earlier.matrix), dict(earlier.lengths)) if earlier else (0, {})
            kept, new = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
            if used + len(new) > min(len(buffer), (1 + _MOST_UNUSED) * len(positions)):
                buffer = np.empty((int(_ROOM * len(positions)), dim), np.float32)
                used, known_lengths = len(kept), {}
                self._buffer.take(slots[kept], 0, buffer[:used], "clip")  # any other mode makes a second copy
                slots[kept] = np.arange(used)
            slots[new] = used + np.arange(len(new))
            snapshot.read(positions[new], dim, buffer[used : used + len(new)])
            self._buffer = buffer
            self._latest = Held(snapshot, positions, buffer[: used + len(new)], slots, self._passes, known_lengths)
            return self._latest
