"""All the tables of one store, and the join of a dataset's items with their vectors."""

import time
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from embedstore import media
from embedstore.core.records import Embeddings, Item
from embedstore.core.spaces import Space
from embedstore.errors import MediaError, NotFoundError
from embedstore.storage.artifacts import Artifacts
from embedstore.storage.catalog import Catalog, DatasetRecord, SpaceRecord
from embedstore.storage.content import BlobTable, VectorSnapshot, VectorTable
from embedstore.storage.database import Database
from embedstore.storage.datasets import Datasets
from embedstore.storage.items import ItemTable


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
