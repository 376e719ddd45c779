"""A table may have one row for each label of a file. Any other repeat of an id is a mistake."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from embedstore.core.records import Failure, Item
from embedstore.errors import InputError, listing, quoted
from embedstore.feedback import warn
from embedstore.readers.rows import duplicate_id
from embedstore.readers.tables import Table, as_flag, as_text
from embedstore.spelling import option


class ItemsOfRows:
    """Gathers a manifest's rows into items, in the order of their first rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._first: dict[str, tuple[int, Item | Failure]] = {}
        self._later: dict[str, list[Item]] = defaultdict(list)

    def add(self, line: int, row: Item | Failure) -> None:
        first_line, first = self._first.setdefault(row.id, (line, row))
        if first is row or (isinstance(first, Failure) and isinstance(row, Failure)):
            return
        if isinstance(first, Failure) or isinstance(row, Failure) or _place(first) != _place(row):
            raise duplicate_id(self._table, row.id, first_line, line)
        self._later[row.id].append(row)

    def finish(self) -> list[Item | Failure]:
        name, items = self._table.path.name, {identifier: row for identifier, (_, row) in self._first.items()}
        several, varying = [], set()
        for identifier, later in self._later.items():
            first = items[identifier]
            assert isinstance(first, Item)
            items[identifier] = joined = _joined([first, *later])
            varying |= {column for column, value in joined.metadata.items() if value != first.metadata.get(column)}
            if joined.labels != first.labels:
                several.append(joined)
        if several:
            self._refuse_verdicts(varying)
            warn(
                f"{name} has several rows for {len(several):,} of its files, and each gets the labels of all its rows: "
                f"{quoted(several[0].id)} is {listing(several[0].labels)}. If a file has one label, keep one row."
            )
        copies = Counter(item.source for item in items.values() if isinstance(item, Item))
        for file, count in copies.most_common(1):
            if count > 1:
                warn(
                    f"{name} has {quoted(file)} under {count} ids, which become separate items. "
                    f"To join the rows of each file, pass {option('id_column', '')}."
                )
        return list(items.values())

    def _refuse_verdicts(self, varying: set[str]) -> None:
        """Open Images lists absent labels too, with a confidence of 0."""
        for column in sorted(varying.intersection(self._table.columns)):
            if {as_flag(cell.removeprefix("-")) for cell in self._table.distinct(column)} <= {True, False}:
                raise InputError(
                    f"{self._table.path} has one row for each label of a file, and {quoted(column)} may say whether "
                    "the label applies. Keep only the rows whose label applies, or else remove that column."
                )


def _place(item: Item) -> tuple[str | None, ...]:
    return item.source, item.split, item.group


def _joined(rows: list[Item]) -> Item:
    """Metadata on which the rows differ becomes a list, with one value for each row."""
    metadata: dict[str, Any] = {}
    for column in dict.fromkeys(column for row in rows for column in row.metadata):
        values = [row.metadata.get(column) for row in rows]
        if column in ("attributes", "absent"):
            metadata[column] = list(dict.fromkeys(name for names in values for name in names or ()))
        elif column == "boxes" and len(set(map(as_text, values))) > 1:
            metadata[column] = [box for boxes in values for box in boxes or ()]
        else:
            metadata[column] = values if any(value != values[0] for value in values) else values[0]
    labels = tuple(dict.fromkeys(label for row in rows for label in row.labels))
    return replace(rows[0], labels=labels, metadata=metadata)
