"""Hugging Face's `imagefolder` and `audiofolder`: media folders with metadata files, which may each be zipped."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import EmbedstoreError, InputError, quoted
from embedstore.feedback import warn
from embedstore.readers.archives import unpacked_copy
from embedstore.readers.card import ONE_HOT, is_metadata, with_dataset_card
from embedstore.readers.columns import COLUMN_OPTIONS, SYNONYMS, Columns, assign_columns
from embedstore.readers.folders import read_folders
from embedstore.readers.locate import FileFinder, relocate
from embedstore.readers.manifest import manifest_items, open_manifest, require_files
from embedstore.readers.names import key
from embedstore.readers.options import ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.tables import Batch, Table
from embedstore.spelling import option

_FILE = "file_name"


def _recognises(request: Request) -> bool:
    return bool(_archives(request) or (request.listing.media and next(_tables(request), None)))


def _read(request: Request) -> Source:
    """Folders give the splits, and the labels too unless the metadata has some. An item's id is its path."""
    if _archives(request):
        copy = Request(
            unpacked_copy(request.path, _archives(request)), with_dataset_card(request.path, request.options)
        )
        if not copy.listing.media:
            raise InputError(f"The archives in {request.path} hold no images or audio. Give a folder of media files.")
        for archive, split in request.listing.splits.items():
            inside = [path for path in copy.listing.media_paths() if path.startswith(f"{archive[: -len('.zip')]}/")]
            copy.listing.splits.update(dict.fromkeys(inside, split))
        return replace(_read(copy), name=request.path.name)
    options = request.options
    tables = [_one_file_a_row(table, request.path, options) for table in _tables(request)]
    found = replace(request.listing, others=[name for name in request.listing.others if not is_metadata(name)])
    if options.label_column or any(table.find(*SYNONYMS["label"].split()) for table in tables):
        source = read_folders(found, replace(options, unlabelled=True, label_names=None))
    else:
        source = read_folders(found, options)
    files = list(source.items)
    if any(isinstance(file, Item) and file.labels for file in files):
        options = replace(options, unlabelled=True, label_names=None)
    if found.splits:  # the dataset card has decided, so a column of splits is only metadata
        options = replace(options, split_column="", split_names=None)
    rows = _rows_by_file(tables, FileFinder(request.path), options)

    unlisted = [file.id for file in files if isinstance(file, Item) and file.id not in rows]
    if unlisted and any(isinstance(row, Item) and row.labels for row in rows.values()):
        warn(f"Files that no metadata file lists get no label: {len(unlisted):,}, such as {quoted(unlisted[0])}.")
    items = []
    for file in files:
        row = rows.pop(file.id, file)
        if isinstance(file, Item) and isinstance(row, Item):
            file = replace(row, labels=row.labels or file.labels, split=row.split or file.split)
        if row is not None:
            items.append(file)
    items += [row for row in rows.values() if isinstance(row, Failure)]
    return replace(source, items=items, size=len(items), layout="imagefolder")


def _rows_by_file(tables: list[Table], finder: FileFinder, options: ReadOptions) -> dict[str, Item | Failure | None]:
    """None stands for a row that the user wants left out."""
    options = replace(options, path_column=_FILE, id_column="")
    remedy = f"Start each path from its metadata file, or pass {option('layout', 'folders')} to ignore that file."
    rows: dict[str, Item | Failure | None] = {}
    for table in tables:
        names = table.distinct(_FILE)
        relocate(finder, names)
        if table.path.name.lower() == ONE_HOT and not (options.label_column or options.unlabelled):
            columns = Columns(_FILE, None, None, None, labels=(), flags=table.columns[1:], fold=None, others=())
        else:
            columns = assign_columns(table, options, needs_files=True, needs_labels=False)
        items = manifest_items(table, columns, options, finder)
        require_files(items, finder.root, remedy)
        listed = dict.fromkeys(filter(None, map(finder.find, names))) | {item.id: item for item in items}
        twice = rows.keys() & listed.keys()
        if twice:
            raise InputError(f"Two metadata files under {finder.root} describe {quoted(min(twice))}. Keep it in one.")
        rows |= listed
    return rows


def _archives(request: Request) -> list[str]:
    return [] if request.listing.media else [name for name in request.listing.others if name.lower().endswith(".zip")]


def _tables(request: Request) -> Iterator[Table]:
    for name in request.listing.others:
        if is_metadata(name):
            try:
                table = open_manifest(request.path / name, request.options)
            except EmbedstoreError:
                if name.lower().endswith(ONE_HOT) or b"file_name" in (request.path / name).read_bytes():
                    raise
                continue  # some other program's file
            if _file_columns(table):
                yield table


def _file_columns(table: Table) -> list[str]:
    return [name for name in table.columns if key(name) == "filename" or re.search("(^|_)file_names?$", name)]


def _one_file_a_row(table: Table, root: Path, options: ReadOptions) -> Table:
    """With paths that start from `root`. The files of one row become a group, so that they stay in one split."""
    file_columns = _file_columns(table)
    wanted = [table.require(options.path_column)] if options.path_column else file_columns
    others = [column for column in table.columns if column not in (*file_columns, *wanted)]
    is_grouped = (len(wanted) > 1 or wanted[0].endswith("names")) and not table.find("group", "groups")
    name = table.path.relative_to(root).as_posix()

    def batches() -> Iterator[Batch]:
        for batch in table.batches():
            cells = [(row, cell) for column in wanted for row, cell in enumerate(batch.values[column])]
            files = [(row, file) for row, cell in cells for file in (cell if isinstance(cell, list) else [cell])]
            lines = [batch.lines[row] for row, _ in files]
            values = {column: [batch.values[column][row] for row, _ in files] for column in others}
            values[_FILE] = [file and posixpath.join(posixpath.dirname(name), str(file)) for _, file in files]
            if is_grouped:
                values["group"] = [f"{name}:{line}" for line in lines]
            yield Batch(lines, dict(values))

    return replace(table, columns=(_FILE, *others, *["group"] * is_grouped), batches=batches, name=name)


_OPTIONS = (*(name for name in COLUMN_OPTIONS if name != "id_column"), "split_folders", "delimiter", "encoding")
READER = Reader("imagefolder", _recognises, _read, _OPTIONS)
