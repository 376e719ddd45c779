"""CSV and its relatives, with whichever separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from itertools import islice
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError
from embedstore.readers.tables.grid import SAMPLE_ROWS, Grid, GridRow, known_names, names_a_file, trimmed
from embedstore.readers.tables.text import text_lines

_DELIMITERS = "\t,;|"  # the earlier wins a tie
_ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*$', re.IGNORECASE)
_EXCEL_TEXT = re.compile(r'^="(.*)"$')  # how exports keep Excel from turning 007 into 7

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))


def delimited_grid(path: Path, encoding: str, delimiter: str | None, expected: Set[str]) -> Grid:
    head = list(islice(text_lines(path, encoding), SAMPLE_ROWS))
    hint = _EXCEL_HINT.match(head[0]) if head else None
    if delimiter is None:
        delimiter = hint[1] if hint else _detect_delimiter(head, expected)
    separator = _NAMED_DELIMITERS.get(delimiter, delimiter)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"{delimiter!r} cannot separate columns. Give --delimiter one character, or 'tab'.")

    def rows() -> Iterator[GridRow]:
        lines = islice(text_lines(path, encoding), bool(hint), None)
        return _parse(path, lines, separator, first_line=2 if hint else 1)

    return rows


def _parse(path: Path, lines: Iterable[str], delimiter: str, first_line: int) -> Iterator[GridRow]:
    # Strict parsing notices a quote that never closes, which would swallow the rows below it.
    reader = csv.reader(_unpadded(lines, delimiter), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for raw in reader:
            if cells := trimmed(raw):
                yield line, [_EXCEL_TEXT.sub(r"\1", cell) if cell[:1] == "=" else cell for cell in cells]
            line = reader.line_num + first_line
    except csv.Error as error:
        raise InputError(
            f'{path.name}, line {line} has a stray or unclosed quote. Enclose the cell in quotes, write "" for a quote '
            "inside it, or give --delimiter."
        ) from error


def _unpadded(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Without the spaces after closing quotes, which strict parsing refuses."""
    quoted_cell = re.compile(f'("[^"]*")(?: +(?={re.escape(delimiter)}|[\r\n]*$))?')
    inside_cell = False
    for line in lines:
        if line.count('"') % 2:
            inside_cell = not inside_cell
        elif '" ' in line and not inside_cell:
            line = quoted_cell.sub(r"\1", line)
        yield line


def _detect_delimiter(lines: list[str], expected: Set[str]) -> str:
    """The one that reveals known column names, and then the one that gives rows of equal width."""
    scores = {delimiter: _score(_loose_rows(lines, delimiter), expected) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    names, evenness = scores[best]
    if names:
        return best
    whole = _loose_rows(lines, _ONE_COLUMN)
    if whole and known_names(whole[0], expected) and evenness < 1:
        return _ONE_COLUMN
    if evenness >= 0.5:
        return best
    spaced = _loose_rows(lines, " ")[1:]
    return " " if spaced and all(len(cells) > 1 and names_a_file(cells[:1]) for cells in spaced) else ","


def _loose_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    try:
        return [cells for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if trimmed(cells)]
    except csv.Error:
        return []


def _score(rows: list[list[str]], expected: Set[str]) -> tuple[int, float]:
    wide = [cells for cells in rows if len(cells) > 1]
    if not wide:
        return 0, 0.0
    names = max(known_names(cells, expected) for cells in wide[:30])
    return names, Counter(map(len, wide)).most_common(1)[0][1] / len(rows)
