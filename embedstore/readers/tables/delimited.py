"""CSV and its relatives, with whichever separator."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Set
from itertools import islice
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError, quoted
from embedstore.readers.tables.grid import SAMPLE_ROWS, Grid, GridRow, known_names, names_a_file, trimmed
from embedstore.readers.tables.text import text_lines, unquoted
from embedstore.spelling import option

_DELIMITERS = "\t,;|"  # the earlier wins a tie
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_NAME_AND_MARK = re.compile(rf'(\.\w+)"? *([{_DELIMITERS}])')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*$', re.IGNORECASE)
_EXCEL_TEXT = re.compile(r'^="(.*)"$')  # how exports keep Excel from turning 007 into 7

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))


def delimited_grid(path: Path, encoding: str, delimiter: str | None, expected: Set[str]) -> Grid:
    head = list(islice(text_lines(path, encoding), SAMPLE_ROWS))
    hint = _EXCEL_HINT.match(head[0]) if head else None
    if delimiter is None:
        delimiter = hint[1] if hint else _sniff([line[:2000].strip(" \r\n") for line in head if line.strip()], expected)
    separator = _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{quoted(delimiter)} cannot separate columns. Give {option('delimiter')} one character.")

    def rows() -> Iterator[GridRow]:
        for line, raw in _records(path, text_lines(path, encoding), separator):
            cells = trimmed(raw)
            if cells and not (hint and line == 1):
                yield line, [_EXCEL_TEXT.sub(r"\1", cell) if cell[:1] == "=" else cell for cell in cells]

    return rows


def _sniff(lines: list[str], expected: Set[str]) -> str:
    """The sniffer goes only by counts, so it may choose only among the marks of the header or after a file's name."""
    names = [known_names(re.split(f"[{_DELIMITERS}]", line), expected) for line in lines[:30]]
    if any(names):
        lines = lines[names.index(max(names)) :]
        revealed = {mark: known_names(lines[0].split(mark), expected) for mark in _DELIMITERS if mark in lines[0]}
        telling = "".join(mark for mark in revealed if revealed[mark] == max(revealed.values())) or _ONE_COLUMN
    else:
        telling = "".join(mark for line in lines for name, mark in _NAME_AND_MARK.findall(line) if names_a_file([name]))
        if not telling and any(" " in line and names_a_file(line.split()[:1]) for line in lines):
            return " "
    marks = [mark for mark in _DELIMITERS if mark in (telling or "".join(lines[len(lines) // 2 :]))]
    sniffer = csv.Sniffer()
    sniffer.preferred = marks
    try:
        return sniffer.sniff("\n".join(lines[:20]), "".join(marks)).delimiter
    except csv.Error:  # rows of different widths
        return max(marks, key=lambda mark: sum(mark in line for line in lines), default=_ONE_COLUMN)


def _records(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Strict parsing notices stray quotes. Between tabs they are text, as many programs write TSV without quoting."""
    taken: list[str] = []  # the lines of the record being parsed
    again: deque[str] = deque()
    padded_cell = re.compile(f'("[^"]*")(?: +(?={re.escape(delimiter)}|[\r\n]*$))?')

    def next_line() -> str:
        line = again.popleft() if again else next(lines)
        taken.append(line)
        # Strict parsing refuses spaces after a closing quote.
        return padded_cell.sub(r"\1", line) if '" ' in line and len(taken) == 1 and line.count('"') % 2 == 0 else line

    reader = csv.reader(iter(next_line, None), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    while True:
        try:
            cells = next(reader)
            if len(taken) > 1 and _are_rows(taken, delimiter):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error as error:
            if delimiter != "\t":
                raise InputError(
                    f'{path.name}, line {number} has a stray or unclosed quote. Enclose the cell in quotes, write "" '
                    f"for a quote inside it, or give {option('delimiter')}."
                ) from error
            cells = [unquoted(cell.strip()) for cell in taken[0].split("\t")]
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = csv.reader(iter(next_line, None), reader.dialect)
        yield number, cells
        number += len(taken)
        taken.clear()


def _are_rows(lines: list[str], delimiter: str) -> bool:
    """Whether lines that two quotes join into one record are each a row, rather than a cell with line breaks."""
    rows = [trimmed(line.split(delimiter)) for line in lines if line.strip()]
    if any(names_a_file([above]) and names_a_file([below]) for above, below in zip(rows[0], rows[-1], strict=False)):
        return True
    tabs = {line.count("\t") for line in lines if line.strip()}
    tabs_inside = sum(cell.count("\t") for cell in next(csv.reader(lines, delimiter=delimiter)))
    return delimiter == "\t" and len(tabs) == 1 and tabs_inside >= min(tabs) > 0
