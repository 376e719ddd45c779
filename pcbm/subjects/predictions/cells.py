"""A table's cells as text and numbers, a column at a time."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from embedstore.errors import InputError, quoted
from embedstore.readers import Batch, Table

_BRACKETS = re.compile(r"^\w*[\[({]+|[\])}]+$")  # as NumPy, torch and JSON print a list


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def number(cell: str) -> float:
    """NaN for anything else. A score has no thousands, so a comma is a decimal one."""
    try:
        return float(cell)
    except ValueError:
        with suppress(ValueError):
            return float(plain(cell).replace("−", "-").replace(",", "."))
    return np.nan


def listed_numbers(cell: str) -> list[float]:
    """The numbers of a cell such as "[0.1 0.9]", "0.1|0.9" or "tensor([0.1, 0.9])"."""
    inside = _BRACKETS.sub("", cell.strip())
    if inside == cell.strip() and not np.isnan(number(cell)):
        return [number(cell)]
    return [number(part) for part in re.split(r"[\s,;|]+", inside.strip())]


def read_columns(table: Table, texts: Sequence[str], numbers: Sequence[str]) -> tuple[Table, np.ndarray]:
    """One pass over the file. Gives a table of the `texts` in memory, and rows × `numbers`, with NaN for bad cells."""
    batch, scores = _by_arrow(table, texts, numbers) or _by_rows(table, texts, numbers)
    return replace(table, columns=tuple(texts), batches=lambda: iter([batch])), scores


def require_numbers(table: Table, scores: np.ndarray, lines: Sequence[int], columns: Sequence[str]) -> None:
    if np.isfinite(scores.sum()) or np.isfinite(scores).all():
        return
    row, at = np.argwhere(~np.isfinite(scores))[0]
    cell = next(one.cells[columns[at]] for one in table if one.line == lines[row])
    raise InputError(
        f"{table.where(lines[row])}: the score under {quoted(columns[at])} is {quoted(cell)}. "
        "Give a number for every class, or remove the row."
    )


def _by_rows(table: Table, texts: Sequence[str], numbers: Sequence[str]) -> tuple[Batch, np.ndarray]:
    lines: list[int] = []
    cells: dict[str, list[str]] = {name: [] for name in texts}
    blocks = [np.zeros((0, len(numbers)))]
    for batch in table.batches():
        lines += batch.lines
        for name in texts:
            cells[name] += batch.text(name)
        columns = [list(map(number, batch.text(name))) for name in numbers]
        blocks.append(np.array(columns, float).reshape(len(numbers), len(batch.lines)).T)
    return Batch(lines, dict(cells)), np.concatenate(blocks)


def _by_arrow(table: Table, texts: Sequence[str], numbers: Sequence[str]) -> tuple[Batch, np.ndarray] | None:
    """Many times faster, for a file as a program writes it. None unless Arrow sees just what `table` does."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    suffix, first = table.path.suffix.lower(), table.sample
    if not numbers or not first.lines or suffix not in (".csv", ".tsv", ".parquet"):
        return None
    types = dict.fromkeys(texts, pa.string()) | dict.fromkeys(numbers, pa.float64())
    try:
        if suffix == ".parquet":
            read = parquet.read_table(table.path, columns=list(types)).cast(pa.schema(types))
        else:
            read = csv.read_csv(
                table.path,
                csv.ReadOptions(block_size=2**24),
                csv.ParseOptions(delimiter="\t" if suffix == ".tsv" else ",", ignore_empty_lines=False),
                csv.ConvertOptions(column_types=types, include_columns=list(types)),
            )
    except (pa.ArrowException, UnicodeError):
        return None
    cells = {name: read[name].to_pylist() for name in texts}
    if any(cells[name][: len(first.lines)] != first.text(name) or None in cells[name] for name in texts):
        return None
    if any(read[name].null_count for name in numbers):
        return None
    scores = np.empty((len(read), len(numbers)), order="F")
    for at, name in enumerate(numbers):
        np.concatenate([chunk.to_numpy() for chunk in read[name].chunks], out=scores[:, at])
    values = {name: [cell.strip() for cell in cells[name]] for name in texts}
    return Batch(range(first.lines[0], first.lines[0] + len(read)), dict(values)), scores
