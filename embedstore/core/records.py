"""The plain data that passes between readers, the store and its users."""

import hashlib
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any, Literal

import numpy as np

from embedstore.core.spaces import BackboneSpec, Modality, Space
from embedstore.errors import counted, listing

UPLOAD = "upload"  # the layout of files that were sent to a server
SPLITS = ("train", "val", "test")
Role = Literal["data", "examples"]  # examples are for CAVs, and never count as a choice of dataset


@dataclass(frozen=True, slots=True)
class Item:
    """One image or clip. Readers give it a file, bytes or a vector; the store adds the content hash."""

    id: str
    source: str | None = None  # the file: absolute, or relative to the dataset's root with forward slashes
    labels: tuple[str, ...] = ()
    split: str | None = None  # one of SPLITS
    group: str | None = None  # items of a group, such as one patient's, stay in one split
    metadata: Mapping[str, Any] = field(default_factory=dict)  # JSON values
    content_hash: str | None = None
    data: bytes | None = field(default=None, repr=False, compare=False)  # encoded media that has no file of its own
    vector: np.ndarray | None = field(default=None, repr=False, compare=False)  # computed elsewhere

    def __repr__(self) -> str:
        """Metadata is cut short, since one item of CUB lists hundreds of attributes."""
        shown = {"labels": self.labels, "split": self.split, "group": self.group, "metadata": self.metadata}
        parts = [f"{name}={reprlib.repr(value)}" for name, value in shown.items() if value]
        return f"Item({', '.join([repr(self.id), *parts])})"


@dataclass(frozen=True)
class Failure:
    """An item that was left out, and why."""

    id: str
    reason: str


@dataclass(frozen=True)
class Source:
    """What a reader found. `items` may be lazy and is read once; its ids are unique."""

    name: str  # the default name of the dataset
    root: Path | None
    items: Iterable[Item | Failure]
    modality: Modality | None = None  # None where ready vectors do not tell
    size: int | None = None  # for the progress bar
    layout: str = "items"
    role: Role = "data"
    ready_vectors: bool = False  # every item has a `vector`
    space: Space | None = None  # of ready vectors whose file says where they came from

    def __repr__(self) -> str:
        size = "" if self.size is None else f", {counted(self.size)}"
        return f"<Source {self.name!r}: {self.layout}{size}>"


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Vectors with their items' ids and labels, row for row. The store returns them ordered by id."""

    ids: np.ndarray  # of str
    vectors: np.ndarray  # float32, as the backbone gave them
    labels: Sequence[tuple[str, ...]]
    splits: np.ndarray  # of str
    groups: np.ndarray  # of int; rows that share a group or their content have the same number
    hashes: np.ndarray  # of str: each row's content hash
    space: Space
    dataset: str = ""
    version: int = 0  # of the dataset's table
    automatic_split: bool = False  # ingest chose the test rows

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Embeddings of {self.dataset!r}: {len(self):,} × {self.space.dim} in {self.space.name}>"

    @property
    def classes(self) -> list[str]:
        return sorted({label for labels in set(self.labels) for label in labels})

    @property
    def multilabel(self) -> bool:
        return any(len(labels) > 1 for labels in self.labels)

    def has_label(self, label: str) -> np.ndarray:
        return np.fromiter((label in labels for labels in self.labels), bool, len(self))

    def take(self, rows: np.ndarray | Sequence[int]) -> "Embeddings":
        """The rows at these positions, or under this boolean mask."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp)
        return replace(
            self,
            ids=self.ids[rows],
            vectors=self.vectors[rows],
            labels=[self.labels[row] for row in rows.tolist()],
            splits=self.splits[rows],
            groups=self.groups[rows],
            hashes=self.hashes[rows],
        )

    def split(self, *names: str) -> "Embeddings":
        return self.take(np.isin(self.splits, names))


def unstored_embeddings(items: Sequence[Item], space: Space, name: str) -> Embeddings:
    """Of items that carry their own vector and content hash. They count as test rows unless they say otherwise."""
    return Embeddings(
        ids=np.array([item.id for item in items], object),
        vectors=np.array([item.vector for item in items], np.float32).reshape(-1, space.dim),
        labels=[item.labels for item in items],
        splits=np.array([item.split or "test" for item in items], object),
        groups=np.arange(len(items)),
        hashes=np.array([item.content_hash for item in items], object),
        space=space,
        dataset=name,
    )


@dataclass(frozen=True, eq=False)
class Head:
    """A backbone's own linear classifier on the stored vectors."""

    weights: np.ndarray  # outputs × dim
    bias: np.ndarray
    classes: tuple[str, ...] | None = None  # None where nothing names the outputs
    multilabel: bool = False
    imagenet: bool = False  # the outputs are ImageNet-1k's classes, in the usual order

    def __post_init__(self) -> None:
        if self.classes is not None:  # NumPy's strings print differently, which would change the key
            object.__setattr__(self, "classes", tuple(map(str, self.classes)))

    def __repr__(self) -> str:
        names = f": {listing(self.classes, 3)}" if self.classes else ""
        return f"<Head with {counted(len(self.weights), 'output')}{names}>"

    @property
    def key(self) -> str:
        """Tells this head from the others of its space. A mimic records it, to find the head that it was fitted to."""
        running = hashlib.sha256(repr((self.classes, self.multilabel)).encode())
        for values in (self.weights, self.bias):
            running.update(np.ascontiguousarray(values, np.float32).tobytes())
        return running.hexdigest()[:12]

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weights.T + self.bias


@dataclass(frozen=True, eq=False)
class Classifier:
    """A user's own model on a stored dataset: the space that holds its vectors, and its last layer."""

    dataset: str
    space: Space
    head: Head
    spec: BackboneSpec  # loads this very model; the space is named after the first one that gave its vectors

    def __repr__(self) -> str:
        return f"Classifier({str(self.spec)!r}, {len(self.head.bias):,} outputs, dataset={self.dataset!r})"

    @property
    def checkpoint(self) -> str | None:
        return self.spec.checkpoint

    @property
    def name(self) -> str:
        """The name of its file or module, or else its spec."""
        scheme, _, target = self.spec.name.partition(":")
        own = self.checkpoint or (target if scheme in ("onnx", "module") else None)
        return PurePath(own).name if own else self.spec.name

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The `meta` and `arrays` of an artifact in its space."""
        head = self.head
        meta: dict[str, Any] = {"outputs": head.classes, "multilabel": head.multilabel, "checkpoint": self.checkpoint}
        meta |= {"dataset": self.dataset, "spec": asdict(self.spec)}
        return meta, {"head.weights": head.weights, "head.bias": head.bias}

    @classmethod
    def from_saved(cls, saved: "Artifact") -> "Classifier":
        meta, arrays = saved.meta, saved.arrays
        head = Head(arrays["head.weights"], arrays["head.bias"], meta["outputs"] or None, meta["multilabel"])
        spec = BackboneSpec(**meta["spec"]) if "spec" in meta else saved.space.spec
        return cls(meta["dataset"], saved.space, head, replace(spec, checkpoint=meta["checkpoint"]))


@dataclass(frozen=True, eq=False)
class Artifact:
    """Arrays and JSON saved under a name: a bank, a model, a text map."""

    name: str
    space: Space
    meta: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"<Artifact {self.name!r} in {self.space.name}, with {counted(len(self.arrays), 'array')}>"


@dataclass(frozen=True)
class Hit:
    """An item that a search found."""

    id: str
    score: float
    labels: tuple[str, ...]
    split: str


@dataclass(frozen=True)
class ConceptHit:
    """A concept that is close to a query."""

    concept: str
    bank: str
    score: float
