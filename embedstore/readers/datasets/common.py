"""What the readers of public datasets share: finding their files, and saying which are missing."""

import fnmatch
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, NotFoundError, quoted
from embedstore.feedback import warn
from embedstore.readers.locate import FileFinder, existing_folder
from embedstore.readers.manifest import require_files
from embedstore.readers.names import label_text, storable, tidy_name, warn_of_lookalikes
from embedstore.readers.options import ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.tables import Table, read_table
from embedstore.readers.walk import walk
from embedstore.spelling import option

_TABLE_FOLDERS = ("meta", "metadata", "annotations")


def dataset_reader(
    layout: str,
    read: Callable[[Path, ReadOptions], Source],
    markers: tuple[str, ...],
    confirm: Callable[[Path], bool] = lambda marker: True,
    options: tuple[str, ...] = ("root",),
) -> Reader:
    """`markers` are lower-case patterns of names. Any one gives the dataset away, so half a download is noticed too."""

    def recognises(request: Request) -> bool:
        path = request.path
        places = {path.parent: {path.name.lower(): path.name}}
        if path.is_dir():
            places = {folder: request.names_in(folder) for folder in (path, *(path / name for name in _TABLE_FOLDERS))}
        return any(
            confirm(folder / names[name])
            for folder, names in places.items()
            for marker in markers
            for name in fnmatch.filter(names, marker)
        )

    return Reader(layout, recognises, lambda request: read(request.path, request.options), options)


def incomplete(title: str, missing: str | Path) -> NotFoundError:
    return NotFoundError(
        f"This looks like {title}, but {missing} is missing. Download and unpack the whole dataset, or pass "
        f"{option('layout', 'folders')} to read it as class folders."
    )


def required_file(title: str, root: Path, *places: str) -> Path:
    """The first of these that exists under `root`, in any case."""
    finder = FileFinder(root)
    for place in places:
        found = finder.find(place)
        if found:
            return root / found
    raise incomplete(title, root / places[0])


def dataset_root(path: Path) -> Path:
    """The dataset's folder, given the folder itself or a table in it."""
    if path.is_dir():
        return path
    return path.parent.parent if path.parent.name in _TABLE_FOLDERS else path.parent


def media_root(path: Path, options: ReadOptions) -> Path:
    return existing_folder(options.root) if options.root else dataset_root(path)


def main_table(title: str, path: Path, columns: Sequence[str], *places: str) -> Table:
    """The table that `path` is or holds, with these columns under exactly these names."""
    file = required_file(title, path, *places) if path.is_dir() else path
    table = read_table(file, expect=columns)
    missing = [column for column in columns if not table.find(column)]
    if missing:
        raise InputError(
            f"{file} lacks the column {missing[0]!r} of {title}. Download it again, or pass "
            f"{option('layout', 'manifest')}."
        )
    return table.renamed({table.require(column): column for column in columns})


def files_by_stem(root: Path, modality: Modality) -> dict[str, str]:
    """Mirrors arrange their folders differently, and some hold two copies. The shallowest copy is taken."""
    folders = walk(root).media.get(modality, {})
    files: dict[str, str] = {}
    for folder in sorted(folders, key=lambda folder: (folder.count("/"), folder)):
        for name in folders[folder]:
            path = f"{folder}/{name}" if folder else name
            if path == storable(path):
                files.setdefault(name.rsplit(".", 1)[0], path)
    return files


def other_cells(cells: dict[str, str], *used: str) -> dict[str, str]:
    return {column: cell for column, cell in cells.items() if cell and column not in used}


def _tidied(item: Item, title: str) -> Item:
    labels = tuple(dict.fromkeys(map(tidy_name, item.labels)))
    if "" in labels:
        raise InputError(f"The label of {quoted(item.id)} has no name in the tables of {title}. Download them again.")
    return replace(item, labels=labels, group=label_text(item.group) if item.group else None)


def dataset_source(
    title: str, layout: str, path: Path, root: Path, modality: Modality, found: Iterable[Item | Failure]
) -> Source:
    items = [_tidied(item, title) if isinstance(item, Item) else item for item in found]
    warn_of_lookalikes({label for item in items if isinstance(item, Item) for label in item.labels})
    require_files(items, root, f"Unpack the files of {title} there, or give their folder with {option('root')}.")
    seen: set[str] = set()
    for item in items:
        if item.id in seen:
            raise InputError(f"{title} at {path} lists {quoted(item.id)} twice. Download its tables again.")
        seen.add(item.id)
    failures = [item for item in items if isinstance(item, Failure)]
    if failures:
        warn(f"{title} is incomplete: {len(failures):,} of {len(items):,} files are missing. {failures[0].reason}")
    name = path.name if path.is_dir() else layout
    return Source(storable(name), root, items, modality, len(items), layout)
