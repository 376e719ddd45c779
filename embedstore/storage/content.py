"""Tables keyed by content: vectors, thumbnails, media and cached texts. A key is written once."""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.errors import StoreError
from embedstore.storage import compaction
from embedstore.storage.database import Database, key_field, scan
from embedstore.storage.failures import how_to_repair

_READ_BYTES = 4 * 2**20  # small enough to stay in the processor's cache from the read to the check and the copy
_READERS = min(os.cpu_count() or 1, 3)  # the checksums hold the GIL, so more would only wait
_CHECKSUM = pa.field("checksum", pa.uint32(), False)


class KeySet:
    """One thread may add while others look up."""

    def __init__(self) -> None:
        self._sorted = np.zeros(0, "S16")

    def __contains__(self, key: str) -> bool:
        return bool(self.holds([key])[0])

    def holds(self, keys: Sequence[str] | pa.Array) -> np.ndarray:
        held, wanted = self._sorted, _packed(keys)
        if not len(held):
            return np.zeros(len(wanted), bool)
        return held[np.minimum(held.searchsorted(wanted), len(held) - 1)] == wanted

    def add(self, keys: Sequence[str] | pa.Array) -> None:
        fresh = _sorted(_packed(keys))
        self._sorted = np.insert(self._sorted, self._sorted.searchsorted(fresh), fresh) if len(self._sorted) else fresh


def _sorted(packed: np.ndarray) -> np.ndarray:
    """By the first eight bytes as a number, which is several times as fast, unless two keys share those."""
    starts = packed.view(">u8")[::2].astype(np.uint64)
    order = np.argsort(starts)
    return packed[order] if np.diff(starts[order]).all() else np.sort(packed)


def _packed(keys: Sequence[str] | pa.Array) -> np.ndarray:
    if isinstance(keys, pa.Array):
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(keys)], keys), "")[0].as_py()
    else:
        joined = "".join(keys)
    with suppress(ValueError):
        packed = bytes.fromhex(joined)
        if len(packed) == 16 * len(keys):
            return np.frombuffer(packed, "S16")
    if isinstance(keys, pa.Array):
        return _packed(keys.to_pylist())
    if len(keys) > 1:
        return np.concatenate([_packed([key]) for key in keys])
    # A damaged key is not 32 hex digits, and must not pass for a sound one.
    return np.frombuffer(hashlib.blake2b(keys[0].encode(), digest_size=16).digest(), "S16")


class KeyedTable:
    def __init__(self, database: Database, name: str) -> None:
        self.database, self.name = database, name
        self._known: tuple[int, KeySet] = 0, KeySet()
        self._guard = threading.RLock()

    def keys(self) -> KeySet:
        """The keys that the table holds now."""
        with self._guard:
            version = self.database.version(self.name)
            if version != self._known[0]:
                known = KeySet()
                for batch in self.database.read(self.name, ["key"]).combine_chunks().to_batches(262_144):
                    known.add(batch["key"])
                self._known = version, known
            return self._known[1]

    def tidy(self) -> None:
        """Merge small files where there are many. That changes the table's version, but none of its keys."""
        with self.database.writing(), self._guard:
            current = self._known[0] == self.database.version(self.name)
            compaction.tidy(self.database, self.name)
            if current:
                self._known = self.database.version(self.name), self._known[1]

    def _append_new(self, rows: pa.Table) -> int:
        """Lance does not enforce keys, so they are checked here, under the lock. Returns how many were new."""
        if not len(rows):
            return 0
        with self.database.writing(), self._guard:
            known, keys = self.keys(), rows["key"].to_pylist()
            fresh = {keys[row]: row for row in np.flatnonzero(~known.holds(keys)).tolist()}
            if fresh:
                self.database.append(self.name, rows if len(fresh) == len(rows) else rows.take(list(fresh.values())))
                known.add(list(fresh))
                self._known = self.database.version(self.name), known
            return len(fresh)


class BlobTable(KeyedTable):
    SCHEMA = pa.schema([key_field(), pa.field("data", pa.large_binary(), False), _CHECKSUM])

    def add(self, blobs: Mapping[str, bytes]) -> None:
        keys, datas = list(blobs), list(blobs.values())
        self._append_new(pa.table([keys, datas, checksums(keys, datas)], schema=self.SCHEMA))

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        """A damaged entry counts as absent."""
        rows = self.database.read(self.name, keys=keys) if keys else pa.table({})
        return {row["key"]: row["data"] for row in rows.filter(sound_blobs(rows)).to_pylist()} if len(rows) else {}


class VectorTable(KeyedTable):
    def add(self, keys: Sequence[str], vectors: np.ndarray) -> int:
        vectors = np.ascontiguousarray(vectors, np.float32)
        vector_type = pa.list_(pa.float32(), vectors.shape[1])
        schema = pa.schema([key_field(), pa.field("vector", vector_type, False), _CHECKSUM])
        column = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), type=vector_type)
        return self._append_new(pa.table([keys, column, checksums(keys, vectors)], schema=schema))

    def get(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        rows = self.database.read(self.name, keys=keys) if keys else pa.table({})
        if not len(rows):
            return {}
        found = rows["key"].to_pylist()
        return dict(zip(found, _checked(vectors_of(rows), found, rows["checksum"].to_numpy()), strict=True))

    def snapshot(self, earlier: "VectorSnapshot | None" = None) -> "VectorSnapshot":
        """The newest version. With an `earlier` one, only the keys of the rows that changed since are read."""
        version = self.database.version(self.name)
        if earlier and earlier.version == version:
            return earlier
        if not version:
            return VectorSnapshot(self.database, None, 0, pa.array([], pa.string()), np.zeros(0, np.uint32))
        table = self.database.snapshot(self.name, version)
        with self.database.explained("read"):
            if earlier is None:
                rows = scan(table, ["key", "checksum"]).to_arrow()
                keys, sums = rows["key"].combine_chunks(), rows["checksum"].to_numpy()
            else:
                # A checksum covers its key, and every vector that is read is checked against the key that we hold.
                sums = scan(table, ["checksum"]).to_arrow()["checksum"].to_numpy()
                same = _shared_start(sums, earlier.checksums)
                rest = scan(table, ["key"]).offset(same).to_arrow()["key"].chunks if same < len(sums) else []
                keys = pa.concat_arrays([earlier.keys[:same], *rest])
            return VectorSnapshot(self.database, table, version, keys, sums)


@dataclass(frozen=True, eq=False)
class VectorSnapshot:
    """One version of a vector table, in which positions hold still."""

    database: Database
    table: Any
    version: int
    keys: pa.Array
    checksums: np.ndarray

    def positions(self, keys: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Where each key lies, or -1."""
        if 16 * len(keys) > len(self.keys):
            return pc.index_in(keys, self.keys).fill_null(-1).to_numpy()
        # Hashing a few keys and probing with the many is several times faster than the reverse.
        candidates = pc.indices_nonzero(pc.is_in(self.keys, keys)).cast(pa.int32())
        return candidates.take(pc.index_in(keys, self.keys.take(candidates))).fill_null(-1).to_numpy()

    def follow(self, earlier: "VectorSnapshot", positions: np.ndarray) -> np.ndarray:
        """Where those vectors of `earlier` lie now. -1 for one that has gone, or came back with other values."""
        same = _shared_start(self.checksums, earlier.checksums)
        if not self.keys[:same].equals(earlier.keys[:same]):
            same = 0
        later = np.flatnonzero(positions >= same)
        if not len(later):
            return positions
        found = self.positions(earlier.keys.take(positions[later])).copy()
        there = np.flatnonzero(found >= 0)
        found[there[self.checksums[found[there]] != earlier.checksums[positions[later[there]]]]] = -1
        moved = positions.copy()
        moved[later] = found
        return moved

    def read(self, positions: np.ndarray, dim: int, out: np.ndarray | None = None) -> np.ndarray:
        vectors = np.empty((len(positions), dim), np.float32) if out is None else out
        self.stream(positions, dim, vectors.__setitem__)
        return vectors

    def stream(self, positions: np.ndarray, dim: int, use: Callable[[np.ndarray, np.ndarray], None]) -> None:
        """Call `use(places in positions, vectors)` for each batch, in any order and from any thread.

        Each vector is first checked against the key that was asked for.
        """
        order, step = np.argsort(positions, kind="stable"), max(_READ_BYTES // (4 * dim), 1)

        def read_batch(places: np.ndarray) -> None:
            wanted = positions[places]
            with self.database.explained("read"):
                keys = self.keys.take(wanted).to_pylist()
                vectors = _checked(self._take(wanted), keys, self.checksums[wanted])
            use(places, vectors)

        if len(order) > step:
            # Where the rows are scanned, a batch is a stretch of the table, so that the scan stays small too.
            along = positions[order] if _is_dense(positions[order]) else np.arange(len(order))
            with ThreadPoolExecutor(_READERS, "read") as pool:
                list(pool.map(read_batch, np.split(order, np.flatnonzero(np.diff(along // step)) + 1)))
        elif len(order):
            read_batch(order)

    def _take(self, ascending: np.ndarray) -> np.ndarray:
        first, span = int(ascending[0]), int(ascending[-1] - ascending[0]) + 1
        if not _is_dense(ascending):
            query = self.table.take_offsets(ascending.tolist(), preserve_order=True)
            return vectors_of(query.select(["vector"]).to_arrow())
        vectors = vectors_of(scan(self.table, ["vector"]).offset(first).limit(span).to_arrow())
        if len(vectors) != span:
            raise _damaged()
        return vectors if np.array_equal(ascending, np.arange(first, first + span)) else vectors[ascending - first]


def _shared_start(ours: np.ndarray, theirs: np.ndarray) -> int:
    size = min(len(ours), len(theirs))
    differs = ours[:size] != theirs[:size]
    return int(differs.argmax()) if differs.any() else size


def _is_dense(ascending: np.ndarray) -> bool:
    """Whether scanning the whole stretch is faster than fetching these rows of it."""
    return int(ascending[-1] - ascending[0]) < 16 * len(ascending)


def checksums(keys: Sequence[str], values: np.ndarray | Sequence[bytes]) -> np.ndarray:
    """CRC-32 of each key and its value together, so that a misplaced value fails as a damaged one does."""
    sums = (zlib.crc32(value, zlib.crc32(key.encode())) for key, value in zip(keys, values, strict=True))
    return np.fromiter(sums, np.uint32, len(keys))


def sound_blobs(rows: pa.Table) -> np.ndarray:
    return checksums(rows["key"].to_pylist(), rows["data"].to_pylist()) == rows["checksum"].to_numpy()


def sound_vectors(rows: pa.Table) -> np.ndarray:
    return checksums(rows["key"].to_pylist(), vectors_of(rows)) == rows["checksum"].to_numpy()


def vectors_of(rows: pa.Table) -> np.ndarray:
    column = rows["vector"]
    whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # which copies even one chunk
    return whole.flatten().to_numpy(zero_copy_only=False).reshape(len(rows), -1)


def _damaged() -> StoreError:
    return StoreError(f"Some stored vectors fail their checksum. {how_to_repair()}")


def _checked(vectors: np.ndarray, keys: Sequence[str], expected: np.ndarray) -> np.ndarray:
    if (checksums(keys, vectors) != expected).any():
        raise _damaged()
    return vectors
