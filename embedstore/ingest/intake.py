"""Collects what an ingest finds, and commits content often enough that a kill loses little."""

import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.records import Failure, Item
from embedstore.errors import InputError
from embedstore.ingest.pipeline import Outcome
from embedstore.ingest.ranges import DatasetRange
from embedstore.media.ranges import range_ending, stated_range
from embedstore.spelling import option
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.files import FileMemory, SeenFile
from embedstore.storage.items import SCHEMA, to_rows
from embedstore.storage.tables import Tables

COMMIT_ROWS = 16_384
COMMIT_BYTES = 64 * 2**20
COMMIT_SECONDS = 30.0


class Intake:
    def __init__(
        self, tables: Tables, dataset: str, register: Callable[[], SpaceRecord], strict: bool, prune: bool
    ) -> None:
        """`register` gives the space's record. It is not called before there is something to write."""
        self._tables, self._register, self._strict = tables, register, strict
        self.memory = FileMemory(tables.database, dataset)
        self.range = DatasetRange(tables, dataset, prune)
        self.record: SpaceRecord | None = None
        self.failed: list[Failure] = []
        self.undecodable: dict[str, str] = {}  # the reason, by content hash
        self.unusable: dict[str, str] = {}  # the content hash, by id, of each file that is there and gave no vector
        self.embedded = self.imported = 0
        self._chunks: list[pa.Table] = []
        self._start_batch()

    def _start_batch(self) -> None:
        self._rows: list[tuple[Item, str, bool, str]] = []
        self._vectors: dict[str, np.ndarray] = {}
        self._thumbnails: dict[str, bytes] = {}
        self._media: dict[str, bytes] = {}
        self._seen: dict[str, SeenFile] = {}
        self._bytes, self._started = 0, time.monotonic()

    def fail(self, failure: Failure) -> None:
        if self._strict:
            strict = option("strict", True)
            raise InputError(f"{failure.id!r} failed, so {strict} leaves the dataset as it was: {failure.reason}")
        self.failed.append(failure)

    def add(self, outcome: Outcome, import_key: str = "") -> None:
        """Take an item with media. `import_key` is that of the ready vector that it came with."""
        item, key = outcome.item, outcome.content_hash
        if outcome.stamp and (outcome.lasting or not outcome.failure):
            self._seen[item.id] = outcome.stamp, key, outcome.failure
        if outcome.failure:
            if key:
                self.undecodable[key] = outcome.failure
                self.unusable[item.id] = key
            self.fail(Failure(item.id, outcome.failure))
            return
        if outcome.vector is not None:
            self._vectors[key] = outcome.vector
            self.embedded += 1
        if outcome.thumbnail is not None:
            self._thumbnails[key] = outcome.thumbnail
            self._bytes += len(outcome.thumbnail)
        if item.data is not None:
            span = stated_range(item.data) if item.source else None
            self._media[key] = range_ending(span) if span else item.data
            self._bytes += len(item.data)
        self.add_row(item, key, True, import_key)

    def add_row(self, item: Item, content_hash: str, has_media: bool, import_key: str = "") -> None:
        if import_key and item.vector is not None:
            self._vectors[import_key] = item.vector
        self._rows.append((item, content_hash, has_media, import_key))
        overdue = time.monotonic() - self._started > COMMIT_SECONDS
        if len(self._rows) >= COMMIT_ROWS or self._bytes >= COMMIT_BYTES or overdue:
            self.commit()

    def commit(self) -> None:
        """Vectors go after the thumbnails and media, since a stored vector is what marks content as done."""
        if self._rows:
            self.record = self.record or self._register()
        if self.record is None:
            return
        tables, table = self._tables, self.record.table
        tables.thumbnails.add(self._thumbnails)
        tables.media.add(self._media)
        if self._vectors:
            self.imported += tables.vectors(table).add(list(self._vectors), np.stack(list(self._vectors.values())))
        self.memory.remember(self._seen)
        if self._rows:
            items, hashes, has_media, keys = zip(*self._rows, strict=True)
            self._chunks.append(to_rows(items, hashes, has_media, [(f"{table}/{key}",) if key else () for key in keys]))
        self._start_batch()

    def finish(self) -> pa.Table:
        """Commit the rest, and hand over the rows of all the items that were taken, sorted by id."""
        self.commit()
        chunks, self._chunks = self._chunks, []
        if not chunks:
            return SCHEMA.empty_table()
        columns = pa.concat_tables(chunks).columns
        del chunks
        order = pc.sort_indices(columns[0])
        for position in range(len(columns)):  # one at a time, so that the rows are never held twice
            columns[position] = columns[position].take(order)
            pa.default_memory_pool().release_unused()
        return pa.table(columns, schema=SCHEMA)
