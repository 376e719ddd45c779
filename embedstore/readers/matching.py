"""Match the rows of a table, such as a model's predictions, to the items of a dataset."""

import heapq
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from embedstore.core.records import Item
from embedstore.errors import InputError, NotFoundError, listing, quoted
from embedstore.media import modality_of
from embedstore.readers.columns import naming_columns
from embedstore.readers.locate import endings, folded
from embedstore.readers.tables import Table
from embedstore.readers.tables.text import or_ingest_with


class Matches(NamedTuple):
    """The column that names the items, and for each row of the table its item's id, or None if it names none."""

    column: str
    ids: list[str | None]

    def __repr__(self) -> str:
        return f"Matches({self.column!r}, {len(self.ids) - self.ids.count(None):,} of {len(self.ids):,} rows)"


def match_items(
    table: Table, items: Iterable[Item | str], *, column: str | None = None, allow_unknown: bool = False
) -> Matches:
    """Find the item that each row of a table names.

    A cell may hold an item's id, or a path to its file: relative or absolute, from this machine or another, with either
    kind of slash. The end of a path is enough, down to a file name without its extension, if only one item fits.

    Args:
        table: From `read_table`.
        items: All the items of the dataset, or their ids. With only some of them, a short name can seem unambiguous.
        column: The column of ids or paths. By default, the likely column that matches the most rows.
        allow_unknown: Give None for a row that names no item, as long as some row names one.

    Returns:
        The column that was used, and the ids in the order of the rows.

    Raises:
        NotFoundError: A row names no item.
        InputError: A row fits several items, two rows name one item, or two columns disagree.
    """
    names = _Names([Item(item) if isinstance(item, str) else item for item in items])
    columns = [table.require(column)] if column else naming_columns(table) or [table.columns[0]]
    lines: list[int] = []
    cells: dict[str, list[str]] = {name: [] for name in columns}
    for batch in table.batches():
        lines += batch.lines
        for name in columns:
            cells[name] += batch.text(name)
    if not lines:
        raise InputError(f"{table.path} has no rows below its header. Add one for each item.")
    fits = {name: [names.fitting(cell) for cell in cells[name]] for name in columns}
    column = _best_column(table, fits)

    first_lines: dict[str, int] = {}
    unknown = []
    for line, cell, ids in zip(lines, cells[column], fits[column], strict=True):
        if not ids:
            unknown.append(f"{table.where(line)} has {quoted(cell)}")
        elif len(ids) > 1:
            raise InputError(
                f"{table.where(line)} has {quoted(cell)}, which fits several items: {listing(ids, 3)}. "
                "Write the whole id or more of the path."
            )
        elif first_lines.setdefault(ids[0], line) != line:
            raise InputError(
                f"{table.path} names the item {quoted(ids[0])} twice, on {table.unit}s {first_lines[ids[0]]} and "
                f"{line}. Keep one row for each item."
            )
    if unknown and not (allow_unknown and first_lines):
        raise NotFoundError(
            f"{unknown[0]} in {quoted(column)}, which names no item of the dataset. That holds for {len(unknown):,} of "
            f"{len(lines):,} rows. Write the items' paths or ids, which look like {listing(names.examples(), 2)}."
        )
    return Matches(column, [ids[0] if ids else None for ids in fits[column]])


def _best_column(table: Table, fits: dict[str, list[list[str]]]) -> str:
    matched = {column: sum(len(ids) == 1 for ids in rows) for column, rows in fits.items()}
    best = max(fits, key=lambda column: (matched[column], sum(map(bool, fits[column]))))
    for other, rows in fits.items():
        pairs = [(ours, theirs) for ours, theirs in zip(fits[best], rows, strict=True) if len(ours) == len(theirs) == 1]
        if matched[other] > matched[best] / 2 and any(ours != theirs for ours, theirs in pairs):
            raise InputError(
                f"The columns {quoted(best)} and {quoted(other)} of {table.path} name different items. "
                f"Remove the one that is wrong{or_ingest_with('id_column')}."
            )
    return best


class _Names:
    """Every way to name a dataset's items, from the most exact to the least."""

    def __init__(self, items: list[Item]) -> None:
        self._items = items
        self._ids = {item.id for item in items}

    def examples(self) -> list[str]:
        return [item.id for item in self._items[:2]]

    def fitting(self, cell: str) -> list[str]:
        if cell in self._ids:
            return [cell]
        if not cell:
            return []
        path = _tidy(cell)
        if path in self._ids:
            return [path]
        # a.png and a.jpg are different files, so only one side at a time may lack its extension.
        found = self._whole.fitting(folded(path)) or self._whole.fitting(_stem(folded(path)))
        return found or self._stems.fitting(folded(path))

    @cached_property
    def _whole(self) -> "_Paths":
        return _Paths(self._paths())

    @cached_property
    def _stems(self) -> "_Paths":
        return _Paths((_stem(path), identifier) for path, identifier in self._paths())

    def _paths(self) -> Iterator[tuple[str, str]]:
        for item in self._items:
            for name in {item.id, item.source or item.id}:
                yield folded(_tidy(name)), item.id


class _Paths:
    """Two paths fit if one is the end of the other: `cat/1.jpg` fits `/data/cat/1.jpg`, and never `dog/1.jpg`."""

    def __init__(self, paths: Iterable[tuple[str, str]]) -> None:
        self._equal_to: dict[str, set[str]] = defaultdict(set)
        self._ending_in: dict[str, set[str]] = defaultdict(set)
        for path, identifier in paths:
            self._equal_to[path].add(identifier)
            for ending in endings(path):
                self._ending_in[ending].add(identifier)

    def fitting(self, path: str) -> list[str]:
        found = self._equal_to.get(path) or self._ending_in.get(path)
        longest_first = (self._equal_to[ending] for ending in endings(path) if ending in self._equal_to)
        return heapq.nsmallest(3, found or next(longest_first, ()))


def _tidy(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/").removeprefix("file://"))


def _stem(path: str) -> str:
    return path.rpartition(".")[0] if modality_of(path) else path
