"""Find the header in a grid of cells, and make a table of what lies below it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import chain, islice
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError, LimitError, quoted
from embedstore.feedback import note
from embedstore.media import modality_of
from embedstore.readers.names import key
from embedstore.readers.tables.table import Batch, Table, batch_rows
from embedstore.readers.tables.text import PADDING, or_ingest_with
from embedstore.spelling import option

GridRow = tuple[int, list[str]]  # a line number, and the cells up to the last one that is filled
Grid = Callable[[], Iterator[GridRow]]  # the rows that are not empty

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30


def trimmed(cells: Sequence[str]) -> list[str]:
    row = [cell.strip(PADDING) for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def known_names(cells: Sequence[str], expected: Set[str]) -> int:
    """How much a row looks like the header."""
    return len(expected & {key(cell) for cell in cells if len(cell) < 100})


def grid_table(path: Path, grid: Grid, expected: Set[str], header_line: int | None, unit: str = "line") -> Table:
    sample = list(islice(grid(), SAMPLE_ROWS + (header_line or 0)))
    if not sample:
        raise InputError(f"{path} is empty. Save the table into it again.")
    start, header = _find_header(sample, expected) if header_line is None else _given_header(path, sample, header_line)
    titles = start - bool(header)
    if header_line is None and titles:
        note(f"{path.name}: the table starts at {unit} {sample[titles][0]}. What is above it was passed over.")

    # Without a header, any row may be the widest, as in a list of paths with their labels.
    body = sample[start:] if header else islice(grid(), start, None)
    filled = {position for _, cells in chain([(0, header)], body) for position, cell in enumerate(cells) if cell}
    width = len(header) or max(filled) + 1
    if width > limits.MAX_COLUMNS:
        raise LimitError(f"{path} has {width:,} columns, and the limit is {limits.MAX_COLUMNS:,}. Drop some.")
    names = {
        position: " ".join(header[position].split()) if header and header[position] else f"column {position + 1}"
        for position in range(width)
        if position in filled
    }
    twice = [name for name, count in Counter(names.values()).items() if count > 1]
    if twice:
        raise InputError(f"{path} has two columns named {quoted(twice[0])}. Rename one{or_ingest_with('header_line')}.")

    def rows() -> Iterator[GridRow]:
        for line, cells in islice(grid(), start, None):
            if len(cells) > width:
                raise InputError(
                    f"{path.name}, {unit} {line} has {len(cells)} cells, but the table has {width} columns. Name every "
                    f"column and quote cells that hold the separator{or_ingest_with('delimiter', 'header_line')}."
                )
            if cells != header:  # files that were joined repeat their header
                yield line, cells + [""] * (width - len(cells))

    def batches() -> Iterator[Batch]:
        remaining = rows()
        while chunk := list(islice(remaining, batch_rows(width))):
            lines, cells = zip(*chunk, strict=True)
            columns = list(zip(*cells, strict=True))
            yield Batch(lines, {name: columns[position] for position, name in names.items()})

    return Table(path, tuple(names.values()), batches, unit, has_header=bool(header))


def _given_header(path: Path, sample: list[GridRow], header_line: int) -> tuple[int, list[str]]:
    if header_line == 0:
        return 0, []
    for position, (line, cells) in enumerate(sample):
        if line == header_line:
            return position + 1, cells
    raise InputError(f"{path} has nothing on line {header_line}. Give {option('header_line')} the header's line.")


def _find_header(sample: list[GridRow], expected: Set[str]) -> tuple[int, list[str]]:
    """The position of the first row of data, and the header's cells, which are none if there is no header."""
    rows = [cells for _, cells in sample]
    usual_width = Counter(map(len, rows[len(rows) // 2 :])).most_common(1)[0][0]
    top = rows[:_MOST_TITLE_ROWS]
    first_file = _first_file_row(top, usual_width, expected)
    candidates = [position for position, cells in enumerate(top[:first_file]) if len(cells) >= usual_width]
    if not candidates:
        # A header that is too short must be reported, not passed over as a title.
        candidates = [position for position, cells in enumerate(top[:first_file]) if known_names(cells, expected)]
    if not candidates:
        return (first_file, []) if first_file is not None else (1, rows[0])
    if first_file is not None:
        candidates.reverse()
    best = max(candidates, key=lambda position: known_names(rows[position], expected))
    return best + 1, rows[best]


def _first_file_row(rows: list[list[str]], usual_width: int, expected: Set[str]) -> int | None:
    """A row that names a media file is data, unless it is short and a header follows: a title can end in ".jpg"."""
    for position, cells in enumerate(rows):
        if names_a_file(cells):
            headers_below = (known_names(later, expected) and not names_a_file(later) for later in rows[position:])
            if len(cells) >= usual_width or not any(headers_below):
                return position
    return None


def names_a_file(cells: Sequence[str]) -> bool:
    return any(modality_of(cell) for cell in cells)
