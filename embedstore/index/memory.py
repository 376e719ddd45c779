"""A dataset's vectors in memory. A new version of the dataset reads only those that are not there yet."""

import threading
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from embedstore.index.exact import Query, lengths
from embedstore.index.sharing import SharedPasses
from embedstore.storage.content import VectorSnapshot

_ROOM = 1.5  # a buffer's size against its first content; pages that are never written take no memory
_MOST_UNUSED = 0.25  # slots of removed items, which every search still multiplies, against those in use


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
