"""Loads backbones for a store, keeps them warm, and checks that each is the one that made the stored vectors."""

import copy
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from embedstore import backbones
from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import Signature
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, EmbedstoreError, NotAllowedError, SpaceMismatchError, StoreError
from embedstore.feedback import note, warn
from embedstore.resolve.agreement import check_declared
from embedstore.resolve.origins import FIRST, Origin, Origins
from embedstore.spelling import option
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables


class Loader:
    def __init__(self, tables: Tables, allow_code: bool, device: str | None) -> None:
        self._tables, self._allow_code, self.device = tables, allow_code, device
        self.origins = Origins(tables)
        self._warm: dict[str, Backbone] = {}
        self._recorded: set[str] = set()  # since a caller's record may be older than its registering
        self._guard = threading.RLock()

    def on_cpu(self) -> "Loader":
        """For a process that only checks a backbone, which others then run."""
        return Loader(self._tables, self._allow_code, "cpu")

    def known(self, spec: BackboneSpec) -> SpaceRecord | None:
        """The space that this spec would give, where that can be told without loading it."""
        return None if backbones.runs_code(spec) else self.last_given_by(spec)  # code can read weights from anywhere

    def last_given_by(self, spec: BackboneSpec) -> SpaceRecord | None:
        """The space that this spec gave while its files were as they are now."""
        stamp = backbones.local_stamp(spec)
        return next((record for record in self.records() if record.stamps.get(str(spec)) == stamp), None)

    def require_trusted(self, spec: BackboneSpec) -> None:
        """For a spec that comes from the store and not from the user."""
        if backbones.runs_code(spec) and not self._allow_code:
            raise NotAllowedError(
                f"This would run the code that the store names, {spec}. "
                f"If you trust it, pass {option('allow_code', True)}."
            )

    def load(
        self, spec: BackboneSpec, preferred: Collection[str] = (), earlier: SpaceRecord | None = None, **options: Any
    ) -> Backbone:
        """Load a spec that the user gave, or that is trusted, in the way that gave its `earlier` space.

        `preferred` is as for `use`, and `options` as for `load_backbone`.
        """
        with self._guard:
            note(f"Loading {spec}")
            same_name = (record for record in reversed(self.records()) if str(spec) in record.stamps)
            earlier = earlier or self.last_given_by(spec) or next(same_name, None)
            origin = self.origins.of(earlier) if earlier else Origin()
            like = earlier or next((record for record in self.records() if record.space.spec == spec), None)
            options["like"] = like and like.space

            def attempt(**further: Any) -> Backbone:
                return self.use(backbones.load_backbone(spec, device=self.device, **options, **further), preferred)

            try:
                backbone = attempt(revisions=origin.revisions)
            except BackboneError:
                if not origin.revisions:
                    raise
                backbone = attempt()  # the commit is out of reach; the weights may be the same
            may_be_plain = spec.checkpoint and (origin.probe is None or not origin.averaged)
            if earlier and may_be_plain and not earlier.space.matches(backbone.space):
                plain = attempt(averaged=False)  # as a store of format 1 read its checkpoint
                backbone = plain if earlier.space.matches(plain.space) else backbone
            if not getattr(backbone, "averaged", True):
                warn(f"The stored vectors came from the last weights of {spec.checkpoint}, so those stay in use.")
            if device := getattr(backbone, "device", None):
                note(f"Running on {device}")
            return backbone

    def use(self, backbone: Backbone, preferred: Collection[str] = ()) -> Backbone:
        """Keep a backbone warm, as a member of the stored space whose vectors it gives.

        A store of format 1 has a space for every head, so several may fit. Those in the tables `preferred` come first.
        """
        if signature := getattr(backbone, "signature", None):
            backbone = copy.copy(backbone)  # the caller's may serve other stores
            bound = [record for record in self.records() if not record.space.declared]
            bound.sort(key=lambda record: (record.table not in preferred, not record.space.matches(signature.space)))
            shared = next((record for record in bound if self._gives_as_recorded(signature, record)), None)
            if shared:
                backbone.space = replace(shared.space, spec=signature.space.spec)
            elif any(record.space.matches(signature.space) for record in bound):
                backbone.space = signature.set_apart()
            else:
                backbone.space = signature.space
        self._warm[backbone.space.fingerprint] = backbone
        return backbone

    def gives(self, signature: Signature, record: SpaceRecord) -> bool:
        """Whether a model gives this space's vectors. For imported ones, that may load the model that they name."""
        space = record.space
        if space.declared and space.spec == signature.space.spec:
            return signature.same_settings(space)
        if self._gives_as_recorded(signature, record):
            return True
        return _only_imported(record) and bool(_same_but_for_heads(signature, space, lambda: self.for_space(record)))

    def with_imported(self, backbone: Backbone, preferred: Collection[str] = ()) -> Backbone:
        """Like `use`, and also finds vectors that were imported under the name of the same model with another head."""
        signature = getattr(backbone, "signature", None)
        if signature and self.record_of(backbone) is None:
            imported = filter(_only_imported, self.records())
            if any(self.gives(signature, record) for record in imported):  # which records that space's own head
                return self.use(backbone, preferred)
        return backbone

    def model_behind(self, space: Space, backbone: Backbone) -> Backbone | None:
        """The model that a file of vectors names, if it differs from this one only in its head."""

        def load() -> Backbone:
            self.require_trusted(space.spec)
            named = self.load(space.spec)
            space.require(named.space, "the file", "what loads under that name")
            return named

        signature = getattr(backbone, "signature", None)
        return _same_but_for_heads(signature, space, load) if signature else None

    def _gives_as_recorded(self, signature: Signature, record: SpaceRecord) -> bool:
        if record.space.declared or not signature.same_settings(record.space):
            return False
        return signature.gives(record.space, self.origins.head(record, FIRST), self.origins.of(record).probe)

    def warm(self, record: SpaceRecord) -> Backbone | None:
        return next((loaded for loaded in list(self._warm.values()) if loaded.space.matches(record.space)), None)

    def for_space(self, record: SpaceRecord) -> Backbone:
        """The backbone behind a stored space."""
        with self._guard:
            backbone, writable = self.warm(record) or self._load_again(record), self._tables.database.writable
            if record.space.declared and writable:
                self.register(backbone, latest=False)
            elif record.space.declared:
                check_declared(self._tables, record, backbone)
            elif writable and _only_imported(record) and record.table not in self._recorded:
                with suppress(StoreError):  # a full disk is no reason to withhold the model
                    self.register(backbone, latest=False)
            return backbone

    def record_of(self, backbone: Backbone) -> SpaceRecord | None:
        return self._tables.catalog.read().find(backbone.space)

    def register(self, backbone: Backbone, *, latest: bool = True) -> SpaceRecord:
        """Record a loaded backbone's space and head. A declared space is checked, then bound to these weights.

        `latest` makes its head the one that the space stands for from now on.
        """
        space, catalog = backbone.space, self._tables.catalog
        found = self.record_of(backbone)
        if found and found.space.declared:
            check_declared(self._tables, found, backbone)
        with self._tables.database.writing():
            old = catalog.register(space)
            # A local copy may have moved, so the latest way to load these very weights wins over an earlier path.
            moved = old.stamps.get(old.space.name) and getattr(backbone, "signature", backbone).space == space
            record = replace(old, space=space if old.space.declared or moved else old.space)
            self.origins.remember(old, backbone, latest=latest)
            record = replace(record, stamps=old.stamps | {space.name: backbones.local_stamp(space.spec)})
            if record != old:
                catalog.save(record)
            self._recorded.add(record.table)
            return record

    def records(self) -> list[SpaceRecord]:
        return list(self._tables.catalog.read().spaces.values())

    def _load_again(self, record: SpaceRecord) -> Backbone:
        """Try each model that has given the space. If none does now, raise what went wrong with the first."""
        space, failures = record.space, []
        if space.spec.scheme == "vectors":
            raise BackboneError(
                f"Nothing says which backbone made {space.name}, so no text or file can be embedded beside it. "
                f"Ingest the vectors again with {option('backbone')}."
            )
        for spec in self.origins.of(record).loadable(record):
            try:
                self.require_trusted(spec)
                backbone = self.load(spec, [record.table], earlier=record)
                if space.matches(backbone.space):
                    return self._with_stored_head(backbone, record)
                raise SpaceMismatchError(
                    f"{spec} now loads as {backbone.space.fingerprint} ({backbone.space.dim} wide), but the stored "
                    f"vectors are {space.fingerprint} ({space.dim} wide). Restore the earlier model, or ingest again."
                )
            except EmbedstoreError as error:
                failures.append(error)
        raise failures[0]

    def _with_stored_head(self, backbone: Backbone, record: SpaceRecord) -> Backbone:
        backbone.head = self.origins.with_stored_names(record, backbone.head, backbone.space.name)
        return backbone


def _only_imported(record: SpaceRecord) -> bool:
    """Whether the space's model has never loaded here, so that the store lacks its head."""
    return not record.stamps


def _same_but_for_heads(signature: Signature, space: Space, load: Callable[[], Backbone]) -> Backbone | None:
    """The space's own model, if it gives the signature's vectors. Only one of the same architecture is loaded."""
    if signature.same_settings(space) and _architecture(space.spec) == _architecture(signature.space.spec):
        with suppress(EmbedstoreError):
            named = load()
            theirs = getattr(named, "signature", None)
            if theirs and signature.gives(theirs.space, named.head, theirs.probe):
                return named
    return None


def _architecture(spec: BackboneSpec) -> str:
    """The name without timm's tag for its weights."""
    return spec.name.partition(".")[0] if spec.scheme == "timm" and "/" not in spec.name else spec.name
