"""Turn the rows of a manifest into items' fields, column by column, and check them before anything is stored."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np

from embedstore.errors import InputError, listing
from embedstore.feedback import warn
from embedstore.readers.columns import Columns
from embedstore.readers.names import key, label_text, split_named, warn_of_lookalikes
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Batch, Table, as_flag, as_text
from embedstore.readers.tables.table import as_json
from embedstore.readers.tables.text import PADDING

Labels = tuple[str, ...]
Fields = tuple[Labels, str | None, str | None, dict[str, Any]]  # labels, split, group and metadata, in Item's order

_BLANKS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null"}  # how programs write a missing value
_PRINTED_TEXTS = re.compile(r"""[\[({]['"].*['"],?[\])}]|\[\]""", re.DOTALL)  # as pandas and NumPy print a list
_PRINTED_NUMBERS = re.compile(r"\[[\d.,\s]+\]")
_ZERO_OR_ONE = re.compile(r"[01](\.0*)?|True|False")


class RowReader:
    """Reads everything of an item but its id and its content."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions) -> None:
        self._table, self._columns = table, columns
        self._given_separator = options.label_separator
        self._separator = " " if options.label_separator == "space" else options.label_separator or "|"
        self._test_folds = set(options.test_fold or ())
        self._parse = functools.lru_cache(2**16)(self._parse_labels)
        self._seen_labels: Counter[Labels] = Counter()
        self._seen_folds: set[int | None] = set()

    def fields(self, batch: Batch) -> Iterator[Fields]:
        group = self._columns.group
        groups = [label_text(cell) or None for cell in batch.text(group)] if group else repeat(None)
        return zip(self._labels(batch), self._splits(batch), groups, self._metadata(batch), strict=False)

    def check(self, batch: Batch) -> None:
        """Raise for a bad cell. Call `finish_checks` after the last batch."""
        self._splits(batch)
        self._seen_labels.update(self._labels(batch))
        if self._columns.fold:
            self._seen_folds.update(self._folds(batch, self._columns.fold))

    def finish_checks(self) -> None:
        require_folds(self._table, self._test_folds, self._seen_folds)
        labels = {label for labels in self._seen_labels for label in labels}
        warn_of_lookalikes(labels)
        if (column := self._columns.label) is None:
            return
        if all(len(row) == 2 for row in self._seen_labels) and labels and all(map(_ZERO_OR_ONE.fullmatch, labels)):
            raise self._unnamed_flags()
        if blanks := sorted(labels & _BLANKS):
            warn(f"{self._table.path.name}: {listing(blanks)} is read as a label. Where it means none, empty the cell.")
        if self._given_separator is None and not any(type(cell) is list for cell in self._table.sample.values[column]):
            self._refuse_hidden_lists(column, labels)
        if self._seen_labels[()] and max(map(len, self._seen_labels)) < 2:  # with several labels, none is normal too
            warn(f"Rows of {self._table.path.name} with nothing in {column!r} get no label: {self._seen_labels[()]:,}.")

    def _refuse_hidden_lists(self, column: str, labels: set[str]) -> None:
        """The cell "cat, dog" probably holds two labels, and "tench, Tinca tinca" one. Only the user knows."""
        plural = key(column) in ("labels", "tags", "classes", "categories", "targets")
        with_commas = [label for label in labels if "," in label]
        of_labels = [label for label in labels if " " in label and labels.issuperset(label.split())]
        suspects = {
            ";": [label for label in labels if ";" in label],
            ",": [label for label in with_commas if plural or ", " not in label or labels & set(label.split(", "))],
            " ": of_labels if plural or len(of_labels) >= len(labels) / 4 else [],  # one "sea lion" proves nothing
        }
        for separator, cells in suspects.items():
            if cells:
                raise InputError(
                    f"{min(cells)!r} in {self._table.path} could be one label or several. Pass --label-separator "
                    f"'{separator}' to split it, or --label-separator '|' to keep it whole."
                )

    def _labels(self, batch: Batch) -> list[Labels]:
        if self._columns.label:
            return [
                self._listed(value) if type(value) is list else self._parse(as_text(value))
                for value in batch.values[self._columns.label]
            ]
        labels: list[Labels] = [()] * len(batch.lines)
        for column in self._columns.flags:
            cells, label = batch.text(column), label_text(column)
            meaning = {cell: as_flag(cell) for cell in set(cells)}
            for row, cell in enumerate(cells):
                if meaning[cell]:
                    labels[row] += (label,)
                elif meaning[cell] is None:
                    raise InputError(
                        f"{self._table.where(batch.lines[row])} has {cell!r} in {column!r}, where 0 or 1 belongs. "
                        "Correct it, or name the label columns with --label-column."
                    )
        return labels

    def _parse_labels(self, cell: str) -> Labels:
        if _PRINTED_NUMBERS.fullmatch(cell):
            return self._listed(cell[1:-1].replace(",", " ").split())
        if _PRINTED_TEXTS.fullmatch(cell):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return _distinct(map(as_text, ast.literal_eval(f"[{cell[1:-1]}]".replace("' '", "', '"))))
        return _distinct(cell.split(self._separator))

    def _listed(self, values: list[Any]) -> Labels:
        labels = _distinct(map(as_text, values))
        if len(labels) < len(values) and labels and all(map(_ZERO_OR_ONE.fullmatch, labels)):
            raise self._unnamed_flags()
        return labels

    def _unnamed_flags(self) -> InputError:
        return InputError(
            f"{self._table.path} has lists of 0 and 1, which do not say what the labels are. "
            "List each row's labels by name, or give each label a 0/1 column of its own."
        )

    def _splits(self, batch: Batch) -> Iterable[str | None]:
        if self._columns.fold:
            return ["test" if fold in self._test_folds else "train" for fold in self._folds(batch, self._columns.fold)]
        if self._columns.split is None:
            return repeat(None)
        cells = batch.text(self._columns.split)
        meaning = {
            cell: split_named(cell) or _flagged_split(self._columns.split, cell) for cell in dict.fromkeys(cells)
        }
        for cell, split in meaning.items():
            if cell and split is None:
                raise InputError(
                    f"{self._table.where(batch.lines[cells.index(cell)])} has the split {cell!r}. Write train, val or "
                    f"test, or pass --split-column '' to keep {self._columns.split!r} as plain metadata."
                )
        return [meaning[cell] for cell in cells]

    def _folds(self, batch: Batch, column: str) -> list[int | None]:
        cells = zip(batch.lines, batch.text(column), strict=True)
        return [fold_number(self._table, line, cell) if cell else None for line, cell in cells]

    def _metadata(self, batch: Batch) -> list[dict[str, Any]]:
        metadata: list[dict[str, Any]] = [{} for _ in batch.lines]
        for column in self._columns.others:
            name_list = key(column) if key(column) in ("attributes", "absent") else None
            for entry, value in zip(metadata, batch.values[column], strict=True):
                if name_list:
                    names = map(as_text, value) if type(value) is list else self._parse(as_text(value))
                    entry[name_list] = list(names)
                elif (value := as_json(value)) not in (None, ""):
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
        if (number := float(cell.lower().removeprefix("fold"))).is_integer():
            return int(number)
    raise InputError(f"{table.where(line)} has the fold {cell!r}. Write a whole number.")


def require_folds(table: Table, tested: Iterable[int], seen: Iterable[int | None]) -> None:
    if missing := set(tested).difference(seen):
        raise InputError(f"No row of {table.path} is in fold {min(missing)}. Choose another with --test-fold.")


def _distinct(labels: Iterable[str]) -> Labels:
    stripped = (label.strip(PADDING) for label in labels)
    return tuple(dict.fromkeys(label_text(label) for label in stripped if label))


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
        f"{table.path} has the id {identifier!r} twice, on {table.unit}s {first} and {second}. Keep one row for each "
        "item and join its labels with |, or name another --id-column."
    )


def missing_id(table: Table, line: int) -> InputError:
    return InputError(f"{table.where(line)} has no id. Fill it in, or name another --id-column.")
