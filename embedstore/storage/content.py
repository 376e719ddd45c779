"""Tables keyed by content: vectors, thumbnails, media and cached texts. A key is written once."""

import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.errors import StoreError
from embedstore.storage.database import Database, key_field, scan
from embedstore.storage.keys import KeySet

_READ_ROWS = 8_192
_CHECKSUM = pa.field("checksum", pa.uint32(), False)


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
                    known.add(batch["key"].to_pylist())
                self._known = version, known
            return self._known[1]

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
        return dict(zip(found, _checked_vectors(rows, found), strict=True))

    def snapshot(self) -> "VectorSnapshot":
        version = self.database.version(self.name)
        if not version:
            return VectorSnapshot(self.database, None, 0, pa.chunked_array([], pa.string()))
        table = self.database.snapshot(self.name, version)
        with self.database.explained("read"):
            keys = scan(table, ["key"]).to_arrow().combine_chunks()["key"]  # or every `take` would join them again
            return VectorSnapshot(self.database, table, version, keys)


@dataclass(frozen=True)
class VectorSnapshot:
    """One version of a vector table, in which positions hold still."""

    database: Database
    table: Any
    version: int
    keys: pa.ChunkedArray

    def positions(self, keys: pa.ChunkedArray) -> np.ndarray:
        """Where each key lies, or -1."""
        return pc.index_in(keys, self.keys).fill_null(-1).to_numpy()

    def read(self, positions: np.ndarray, dim: int) -> np.ndarray:
        """The vectors at these positions, each checked against the key that was asked for."""
        vectors = np.empty((len(positions), dim), np.float32)
        order = np.argsort(positions, kind="stable")
        with self.database.explained("read"):
            for start in range(0, len(order), _READ_ROWS):
                targets = order[start : start + _READ_ROWS]
                wanted = positions[targets]
                vectors[targets] = _checked_vectors(self._take(wanted), self._keys_at(wanted))
        return vectors

    def _keys_at(self, ascending: np.ndarray) -> list[str]:
        first = int(ascending[0])
        return self.keys.slice(first, int(ascending[-1]) - first + 1).take(ascending - first).to_pylist()

    def _take(self, ascending: np.ndarray) -> pa.Table:
        first, span = int(ascending[0]), int(ascending[-1] - ascending[0]) + 1
        if span > 4 * len(ascending):
            query = self.table.take_offsets(ascending.tolist(), preserve_order=True)
            return query.select(["vector", "checksum"]).to_arrow()
        rows = scan(self.table, ["vector", "checksum"]).offset(first).limit(span).to_arrow()  # faster when dense
        return rows if np.array_equal(ascending, np.arange(first, first + span)) else rows.take(ascending - first)


def checksums(keys: Sequence[str], values: np.ndarray | Sequence[bytes]) -> np.ndarray:
    """CRC-32 of each key and its value together, so that a misplaced value fails as a damaged one does."""
    sums = (zlib.crc32(value, zlib.crc32(key.encode())) for key, value in zip(keys, values, strict=True))
    return np.fromiter(sums, np.uint32, len(keys))


def sound_blobs(rows: pa.Table) -> np.ndarray:
    return checksums(rows["key"].to_pylist(), rows["data"].to_pylist()) == rows["checksum"].to_numpy()


def sound_vectors(rows: pa.Table) -> np.ndarray:
    return checksums(rows["key"].to_pylist(), vectors_of(rows)) == rows["checksum"].to_numpy()


def vectors_of(rows: pa.Table) -> np.ndarray:
    return rows["vector"].combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(rows), -1)


def _checked_vectors(rows: pa.Table, keys: Sequence[str]) -> np.ndarray:
    vectors = vectors_of(rows)
    if (checksums(keys, vectors) != rows["checksum"].to_numpy()).any():
        raise StoreError("Some stored vectors fail their checksum. Run `embedstore verify --repair`.")
    return vectors
