"""CSV and its relatives, with whichever separator."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError, quoted
from embedstore.readers.tables.grid import SAMPLE_ROWS, Grid, GridRow, names_a_file, trimmed
from embedstore.readers.tables.text import or_ingest_with, text_lines, unquoted
from embedstore.spelling import option

_DELIMITERS = "\t,;|"
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_SAMPLE_CHARACTERS = 2**15
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*$', re.IGNORECASE)
_EXCEL_TEXT = re.compile(r'^="(.*)"$')  # how exports keep Excel from turning 007 into 7

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))


def delimited_grid(path: Path, encoding: str, delimiter: str | None) -> Grid:
    head = list(islice(text_lines(path, encoding), SAMPLE_ROWS))
    hint = _EXCEL_HINT.match(head[0]) if head else None
    if delimiter is None:
        delimiter = hint[1] if hint else _detect_delimiter(path, head)
    separator = _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{quoted(delimiter)} cannot separate columns. Give {option('delimiter')} one character.")

    def rows() -> Iterator[GridRow]:
        for line, raw in _records(path, text_lines(path, encoding), separator):
            cells = trimmed(raw)
            if cells and not (hint and line == 1):
                yield line, [_EXCEL_TEXT.sub(r"\1", cell) if cell[:1] == "=" else cell for cell in cells]

    return rows


def _detect_delimiter(path: Path, lines: list[str]) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = "".join(lines)[:_SAMPLE_CHARACTERS]
    marks = _DELIMITERS + (" " if path.suffix.lower() == ".txt" else "")  # as in ImageNet's lists
    dialects = [SimpleDialect(mark, '"', "") for mark in ["", *marks] if mark in sample]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    best, *equals = sorted(dialect.delimiter or "" for dialect in ConsistencyDetector.get_best_dialects(scores))
    if best and equals:  # a mark that does no better than none is text
        raise InputError(
            f"Cannot tell what separates the columns of {path}. Add a header{or_ingest_with('delimiter')}."
        )
    return best or _ONE_COLUMN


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
                    f"for a quote inside it{or_ingest_with('delimiter')}."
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
