"""Loads backbones for a store, keeps them warm, and checks that each is the one that made the stored vectors."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from embedstore import backbones, media
from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Artifact, Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, EmbedstoreError, NotAllowedError, SpaceMismatchError
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables

SAMPLE_SIZE = 4
MIN_AGREEMENT = 0.95  # mean cosine; leaves room for another JPEG decoder or a resized copy, not for other weights


class Loader:
    def __init__(self, tables: Tables, allow_code: bool, device: str | None) -> None:
        self._tables, self._allow_code, self._device = tables, allow_code, device
        self._warm: dict[str, Backbone] = {}
        self._guard = threading.RLock()

    def known(self, spec: BackboneSpec) -> SpaceRecord | None:
        """The space that this spec would give, where that can be told without loading it."""
        if backbones.runs_code(spec):
            return None  # code can read weights from anywhere
        stamp = backbones.local_stamp(spec)
        records = self._tables.catalog.read().spaces.values()
        return next((record for record in records if record.stamps.get(str(spec)) == stamp), None)

    def require_trusted(self, spec: BackboneSpec) -> None:
        """For a spec that comes from the store and not from the user."""
        if backbones.runs_code(spec) and not self._allow_code:
            raise NotAllowedError(
                f"This would run the code that the store names, {spec}. If you trust it, pass --allow-code."
            )

    def load(self, spec: BackboneSpec, **options: Any) -> Backbone:
        """Load a spec that the user gave, or that is trusted."""
        with self._guard:
            return self.use(backbones.load_backbone(spec, device=self._device, **options))

    def use(self, backbone: Backbone) -> Backbone:
        self._warm[backbone.space.fingerprint] = backbone
        return backbone

    def warm(self, record: SpaceRecord) -> Backbone | None:
        return next((loaded for loaded in list(self._warm.values()) if loaded.space.matches(record.space)), None)

    def for_space(self, record: SpaceRecord) -> Backbone:
        """The backbone behind a stored space."""
        space = record.space
        with self._guard:
            if (backbone := self.warm(record)) is None:
                if space.spec.scheme == "vectors":
                    raise BackboneError(
                        f"Nothing says which backbone made {space.name}, so no text or file can be embedded beside it. "
                        "Ingest the vectors again with --backbone SPEC."
                    )
                self.require_trusted(space.spec)
                head = self.head(record)
                backbone = self.load(space.spec, classes=head.classes if head and not head.imagenet else None)
                if not space.matches(backbone.space):
                    raise SpaceMismatchError(
                        f"{space.name} now loads as {backbone.space.fingerprint} ({backbone.space.dim} wide), but the "
                        f"stored vectors are {space.fingerprint} ({space.dim} wide). "
                        "Restore the earlier weights, or ingest again."
                    )
            if space.declared:
                if self._tables.database.writable:
                    self.register(backbone)
                else:
                    self._check_declared(record, backbone)
            return backbone

    def record_of(self, backbone: Backbone) -> SpaceRecord | None:
        return self._tables.catalog.read().find(backbone.space)

    def register(self, backbone: Backbone) -> SpaceRecord:
        """Record a loaded backbone's space and head. A declared space is checked, then bound to these weights."""
        space, catalog = backbone.space, self._tables.catalog
        if (found := self.record_of(backbone)) and found.space.declared:
            self._check_declared(found, backbone)
        with self._tables.database.writing():
            old = catalog.register(space)
            # A local copy may have moved, so the latest way to load these weights wins over an earlier path.
            latest = space if old.space.declared or old.stamps.get(old.space.name) else old.space
            record = replace(old, space=latest, stamps=old.stamps | {space.name: backbones.local_stamp(space.spec)})
            self._save_head(record, backbone.head)
            if record != old:
                catalog.save(record)
            return record

    def _check_declared(self, record: SpaceRecord, backbone: Backbone) -> None:
        for name, dataset in self._tables.catalog.read().datasets.items():
            if record.table in dataset.spaces:
                view = self._tables.view(name, record)
                rows = view.embedded(np.flatnonzero(view.items.rows["has_media"].to_numpy()))
                rows = rows[:: max(1, len(rows) // SAMPLE_SIZE)][:SAMPLE_SIZE]
                samples = []
                for item, vector in zip(view.items.items(rows), view.read(rows), strict=True):
                    try:
                        samples.append((self._tables.media_of(item), vector))
                    except EmbedstoreError:
                        continue  # the file has gone or changed, so it proves nothing
                check_agreement(backbone, samples)

    def _save_head(self, record: SpaceRecord, head: Head | None) -> None:
        old = self.head(record)
        if head is None:
            return
        if old and head.classes in (None, old.classes) and np.array_equal(old.weights, head.weights):
            return
        meta = {"classes": head.classes, "multilabel": head.multilabel, "imagenet": head.imagenet}
        artifact = Artifact(record.table, record.space, meta, {"weights": head.weights, "bias": head.bias})
        self._tables.artifacts.save("head", artifact, replace=True)

    def head(self, record: SpaceRecord) -> Head | None:
        if record.table not in self._tables.artifacts.names("head"):
            return None
        saved = self._tables.artifacts.load("head", record.table)
        meta, classes = saved.meta, tuple(saved.meta["classes"] or ()) or None
        return Head(saved.arrays["weights"], saved.arrays["bias"], classes, meta["multilabel"], meta["imagenet"])


def embed_bytes(backbone: Backbone, datas: Sequence[bytes]) -> np.ndarray:
    vectors = [np.empty((0, backbone.space.dim), np.float32)]
    for start in range(0, len(datas), backbone.batch_size):
        batch = datas[start : start + backbone.batch_size]
        decoded = (media.decode(data, backbone.space.modality, min_side=backbone.min_side) for data in batch)
        vectors.append(backbone.embed([backbone.prepare(one) for one in decoded]))
    return np.concatenate(vectors)


def check_agreement(backbone: Backbone, samples: Sequence[tuple[bytes, np.ndarray]]) -> None:
    """Refuse imported vectors that the backbone they were declared to come from does not give."""
    if samples:
        ours = embed_bytes(backbone, [data for data, _ in samples])
        require_agreement(backbone.space, ours, np.stack([vector for _, vector in samples]))


def require_agreement(space: Space, ours: np.ndarray, theirs: np.ndarray) -> None:
    """`ours` are the backbone's own vectors of some files, and `theirs` those that were imported for them."""
    lengths = np.linalg.norm(ours, axis=1), np.linalg.norm(theirs, axis=1)
    cosine = float(np.mean((ours * theirs).sum(axis=1) / np.maximum(lengths[0] * lengths[1], 1e-12)))
    scale = float(lengths[1].mean() / max(lengths[0].mean(), 1e-12))
    if cosine < MIN_AGREEMENT or not 0.8 < scale < 1.25:
        raise SpaceMismatchError(
            f"The imported vectors do not come from {space.name}: on {len(ours)} of their files it gives "
            f"cosine {cosine:.2f} to them, and they are {scale:.2f} times as long. "
            "Import them unnormalised, with the right --backbone."
        )
