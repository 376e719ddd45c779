"""Reads that take several requests or a stream, and must still come from one version of a dataset."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from embedstore.client.connection import Body, Connection
from embedstore.core.records import Embeddings, Item
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError
from embedstore.storage.items import ItemTable, to_rows
from embedstore.store import exporting


def changed() -> ConflictError:
    return ConflictError("The dataset changed while it was being read. Try again.")


def in_parts(names: Sequence[str], size: int) -> list[list[str]]:
    """At least one part, so that the server also checks a request for nothing."""
    names = list(map(str, names))
    return [names[start : start + size] for start in range(0, len(names) or 1, size)]


def paged_items(
    connection: Connection, filters: dict[str, Any], offset: int, limit: int | None
) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    versions, most = set(), connection.limit("ids")
    while True:
        wanted = most if limit is None else min(most, limit - len(rows))
        page = connection.get("/items", offset=offset + len(rows), limit=wanted, **filters)
        rows += page["items"]
        versions.add(page["version"])
        if len(versions) > 1:
            raise changed()
        if len(rows) == limit or offset + len(rows) >= page["total"]:
            return rows


def batches(connection: Connection, selection: dict[str, Any], ids: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
    """At least one batch, which may be empty."""
    schemas = []
    for part in [None] if ids is None else in_parts(ids, connection.limit("ids")):
        with connection.stream("POST", "/vectors/arrow", body=selection | {"ids": part}) as response:
            body = io.BufferedReader(Body(response))
            reader = pa.ipc.open_stream(body)
            schemas.append(reader.schema)
            if not reader.schema.equals(schemas[0], check_metadata=True):
                raise changed()
            yield from reader
            body.read()  # to the end, so that the connection can be used again


def rebatched(parts: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.Table]:
    waiting = None
    for part in parts:
        waiting = pa.Table.from_batches([*(waiting.to_batches() if waiting else ()), part])
        while len(waiting) >= size:
            yield waiting.slice(0, size)
            waiting = waiting.slice(size)
    if waiting:
        yield waiting


@dataclass(frozen=True, eq=False)
class _Downloaded:
    items: ItemTable
    space: Space
    vectors: np.ndarray

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self.vectors[rows]


def export(data: Embeddings, items: list[Item], path: Path) -> int:
    table = ItemTable(to_rows(items, data.hashes.tolist(), [False] * len(items), [[]] * len(items)))
    return exporting.export(_Downloaded(table, data.space, data.vectors), np.arange(len(data)), path)
