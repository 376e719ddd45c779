"""Tables whose values have types: JSON Lines, a JSON list of records, and Parquet."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore import limits
from embedstore.errors import EmbedstoreError, InputError, LimitError
from embedstore.readers.tables.table import Batch, Table, batch_rows
from embedstore.readers.tables.text import PADDING, load_json, text_lines

_Records = Callable[[], Iterator[tuple[int, Any]]]
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


class _Decimal(float):
    """A JSON number that remembers how it was typed, so that the id 1.10 is not 1.1."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def json_lines_table(path: Path, encoding: str) -> Table:
    decoder = json.JSONDecoder(parse_float=_Decimal)

    def records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(text_lines(path, encoding), 1):
            line = line.strip(PADDING).removesuffix(",")
            if line and not line.startswith(("#", "//")):
                try:
                    record = decoder.decode(line)
                except (ValueError, RecursionError) as error:
                    raise InputError(f"{path.name}, line {number} is not JSON. Put one object on each line.") from error
                needs_check = "\\u" in line or line.count("[") + line.count("{") > limits.MAX_NESTING
                yield number, _checked(path, record) if needs_check else record

    return _records_table(path, records, "line")


def json_list_table(path: Path, encoding: str) -> Table:
    document = _checked(path, load_json(path, encoding, parse_float=_Decimal))
    return _records_table(path, lambda: enumerate(document, 1), "record")


def _checked(path: Path, value: Any) -> Any:
    level = [value]
    for _ in range(limits.MAX_NESTING):
        containers = [outer for outer in level if isinstance(outer, dict | list)]
        level = [inner for outer in containers for inner in (outer.values() if isinstance(outer, dict) else outer)]
    if level:
        raise LimitError(f"{path} nests values more than {limits.MAX_NESTING} deep. Write flat records.")
    if _HALF_A_CHARACTER.search(json.dumps(value, ensure_ascii=False)):
        raise InputError(f"{path} has a \\u escape that is only half a character. Correct or remove it.")
    return value


def _records_table(path: Path, records: _Records, unit: str) -> Table:
    names: dict[str, Any] = {}
    for number, record in records():
        if not isinstance(record, dict):
            raise InputError(f'{path.name}, {unit} {number} is not an object. Write {{"path": …, "label": …}}.')
        names.update(record)
        if len(names) > limits.MAX_COLUMNS:
            raise LimitError(f"{path} has more than {limits.MAX_COLUMNS:,} different keys. Drop some.")
    if not names:
        raise InputError(f"{path} is empty. Save the table into it again.")
    columns = tuple(names)

    def batches() -> Iterator[Batch]:
        remaining = records()
        while chunk := list(islice(remaining, batch_rows(len(columns)))):
            lines, rows = zip(*chunk, strict=True)
            yield Batch(lines, {column: [row.get(column) for row in rows] for column in columns})

    return Table(path, columns, batches, unit)


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """A `ParquetFile` that reads page by page, so that memory stays flat even if the file is one row group."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            if unpacked > limits.unpacked_allowance(path.stat().st_size):
                raise LimitError(f"{path} would unpack to {unpacked:,} bytes. Write it without compression.")
            yield file
    except EmbedstoreError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged or is not Parquet. Export or download it again.") from error


def parquet_table(path: Path, without: Sequence[str] = ()) -> Table:
    with open_parquet(path) as file:
        columns = tuple(name for name in file.schema_arrow.names if name not in without)
    if len(set(columns)) < len(columns):
        raise InputError(f"{path} has two columns of the same name. Rename one.")

    def batches() -> Iterator[Batch]:
        done = 0
        with open_parquet(path) as file:
            for batch in file.iter_batches(batch_rows(len(columns)), columns=columns, use_threads=False):
                lines = range(done + 1, done + 1 + batch.num_rows)
                yield Batch(lines, {name: _python_values(batch[name]) for name in columns})
                done += batch.num_rows

    return Table(path, columns, batches, "row")


def _python_values(column: Any) -> list[Any]:
    import pyarrow as pa

    if pa.types.is_binary(column.type):  # older writers do not mark text as such
        return [value and value.decode(errors="backslashreplace") for value in column.to_pylist()]
    return column.to_pylist()
