"""Excel workbooks (.xlsx)."""

import datetime
import re
import warnings
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore.errors import EmbedstoreError, InputError, listing, not_found
from embedstore.feedback import note
from embedstore.readers.archives import open_zip
from embedstore.readers.tables.grid import Grid, GridRow, known_names, trimmed
from embedstore.readers.tables.table import as_text
from embedstore.spelling import option

_EXCEL_ROWS = 2**20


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
        raise InputError(f"{path} has several sheets: {listing(fitting)}. Name one with {option('sheet')}.")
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
