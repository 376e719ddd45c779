"""All the tables of one store, and the join of a dataset's items with their vectors."""

import threading
import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from embedstore import media
from embedstore.core.records import Embeddings, Item
from embedstore.core.spaces import Space
from embedstore.errors import MediaError, NotFoundError, StoreError, not_found
from embedstore.storage.artifacts import Artifacts
from embedstore.storage.catalog import Catalog, DatasetRecord, SpaceRecord
from embedstore.storage.content import BlobTable, VectorSnapshot, VectorTable
from embedstore.storage.database import Database, how_to_repair, new_table_name
from embedstore.storage.items import SCHEMA, ItemTable, digest


@dataclass(frozen=True, eq=False)
class View:
    """One version of a dataset in one space. Rows are the items' positions."""

    dataset: DatasetRecord
    items: ItemTable
    record: SpaceRecord
    vectors: VectorSnapshot
    positions: np.ndarray  # where each item's vector lies in the snapshot, or -1

    @property
    def space(self) -> Space:
        return self.record.space

    def embedded(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that have a vector."""
        return rows[self.positions[rows] >= 0]

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.vectors.read(self.positions[rows], self.space.dim)

    def embeddings(self, rows: np.ndarray) -> Embeddings:
        return Embeddings(
            ids=self.items.text("id", rows),
            vectors=self.read(rows),
            labels=self.items.labels(rows),
            splits=self.items.splits(rows),
            groups=self.items.groups[rows],
            hashes=self.items.text("content_hash", rows),
            space=self.space,
            dataset=self.dataset.name,
            version=self.dataset.version,
            automatic_split=self.items.automatic_split,
        )


class Tables:
    def __init__(self, location: str, read_only: bool = False) -> None:
        self.database = Database(location, read_only)
        self.catalog = Catalog(self.database)
        self.artifacts = Artifacts(self.catalog)
        self.thumbnails = BlobTable(self.database, "thumbnails")
        self.media = BlobTable(self.database, "media")  # of items that have no file of their own
        self._vectors: dict[str, VectorTable] = {}
        self._items: dict[str, tuple[str, ItemTable]] = {}
        self._views: dict[tuple[str, str], tuple[int, View]] = {}  # each with when it was last found current
        self._guards: dict[str, threading.RLock] = {}  # by dataset, so that one thread reads a new version for all

    def vectors(self, table: str) -> VectorTable:
        return self._vectors.setdefault(table, VectorTable(self.database, table))

    def dataset(self, name: str) -> tuple[DatasetRecord, ItemTable]:
        """The newest whole version of a dataset."""
        while True:
            datasets = self.catalog.require().datasets
            if name not in datasets:
                raise not_found("dataset", name, datasets, "Ingest one first.")
            try:
                with self._guards.setdefault(name, threading.RLock()):
                    return datasets[name], self._read_items(datasets[name])
            except StoreError:
                if self.catalog.read().datasets.get(name) == datasets[name]:
                    raise
                # A writer replaced the table while it was being read, so read the new one.

    def _read_items(self, record: DatasetRecord) -> ItemTable:
        table, items = self._items.get(record.name, ("", None))
        if items is None or table != record.table:
            rows = self.database.read(record.table)
            with self.database.explained("read"):
                if rows.schema.names != SCHEMA.names or digest(rows) != record.digest:
                    raise StoreError(f"The items of {record.name!r} are damaged. {how_to_repair()}")
                items = ItemTable(rows.cast(SCHEMA).combine_chunks())
            self._items[record.name] = record.table, items
        return items

    def view(self, name: str, record: SpaceRecord) -> View:
        asked = time.monotonic_ns()
        with self._guards.setdefault(name, threading.RLock()):
            checked, view = self._views.get((name, record.table), (0, None))
            if view and view.record == record and checked > asked:
                return view  # current when this call began; otherwise each waiting thread would chase a busy writer
            checked = time.monotonic_ns()
            # Items first: their vectors were written before them, so the later snapshot has them all.
            dataset, items = self.dataset(name)
            state = dataset, record, self.database.version(record.table)
            if view is None or (view.dataset, view.record, view.vectors.version) != state:
                view = self._next_view(view, dataset, items, record)
            self._views[name, record.table] = checked, view
            return view

    def _next_view(self, earlier: View | None, dataset: DatasetRecord, items: ItemTable, record: SpaceRecord) -> View:
        vectors = self.vectors(record.table).snapshot()
        # An ingest commits vectors many times before its items, and none of those commits moves anything.
        if earlier and earlier.items is items and (earlier.positions >= 0).all() and vectors.extends(earlier.vectors):
            return View(dataset, items, record, vectors, earlier.positions)
        return View(dataset, items, record, vectors, vectors.positions(items.vector_keys(record.table)))

    def media_of(self, item: Item) -> bytes:
        """The very bytes that were ingested. A file with other content is refused, whatever path the store names."""
        key = item.content_hash or ""
        if item.source is None:
            if (data := self.media.get([key]).get(key)) is None:
                raise NotFoundError(
                    f"The item {item.id!r} was imported as a vector and has no file. Ingest its files too."
                )
            return data
        try:
            data = media.read_file(item.source)
        except MediaError as error:
            raise NotFoundError(
                f"The file of {item.id!r} has gone. If the dataset moved, ingest it from its new place."
            ) from error
        if media.content_hash(data) != key:
            raise NotFoundError(f"The file of {item.id!r} has changed since it was embedded. Ingest the dataset again.")
        return data

    def write_dataset(self, record: DatasetRecord, rows: pa.Table) -> DatasetRecord:
        """Make `rows`, sorted by id, the dataset's next version. The same rows again leave the version alone."""
        with self.database.writing():
            contents = self.catalog.read()
            old, fresh = contents.datasets.get(record.name), digest(rows)
            if old and old.digest == fresh:
                record = replace(record, table=old.table, version=old.version, previous_table=old.previous_table)
            else:
                # The catalog's version never repeats, even for a dataset that was removed and added again.
                table, previous = new_table_name("items"), old.table if old else None
                record = replace(record, table=table, version=contents.version + 1, previous_table=previous)
                self.database.append(table, rows)
            if (record := replace(record, digest=fresh)) != old:
                self.catalog.save(record)
            if old and old.previous_table and old.previous_table != record.previous_table:
                self.database.drop(old.previous_table)
            return record
