"""What a user can tell the readers. Nothing is needed unless a source is ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from embedstore.core.records import SPLITS
from embedstore.core.spaces import Modality
from embedstore.errors import not_found


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a flag of `embedstore ingest` and a keyword of `Store.ingest`. None means "work it out"."""

    layout: str | None = None
    modality: Modality | None = None
    unlabelled: bool = False
    split: str | None = None  # of every item, whatever the source says
    split_folders: bool | None = None

    root: str | Path | None = None  # where the files that a table names are
    manifest: str | Path | None = None  # for the rows of an array
    path_column: str | None = None
    id_column: str | None = None
    label_column: str | Sequence[str] | None = None  # several are one 0/1 column per label
    split_column: str | None = None
    group_column: str | None = None
    vector_column: str | None = None
    label_separator: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header_line: int | None = None  # 0 for no header

    test_fold: Sequence[int] | None = None
    as_in_paper: bool = False
    subset_seed: int = 0

    def __post_init__(self) -> None:
        if self.modality not in (None, "image", "audio"):
            raise not_found("modality", str(self.modality), ["image", "audio"])
        if self.split not in (None, *SPLITS):
            raise not_found("split", str(self.split), SPLITS)


DEFAULT_OPTIONS = ReadOptions()
