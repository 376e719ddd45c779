"""Writes vectors to a file, batch by batch."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.queries import as_text
from embedstore.core.spaces import Space
from embedstore.errors import InputError
from embedstore.feedback import track
from embedstore.io.drafts import drafting
from embedstore.io.privacy import portable
from embedstore.readers.names import key
from embedstore.storage.items import ItemTable

_BATCH = 32_768
_TAKEN = {name + ending for name in ("id", "label", "split", "group", "vector", "space") for ending in ("", "s")}


class Exported(Protocol):
    """Items and a way to read their vectors: a view of a store, or what a client has downloaded."""

    @property
    def items(self) -> ItemTable: ...

    @property
    def space(self) -> Space: ...

    def read(self, rows: np.ndarray) -> np.ndarray: ...


def export(view: Exported, rows: np.ndarray, path: Path) -> int:
    writers = {".npz": _write_npz, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell what format {path.name!r} should have. End the name in .npz or .parquet.")
    if not len(rows):
        raise InputError("No item passes the filter, so there is nothing to export.")
    if any("|" in label for label in view.items.label_counts):
        raise InputError("A label contains '|', which joins labels in the exported file. Rename that label.")
    items = view.items.rows.take(rows)
    columns = {"id": items["id"], "label": pc.binary_join(items["labels"], "|"), "split": items["split"]}
    columns["group"] = items["group"].fill_null("")
    for name in view.items.metadata.names:
        free = name
        while free in columns or key(free) in _TAKEN:
            free = f"metadata_{free}"
        columns[free] = _column(view.items.metadata.values(name, rows))
    with drafting(path) as draft:
        writers[path.suffix.lower()](draft, view, rows, pa.table(columns))
    return len(rows)


def _column(values: list[Any]) -> pa.Array:
    """Typed where the values agree on a type, and otherwise as text."""
    if len({type(value) for value in values} - {type(None)}) == 1 and not any(type(one) is dict for one in values):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values)
    if all(type(value) in (int, float, type(None)) for value in values):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values, pa.float64())
    return pa.array([None if value is None else as_text(value) for value in values], pa.string())


def _numpy_column(column: pa.ChunkedArray) -> np.ndarray:
    """An array that needs no pickle. Missing numbers become NaN, and other missing values empty text."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy()
    if pa.types.is_boolean(column.type) and not column.null_count:
        return column.to_numpy()
    return np.array(["" if value is None else as_text(value) for value in column.to_pylist()], str)


def _described(space: Space) -> str:
    return json.dumps(portable(space.to_dict()))


def _batches(view: Exported, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for start in track(range(0, len(rows), _BATCH), "Exporting"):
        yield start, view.read(rows[start : start + _BATCH])


def _write_npz(path: Path, view: Exported, rows: np.ndarray, columns: pa.Table) -> None:
    arrays = {name: _numpy_column(columns[name]) for name in columns.column_names}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("vectors.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), view.space.dim)}
            np.lib.format.write_array_header_1_0(member, header)
            for _, vectors in _batches(view, rows):
                member.write(vectors.tobytes())
        for name, array in (arrays | {"space": np.array(_described(view.space))}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _write_parquet(path: Path, view: Exported, rows: np.ndarray, columns: pa.Table) -> None:
    import pyarrow.parquet as pq

    field = pa.field("vectors", pa.list_(pa.float32(), view.space.dim))
    schema = columns.schema.append(field).with_metadata({"embedstore.space": _described(view.space)})
    with pq.ParquetWriter(path, schema) as writer:
        for start, vectors in _batches(view, rows):
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), view.space.dim)
            writer.write_table(columns.slice(start, len(vectors)).append_column(field, column))
