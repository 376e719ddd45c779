"""Tell a table's format from its content, and open it."""

import datetime
import re
import warnings
from collections.abc import Iterable, Iterator, Set
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore.errors import EmbedstoreError, InputError, listing, not_found
from embedstore.feedback import note
from embedstore.readers.archives import open_zip
from embedstore.readers.names import key
from embedstore.readers.tables.delimited import delimited_grid
from embedstore.readers.tables.grid import Grid, GridRow, grid_table, known_names, trimmed
from embedstore.readers.tables.table import Table, as_text
from embedstore.readers.tables.text import PADDING, detect_encoding, first_bytes, or_ingest_with
from embedstore.readers.tables.typed import json_lines_table, json_list_table, parquet_table

PARQUET_SIGNATURE = b"PAR1"
ZIP_SIGNATURE = b"PK\x03\x04"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Excel file. Save it as .xlsx or CSV.",
    b"\x1f\x8b": "is compressed. Unpack it first.",
    b"{\\rtf": "is rich text. Save it as plain text or CSV.",
    b"\x93NUMPY": "is an array, not a table. Save it with its vectors, as in np.savez(path, vectors=X, label=y).",
    b"%PDF-": "is a PDF. Export the table as CSV.",
    b"version https://git-lfs": "is a Git LFS pointer. Fetch its content with: git lfs pull",
}
_EXCEL_ROWS = 2**20


def read_table(
    path: str | Path,
    *,
    expect: Iterable[str] = (),
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header_line: int | None = None,
) -> Table:
    """Open CSV, TSV, xlsx, JSON Lines, a JSON list of records or Parquet, whatever the file's extension.

    Args:
        path: The table's file.
        expect: Likely column names, which help to tell the header from titles above it.
        delimiter: One character, "tab" or "space". This and the following are detected by default.
        encoding: The text's encoding.
        sheet: The sheet of a workbook.
        header_line: The line of the column names, or 0 if there is none.

    Returns:
        A table that reads its rows from the file each time that it is iterated.

    Raises:
        NotFoundError: There is no such file or sheet.
        InputError: The file is no table, or is damaged.
    """
    path = Path(path).expanduser()
    expected = frozenset(map(key, expect))
    head = readable_head(path)
    if head.startswith(PARQUET_SIGNATURE):
        return parquet_table(path)
    if head.startswith(ZIP_SIGNATURE):
        return grid_table(path, workbook_grid(path, sheet, expected), expected, header_line, "row")

    encoding = encoding or detect_encoding(path)
    start = head.replace(b"\0", b"").decode(errors="ignore").lstrip(PADDING)
    if start.startswith("[") and (start[1:].lstrip().startswith(("{", "[")) or path.suffix.lower() == ".json"):
        return json_list_table(path, encoding)
    if start.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson"):
        return json_lines_table(path, encoding)
    return grid_table(path, delimited_grid(path, encoding, delimiter), expected, header_line)


def readable_head(path: Path) -> bytes:
    """The file's first bytes, unless they show a format that people mistake for a table."""
    head = first_bytes(path)
    for signature, complaint in _UNREADABLE.items():
        if head.startswith(signature):
            raise InputError(f"{path} {complaint}")
    if head[257:263] in (b"ustar\0", b"ustar ") and 0 in head[:257]:
        raise InputError(f"{path} is an archive. Unpack it first.")
    return head


def workbook_grid(path: Path, sheet: str | None, expected: Set[str]) -> Grid:
    open_zip(path).close()
    with _open(path) as book:
        if sheet is None:
            sheet = _choose_sheet(path, book, expected)
        elif sheet not in book.sheetnames:
            raise not_found("sheet", sheet, book.sheetnames)

    def rows() -> Iterator[GridRow]:
        with _open(path) as book:
            yield from _rows(book[sheet])

    return rows


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    import openpyxl

    try:
        with path.open("rb") as file:  # given a path, openpyxl would go by its extension
            with warnings.catch_warnings(action="ignore"):  # about styles and the like, which are not read
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            with closing(book):
                yield book
    except EmbedstoreError:
        raise
    except Exception as error:  # openpyxl lets through whatever its XML and zip readers raise
        raise InputError(f"{path} is not a readable Excel workbook. Save it again as .xlsx or CSV.") from error


def _choose_sheet(path: Path, book: Any, expected: Set[str]) -> str:
    tops = {sheet.title: list(islice(_rows(sheet), 30)) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    filled = [title for title, rows in tops.items() if rows]
    fitting = [title for title in filled if any(known_names(cells, expected) for _, cells in tops[title])] or filled
    if len(fitting) > 1:
        raise InputError(f"{path} has several sheets: {listing(fitting)}. Keep only one{or_ingest_with('sheet')}.")
    if len(filled) > 1:
        note(f"{path.name}: reading the sheet {fitting[0]!r}.")
    return fitting[0] if fitting else book.sheetnames[0]


def _rows(sheet: Any) -> Iterator[GridRow]:
    sheet.reset_dimensions()  # some writers state a wrong size, which would cut rows off
    for number, row in enumerate(islice(sheet.iter_rows(), _EXCEL_ROWS), 1):
        cells = trimmed([_shown(cell) for cell in row])
        if cells:
            yield number, cells


def _shown(cell: Any) -> str:
    """The cell as Excel displays it, as far as ids and labels go: 7 in the format 000 is 007."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    digits = isinstance(value, int | float) and re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format or "")
    if digits:
        places = len(digits[2] or "")
        if round(value, places) == value:
            return f"{value:0{len(digits[0])}.{places}f}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return as_text(value)
