"""Who has which attribute: from the items' own metadata, from a table as users write it, or from CUB's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.concepts.cav.bank import Pool, mask
from embedstore.concepts.words import name_key
from embedstore.core.records import Embeddings, Item
from embedstore.errors import InputError, NotFoundError, counted, listing, quoted
from embedstore.feedback import note, warn
from embedstore.media import modality_of
from embedstore.readers import Table, as_flag, read_table
from embedstore.readers.codes import code
from embedstore.readers.datasets.cub import cub_lines, cub_names
from embedstore.readers.names import label_text, tidy_name
from embedstore.readers.tables.text import load_json, read_yaml
from embedstore.spelling import option

# For each class or item, whether it has each attribute; None is unknown. So is what is not mentioned, unless the
# attribute is never marked absent: a table that lists only what is present means that the rest is absent.
Marks = Mapping[str, Mapping[str, bool | None]]
CUB_TABLE = "class_attribute_labels_continuous.txt"
_KEY_COLUMNS = ("id", "path", "file", "filename", "label", "class")
_LIST_COLUMNS = ("attribute", "attributes", "concept", "concepts")
_WORD = re.compile(r"[^\W\d]{2}")
_STATES = {"present": True, "absent": False} | dict.fromkeys(["", "?", "na", "n/a", "nan", "null", "none", "unknown"])


def table_pools(data: Embeddings, marks: Marks) -> dict[str, Pool]:
    """A pool for each attribute. The table's keys are classes or item ids, whichever the dataset knows."""
    attributes = list(dict.fromkeys(attribute for row in marks.values() for attribute in row))
    rows = _rows_of(data, list(marks))
    if not rows and _rows_of(data, attributes):  # written the other way round: each attribute, then who has it
        marks = {key: {name: row[key] for name, row in marks.items() if key in row} for key in attributes}
        return table_pools(data, marks)
    if not rows:
        raise InputError(
            f"The table has rows for {listing(marks, 3)}, which are neither classes ({listing(data.classes, 3)}) nor "
            f"ids ({listing(data.ids, 2)}) of {data.dataset!r}. Put one of those in its first column."
        )
    if unknown := [key for key in marks if key not in rows]:
        warn(f"The dataset {data.dataset!r} has nothing called {listing(unknown, 5)}. Those rows were ignored.")
    if missed := len(data) - len({row for found in rows.values() for row in found}):
        note(f"The table says nothing of {counted(missed)}, which no side of a CAV then takes.")
    pools = {}
    for attribute in attributes:
        unmarked = None if any(row.get(attribute) is False for row in marks.values()) else False
        states = {key: marks[key].get(attribute, unmarked) for key in rows}
        present, absent, unsure = (
            mask(len(data), [row for key in rows if states[key] is state for row in rows[key]])
            for state in (True, False, None)
        )
        pools[attribute] = Pool(present, absent & ~present & ~unsure)  # an item may have several labels
    return pools


def _rows_of(data: Embeddings, keys: Sequence[str]) -> dict[str, list[int]]:
    """The rows that each key names, as a class or else as an id."""
    by_label = defaultdict(list)
    for row, labels in enumerate(data.labels):
        for label in labels:
            by_label[label].append(row)
    by_id = {id: [row] for row, id in enumerate(data.ids.tolist())}
    as_ids = {key: by_id[key] for key in keys if key in by_id}
    if len(as_ids) > len(by_label):
        return as_ids
    loosely = {name_key(label): rows for label, rows in by_label.items()}
    as_labels = {key: rows for key in keys if (rows := by_label.get(key) or loosely.get(name_key(key)))}
    return max(as_labels, as_ids, key=len)


def metadata_pools(data: Embeddings, items: Sequence[Item]) -> dict[str, Pool]:
    """From each item's "attributes" and "absent". An item without "absent" lacks all that it does not list."""
    metadata = {item.id: item.metadata for item in items}
    present: dict[str, list[int]] = defaultdict(list)
    absent: dict[str, list[int]] = defaultdict(list)
    complete = []
    for row, id in enumerate(data.ids.tolist()):
        facts = metadata.get(id, {})
        for key, rows in (("attributes", present), ("absent", absent)):
            for attribute in _names(facts.get(key)):
                rows[attribute].append(row)
        if "attributes" in facts and "absent" not in facts:
            complete.append(row)
    if not present:
        raise InputError(
            f"The items of {data.dataset!r} carry no attributes. Give {option('table', flag='--attributes')}."
        )
    masks = {attribute: mask(len(data), present[attribute]) for attribute in sorted(present)}
    return {name: Pool(has, mask(len(data), complete + absent[name]) & ~has) for name, has in masks.items()}


def _names(value: object) -> list[str]:
    """A manifest's column holds text joined by "|"; readers give lists."""
    parts = value if isinstance(value, list | tuple) else str(value or "").split("|")
    return [name for part in parts if (name := str(part).strip())]


def koh_minimum(classes: int) -> int:
    """Koh et al. ask for 10 of CUB's 200 classes. An attribute of a single class would only be its label."""
    return max(2, round(classes * 10 / 200))


def by_majority(data: Embeddings, pools: Mapping[str, Pool], min_classes: int) -> dict[str, Pool]:
    """Give each class what most of its items have, and keep what enough classes have and enough lack."""
    if data.multilabel or not data.classes:
        raise InputError(f"A vote by class needs exactly one label for each item. Leave out {option('min_classes')}.")
    members = np.array([data.has_label(label) for label in data.classes])
    voted = {}
    for attribute, pool in pools.items():
        lead = members[:, pool.positive].sum(axis=1) - members[:, pool.negative].sum(axis=1)
        if min((lead > 0).sum(), (lead < 0).sum()) >= min_classes:
            voted[attribute] = Pool(members[lead > 0].any(axis=0), members[lead < 0].any(axis=0))
    rule = f"holds by majority in {min_classes} or more classes, and fails in as many"
    if not voted:
        raise InputError(f"No attribute {rule}. Lower {option('min_classes')}.")
    note(f"Kept {len(voted)} of {len(pools)} attributes: each {rule}.")
    return voted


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
