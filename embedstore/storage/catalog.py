"""The record of what a store holds. A change takes effect when its catalog row is written, which comes last."""

import json
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from embedstore.core.records import Role
from embedstore.core.spaces import Modality, Space
from embedstore.errors import NewerFormatError, NotFoundError, StoreError
from embedstore.spelling import advice
from embedstore.storage import compaction
from embedstore.storage.database import Database, key_field, new_table_name

FORMAT_VERSION = 3  # A store is written in the lowest format that holds it. See docs/store.md.
_FIELDS_OF_FORMAT_2 = ("added_table", "added_digest", "previous_added_table")
CATALOG = "catalog"
_SCHEMA = pa.schema([key_field(), pa.field("value", pa.string(), False)])


@dataclass(frozen=True)
class SpaceRecord:
    table: str  # of its vectors; also the name by which other records refer to it
    space: Space
    stamps: dict[str, str] = field(default_factory=dict)  # each spec that loaded it, with the state of its local files


@dataclass(frozen=True)
class DatasetRecord:
    name: str
    table: str  # of its items, written once and never changed
    digest: str  # of those rows
    version: int
    spaces: list[str]
    modality: Modality
    role: Role = "data"
    layout: str = "items"
    root: str | None = None
    seed: int = 0  # of the automatic test split
    test_size: float = 0.2
    previous_table: str | None = None  # kept for readers, and in case the catalog has to go back a version
    added_table: str | None = None  # of items added since `table` was written, so that a few need not rewrite it
    added_digest: str | None = None
    previous_added_table: str | None = None

    @property
    def item_tables(self) -> list[str]:
        """The tables that together hold this version's items."""
        return list(filter(None, (self.table, self.added_table)))

    @property
    def kept_tables(self) -> set[str]:
        """Those, and the previous version's."""
        return {*self.item_tables, *filter(None, (self.previous_table, self.previous_added_table))}


@dataclass(frozen=True)
class Contents:
    version: int
    datasets: dict[str, DatasetRecord]
    spaces: dict[str, SpaceRecord]
    format: int = 1

    def find(self, space: Space) -> SpaceRecord | None:
        """The record of this space. One that equals it goes before one that only matches."""
        matching = [record for record in self.spaces.values() if record.space.matches(space)]
        return max(matching, key=lambda record: (record.space == space, not record.space.declared), default=None)


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._cached = Contents(0, {}, {})

    def read(self) -> Contents:
        """What the store holds now; nothing where it does not exist yet."""
        cached, version = self._cached, self.database.version(CATALOG)
        if version != cached.version:
            with self.database.explained("read"):
                cached = self._cached = self._parse(version, self.database.read(CATALOG).to_pylist())
        return cached

    def require(self) -> Contents:
        contents = self.read()
        if not contents.version:
            remedy = advice(
                cli="Make one with `embedstore ingest FOLDER`, or name another with --store.",
                python="Make one with `ingest`, or open another path.",
                browser="Add a dataset first.",
            )
            raise NotFoundError(f"There is no store at {self.database.location}. {remedy}")
        return contents

    def _parse(self, version: int, rows: list[dict[str, str]]) -> Contents:
        if not version:
            return Contents(0, {}, {})
        values = {row.get("key", ""): json.loads(row.get("value", "null")) for row in rows}
        found = values.get("format")
        if not isinstance(found, int):
            raise StoreError(f"{self.database.location} has no format version, so it is damaged or not a store.")
        if found > FORMAT_VERSION:
            raise NewerFormatError(
                f"The store at {self.database.location} has format {found}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade pcbm to open it."
            )
        contents = Contents(version, {}, {}, found)
        for key, value in sorted(values.items()):
            if key.startswith("dataset/"):
                contents.datasets[value["name"]] = DatasetRecord(**value)
            elif key.startswith("space/"):
                contents.spaces[value["table"]] = SpaceRecord(**{**value, "space": Space.from_dict(value["space"])})
        return contents

    def save(self, record: DatasetRecord | SpaceRecord) -> None:
        self._write(_key(record), record)

    def forget(self, record: DatasetRecord | SpaceRecord) -> None:
        self._write(_key(record), None)

    def raise_format(self) -> None:
        """Call before writing, to another table, what only the newest format has."""
        with self.database.writing():
            if self.read().format < FORMAT_VERSION:
                self._write("format", None, newest=True)

    def _write(self, key: str, record: DatasetRecord | SpaceRecord | None, *, newest: bool = False) -> None:
        """Each version is written whole, so that damage to one file costs only the last change."""
        with self.database.writing():
            contents = self.read()
            held: list[DatasetRecord | SpaceRecord] = [*contents.datasets.values(), *contents.spaces.values()]
            records = {_key(one): one for one in held} | {key: record}
            fields = {key: _fields(one) for key, one in records.items() if one}
            newer = any(name in one for one in fields.values() for name in _FIELDS_OF_FORMAT_2)
            newest |= contents.format == 3 or (
                isinstance(record, SpaceRecord) and bool(record.space.spec.preprocessing)
            )
            values = {"format": 3 if newest else 2 if newer else 1} | fields
            rows = [{"key": key, "value": json.dumps(value)} for key, value in values.items()]
            self.database.overwrite(CATALOG, [pa.Table.from_pylist(rows, _SCHEMA)])
            if contents.version % 64 == 63:
                compaction.prune(self.database, CATALOG, compaction.READER_GRACE)

    def register(self, space: Space) -> SpaceRecord:
        """The record of this space, made if there is none."""
        if record := self.read().find(space):
            return record
        with self.database.writing():
            if (record := self.read().find(space)) is None:
                record = SpaceRecord(new_table_name("vectors"), space)
                self.save(record)
            return record


def _fields(record: DatasetRecord | SpaceRecord) -> dict[str, Any]:
    fields = vars(record) | ({"space": record.space.to_dict()} if isinstance(record, SpaceRecord) else {})
    return {name: value for name, value in fields.items() if value is not None or name not in _FIELDS_OF_FORMAT_2}


def _key(record: DatasetRecord | SpaceRecord) -> str:
    return f"dataset/{record.name}" if isinstance(record, DatasetRecord) else f"space/{record.table}"
