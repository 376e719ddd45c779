"""What a user can tell the readers. Nothing is needed unless a source is ambiguous."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from embedstore.core.records import SPLITS
from embedstore.core.spaces import Modality
from embedstore.errors import not_found
from embedstore.readers.codes import CodeNames

_CHOICES = {"modality": ("image", "audio"), "split": SPLITS, "uncertain": ("present", "absent", "skip")}


@dataclass(frozen=True, repr=False)
class ReadOptions:
    """Each field is a flag of `embedstore ingest` and a keyword of `Store.ingest`. None means "work it out".

    Args:
        layout: How to read the source, such as "folders", "manifest" or "coco".
        modality: "image" or "audio", where the source has both.
        unlabelled: Take no labels from folders or columns.
        split: The split of every item, whatever the source says.
        split_folders: Whether folders such as `train` and `test` are splits.
        root: The folder of the files that a table names.
        manifest: A table with one row for each ready vector, in order.
        path_column: The column that names the files.
        id_column: The column of ids, or "" if there is none.
        label_column: The column of labels. Several, or "FIRST..LAST", each hold a label's name or its 0/1 mark.
        split_column: The column of splits, or "" if there is none.
        group_column: The column of groups that must stay in one split, or "" if there is none.
        vector_column: The column or array of ready vectors.
        label_separator: What joins several labels in a cell. The default is "|".
        delimiter: What separates the columns: one character, "tab" or "space".
        encoding: The table's text encoding.
        sheet: The sheet of a workbook.
        header_line: The line of the column names, or 0 if there is none.
        test_fold: The folds that make the test split, where there is a fold column.
        as_in_paper: Read the paper's variant of COCO, HAM10000 or SIIM-ISIC.
        subset_seed: Fixes which images the paper's SIIM-ISIC subset draws.
        label_names: Names for coded labels: `{0: "cat", 1: "dog"}`, `["cat", "dog"]`, "0=cat,1=dog" or a list's file.
        split_names: The split that each code stands for, in the same forms.
        uncertain: How to read -1 beside 0 and 1: as "present", as "absent", or "skip" to leave the item out.

    Raises:
        NotFoundError: `modality`, `split` or `uncertain` is none of its choices.
    """

    layout: str | None = None
    modality: Modality | None = None
    unlabelled: bool = False
    split: str | None = None
    split_folders: bool | None = None

    root: str | Path | None = None
    manifest: str | Path | None = None
    path_column: str | None = None
    id_column: str | None = None
    label_column: str | Sequence[str] | None = None
    split_column: str | None = None
    group_column: str | None = None
    vector_column: str | None = None
    label_separator: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_line: int | None = None

    test_fold: Sequence[int] | None = None
    as_in_paper: bool = False
    subset_seed: int = 0

    label_names: CodeNames | None = None
    split_names: CodeNames | None = None
    uncertain: Literal["present", "absent", "skip"] | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise not_found(f"{name} value" if name == "uncertain" else name, str(getattr(self, name)), choices)

    def __repr__(self) -> str:
        return f"ReadOptions({', '.join(f'{name}={reprlib.repr(value)}' for name, value in self.given().items())})"

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value not in (field.default, [], ())}


DEFAULT_OPTIONS = ReadOptions()
