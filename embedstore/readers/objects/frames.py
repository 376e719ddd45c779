"""Tables in memory: pandas, Polars, Arrow and Hugging Face datasets. Their columns are read as a manifest's are."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from embedstore.core.records import Item
from embedstore.errors import InputError, MediaError, listing, quoted
from embedstore.readers.codes import code
from embedstore.readers.columns import assign_columns
from embedstore.readers.embedded import class_names_in, typed_label, with_names
from embedstore.readers.objects.contents import Content, Unscaler, as_content, is_array, modality_in
from embedstore.readers.objects.examples import Example, Part, label_names
from embedstore.readers.objects.samples import MASKS, MODEL_INPUTS
from embedstore.readers.options import ReadOptions
from embedstore.readers.rows import RowReader
from embedstore.readers.tables import Batch, Table

Cell = Callable[[int], Any]  # one column's value in a row
_FEWEST_SAMPLES = 1000  # a shorter list of numbers is no sound
_SCALING_SAMPLE = 64


def _library(value: Any) -> set[str]:
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}


def is_hub_dataset(value: Any) -> bool:
    return "datasets.Dataset" in _library(value)


def is_frame(value: Any) -> bool:
    """Whether this is a table in memory that `columns_in` reads."""
    kinds = ("pandas.DataFrame", "polars.DataFrame", "polars.LazyFrame", "pyarrow.Table", "pyarrow.RecordBatch")
    return is_hub_dataset(value) or not _library(value).isdisjoint(kinds)


def columns_in(frame: Any) -> dict[str, list[Any]]:
    """A data frame's columns as lists of plain values, without those that hold media."""
    return _columns(frame)[0]


def table_of(columns: Mapping[str, Sequence[Any]], name: str) -> Table:
    """Columns in memory as a `Table`. `name` stands in messages, where rows count from 0."""
    batch = Batch(range(len(next(iter(columns.values()), ()))), dict(columns))
    return Table(Path(name), tuple(columns), lambda: iter([Batch(batch.lines, dict(batch.values))]), "row")


def _columns(frame: Any) -> tuple[dict[str, list[Any]], dict[str, Cell], int]:
    """The plain columns, those of media, which are not copied, and the number of rows."""
    plain, media = dict[str, list[Any]](), dict[str, Cell]()
    if "pandas.DataFrame" in _library(frame):
        frame = frame.reset_index() if any(name and name not in frame for name in frame.index.names) else frame
        names = list(map(str, frame.columns))
        columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in frame.items()]
    else:
        frame = frame.collect() if "polars.LazyFrame" in _library(frame) else frame
        frame = frame.to_arrow() if "polars.DataFrame" in _library(frame) else frame
        frame = frame.with_format("arrow")[:] if is_hub_dataset(frame) else frame
        names, columns = frame.column_names, frame.columns
    if len(set(names)) < len(names):
        raise InputError("The table has two columns of the same name. Rename one.")
    for name, column in zip(names, columns, strict=True):
        cell = column.__getitem__ if isinstance(column, list) else partial(_arrow_cell, column)
        first = next((value for value in map(cell, range(len(column))) if value is not None), None)
        if _is_media(first) or name in (*MODEL_INPUTS, *MASKS):
            media[name] = cell
        else:
            plain[name] = list(map(_plain, column)) if isinstance(column, list) else column.to_pylist()
    return plain, media, len(frame)


def _arrow_cell(column: Any, row: int) -> Any:
    return column[row].as_py()


def _plain(value: Any) -> Any:
    return value.tolist() if is_array(value) else os.fspath(value) if isinstance(value, os.PathLike) else value


def _is_media(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not value.keys().isdisjoint(("bytes", "array"))
    if is_array(value):
        return len(value.shape) > 1 or np.prod(value.shape) > _FEWEST_SAMPLES
    return isinstance(value, Image.Image | bytes)


def read_frame(frame: Any, options: ReadOptions, classes: Sequence[str] | None, rate: int | None) -> Part:
    plain, media, size = _columns(frame)
    if not size:
        raise InputError(f"The {type(frame).__name__} is empty. Give data with at least one row.")
    held = [name for name in media if name not in (*MODEL_INPUTS, *MASKS) and options.path_column in (None, name)]
    if len(held) > 1:
        raise InputError(f"Cannot tell which column holds the media, among {listing(held)}. Name it as `path_column`.")
    table = table_of(plain or {"id": list(range(size))}, f"the {type(frame).__name__}")
    schema = frame.features.arrow_schema if is_hub_dataset(frame) else getattr(frame, "schema", None)
    typed = class_names_in(schema, table.path) if hasattr(schema, "metadata") else {}
    options = replace(options, label_column=options.label_column or typed_label(typed))
    columns = assign_columns(table, replace(options, path_column="") if held else options, needs_files=not held)
    own = typed.get(columns.labels[0]) if columns.labels else None
    if columns.labels and not options.label_names and (own or _are_numbers(table, columns.labels[0], classes)):
        typed[columns.labels[0]] = list(label_names(own, classes) or ())
    table = with_names(table, typed)
    reader, batch = RowReader(table, columns, options), table.sample
    reader.check(batch)
    reader.finish_checks()

    names = batch.text(columns.path) if columns.path else []
    files = [Path(options.root or ".").expanduser() / Path(name).expanduser() for name in names]
    cell: Cell = media[held[0]] if held else files.__getitem__
    unscaler = Unscaler(lambda: [cell(row) for row in range(0, size, size // _SCALING_SAMPLE + 1)])

    def content(row: int) -> Content:
        found = as_content(value := cell(row), rate)
        if found is None and not is_array(value):
            raise MediaError(f"{table.where(row)} has nothing in {quoted(held[0])}.")
        return unscaler.picture(value) if found is None else found

    def examples() -> Iterator[Example]:
        ids = batch.text(columns.id) if columns.id else names or [""] * size
        for row, id, (labels, split, group, metadata) in zip(range(size), ids, reader.fields(batch), strict=False):
            if labels is not None:
                given = value if held and is_array(value := cell(row)) else None
                item = Item(id or str(row), None, labels, split, group, metadata)
                yield Example(item, row, partial(content, row), given)

    first = next((row for row in range(size) if cell(row) is not None), 0)
    name = (frame.info.dataset_name if is_hub_dataset(frame) else None) or "data"
    modality, in_files = options.modality or modality_in(content(first)), isinstance(content(first), Path)
    return Part(name, range(size), modality, examples, own, in_files)


def _are_numbers(table: Table, column: str, classes: Sequence[str] | None) -> bool:
    """Whether the labels are positions among the model's outputs, and not their names."""
    cells = {code(part) for cell in table.distinct(column) for part in cell.split("|") if part}
    return bool(classes and cells - set(classes)) and all(cell.removeprefix("-").isdecimal() for cell in cells)


def holds_media(dataset: Any) -> bool:
    """Whether a Hugging Face dataset has a column of pictures or sounds."""
    return any(type(feature).__name__ in ("Image", "Audio") for feature in dataset.features.values())


def rows_behind(dataset: Any, options: ReadOptions, classes: Sequence[str] | None) -> list[Example] | None:
    """The files and columns of a Hugging Face dataset, which its transform hides."""
    if not (is_hub_dataset(dataset) and holds_media(dataset)):
        return None
    return list(read_frame(dataset, replace(options, path_column=None, uncertain=None), classes, None).examples())
