"""CSV files in which no cell can act as a formula, such as that of a dataset's label changes."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from embedstore.core.results import LabelChange
from embedstore.errors import InputError
from embedstore.io.drafts import drafting

# A spreadsheet may also split at a semicolon, tab or line break, so what follows one could start a cell too.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\x00-\x1f\ufeff\"]*[=+\-@＝＋－＠])")
_GUARDED = re.compile(_FORMULA.pattern.replace("(?=", "'(?="))


@dataclass(frozen=True)
class Sheet:
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]

    def csv(self) -> bytes:
        """UTF-8 with a byte-order mark, without which Excel misreads accents."""
        text = io.StringIO()
        csv.writer(text).writerows([_cell(value) for value in row] for row in (self.columns, *self.rows))
        return text.getvalue().encode("utf-8-sig", errors="replace")

    @staticmethod
    def unguarded(cell: str) -> str:
        """The text of a cell that `csv` wrote, without the apostrophes that kept it from being a formula."""
        return _GUARDED.sub(r"\1", cell)

    def save(self, path: Path) -> Path:
        with drafting(path) as draft:
            draft.write_bytes(self.csv())
        return path


def _cell(value: object) -> str:
    """Numbers stay numbers. Text that could start a formula gets an apostrophe before it."""
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        return f"{value:.6g}" if math.isfinite(value) else ""
    return "" if value is None else _FORMULA.sub(r"\1'", str(value))


def label_changes_csv(changes: Iterable[LabelChange]) -> bytes:
    rows = [(one.id, "|".join(one.before), "|".join(one.after)) for one in changes]
    return Sheet(["id", "old_label", "label"], rows).csv()


def write_label_changes(path: Path, changes: Iterable[LabelChange]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Label changes are written as CSV. End the name {path.name!r} in .csv.")
    with drafting(path) as draft:
        draft.write_bytes(label_changes_csv(changes))
