"""A table's rows as items, whether cells name their labels or one column for each label marks them."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, repeat
from typing import Any

import numpy as np

from embedstore.errors import InputError, listing, quoted
from embedstore.feedback import note, warn
from embedstore.readers.codes import LabelNames, code, names_by_code
from embedstore.readers.columns import SYNONYMS, Columns
from embedstore.readers.names import key, label_text, split_named, warn_of_lookalikes
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Batch, Table, as_flag, as_text
from embedstore.readers.tables.table import as_json
from embedstore.readers.tables.text import PADDING
from embedstore.spelling import option

Labels = tuple[str, ...]

_BLANKS = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>", "NULL", "null"}  # how programs write a missing value
_PRINTED_TEXTS = re.compile(r"""[\[({]\s*['"].*['"],?\s*[\])}]|\[\]""", re.DOTALL)  # as pandas and NumPy print a list
_PRINTED_NUMBERS = re.compile(r"\[[\d.,\s]+\]")
_PRINTED_OBJECT = re.compile(r"""\[?\s*\{\s*(['"][^'"]*['"]\s*:|\})|\[\s*\[""")
_LITERAL_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_ZERO_OR_ONE = re.compile(r"[01](\.0*)?|True|False")
_WRAPPERS = {"choices", "name", "names", *SYNONYMS["label"].split()}  # as in Label Studio's {"choices": ["cat"]}


class LabelReader:
    """Gives each row's labels, or None for a row that the user wants left out."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions) -> None:
        self._table, self._columns, self._options = table, columns, options
        self._separator = " " if options.label_separator == "space" else options.label_separator or "|"
        self._names = LabelNames(options.label_names)
        self._seen: Counter[Labels] = Counter()
        self.parse = functools.lru_cache(2**16)(self._parse)
        self.left_out = 0

    def read(self, batch: Batch) -> list[Labels | None]:
        rows = self._as_written(batch)
        named = {labels: labels and self._names.of(labels) for labels in set(rows)}
        return [named[labels] for labels in rows]

    def check(self, batch: Batch) -> None:
        rows = self._as_written(batch)
        self._seen.update(labels for labels in rows if labels is not None)
        self.left_out += rows.count(None)

    def finish_checks(self) -> None:
        path = self._table.path
        labels = {label for labels in self._seen for label in labels}
        self._names.require_for(labels, path)
        warn_of_lookalikes(self._names.of(tuple(labels)))
        if self.left_out and not self._seen:
            raise InputError(f"Every row of {path} has an uncertain label. Give {option('uncertain')} another value.")
        if self.left_out:
            note(f"{path.name}: rows left out for an uncertain label: {self.left_out:,}.")
        if not self._columns.labels:
            return
        column = self._columns.labels[0]
        if all(len(row) == 2 for row in self._seen) and labels and all(map(_ZERO_OR_ONE.fullmatch, labels)):
            raise self._unnamed_flags()
        if labels & _BLANKS:
            warn(f"{path.name}: {listing(sorted(labels & _BLANKS))} is read as a label. If it means none, delete it.")
        has_lists = any(isinstance(cell, list | dict) for cell in self._table.sample.values[column])
        if self._options.label_separator is None and not has_lists:
            self._refuse_hidden_lists(column, labels)
        if self._seen[()] and max(map(len, self._seen)) < 2:  # with several labels, none is normal too
            warn(f"Rows of {path.name} with nothing in {quoted(column)} get no label: {self._seen[()]:,}.")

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
                    f"{quoted(min(cells))} in {self._table.path} could be one label or several. Pass "
                    f"{option('label_separator', separator)} to split it, or {option('label_separator', '|')} to keep "
                    "it whole."
                )

    def _as_written(self, batch: Batch) -> list[Labels | None]:
        columns = [self._named(batch, column) for column in self._columns.labels]
        columns += [self._marked(batch, column) for column in self._columns.flags]
        if len(columns) < 2:
            return columns[0] if columns else [()] * len(batch.lines)
        return [_joined(cells) for cells in zip(*columns, strict=True)]

    def _named(self, batch: Batch, column: str) -> list[Labels | None]:
        rows: list[Labels | None] = []
        for line, value in zip(batch.lines, batch.values[column], strict=True):
            labels = self._listed(value) if isinstance(value, list | dict) else self.parse(as_text(value))
            if labels is None:
                raise InputError(
                    f"{self._table.where(line)} has {quoted(as_text(value))} in {quoted(column)}, which cannot be read "
                    'as labels. Write a name, or a list of names such as ["cat", "dog"].'
                )
            if self._options.uncertain and labels and code(labels[0]) == "-1":
                one = labels[0][1:]  # spelled like the column's other numbers
                labels = {"present": (one,), "absent": (one.replace("1", "0"),)}.get(self._options.uncertain)
            rows.append(labels)
        return rows

    def _marked(self, batch: Batch, column: str) -> list[Labels | None]:
        cells, present = batch.text(column), (label_text(column),)
        meaning: dict[str, Labels | None] = {}
        for cell in dict.fromkeys(cells):
            flag = as_flag(cell)
            if flag is not None:
                meaning[cell] = present if flag else ()
            elif code(cell) == "-1" and (self._options.uncertain or self._only_signs):
                meaning[cell] = {"present": present, "absent": (), "skip": None}[self._options.uncertain or "absent"]
            else:
                raise self._no_flag(self._table.where(batch.lines[cells.index(cell)]), cell, column)
        return [meaning[cell] for cell in cells]

    @functools.cached_property
    def _only_signs(self) -> bool:
        """CelebA writes 1 and -1 for present and absent. Beside 0 or a blank, as in CheXpert, -1 means uncertain."""
        return {code(cell) for cell in self._table.distinct(*self._columns.flags)} <= {"1", "-1"}

    def _no_flag(self, where: str, cell: str, column: str) -> InputError:
        found = f"{where} has {quoted(cell)} in {quoted(column)}"
        if code(cell) == "-1":
            return InputError(
                f"{found}. Beside 0 or empty cells, -1 means uncertain. Pass {option('uncertain', 'present')} or "
                f"{option('uncertain', 'absent')} to read it so, or {option('uncertain', 'skip')} to omit the item."
            )
        return InputError(
            f"{found}, where 0 or 1 belongs. Correct it, or name the label columns with {option('label_column')}."
        )

    def _parse(self, cell: str) -> Labels | None:
        """None for a cell that holds some other structure."""
        if _PRINTED_OBJECT.match(cell):
            with suppress(*_LITERAL_ERRORS):
                return self._listed(ast.literal_eval(cell))
            return None
        if _PRINTED_NUMBERS.fullmatch(cell):
            return self._listed(cell[1:-1].replace(",", " ").split())
        if _PRINTED_TEXTS.fullmatch(cell):
            with suppress(*_LITERAL_ERRORS):
                return _distinct(map(as_text, ast.literal_eval(re.sub(r"'\s+'", "', '", f"[{cell[1:-1]}]"))))
        return _distinct(cell.split(self._separator))

    def _listed(self, value: Any) -> Labels | None:
        values = [inner for entry in _entries(value) for inner in _entries(entry)]
        nested = any(isinstance(entry, list) and len(entry) > 1 for entry in _entries(value))
        if nested or any(isinstance(entry, list | dict | set | tuple) for entry in values):
            return None
        labels = _distinct(map(as_text, values))
        if len(labels) < len(values) and labels and all(map(_ZERO_OR_ONE.fullmatch, labels)):
            raise self._unnamed_flags()
        return labels

    def _unnamed_flags(self) -> InputError:
        return InputError(
            f"{self._table.path} has lists of 0 and 1, which do not say what the labels are. "
            "List each row's labels by name, or give each label a 0/1 column of its own."
        )


def _entries(value: Any) -> list[Any]:
    """What a list holds, or an object whose only key says that it holds labels."""
    if isinstance(value, dict) and len(value) == 1 and key(str(next(iter(value)))) in _WRAPPERS:
        (value,) = value.values()
    return value if isinstance(value, list) else [value]


def _joined(cells: tuple[Labels | None, ...]) -> Labels | None:
    return None if None in cells else tuple(dict.fromkeys(label for labels in filter(None, cells) for label in labels))


def _distinct(labels: Iterable[str]) -> Labels:
    stripped = (label.strip(PADDING) for label in labels)
    return tuple(dict.fromkeys(label_text(label) for label in stripped if label))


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
