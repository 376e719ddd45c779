"""One view of every kind of table: named columns, read in batches as often as needed."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from embedstore.errors import InputError, listing, quoted
from embedstore.readers.names import key

_FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "x", "✓", "wahr", "vrai"), True),
    **dict.fromkeys(("", "0", "false", "no", "n", "falsch", "faux"), False),
}


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class Batch(NamedTuple):
    """Some rows, column by column. Values are text, or JSON values where the format has types."""

    lines: Sequence[int]
    values: dict[str, Sequence[Any]]

    def text(self, column: str) -> list[str]:
        return [value if type(value) is str else as_text(value) for value in self.values[column]]


@dataclass(frozen=True, repr=False)
class Table:
    """Iterating gives each row's line number and its cells as text."""

    path: Path
    columns: tuple[str, ...]
    batches: Callable[[], Iterator[Batch]]
    unit: str = "line"  # what the numbers in `Batch.lines` count, from 1
    has_header: bool = True  # otherwise the columns are "column 1", "column 2", ...
    name: str = ""  # for messages, where the file's own name is not enough

    def __repr__(self) -> str:
        return f"Table({self.path.name!r}, columns {listing(self.columns)})"

    def __iter__(self) -> Iterator[Row]:
        for batch in self.batches():
            for line, *cells in zip(batch.lines, *map(batch.text, self.columns), strict=True):
                yield Row(line, dict(zip(self.columns, cells, strict=True)))

    @cached_property
    def sample(self) -> Batch:
        """The first rows."""
        return next(self.batches(), Batch([], {column: [] for column in self.columns}))

    def distinct(self, *columns: str) -> set[str]:
        """The different cells of these columns, over all rows."""
        return {cell for batch in self.batches() for column in columns for cell in batch.text(column)}

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is present, ignoring case, spaces and punctuation."""
        for name in names:
            matches = [name] if name in self.columns else [c for c in self.columns if key(c) == key(name) != ""]
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        column = self.find(*names)
        if column:
            return column
        raise InputError(f"{self.path} has no column {quoted(names[0])}. Its columns are {listing(self.columns, 20)}.")

    def renamed(self, names: dict[str, str]) -> "Table":
        def batches() -> Iterator[Batch]:
            for lines, values in self.batches():
                yield Batch(lines, {names.get(column, column): cells for column, cells in values.items()})

        return replace(self, columns=tuple(names.get(column, column) for column in self.columns), batches=batches)

    def where(self, line: int) -> str:
        return f"{self.name or self.path.name}, {self.unit} {line}"


def batch_rows(columns: int) -> int:
    """How many rows make a batch of modest size."""
    return max(1, min(4096, 2**18 // max(columns, 1)))


def as_text(value: Any) -> str:
    """A typed value as a person would have typed it. Lists are joined by "|", and a missing value is empty."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # one missing value turns a data frame's whole numbers into floats
    if isinstance(value, list):
        return "|".join(map(as_text, value))
    return json.dumps(value, default=str) if isinstance(value, dict) else str(value)


def as_flag(cell: str) -> bool | None:
    """What a 0/1 cell says, in its usual spellings. An empty cell is False, and anything else is None."""
    text = cell.strip().casefold()
    if text in _FLAGS:
        return _FLAGS[text]
    try:
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return None


def as_number(value: str | float) -> float:
    """Raises ValueError for anything but a finite number."""
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{value} is not finite")
    return number


def as_json(value: Any) -> Any:
    """The nearest JSON value: NaN becomes null, and dates and the like become text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(name): as_json(entry) for name, entry in value.items()}
    return [as_json(entry) for entry in value] if isinstance(value, list | tuple) else str(value)
