"""Label changes as a CSV file, with which to correct a dataset's own labels."""

from collections.abc import Iterable
from pathlib import Path

from embedstore.core.results import LabelChange
from embedstore.errors import InputError
from embedstore.io.drafts import drafting
from embedstore.io.spreadsheets import Sheet


def as_csv(changes: Iterable[LabelChange]) -> bytes:
    rows = [(one.id, "|".join(one.before), "|".join(one.after)) for one in changes]
    return Sheet(["id", "old_label", "label"], rows).csv()


def write_csv(path: Path, changes: Iterable[LabelChange]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"Label changes are written as CSV. End the name {path.name!r} in .csv.")
    with drafting(path) as draft:
        draft.write_bytes(as_csv(changes))
