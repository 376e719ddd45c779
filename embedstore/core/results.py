"""What the calls of a store return, whether it is local or served."""

from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from embedstore.core.records import Failure, Role
from embedstore.core.spaces import Modality, Space
from embedstore.errors import counted


@dataclass(frozen=True, repr=False)
class DatasetInfo:
    """One dataset. `labels` and `splits` count its items."""

    name: str
    items: int
    labels: dict[str, int]
    splits: dict[str, int]
    automatic_split: bool
    modality: Modality
    role: Role
    layout: str
    version: int
    spaces: list[Space]
    with_media: int  # how many items have a file or stored bytes, and so a thumbnail
    given_splits: list[str] = field(default_factory=list)  # those that the source itself named
    multilabel: bool = False  # some item has several labels

    def __repr__(self) -> str:
        return f"<DatasetInfo {self.name!r}: {counted(self.items)}, {counted(len(self.labels), 'label')}>"


@dataclass(frozen=True, repr=False)
class IngestResult:
    """What an ingest did, and the state in which it left the dataset."""

    dataset: str
    backbone: str
    items: int  # in the dataset now
    embedded: int  # backbone passes
    imported: int  # ready vectors that were new
    reused: int
    failed: list[Failure]
    renamed: int = 0
    removed: int = 0
    absent: int = 0  # kept, though the source no longer has them
    labels: dict[str, int] = field(default_factory=dict)
    splits: dict[str, int] = field(default_factory=dict)
    automatic_split: bool = False
    in_train_and_test: list[list[str]] = field(default_factory=list)  # ids with the same content
    under_two_labels: list[list[str]] = field(default_factory=list)
    groups_across_splits: list[str] = field(default_factory=list)  # such as a patient in both train and test

    def __repr__(self) -> str:
        work = f"{self.embedded:,} embedded, {self.imported:,} imported, {self.reused:,} reused"
        return f"<IngestResult {self.dataset!r}: {counted(self.items)}; {work}, {len(self.failed):,} failed>"


class DatasetEntry(TypedDict):
    """The fields of `DatasetInfo`, with the names of its backbones in place of their spaces."""

    name: str
    items: int
    labels: dict[str, int]
    splits: dict[str, int]
    automatic_split: bool
    modality: Modality
    role: Role
    layout: str
    version: int
    with_media: int
    backbones: list[str]


class BackboneEntry(TypedDict):
    name: str
    modality: Modality
    dim: int
    fingerprint: str
    declared: bool  # its vectors were imported, and its weights have not been loaded yet


class BankEntry(TypedDict):
    name: str
    size: int
    kind: str | None
    backbone: str


class SavedEntry(TypedDict):
    name: str
    backbone: str


class StoreInfo(TypedDict):
    """All that a store holds, as `embedstore info --json` prints it."""

    format: int
    datasets: list[DatasetEntry]
    backbones: list[BackboneEntry]
    banks: list[BankEntry]
    models: list[SavedEntry]
    audits: list[SavedEntry]


class Removal(TypedDict):
    removed: str  # "dataset", "items", "backbone", "bank", "model" or "audit"
    name: str
    items: NotRequired[int]
    datasets: NotRequired[list[str]]  # that a backbone was removed from


class Compaction(TypedDict):
    """Sizes are None in a bucket."""

    bytes_before: int | None
    bytes_after: int | None
    reason: NotRequired[str]  # why the store grew, or why not all could be freed


@dataclass(frozen=True)
class LabelChange:
    id: str
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Relabelling:
    """The changes of one call of `relabel`."""

    dataset: str
    number: int  # by which it can be undone; 0 where nothing changed
    time: float  # seconds since 1970
    changes: list[LabelChange]

    def __repr__(self) -> str:
        return f"<Relabelling {self.number} of {self.dataset!r}: {counted(len(self.changes))}>"

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Relabelling":
        changes = [LabelChange(one["id"], tuple(one["before"]), tuple(one["after"])) for one in fields["changes"]]
        return cls(fields["dataset"], fields["number"], fields["time"], changes)
