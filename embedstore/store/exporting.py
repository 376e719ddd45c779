"""Writes vectors to a file, batch by batch."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.errors import InputError
from embedstore.feedback import track
from embedstore.io.drafts import drafting
from embedstore.storage.tables import View

_BATCH = 32_768


def export(view: View, rows: np.ndarray, path: Path) -> int:
    writers = {".npz": _write_npz, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell what format {path.name!r} should have. End the name in .npz or .parquet.")
    if not len(rows):
        raise InputError("No item passes the filter, so there is nothing to export.")
    if any("|" in label for label in view.items.label_counts):
        raise InputError("A label contains '|', which joins labels in the exported file. Rename that label.")
    items = view.items.rows.take(rows)
    columns = {"id": items["id"], "label": pc.binary_join(items["labels"], "|"), "split": items["split"]}
    with drafting(path) as draft:
        writers[path.suffix.lower()](draft, view, rows, pa.table(columns | {"group": items["group"].fill_null("")}))
    return len(rows)


def _batches(view: View, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for start in track(range(0, len(rows), _BATCH), "Exporting"):
        yield start, view.read(rows[start : start + _BATCH])


def _write_npz(path: Path, view: View, rows: np.ndarray, columns: pa.Table) -> None:
    arrays = {name: np.array(columns[name].to_pylist(), str) for name in columns.column_names}
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("vectors.npy", "w", force_zip64=True) as member:
            header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), view.space.dim)}
            np.lib.format.write_array_header_1_0(member, header)
            for _, vectors in _batches(view, rows):
                member.write(vectors.tobytes())
        for name, array in (arrays | {"space": np.array(json.dumps(view.space.to_dict()))}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _write_parquet(path: Path, view: View, rows: np.ndarray, columns: pa.Table) -> None:
    import pyarrow.parquet as pq

    field = pa.field("vectors", pa.list_(pa.float32(), view.space.dim))
    schema = columns.schema.append(field).with_metadata({"embedstore.space": json.dumps(view.space.to_dict())})
    with pq.ParquetWriter(path, schema) as writer:
        for start, vectors in _batches(view, rows):
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), view.space.dim)
            writer.write_table(columns.slice(start, len(vectors)).append_column(field, column))
