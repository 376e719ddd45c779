"""What a store remembers of the models behind a space: their heads, and how to load them again.

Models that differ only in their heads share a space. No saved head is ever changed, so a mimic always finds its own.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Artifact, Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import NotFoundError
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables

FIRST = ""  # the key of a space's first head, which is the only one in a store of format 1


@dataclass(frozen=True)
class Origin:
    """Empty for a space whose backbone has not loaded since its store had format 1."""

    heads: dict[str, str | None] = field(default_factory=dict)  # the key of each model's head, by the model's name
    specs: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of its spec, likewise
    latest: str | None = None  # the model that was ingested last
    probe: list[float] | None = None  # see `Signature`
    revisions: dict[str, str] = field(default_factory=dict)  # see `load_backbone`, as for the next
    averaged: bool = True
    exact: bool = False  # no file was decoded for it as formats 1 and 2 did, in a quicker way than a classifier's own

    def model(self, record: SpaceRecord, name: str | None = None) -> BackboneSpec:
        """The spec of the model with this name, or else of the one that was ingested last."""
        fields = self.specs.get(name if name in record.stamps else self.latest or "")
        return BackboneSpec(**fields) if fields else record.space.spec

    def loadable(self, record: SpaceRecord) -> list[BackboneSpec]:
        """Every spec that has given the space, its own first."""
        return list(dict.fromkeys([record.space.spec, *(BackboneSpec(**spec) for spec in self.specs.values())]))


class Origins:
    def __init__(self, tables: Tables) -> None:
        self._tables, self._artifacts = tables, tables.artifacts

    def of(self, record: SpaceRecord) -> Origin:
        if record.table not in self._artifacts.names("origin"):
            return Origin()
        return Origin(**self._artifacts.load("origin", record.table).meta)

    def head(self, record: SpaceRecord, key: str | None = None, model: str | None = None) -> Head | None:
        """The head with this key, or else that of the model with this name, or else of the model ingested last."""
        if key is None:
            origin = self.of(record)
            key = origin.heads.get(model if model in record.stamps else origin.latest or "", FIRST)
        if key is None:
            return None
        if key != FIRST and (head := self._load_head(f"{record.table}/{key}")):
            return head
        first = self._load_head(record.table)
        if key != FIRST and (first is None or first.key != key):
            raise NotFoundError(f"The store has no head {key!r} for {record.space.name}. Ingest with its checkpoint.")
        return first

    def remember(self, record: SpaceRecord, backbone: Backbone, *, latest: bool) -> Head | None:
        """Save what is new about a loaded model, and return its head. The caller holds the store's lock."""
        old, name = self.of(record), backbone.space.name
        head = self.with_stored_names(record, backbone.head, name)
        if head is not None:
            self._save_head(record, head)
        signature = getattr(backbone, "signature", None)
        origin = Origin(
            heads=old.heads | {name: head.key if head else None},
            specs=old.specs | {name: asdict(backbone.space.spec)},
            latest=name if latest else old.latest,
            probe=old.probe or (list(signature.probe) if signature else None),
            revisions=getattr(backbone, "revisions", {}) | old.revisions,
            exact=old.exact or not record.stamps,
            averaged=old.averaged and getattr(backbone, "averaged", True),
        )
        if origin != old:
            self._save(record, origin)
        return head

    def make_latest(self, record: SpaceRecord, name: str) -> None:
        with self._tables.database.writing():
            origin = self.of(record)
            if origin.latest not in (None, name) or (origin.latest is None and name in origin.heads):
                self._save(record, replace(origin, latest=name))

    def with_stored_names(self, record: SpaceRecord, head: Head | None, model: str) -> Head | None:
        """Classes that the user named once need not be named again."""
        if head is None or head.classes is not None:
            return head
        stored = self.head(record, model=model)
        return stored if stored and stored.classes and same_layer(stored, head) else head

    def _save(self, record: SpaceRecord, origin: Origin) -> None:
        self._tables.catalog.raise_format()
        self._artifacts.save("origin", Artifact(record.table, record.space, asdict(origin), {}), replace=True)

    def _save_head(self, record: SpaceRecord, head: Head) -> None:
        first = self._load_head(record.table)
        name = record.table if first is None or first.key == head.key else f"{record.table}/{head.key}"
        if name not in self._artifacts.names("head"):
            meta = {"classes": head.classes, "multilabel": head.multilabel, "imagenet": head.imagenet}
            self._artifacts.save(
                "head", Artifact(name, record.space, meta, {"weights": head.weights, "bias": head.bias})
            )

    def _load_head(self, name: str) -> Head | None:
        if name not in self._artifacts.names("head"):
            return None
        saved = self._artifacts.load("head", name)
        meta, classes = saved.meta, tuple(saved.meta["classes"] or ()) or None
        return Head(saved.arrays["weights"], saved.arrays["bias"], classes, meta["multilabel"], meta["imagenet"])


def same_layer(stored: Head, loaded: Head) -> bool:
    if (len(stored.bias), len(loaded.bias)) == (2, 1):  # a single logit is stored as its two halves once it has names
        stored = Head(2 * stored.weights[1:], 2 * stored.bias[1:])
    return Head(stored.weights, stored.bias).key == Head(loaded.weights, loaded.bias).key
