"""Turn the rows of a manifest into items' fields, column by column, and check them before anything is stored."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

import numpy as np

from embedstore.errors import InputError, quoted
from embedstore.feedback import note, warn
from embedstore.readers.codes import code, names_by_code
from embedstore.readers.columns import Columns
from embedstore.readers.labels import LabelReader, Labels
from embedstore.readers.names import key, label_text, split_named
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Batch, Table, as_flag, as_text
from embedstore.readers.tables.table import as_json
from embedstore.spelling import option

# Labels, split, group and metadata, in Item's order. The labels are None for a row that the user wants left out.
Fields = tuple[Labels | None, str | None, str | None, dict[str, Any]]

_NUMBERED_SPLITS = {"0": "train", "1": "val", "2": "test"}  # as in CelebA and Waterbirds


class RowReader:
    """Reads everything of an item but its id and its content."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions) -> None:
        self._table, self._columns = table, columns
        self.labels = LabelReader(table, columns, options)
        self._split_names = names_by_code(options.split_names, "split_names")
        self._test_folds = set(options.test_fold or ())
        self._seen_folds: set[int | None] = set()
        self._seen_splits: Counter[str | None] = Counter()
        for name in self._split_names.values():
            if not split_named(name):
                raise InputError(f"{option('split_names')} has {quoted(name)}. Write train, val or test.")
        if self._split_names and columns.split is None:
            raise InputError(f"{table.path} has no column of splits. Name it with {option('split_column')}.")

    def fields(self, batch: Batch) -> Iterator[Fields]:
        group = self._columns.group
        groups = [label_text(cell) or None for cell in batch.text(group)] if group else repeat(None)
        return zip(self.labels.read(batch), self._splits(batch), groups, self._metadata(batch), strict=False)

    def check(self, batch: Batch) -> None:
        """Raise for a bad cell. Call `finish_checks` after the last batch."""
        self._seen_splits.update(islice(self._splits(batch), len(batch.lines)))
        self.labels.check(batch)
        if self._columns.fold:
            self._seen_folds.update(self._folds(batch, self._columns.fold))

    def finish_checks(self) -> None:
        require_folds(self._table, self._test_folds, self._seen_folds)
        self.labels.finish_checks()
        if self._seen_splits[None] and "test" in self._seen_splits:
            warn(f"Rows of {self._table.path.name} with no split are used for training: {self._seen_splits[None]:,}.")

    def _splits(self, batch: Batch) -> Iterable[str | None]:
        if self._columns.fold:
            return ["test" if fold in self._test_folds else "train" for fold in self._folds(batch, self._columns.fold)]
        column = self._columns.split
        if column is None:
            return repeat(None)
        cells = batch.text(column)
        meaning = {cell: self._split(column, cell) for cell in dict.fromkeys(cells) if cell}
        for cell, split in meaning.items():
            if split is None:
                raise InputError(
                    f"{self._table.where(batch.lines[cells.index(cell)])} has the split {quoted(cell)}. Write train, "
                    f"val or test, say what each code means as in {option('split_names', '0=train,1=test')}, or pass "
                    f"{option('split_column', '')} to keep {quoted(column)} as plain metadata."
                )
        return [meaning.get(cell) for cell in cells]

    def _split(self, column: str, cell: str) -> str | None:
        if self._split_names:
            return split_named(self._split_names.get(code(cell), cell))
        return split_named(cell) or _flagged_split(column, cell) or self._numbered_splits.get(code(cell))

    @functools.cached_property
    def _numbered_splits(self) -> dict[str, str]:
        """Only all three codes together have a usual meaning: with two, CUB's 1 is train and others' is test."""
        column = self._columns.split or ""
        if {code(cell) for cell in self._table.distinct(column) if cell} != _NUMBERED_SPLITS.keys():
            return {}
        note(
            f"{self._table.path.name}: reading 0, 1 and 2 in {quoted(column)} as train, val and test. "
            f"{option('split_names')} changes that."
        )
        return _NUMBERED_SPLITS

    def _folds(self, batch: Batch, column: str) -> list[int | None]:
        cells = zip(batch.lines, batch.text(column), strict=True)
        return [fold_number(self._table, line, cell) if cell else None for line, cell in cells]

    def _metadata(self, batch: Batch) -> list[dict[str, Any]]:
        metadata: list[dict[str, Any]] = [{} for _ in batch.lines]
        for column in self._columns.others:
            name_list = key(column) if key(column) in ("attributes", "absent") else None
            for entry, value in zip(metadata, batch.values[column], strict=True):
                if name_list:
                    names = map(as_text, value) if type(value) is list else self.labels.parse(as_text(value))
                    if names is not None:
                        entry[name_list] = list(names)
                        continue
                value = as_json(value)
                if name_list:  # some other structure, which must not pass for a list of names
                    entry[f"{name_list} column"] = value
                elif value not in (None, ""):
                    entry[column if column != "boxes" or _are_boxes(value) else "boxes column"] = value
        return metadata


def _flagged_split(column: str, cell: str) -> str | None:
    """What 0 or 1 means in a column such as `is_test`."""
    split, flag = split_named(key(column).removeprefix("is")), as_flag(cell)
    if split is None or flag is None or not cell:
        return None
    return split if flag else "test" if split == "train" else "train"


def fold_number(table: Table, line: int, cell: str) -> int:
    """Folds are compared as numbers, so that 5.0 and 05 do not slip out of test fold 5."""
    with suppress(ValueError):
        number = float(cell.lower().removeprefix("fold"))
        if number.is_integer():
            return int(number)
    raise InputError(f"{table.where(line)} has the fold {quoted(cell)}. Write a whole number.")


def require_folds(table: Table, tested: Iterable[int], seen: Iterable[int | None]) -> None:
    missing = set(tested).difference(seen)
    if missing:
        raise InputError(
            f"No row of {table.path} is in fold {min(missing)}. Choose another with {option('test_fold')}."
        )


def _are_boxes(value: Any) -> bool:
    """The key "boxes" is reserved for this form."""
    return isinstance(value, list) and all(isinstance(box, dict) and {"label", "box"} <= box.keys() for box in value)


class IdChecker:
    """Finds a repeated id with 8 bytes a row, so that memory stays flat for millions of them."""

    def __init__(self) -> None:
        self._hashes = [np.empty(0, np.int64)]

    def add(self, ids: list[str]) -> None:
        self._hashes.append(np.fromiter(map(hash, ids), np.int64, len(ids)))

    def require_unique(self, table: Table, numbered_ids: Iterable[tuple[int, str]]) -> None:
        """`numbered_ids` goes over the rows again, and is read only if two hashes are equal."""
        hashes = np.concatenate(self._hashes)
        hashes.sort()
        suspects = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
        first_lines: dict[str, int] = {}
        for line, identifier in numbered_ids if suspects else ():
            if hash(identifier) in suspects and first_lines.setdefault(identifier, line) != line:
                raise duplicate_id(table, identifier, first_lines[identifier], line)


def duplicate_id(table: Table, identifier: str, first: int, second: int) -> InputError:
    return InputError(
        f"{table.path} has the id {quoted(identifier)} twice, on {table.unit}s {first} and {second}. "
        f"Keep one row for each item, or name another column with {option('id_column')}."
    )


def missing_id(table: Table, line: int) -> InputError:
    return InputError(f"{table.where(line)} has no id. Fill it in, or change {option('id_column')}.")
