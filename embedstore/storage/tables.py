"""All the tables of one store: the versions of its datasets, and the join of their items with their vectors."""

import threading
import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from embedstore import media
from embedstore.core.records import Embeddings, Item
from embedstore.core.spaces import Space
from embedstore.errors import MediaError, NotFoundError, StoreError, not_found
from embedstore.storage import cancelling
from embedstore.storage.artifacts import Artifacts
from embedstore.storage.catalog import Catalog, DatasetRecord, SpaceRecord
from embedstore.storage.content import BlobTable, VectorSnapshot, VectorTable
from embedstore.storage.database import Database, new_table_name
from embedstore.storage.failures import how_to_repair
from embedstore.storage.items import SCHEMA, ItemTable, digest

_MOST_ADDED = 0.1  # of a dataset's items; past that, it is written whole again


@dataclass(frozen=True)
class _Read:
    tables: list[str]
    items: ItemTable
    added: pa.Table  # those of them that are in the second table


class Datasets:
    """A version is one table of items, or that and a small table of the items added since. Neither is ever changed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._database = catalog, catalog.database
        self._read: dict[str, _Read] = {}
        self._guards: dict[str, threading.RLock] = {}

    def guard(self, name: str) -> threading.RLock:
        """Held while a dataset is read, so that one thread reads a new version for all."""
        return self._guards.setdefault(name, threading.RLock())

    def get(self, name: str) -> tuple[DatasetRecord, ItemTable]:
        """The newest whole version of a dataset."""
        while True:
            datasets = self._catalog.require().datasets
            if name not in datasets:
                raise not_found("dataset", name, datasets, "Ingest one first.")
            try:
                return datasets[name], self._current(datasets[name]).items
            except StoreError:
                if self._catalog.read().datasets.get(name) == datasets[name]:
                    raise
                # A writer replaced the table while it was being read, so read the new one.

    def of(self, record: DatasetRecord) -> tuple[DatasetRecord, ItemTable]:
        """As `get`, for a record that was just read. It spares asking for the catalog, which in a bucket is slow."""
        try:
            return record, self._current(record).items
        except StoreError:
            return self.get(record.name)

    def _current(self, record: DatasetRecord) -> _Read:
        with self.guard(record.name):
            known = self._read.get(record.name)
            if known and known.tables == record.item_tables:
                return known
            added = SCHEMA.empty_table()
            if record.added_table:
                added = self._checked_rows(record, record.added_table, record.added_digest)
            if not (known and known.tables[0] == record.table and _begins_with(added, known.added)):
                items = ItemTable(self._checked_rows(record, record.table, record.digest))
                items.digest = record.digest
                known = _Read([record.table], items, SCHEMA.empty_table())
            new = added.slice(len(known.added))
            items = known.items.with_added(new.sort_by("id")) if len(new) else known.items
            known = self._read[record.name] = _Read(record.item_tables, items, added)
            return known

    def _checked_rows(self, record: DatasetRecord, table: str, expected: str | None) -> pa.Table:
        rows = self._database.read(table)
        with self._database.explained("read"):
            if rows.schema.names != SCHEMA.names or digest(rows) != expected:
                raise StoreError(f"The items of {record.name!r} are damaged. {how_to_repair()}")
            return rows.cast(SCHEMA).combine_chunks()

    def write(self, record: DatasetRecord, items: ItemTable) -> DatasetRecord:
        """Make `items` the dataset's next version, in one table. The same items again leave the version alone."""
        with self._database.writing():
            old = self._catalog.read().datasets.get(record.name)
            if old and not old.added_table and old.digest == items.digest:
                layout = ("table", "digest", "version", "previous_table", "added_table", "added_digest")
                kept = {name: getattr(old, name) for name in (*layout, "previous_added_table")}
                return self._commit(old, replace(record, **kept))
            same = old and old.added_table and self._current(old).items.digest == items.digest
            table = new_table_name("items")
            self._database.append(table, items.rows)
            self._database.reserve.cover(table)
            self._database.reserve.keep()
            record = replace(record, table=table, digest=items.digest, added_table=None, added_digest=None)
            return self._commit(old, self._following(old, record, old.version if old and same else None))

    def add(self, record: DatasetRecord, rows: pa.Table) -> ItemTable:
        """Make the next version by adding rows, which are as `ItemTable.with_added` needs them."""
        with self._database.writing():
            old = self._catalog.read().datasets[record.name]
            known = self._current(old)
            items, added = known.items.with_added(rows), pa.concat_tables([known.added, rows]).combine_chunks()
            if len(added) > _MOST_ADDED * len(items):
                record, added = self.write(record, items), SCHEMA.empty_table()
            else:
                table = new_table_name("items")
                self._database.append(table, added)
                record = replace(record, added_table=table, added_digest=digest(added))
                record = self._commit(old, self._following(old, record))
            with self.guard(record.name):
                self._read[record.name] = _Read(record.item_tables, items, added)
            return items

    def settle(self, name: str) -> None:
        """Put the items in one table and drop the previous version's, which returns the dataset to format 1."""
        with self._database.writing():
            record = self._catalog.read().datasets[name]
            if record.added_table:
                record = self.write(*self.get(name))
            if record.previous_added_table:
                self._commit(record, replace(record, previous_table=None, previous_added_table=None))

    def _following(self, old: DatasetRecord | None, record: DatasetRecord, version: int | None = None) -> DatasetRecord:
        # The catalog's version never repeats, even for a dataset that was removed and added again.
        version = version or self._catalog.read().version + 1
        previous, previous_added = (old.table, old.added_table) if old else (None, None)
        return replace(record, version=version, previous_table=previous, previous_added_table=previous_added)

    def _commit(self, old: DatasetRecord | None, record: DatasetRecord) -> DatasetRecord:
        if record != old:
            cancelling.before_lasting_change()
            self._catalog.save(record)
        for table in old.kept_tables - record.kept_tables if old else ():
            self._database.drop(table)
        return record


def _begins_with(rows: pa.Table, first: pa.Table) -> bool:
    return rows.slice(0, len(first)).equals(first)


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
        self.datasets = Datasets(self.catalog)
        self.artifacts = Artifacts(self.catalog)
        self.thumbnails = BlobTable(self.database, "thumbnails")
        self.media = BlobTable(self.database, "media")  # of items that have no file of their own
        self._vectors: dict[str, VectorTable] = {}
        self._views: dict[tuple[str, str], tuple[int, View]] = {}  # each with when it was last found current

    def vectors(self, table: str) -> VectorTable:
        return self._vectors.setdefault(table, VectorTable(self.database, table))

    def dataset(self, name: str) -> tuple[DatasetRecord, ItemTable]:
        """The newest whole version of a dataset."""
        return self.datasets.get(name)

    def view(self, name: str, record: SpaceRecord) -> View:
        asked = time.monotonic_ns()
        with self.datasets.guard(name):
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
        vectors = self.vectors(record.table).snapshot(earlier.vectors if earlier else None)
        # Ingests commit vectors many times before their items, and often add few, so most positions carry over.
        if earlier and earlier.items is items:
            positions = vectors.follow(earlier.vectors, earlier.positions)
        elif earlier and items.growth and items.growth.earlier() is earlier.items:
            positions = np.insert(vectors.follow(earlier.vectors, earlier.positions), items.growth.places, -1)
        else:
            return View(dataset, items, record, vectors, vectors.positions(items.vector_keys(record.table)))
        unknown = positions < 0
        if unknown.any():
            positions = positions.copy()
            positions[unknown] = vectors.positions(ItemTable(items.rows.filter(unknown)).vector_keys(record.table))
        return View(dataset, items, record, vectors, positions)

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
            data += self.media.get([key]).get(key, b"")  # the range of a deep picture
        if media.content_hash(data) != key:
            raise NotFoundError(f"The file of {item.id!r} has changed since it was embedded. Ingest the dataset again.")
        return data

    def write_dataset(self, record: DatasetRecord, rows: pa.Table) -> DatasetRecord:
        """Make `rows`, sorted by id, the dataset's next version. The same rows again leave the version alone."""
        return self.datasets.write(record, ItemTable(rows))
