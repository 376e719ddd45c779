"""Lists of concepts or classes."""

import re
from pathlib import Path

from embedstore.errors import InputError, listing, quoted
from embedstore.feedback import note, warn
from embedstore.readers.names import key, tidy_name
from embedstore.readers.tables.formats import PARQUET_SIGNATURE, ZIP_SIGNATURE, read_table, readable_head
from embedstore.readers.tables.table import Table
from embedstore.readers.tables.text import PADDING, detect_encoding, load_json, text_lines, unquoted

_SURE_HEADERS = ("concept", "concepts", "conceptname", "class", "classes", "classname")
# These could be entries too, so they count as a header only in a spreadsheet.
_HEADERS = (*_SURE_HEADERS, "name", "names", "label", "labels", "word", "words", "term", "terms", "phrase", "text")
_NUMBERS = ("index", "idx", "class index", "class id", "label id", "id", "code", "number", "label")
_NO_ENTRY = re.compile(r"#+(\s|$)|sep=.?$")
_MOST_TITLE_LINES = 4


def read_lines(path: str | Path, *, encoding: str | None = None) -> list[str]:
    """The entries of a list in their order, repeats included: one a line, a table's column, or a JSON list.

    Empty lines and comments that start with "# " are passed over, and so is a header with any title above it.

    Args:
        path: A text file, a spreadsheet or a JSON list of strings.
        encoding: The text's encoding. By default it is detected.

    Raises:
        NotFoundError: There is no such file.
        InputError: The file has no entries, or does not show which column holds them.
    """
    path = Path(path).expanduser()
    if readable_head(path).startswith((ZIP_SIGNATURE, PARQUET_SIGNATURE)):
        entries = _from_table(path, encoding)
    elif path.suffix.lower() == ".json":
        entries = _from_json(path, encoding)
    else:
        entries = _from_text(path, encoding or detect_encoding(path))
    entries = [tidy_name(entry.strip(PADDING)) for entry in entries]
    entries = [entry for entry in entries if entry and not _NO_ENTRY.match(entry)]
    if not entries:
        raise InputError(f"{path} has no entries. Write one on each line.")
    return entries


def _from_json(path: Path, encoding: str | None) -> list[str]:
    document = load_json(path, encoding)
    if not (isinstance(document, list) and all(isinstance(entry, str) for entry in document)):
        raise InputError(f'{path} is not a list of strings. Write it as ["whiskers", "fur"].')
    return [entry.encode(errors="replace").decode() for entry in document]


def _from_text(path: Path, encoding: str) -> list[str]:
    lines = [line.strip(PADDING).rstrip(",;") for line in text_lines(path, encoding)]
    lines = [line for line in lines if line and not _NO_ENTRY.match(line)]
    if path.suffix.lower() in (".csv", ".tsv", ".jsonl") or _has_columns(lines):
        return _from_table(path, encoding)
    if len(lines) == 1 and len(re.split("[,;]", lines[0])) > 2:
        raise InputError(f"{path} has everything on one line. Write one entry on each line.")
    entries = [unquoted(line) for line in lines]
    for position, entry in enumerate(entries[:_MOST_TITLE_LINES]):
        # Below the first line, "class" is more likely an entry than a header.
        if key(entry) in (("concept", "concepts") if position else _SURE_HEADERS):
            tell = warn if position else note
            tell(f"{path.name}: {quoted(entry)} was taken as a header, so the list starts below it.")
            return entries[position + 1 :]
    return entries


def _has_columns(lines: list[str]) -> bool:
    """A comma followed by a space belongs to its entry, as in "tench, Tinca tinca"."""
    top = [re.split("[,;]", line) for line in lines[:_MOST_TITLE_LINES]]
    return (
        any(len(cells) > 1 and key(cell) in _SURE_HEADERS for cells in top for cell in cells)
        or any("\t" in line for line in lines)
        or (len(lines) > 1 and all(re.search(r";|,\S", line) for line in lines))
    )


def _from_table(path: Path, encoding: str | None) -> list[str]:
    table = read_table(path, expect=_HEADERS, encoding=encoding)
    column = table.find(*_HEADERS)
    if column:
        return _in_numbered_order(table, _cells(table, column))
    table = read_table(path, encoding=encoding, header_line=0)
    if len(table.columns) > 1:
        first_row = [table.sample.text(column)[0] for column in table.columns]
        raise InputError(
            f"{path} has several columns ({listing(first_row, 4)}). Head the one to use with 'concept' or 'class'."
        )
    return _cells(table, table.columns[0])


def _in_numbered_order(table: Table, entries: list[str]) -> list[str]:
    """The position of a class's name is its number, so a table that was sorted by name must be put back."""
    column = table.find(*_NUMBERS)
    numbers = _cells(table, column) if column else []
    if not (column and all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)):
        return entries
    ordered = [entry for _, entry in sorted(zip(map(int, numbers), entries, strict=True))]
    if ordered != entries:
        warn(f"{table.path.name}: the entries were put in the order of their numbers in {quoted(column)}.")
    return ordered


def _cells(table: Table, column: str) -> list[str]:
    return [cell for batch in table.batches() for cell in batch.text(column)]
