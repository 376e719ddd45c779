"""The skin lesion datasets: HAM10000, SIIM-ISIC 2020 and Derm7pt."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import EmbedstoreError, InputError, listing, quoted
from embedstore.feedback import warn
from embedstore.readers.codes import code
from embedstore.readers.datasets.common import (
    dataset_reader,
    dataset_source,
    files_by_stem,
    incomplete,
    main_table,
    media_root,
    other_cells,
    required_file,
)
from embedstore.readers.locate import FileFinder
from embedstore.readers.manifest import missing_file
from embedstore.readers.names import key
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import Row, Table, read_table
from embedstore.readers.tables.text import first_bytes
from embedstore.spelling import option

_MALIGNANT_DIAGNOSES = ("mel", "bcc")
_BENIGN_DIAGNOSES = ("akiec", "bkl", "df", "nv", "vasc")

_ISIC_COLUMNS = ("image_name", "patient_id", "target")
_ISIC_LABELS = {"0": "benign", "1": "malignant"}
_ISIC_SUBSET = {("train", "1"): 400, ("train", "0"): 1600, ("test", "1"): 100, ("test", "0"): 400}

# Each concept's column, and the values that show it. Only "absent" counts against it.
DERM7PT_CONCEPTS = {
    "typical pigment network": ("pigment_network", ("typical",)),
    "atypical pigment network": ("pigment_network", ("atypical",)),
    "regular streaks": ("streaks", ("regular",)),
    "irregular streaks": ("streaks", ("irregular",)),
    "regular dots and globules": ("dots_and_globules", ("regular",)),
    "irregular dots and globules": ("dots_and_globules", ("irregular",)),
    "regression structures": ("regression_structures", ("blue areas", "white areas", "combinations")),
    "blue-whitish veil": ("blue_whitish_veil", ("present",)),
}


def read_ham10000(path: Path, options: ReadOptions) -> Source:
    places = ("HAM10000_metadata.csv", "HAM10000_metadata.tab", "HAM10000_metadata")
    table = main_table("HAM10000", path, ("lesion_id", "image_id", "dx"), *places)
    root = media_root(path, options)
    files = files_by_stem(root, "image")

    def items() -> Iterator[Item | Failure]:
        for line, cells in table:
            name, label = cells["image_id"], key(cells["dx"])
            if label not in _MALIGNANT_DIAGNOSES + _BENIGN_DIAGNOSES:
                raise InputError(
                    f"{table.where(line)} has {quoted(cells['dx'])}, which is no diagnosis of HAM10000. "
                    f"Download the table again, or pass {option('layout', 'manifest')}."
                )
            if options.as_in_paper:
                label = "malignant" if label in _MALIGNANT_DIAGNOSES else "benign"
            file = files.get(name)
            if file:
                yield Item(file, file, (label,), None, cells["lesion_id"], other_cells(cells, "lesion_id", "image_id"))
            else:
                yield missing_file(name, f"{name}.jpg", table.where(line))

    return dataset_source("HAM10000", "ham10000", path, root, "image", items())


def is_siim_isic(table: Path) -> bool:
    return _mentions(table, (*_ISIC_COLUMNS, "ISIC"))


def read_siim_isic(path: Path, options: ReadOptions) -> Source:
    """Of several tables, the last by name is read: the publisher's second version ends in `_v2`."""
    tables = sorted(filter(is_siim_isic, [*path.glob("*.csv"), *path.glob("meta*/*.csv")])) if path.is_dir() else [path]
    if not tables:
        raise incomplete("SIIM-ISIC", path / "ISIC_2020_Training_GroundTruth.csv")
    table = main_table("SIIM-ISIC", tables[-1], _ISIC_COLUMNS)
    rows = [Row(line, cells | {"target": code(cells["target"])}) for line, cells in table]
    odd = next((line for line, cells in rows if cells["target"] not in _ISIC_LABELS), None)
    if odd:
        raise InputError(f"{table.where(odd)} has a target other than 0 or 1. Download the table again.")
    splits = _isic_subset(rows, options.subset_seed) if options.as_in_paper else dict.fromkeys(row.line for row in rows)
    root = media_root(path, options)
    files = files_by_stem(root, "image")

    def item(line: int, cells: dict[str, str]) -> Item | Failure:
        name = cells["image_name"]
        file = files.get(name)
        if file:
            label, metadata = _ISIC_LABELS[cells["target"]], other_cells(cells, "image_name", "target")
            return Item(file, file, (label,), splits[line], cells["patient_id"], metadata)
        return missing_file(name, f"{name}.jpg", table.where(line))

    items = (item(line, cells) for line, cells in rows if line in splits)
    return dataset_source("SIIM-ISIC", "siim-isic", path, root, "image", items)


def _isic_subset(rows: list[Row], seed: int) -> dict[int, str]:
    """The split of each drawn line. No patient is in both, and a short table keeps the paper's proportions."""
    random = np.random.default_rng(seed)
    rows = sorted(rows, key=lambda row: row.cells["image_name"])
    targets = np.array([row.cells["target"] for row in rows])
    names, patients = np.unique([row.cells["patient_id"] for row in rows], return_inverse=True)
    scale = min(1, (targets == "1").sum() / 500, (targets == "0").sum() / 2000)
    wanted = {part: round(count * scale) for part, count in _ISIC_SUBSET.items()}

    in_test = np.zeros(len(rows), bool)
    for patient in random.permutation(len(names)):
        if all((in_test & (targets == target)).sum() >= wanted["test", target] for target in _ISIC_LABELS):
            break
        in_test |= patients == patient
    splits = {}
    for (split, target), count in wanted.items():
        pool = np.flatnonzero((in_test == (split == "test")) & (targets == target))
        splits.update({rows[position].line: split for position in random.permutation(pool)[:count]})
    if len(splits) < sum(_ISIC_SUBSET.values()):
        warn(f"The table is too short for the paper's 2,500 images, so {len(splits):,} were drawn.")
    return splits


def is_derm7pt(marker: Path) -> bool:
    if marker.name.lower() == "meta.csv":
        return _mentions(marker, ("seven_point_score", "derm"))
    return marker.name == "valid_indexes.csv" and marker.parent.name == "meta"


def read_derm7pt(path: Path, options: ReadOptions) -> Source:
    columns = ("derm", "diagnosis", *{column: None for column, _ in DERM7PT_CONCEPTS.values()})
    table = main_table("Derm7pt", path, columns, "meta/meta.csv", "meta.csv")
    splits = _derm7pt_splits(table)
    _warn_of_unknown_findings(table)
    finder = FileFinder(media_root(path, options))  # the table and the files differ in case

    def items() -> Iterator[Item | Failure]:
        for position, (line, cells) in enumerate(table):
            name = f"images/{cells['derm']}"
            metadata: dict[str, Any] = other_cells(cells, "derm", "diagnosis")
            concepts = DERM7PT_CONCEPTS.items()
            metadata["attributes"] = [
                concept for concept, (column, shown) in concepts if key(cells[column]) in map(key, shown)
            ]
            metadata["absent"] = [concept for concept, (column, _) in concepts if key(cells[column]) == "absent"]
            if str(position) not in splits:
                raise InputError(f"{table.where(line)} is in none of the *_indexes.csv files. Download them again.")
            file = finder.find(name) or finder.find(cells["derm"])
            if file:
                yield Item(file, file, (cells["diagnosis"],), splits[str(position)], None, metadata)
            else:
                yield missing_file(name, name, table.where(line))

    return dataset_source("Derm7pt", "derm7pt", path, finder.root, "image", items())


def _warn_of_unknown_findings(table: Table) -> None:
    known = {"absent", *(key(value) for _, shown in DERM7PT_CONCEPTS.values() for value in shown)}
    findings = table.distinct(*{column for column, _ in DERM7PT_CONCEPTS.values()})
    unknown = sorted(cell for cell in findings if key(cell) not in known)
    if unknown:
        warn(f"{table.path.name} has the findings {listing(unknown)}, which count neither for nor against a concept.")


def _derm7pt_splits(table: Table) -> dict[str, str]:
    """By the row's position in the table, from 0."""
    splits: dict[str, str] = {}
    for name, split in (("train", "train"), ("valid", "val"), ("test", "test")):
        indexes = read_table(required_file("Derm7pt", table.path.parent, f"{name}_indexes.csv"), expect=["indexes"])
        column = indexes.require("indexes")
        for line, cells in indexes:
            if splits.setdefault(code(cells[column]), split) != split:
                raise InputError(f"{indexes.where(line)} has a row that is in another split too. Download it again.")
    return splits


def _mentions(table: Path, words: tuple[str, ...]) -> bool:
    """A cheap look at the start of a file, which may be any CSV in a user's folder."""
    try:
        start = key(first_bytes(table).decode(errors="ignore"))
    except EmbedstoreError:
        return False
    return all(key(word) in start for word in words)


_OPTIONS = ("root", "as_in_paper")
HAM10000 = dataset_reader("ham10000", read_ham10000, ("ham10000_metadata*", "ham10000_images*"), options=_OPTIONS)
SIIM_ISIC = dataset_reader("siim-isic", read_siim_isic, ("*.csv",), is_siim_isic, (*_OPTIONS, "subset_seed"))
DERM7PT = dataset_reader("derm7pt", read_derm7pt, ("meta.csv", "*_indexes.csv"), is_derm7pt)
