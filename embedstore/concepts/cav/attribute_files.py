"""Attribute tables as users write them, and CUB's."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.concepts.cav.attributes import Marks
from embedstore.errors import InputError, NotFoundError, listing, quoted
from embedstore.feedback import warn
from embedstore.media import modality_of
from embedstore.readers import Table, as_flag, read_table
from embedstore.readers.codes import code
from embedstore.readers.datasets.cub import cub_lines, cub_names
from embedstore.readers.names import label_text, tidy_name
from embedstore.readers.tables.text import load_json, read_yaml

CUB_TABLE = "class_attribute_labels_continuous.txt"
_KEY_COLUMNS = ("id", "path", "file", "filename", "label", "class")
_LIST_COLUMNS = ("attribute", "attributes", "concept", "concepts")
_WORD = re.compile(r"[^\W\d]{2}")
_STATES = {"present": True, "absent": False} | dict.fromkeys(["", "?", "na", "n/a", "nan", "null", "none", "unknown"])


def read_marks(path: Path) -> Marks:
    """A table of attributes by class or by item, for `table_pools`."""
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Give a CSV, YAML or JSON table of attributes, or {CUB_TABLE}.")
    if path.name == CUB_TABLE:
        return _cub(path)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return as_marks(load_json(path) if path.suffix.lower() == ".json" else read_yaml(path), str(path))
    return _spreadsheet(path)


def as_marks(table: Any, name: str) -> Marks:
    """From `{key: [attributes]}` or `{key: {attribute: yes or no}}`."""
    if not isinstance(table, Mapping) or not table:
        raise InputError(f"{name} must map each class or id to its attributes, as in `dog: [furry, four legs]`.")
    marks = {}
    for key, entry in table.items():
        if not isinstance(entry, Mapping):
            if isinstance(entry, str) and "," in entry:
                raise InputError(
                    f"{name} has one text, not a list, under {quoted(key)}. Write it in brackets: [{entry[:80]}]."
                )
            listed = entry if isinstance(entry, list | tuple) else [entry] if entry else []
            if any(isinstance(attribute, Mapping | list) for attribute in listed):
                raise InputError(
                    f"{name} nests too deeply under {quoted(key)}. List plain names, as in `[furry, small]`."
                )
            entry = dict.fromkeys(listed, True)
        marks[_key(str(key))] = _states(entry, f"under {quoted(key)} in {name}")
    return _not_empty(marks, name)


def _spreadsheet(path: Path) -> Marks:
    """A column for each attribute; or an `attribute` column, with or without a `present` one of yes and no."""
    table = read_table(path, expect=_KEY_COLUMNS)
    key = table.find(*_KEY_COLUMNS) or table.columns[0]
    columns = [column for column in table.columns if column != key and column.lower() not in (*_KEY_COLUMNS, "split")]
    listed, verdict = table.find(*_LIST_COLUMNS), table.find("present", "value")
    listed = None if listed == key else listed
    if listed is None and (remarks := _text_columns(table, columns)):
        warn(f"{path.name}: {listing(remarks)} holds text in place of 1 and 0, so it is not read as an attribute.")
        columns = [column for column in columns if column not in remarks]
    marks: dict[str, dict[str, bool | None]] = {}
    codes = {code(cell) for cell in table.distinct(*(columns if listed is None else filter(None, [verdict])))}
    if {"-1", "0"} <= codes:
        warn(f"{path.name} has -1 beside 0, so -1 is read as uncertain: such items count neither for nor against.")
    for line, row in table:
        if listed is None:
            cells = {column: row[column] for column in columns}
        else:
            names = [name.strip() for name in row[listed].split("|") if name.strip()]
            cells = dict.fromkeys(names, row[verdict] if verdict else "yes")
        if "0" in codes:
            cells = {attribute: "?" if code(cell) == "-1" else cell for attribute, cell in cells.items()}
        earlier = marks.setdefault(_key(row[key]), {})
        for attribute, state in _states(cells, f"on line {line} of {path}").items():
            if earlier.setdefault(attribute, state) != state:
                raise InputError(
                    f"Line {line} of {path} contradicts an earlier one on {quoted(attribute)}. Keep one of them."
                )
    return _not_empty(marks, str(path))


def _text_columns(table: Table, columns: list[str]) -> list[str]:
    """Those with words and never a mark, such as remarks. One bad cell among marks stays an error."""
    cells: dict[str, set[str]] = {column: set() for column in columns}
    for batch in table.batches():
        for column in columns:
            cells[column].update(
                cell for cell in set(batch.text(column)) if _STATES.get(cell.lower(), True) is not None
            )
    return [
        column
        for column, texts in cells.items()
        if texts and all(as_flag(text) is None and text.lower() not in _STATES and _WORD.search(text) for text in texts)
    ]


def _key(cell: str) -> str:
    """Labels are stored in one Unicode spelling, but an id that is a file's name keeps its own."""
    return cell.strip() if modality_of(cell) else label_text(cell.strip())


def _states(cells: Mapping[Any, Any], where: str) -> dict[str, bool | None]:
    filled = {tidy_name(str(attribute)): cell for attribute, cell in cells.items() if cell != ""}
    return {attribute: _state(cell, f"{quoted(attribute)} {where}") for attribute, cell in filled.items()}


def _state(cell: Any, where: str) -> bool | None:
    text = str(cell).strip().lower()
    if text in _STATES:
        return _STATES[text]
    flag = as_flag(text)
    if flag is not None:
        return flag
    try:
        share = float(code(text).replace(",", "."))
        if -1 <= share <= 1:  # CelebA writes -1 for absent
            return share >= 0.5
    except ValueError:
        pass
    raise InputError(
        f"Cannot read {quoted(cell)} for {where}. Write 1 or 0, yes or no, a share from 0 to 1, or nothing."
    )


def _not_empty(marks: Marks, name: str) -> Marks:
    if not any(state for row in marks.values() for state in row.values()):
        raise InputError(f"{name} marks no attribute as present. Give it a column of 1 and 0 for each attribute.")
    return marks


def _cub(path: Path) -> Marks:
    """A row for each class id and a column for each attribute id, in percent."""
    classes, attributes = (_cub_names(path, file) for file in ("classes.txt", "attributes.txt"))
    try:
        percent = np.array(list(cub_lines(path, str.split)), float, ndmin=2)
        return {
            label: {attribute: bool(percent[row - 1, column - 1] >= 50) for column, attribute in attributes.items()}
            for row, label in classes.items()
        }
    except (ValueError, IndexError) as error:
        raise InputError(
            f"{path} must hold numbers for {len(classes)} classes and {len(attributes)} attributes. Fetch it again."
        ) from error


def _cub_names(table: Path, file: str) -> dict[int, str]:
    for folder in table.absolute().parents[:3]:
        if (folder / file).is_file():
            return {int(number): name for number, name in cub_names(folder / file).items()}
    raise NotFoundError(f"CUB's {file} is missing. Put it beside {table}, or up to two folders above.")
