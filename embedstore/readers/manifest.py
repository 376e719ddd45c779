"""A table that names media files, with their labels. It may have one row for each label of a file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, MediaError, NotFoundError, listing, quoted
from embedstore.feedback import note, warn
from embedstore.media import modality_of, sniff
from embedstore.media.files import SNIFF_BYTES
from embedstore.readers.columns import COLUMN_OPTIONS, KNOWN_NAMES, SYNONYMS, Columns, assign_columns
from embedstore.readers.locate import FileFinder, existing_folder, relocate
from embedstore.readers.names import label_text
from embedstore.readers.options import ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.rows import RowReader, duplicate_id, missing_id
from embedstore.readers.tables import Table, as_flag, as_number, as_text, read_table
from embedstore.readers.tables.text import first_bytes
from embedstore.readers.walk import choose_modality
from embedstore.spelling import option

MANIFEST_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
MANIFEST_OPTIONS = (*COLUMN_OPTIONS, "root", "delimiter", "encoding", "sheet", "header_line")

_CORNERS = (("xmin", "x0", "x1"), ("ymin", "y0", "y1"), ("xmax", "x2"), ("ymax", "y2"))


def open_manifest(path: str | Path, options: ReadOptions) -> Table:
    given = (options.path_column, options.id_column, options.split_column, options.group_column, options.label_column)
    return read_table(
        path,
        expect=[*KNOWN_NAMES, *(name for name in given if isinstance(name, str) and name)],
        delimiter=options.delimiter,
        encoding=options.encoding,
        sheet=options.sheet,
        header_line=options.header_line,
    )


def dataset_name(path: Path) -> str:
    """A file's stem, unless that only says what kind of file it is."""
    generic = path.stem.lower() in ("manifest", "metadata", "labels")
    return (path.parent.name if generic else "") or path.stem


def manifest_in(folder: Path) -> Path | None:
    stems, suffixes = ("manifest", "Manifest", "MANIFEST"), (*MANIFEST_SUFFIXES, *map(str.upper, MANIFEST_SUFFIXES))
    names = [stem + suffix for suffix in suffixes for stem in stems]
    found = {name.lower(): folder / name for name in reversed(names) if (folder / name).is_file()}
    if len(found) > 1:
        raise InputError(f"{folder} has several manifests: {listing(sorted(found))}. Give the path of one.")
    return next(iter(found.values()), None)


def _read(request: Request) -> Source:
    path, options = request.path, request.options
    if path.is_dir():
        raise NotFoundError(f"{path} has no manifest.csv. Give the path of the table itself.")
    table = open_manifest(path, options)
    columns = assign_columns(table, options, needs_files=True)
    assert columns.path is not None
    if options.root:
        finder = FileFinder(existing_folder(options.root))
        relocate(finder, table.distinct(columns.path))
        remedy = f"Check {option('root')}. A path must end in the name of exactly one file there."
    else:
        finder = _finder_near(table, columns.path)
        remedy = f"Give the folder that holds them with {option('root')}."
    items = manifest_items(table, columns, options, finder)
    require_files(items, finder.root, remedy)
    modality = options.modality or _modality(items, finder.root)
    return Source(dataset_name(path), finder.root, items, modality, len(items), "manifest")


def manifest_items(table: Table, columns: Columns, options: ReadOptions, finder: FileFinder) -> list[Item | Failure]:
    assert columns.path is not None
    boxes = _read_boxes(table.path.with_name("boxes.csv"), finder) if table.path.name != "boxes.csv" else {}
    reader, items = RowReader(table, columns, options), ItemsOfRows(table)
    for batch in table.batches():
        reader.check(batch)
        names = batch.text(columns.path)
        ids = batch.text(columns.id) if columns.id else names
        for line, name, typed_id, fields in zip(batch.lines, names, ids, reader.fields(batch), strict=True):
            labels, split, group, metadata = fields
            if labels is None:
                continue
            if not name:
                where = table.where(line)
                items.add(line, Failure(typed_id or where, f"{where} names no file. Fill it in."))
                continue
            if not typed_id:
                raise missing_id(table, line)
            file = finder.find(name)
            identifier = typed_id if columns.id else file or finder.tidy(name)
            if file and file in boxes:
                metadata["boxes"] = boxes[file]
            if file:
                items.add(line, Item(identifier, file, labels, split, group, metadata))
            else:
                items.add(line, missing_file(identifier, name, table.where(line)))
    if not table.sample.lines:
        raise InputError(
            f"{table.path} has no rows below its header. Add one for each file, or check {option('header_line')}."
        )
    reader.finish_checks()
    return items.finish()


def _finder_near(table: Table, column: str) -> FileFinder:
    """Paths start at the manifest's folder. Bare names may lie in one folder beside it, such as `images`."""
    beside = FileFinder(table.path.parent)
    names = table.sample.text(column)[:20]
    if not any(map(beside.find, names)):
        below = (FileFinder(folder) for folder in sorted(beside.root.iterdir()) if folder.is_dir())
        fitting = [finder for finder in below if any(map(finder.find, names))]
        if len(fitting) == 1:
            note(f"{table.path.name}: its files are in {fitting[0].root}.")
            return fitting[0]
    return beside


def missing_file(identifier: str, name: str, where: str) -> Failure:
    if name.startswith(("http://", "https://")):
        return Failure(identifier, f"{where} names the address {quoted(name)}. Download it and give the file's path.")
    return Failure(identifier, f"{where} names {quoted(name)}, but there is no such file.")


def require_files(items: Sequence[Item | Failure], root: Path, remedy: str) -> None:
    """If every file is missing, the cause is one mistake, and a list of failures would hide it."""
    if not any(isinstance(item, Item) for item in items):
        first = f" {items[0].reason}" if items and isinstance(items[0], Failure) else ""
        raise NotFoundError(f"None of the {len(items):,} files was found under {root}.{first} {remedy}")


def _modality(items: Iterable[Item | Failure], root: Path) -> Modality:
    files = [item.source for item in items if isinstance(item, Item) and item.source]
    counts = Counter(filter(None, map(modality_of, files)))
    if not counts:
        counts = Counter(filter(None, (sniff(first_bytes(root / file, SNIFF_BYTES)) for file in files[:20])))
    if not counts:
        raise MediaError(
            f"Files such as {root / files[0]} are neither images nor audio. Check {option('path_column')}."
        )
    return choose_modality(counts, root)


def _read_boxes(path: Path, finder: FileFinder) -> dict[str, list[dict[str, Any]]]:
    """Boxes by file, from the columns path, label, xmin, ymin, xmax and ymax."""
    if not path.is_file():
        return {}
    table = read_table(path, expect=KNOWN_NAMES)
    name, label = (table.require(*SYNONYMS[role].split()) for role in ("path", "label"))
    corners = [table.require(*spellings) for spellings in _CORNERS]
    boxes: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line, cells in table:
        try:
            box = [as_number(cells[corner]) for corner in corners]
        except ValueError:
            raise InputError(f"{table.where(line)} has a corner that is no number. Give pixels, as in 12.5.") from None
        file = finder.find(cells[name])
        if file:
            boxes[file].append({"label": label_text(cells[label]), "box": box})
    return boxes


READER = Reader("manifest", lambda request: not request.path.is_dir(), _read, MANIFEST_OPTIONS)


class ItemsOfRows:
    """Gathers a manifest's rows into items, in the order of their first rows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._first: dict[str, tuple[int, Item | Failure]] = {}
        self._later: dict[str, list[Item]] = defaultdict(list)

    def add(self, line: int, row: Item | Failure) -> None:
        first_line, first = self._first.setdefault(row.id, (line, row))
        if first is row or (isinstance(first, Failure) and isinstance(row, Failure)):
            return
        if isinstance(first, Failure) or isinstance(row, Failure) or _place(first) != _place(row):
            raise duplicate_id(self._table, row.id, first_line, line)
        self._later[row.id].append(row)

    def finish(self) -> list[Item | Failure]:
        name, items = self._table.path.name, {identifier: row for identifier, (_, row) in self._first.items()}
        several, varying = [], set()
        for identifier, later in self._later.items():
            first = items[identifier]
            assert isinstance(first, Item)
            items[identifier] = joined = _joined([first, *later])
            varying |= {column for column, value in joined.metadata.items() if value != first.metadata.get(column)}
            if joined.labels != first.labels:
                several.append(joined)
        if several:
            self._refuse_verdicts(varying)
            warn(
                f"{name} has several rows for {len(several):,} of its files, and each gets the labels of all its rows: "
                f"{quoted(several[0].id)} is {listing(several[0].labels)}. If a file has one label, keep one row."
            )
        copies = Counter(item.source for item in items.values() if isinstance(item, Item))
        for file, count in copies.most_common(1):
            if count > 1:
                warn(
                    f"{name} has {quoted(file)} under {count} ids, which become separate items. "
                    f"To join the rows of each file, pass {option('id_column', '')}."
                )
        return list(items.values())

    def _refuse_verdicts(self, varying: set[str]) -> None:
        """Open Images lists absent labels too, with a confidence of 0."""
        for column in sorted(varying.intersection(self._table.columns)):
            if {as_flag(cell.removeprefix("-")) for cell in self._table.distinct(column)} <= {True, False}:
                raise InputError(
                    f"{self._table.path} has one row for each label of a file, and {quoted(column)} may say whether "
                    "the label applies. Keep only the rows whose label applies, or else remove that column."
                )


def _place(item: Item) -> tuple[str | None, ...]:
    return item.source, item.split, item.group


def _joined(rows: list[Item]) -> Item:
    """Metadata on which the rows differ becomes a list, with one value for each row."""
    metadata: dict[str, Any] = {}
    for column in dict.fromkeys(column for row in rows for column in row.metadata):
        values = [row.metadata.get(column) for row in rows]
        if column in ("attributes", "absent"):
            metadata[column] = list(dict.fromkeys(name for names in values for name in names or ()))
        elif column == "boxes" and len(set(map(as_text, values))) > 1:
            metadata[column] = [box for boxes in values for box in boxes or ()]
        else:
            metadata[column] = values if any(value != values[0] for value in values) else values[0]
    labels = tuple(dict.fromkeys(label for row in rows for label in row.labels))
    return replace(rows[0], labels=labels, metadata=metadata)
