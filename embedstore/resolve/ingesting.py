"""Which model an ingest uses, and which stored space its vectors join."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from embedstore import backbones, media
from embedstore.backbones.protocols import Backbone
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.records import Item
from embedstore.core.spaces import BackboneSpec, Modality, Space
from embedstore.errors import BackboneError, InputError, MediaError, only_choice
from embedstore.feedback import note, warn
from embedstore.io.privacy import with_folders
from embedstore.resolve.agreement import SAMPLE_SIZE, check_agreement
from embedstore.resolve.choices import labelled, spaces_in_use, spelled_out
from embedstore.resolve.loading import Loader
from embedstore.resolve.preprocessing import announce, as_known, check_once, load_as_known
from embedstore.spelling import option
from embedstore.storage.catalog import Contents, SpaceRecord

_OTHER_MODELS = {"image": "timm:resnet18.a1_in1k", "audio": "hf:openai/whisper-tiny"}


@dataclass(frozen=True)
class Destination:
    """The space that an ingest embeds into. Loading and recording wait until something needs them."""

    space: Space
    record: SpaceRecord | None
    load: Callable[[], Backbone]
    register: Callable[[], SpaceRecord]
    batch_size: int = 4  # until the backbone is loaded and says better


@dataclass(frozen=True)
class BackboneChoice:
    backbone: str | Backbone | None = None
    checkpoint: str | None = None
    layer: str | None = None
    precision: str | None = None
    classes: Sequence[str] | None = None
    preprocessing: Preprocessing = field(default_factory=Preprocessing)

    @property
    def changes_spec(self) -> list[str]:
        """The given options that describe a model."""
        own = {"checkpoint": self.checkpoint, "layer": self.layer, "precision": self.precision}
        return [name for name, value in (own | self.preprocessing.given()).items() if value]

    @property
    def is_given(self) -> bool:
        """Whether the user named a model, and did not just leave the stored one in use."""
        return self.backbone is not None or self.checkpoint is not None or self.classes is not None

    def spec(self, name: str) -> BackboneSpec:
        precision, settings = self.precision or "float32", self.preprocessing.given()
        return backbones.parse_spec(name, checkpoint=self.checkpoint, layer=self.layer, precision=precision, **settings)

    def applied_to(self, stored: BackboneSpec) -> BackboneSpec:
        """What is not given stays as it is, so that another layer is read from the same checkpoint."""
        spec = self.spec(stored.name) if self.checkpoint else replace(stored, **self.preprocessing.as_text())
        return replace(spec, layer=self.layer or stored.layer, precision=self.precision or stored.precision)


class Chooser:
    """Turns what the user said about the backbone into a space, loading a model only where that is needed."""

    def __init__(self, contents: Contents, loader: Loader, dataset: str, choice: BackboneChoice) -> None:
        self._contents, self._loader, self._choice = contents, loader, choice
        self.model_name = ""  # once registered; a space that several heads share is named after its first
        self._first_model: Backbone | None = None  # that a file of vectors names, where the user gave another head
        self._own = contents.datasets[dataset].spaces if dataset in contents.datasets else []
        self._named = spelled_out(contents, choice.backbone) if isinstance(choice.backbone, str) else None

    def for_media(self, modality: Modality, first: list[Item], more: Callable[[], Sequence[Item]]) -> Destination:
        """`first` are a few of the items. `more` reads many, for checking a checkpoint's preprocessing."""
        choice, loader = self._choice, self._loader
        if choice.backbone is None or isinstance(choice.backbone, str):
            stored = self._named if choice.backbone else self._only_stored(modality)
            spec = self._spec(stored, choice.backbone or backbones.default_backbone(modality))
            known = self._known(spec, stored)
            if known and known.space.modality == modality and choice.classes is None:
                announce(spec, known.space)
                return Destination(known.space, known, lambda: loader.for_space(known), lambda: self._use(known, spec))
            backbone, unstated = self._load_for_media(spec, stored, modality, first)
            announce(spec, backbone.space)
            check_once(loader, backbone, unstated if modality == "image" else (), more, _bytes_of)
        else:
            backbone = loader.use(choice.backbone, self._own)
        if backbone.space.modality != modality:
            raise InputError(
                f"{backbone.space.name} embeds {backbone.space.modality}, but the source holds {modality}. "
                f"Try {option('backbone', backbones.default_backbone(modality))}."
            )
        if (agreement := getattr(backbone, "agreement", None)) is not None:
            precision = backbone.space.spec.precision
            note(f"On a sample, {precision} vectors have mean cosine {agreement:.3f} to full precision.")
        joined = loader.with_imported(backbone, self._own)
        record = loader.record_of(joined)
        return Destination(joined.space, record, lambda: joined, lambda: self.register(joined), joined.batch_size)

    def for_ready_vectors(
        self, first: list[Item], of_file: Space | None
    ) -> tuple[Space | BackboneSpec | None, Backbone | None]:
        """Where the user says that ready vectors came from, and that model if its head is wanted."""
        choice, named = self._choice, self._named
        if choice.backbone is None:
            return None, None
        if not isinstance(choice.backbone, str):
            if choice.backbone.head is None:
                return choice.backbone.space.spec, None
            backbone = self._loader.use(choice.backbone, self._own)
        else:
            spec = self._spec(named, choice.backbone)
            loaded = self._load_for_head(spec) if choice.checkpoint or choice.classes is not None else None
            if loaded is None:
                known = named if named and not choice.changes_spec else self._loader.known(spec)
                return known.space if known and (named or known.space.spec != spec) else spec, None
            backbone = loaded
        if not isinstance(backbone, backbones.Recorded):
            check_agreement(backbone, _with_files(first, backbone))
        backbone = self._loader.with_imported(backbone, self._own)
        if of_file and not of_file.matches(backbone.space):
            stored = [record.space for record in self._contents.spaces.values()]
            of_file = with_folders(of_file, stored, replace(backbone.space.spec, checkpoint=None))
            self._first_model = self._loader.model_behind(of_file, backbone)
        return (self._first_model or backbone).space, backbone

    def register(self, backbone: Backbone) -> SpaceRecord:
        if self._first_model:
            backbone = self._loader.use(backbone, [self._loader.register(self._first_model, latest=False).table])
        found = self._loader.record_of(backbone)
        before = self._loader.origins.head(found) if found else None
        record = self._loader.register(backbone, latest=self._choice.is_given)
        self.model_name = backbone.space.name
        after = self._loader.origins.head(record)
        if before and after and not np.array_equal(before.weights, after.weights):
            note(
                "Only the head is new, so the stored vectors, banks and text maps are shared. "
                "New mimics will follow this head, and existing ones keep theirs."
            )
        return record

    def _use(self, record: SpaceRecord, spec: BackboneSpec) -> SpaceRecord:
        if self._choice.is_given and str(spec) in record.stamps:
            self._loader.origins.make_latest(record, str(spec))
            self.model_name = str(spec)
        return record

    def _spec(self, stored: SpaceRecord | None, typed: str) -> BackboneSpec:
        if stored is None:
            return as_known(self._loader, self._choice.spec(typed))
        origin = self._loader.origins.of(stored)
        if not self._choice.is_given and not self._choice.changes_spec:  # any model of the space will do
            return next(filter(self._loader.known, origin.loadable(stored)), stored.space.spec)
        spec = self._choice.applied_to(origin.model(stored, typed if self._choice.backbone else None))
        return as_known(self._loader, spec) if self._choice.checkpoint else spec

    def _known(self, spec: BackboneSpec, stored: SpaceRecord | None) -> SpaceRecord | None:
        # SPEC@FINGERPRINT means those very weights, whatever the spec loads now.
        pinned = stored and self._choice.backbone == f"{stored.space.name}@{stored.space.fingerprint}"
        if stored and pinned and stored.space.spec == spec and not stored.space.declared:
            return stored
        return self._loader.known(spec)

    def _only_stored(self, modality: Modality) -> SpaceRecord | None:
        """The dataset's one backbone, or else the store's one for that modality."""
        for records in ([self._contents.spaces[table] for table in self._own], spaces_in_use(self._contents)):
            loadable = [record for record in records if record.space.spec.scheme != "vectors"]
            # One spec with several sets of weights is one choice: whichever it loads now.
            specs = {record.space.spec: record for record in loadable if record.space.modality == modality}
            if choices := labelled(specs.values()):
                return choices[only_choice("backbone", choices, "")]
        return None

    def _load_for_media(
        self, spec: BackboneSpec, stored: SpaceRecord | None, modality: Modality, first: list[Item]
    ) -> tuple[Backbone, Collection[str]]:
        if stored and spec.scheme == "module":
            return self._loader.for_space(stored), ()
        if stored:
            self._loader.require_trusted(spec)
        try:
            return load_as_known(
                self._loader,
                spec,
                self._own,
                classes=self._choice.classes,
                calibration=lambda: _decoded(first, modality),
            )
        except BackboneError as error:
            if self._choice.backbone or stored:
                raise
            other = option("backbone", _OTHER_MODELS[modality])
            raise BackboneError(f"{error} Or use another model than the default, such as {other}.") from error

    def _load_for_head(self, spec: BackboneSpec) -> Backbone | None:
        """The vectors are worth having even where their model does not load."""
        if self._named:
            self._loader.require_trusted(spec)
        try:
            return self._loader.load(spec, self._own, classes=self._choice.classes)
        except BackboneError as error:
            warn(f"The vectors are imported without the model's head, so nothing can mimic it yet. {error}")
            return None


def _bytes_of(item: Item) -> bytes:
    return item.data or media.read_file(item.source or "")


def _with_files(items: list[Item], backbone: Backbone) -> list[tuple[bytes, np.ndarray]]:
    """A few of the items' files that can be decoded, each with the vector that it came with."""
    samples = []
    for item in items:
        if item.vector is not None and item.vector.shape == (backbone.space.dim,) and (item.data or item.source):
            with suppress(MediaError):
                data = _bytes_of(item)
                media.decode(data, backbone.space.modality, min_side=backbone.min_side)
                samples.append((data, item.vector))
        if len(samples) == SAMPLE_SIZE:
            break
    return samples


def _decoded(items: list[Item], modality: Modality) -> list[media.Media]:
    decoded = []
    for item in items:
        with suppress(MediaError):
            decoded.append(media.decode(_bytes_of(item), modality, min_side=512))
    return decoded
