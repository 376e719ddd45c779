"""Label changes as a CSV file, with which to correct a dataset's own labels."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from embedstore.core.results import LabelChange
from embedstore.errors import InputError
from embedstore.io.drafts import drafting


def as_csv(changes: Iterable[LabelChange]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "old_label", "label"])
    writer.writerows(map(_as_text, (one.id, "|".join(one.before), "|".join(one.after))) for one in changes)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read it as UTF-8


def write_csv(path: Path, changes: Iterable[LabelChange]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Label changes are written as CSV. End the name {path.name!r} in .csv.")
    with drafting(path) as draft:
        draft.write_bytes(as_csv(changes))


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
