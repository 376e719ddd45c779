"""Tell a table's format from its content, and open it."""

from collections.abc import Iterable
from pathlib import Path

from embedstore.errors import InputError
from embedstore.readers.names import key
from embedstore.readers.tables.delimited import delimited_grid
from embedstore.readers.tables.grid import grid_table
from embedstore.readers.tables.table import Table
from embedstore.readers.tables.text import PADDING, detect_encoding, first_bytes
from embedstore.readers.tables.typed import json_lines_table, json_list_table, parquet_table
from embedstore.readers.tables.workbook import workbook_grid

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
