"""ESC-50 and UrbanSound8K, split along their official folds."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError
from embedstore.readers.datasets.common import (
    dataset_reader,
    dataset_source,
    files_by_stem,
    main_table,
    media_root,
    other_cells,
)
from embedstore.readers.manifest import missing_file
from embedstore.readers.options import ReadOptions
from embedstore.readers.rows import fold_number, require_folds
from embedstore.readers.tables import Table


def is_esc50(marker: Path) -> bool:
    return marker.suffix.lower() == ".csv" or _holds(marker, r"[1-5]-\d+-[A-Z]-\d+\.wav")


def is_urbansound8k(marker: Path) -> bool:
    """Without its table, the folds would pass for class folders."""
    first_fold = marker if marker.name == "fold1" else marker / "fold1"
    return marker.suffix.lower() == ".csv" or _holds(first_fold, r"\d+-\d-\d+-\d+\.wav")


def _holds(folder: Path, pattern: str) -> bool:
    clip = next(folder.glob("[!.]*.wav"), None)
    return bool(clip and re.fullmatch(pattern, clip.name))


def read_esc50(path: Path, options: ReadOptions) -> Source:
    table = main_table("ESC-50", path, ("filename", "fold", "category", "src_file"), "meta/esc50.csv", "esc50.csv")
    root = media_root(path, options)
    items = _clips(table, root, "filename", "category", "src_file", options.test_fold or (5,))
    return dataset_source("ESC-50", "esc50", path, root, "audio", items)


def read_urbansound8k(path: Path, options: ReadOptions) -> Source:
    places = ("metadata/UrbanSound8K.csv", "UrbanSound8K.csv")
    table = main_table("UrbanSound8K", path, ("slice_file_name", "fold", "fsID"), *places)
    root = media_root(path, options)
    label = table.require("class", "class_name")
    items = _clips(table, root, "slice_file_name", label, "fsID", options.test_fold or (9, 10))
    return dataset_source("UrbanSound8K", "urbansound8k", path, root, "audio", items)


def _clips(
    table: Table, root: Path, name: str, label: str, recording: str, test_folds: Sequence[int]
) -> Iterator[Item | Failure]:
    """Slices of one recording form a group, so that validation folds never part them."""
    files, folds = files_by_stem(root, "audio"), set()
    for line, cells in table:
        if not (cells[label] and cells["fold"]):
            raise InputError(f"{table.where(line)} lacks its class or fold, so it may be cut short. Download it again.")
        fold, file = fold_number(table, line, cells["fold"]), files.get(cells[name].rsplit(".", 1)[0])
        folds.add(fold)
        if file:
            split = "test" if fold in test_folds else "train"
            yield Item(file, file, (cells[label],), split, cells[recording], other_cells(cells, name, label, recording))
        else:
            yield missing_file(cells[name], cells[name], table.where(line))
    if folds.isdisjoint(test_folds):
        require_folds(table, test_folds, folds)


_OPTIONS = ("root", "test_fold")
ESC50 = dataset_reader("esc50", read_esc50, ("esc50.csv", "audio"), is_esc50, _OPTIONS)
URBANSOUND8K = dataset_reader(
    "urbansound8k", read_urbansound8k, ("urbansound8k.csv", "audio", "fold1"), is_urbansound8k, _OPTIONS
)
