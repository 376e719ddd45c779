"""One ingest, from choosing the backbone to the dataset's new version."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from embedstore import backbones, media
from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import BackboneSpec, Modality, Space
from embedstore.errors import BackboneError, InputError, MediaError, only_choice
from embedstore.feedback import note, progress
from embedstore.ingest.embedding import Destination, MediaIngest
from embedstore.ingest.importing import declared_space, import_vectors, register_declared, warn_if_normalised
from embedstore.ingest.intake import Intake
from embedstore.ingest.publishing import IngestResult, Policy, publish
from embedstore.readers.sources import absolute_items
from embedstore.resolve.choices import labelled, spaces_in_use, spelled_out
from embedstore.resolve.loading import Loader
from embedstore.storage.artifacts import check_name
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables

_FIRST_ITEMS = 16  # a sample on which reduced precision is compared with full
_OTHERS = {
    "image": "--backbone timm:resnet18.a1_in1k",
    "audio": "--backbone hf:openai/whisper-tiny, which takes concepts from examples or attributes",
}


@dataclass(frozen=True)
class BackboneChoice:
    backbone: str | Backbone | None = None
    checkpoint: str | None = None
    layer: str | None = None
    precision: str | None = None
    classes: Sequence[str] | None = None

    @property
    def changes_spec(self) -> bool:
        return bool(self.checkpoint or self.layer or self.precision)

    def spec(self, name: str) -> BackboneSpec:
        precision = self.precision or "float32"
        return backbones.parse_spec(name, checkpoint=self.checkpoint, layer=self.layer, precision=precision)

    def applied_to(self, stored: BackboneSpec) -> BackboneSpec:
        """What is not given stays as it is, so that --layer reads another layer of the same checkpoint."""
        checkpoint = self.spec(stored.name).checkpoint or stored.checkpoint
        return BackboneSpec(stored.name, checkpoint, self.layer or stored.layer, self.precision or stored.precision)


def ingest(
    tables: Tables, loader: Loader, source: Source, name: str | None, choice: BackboneChoice, policy: Policy
) -> IngestResult:
    dataset = check_name("dataset", source.name if name is None else name)
    tables.database.require_writable()
    contents = tables.catalog.read()
    if source.role == "data" and dataset in contents.datasets and contents.datasets[dataset].role == "examples":
        raise InputError(f"The dataset {dataset!r} holds examples for CAVs. Choose another --dataset.")
    named = spelled_out(contents, choice.backbone) if isinstance(choice.backbone, str) else None
    has_spec = isinstance(choice.backbone, str) or (choice.backbone is None and not source.ready_vectors)
    if choice.changes_spec and not has_spec:
        raise InputError("--checkpoint, --layer and --precision describe a spec. Give one with --backbone.")
    first, items = _peek(source)
    description = f"{'Importing' if source.ready_vectors else 'Embedding'} {dataset}"

    if source.ready_vectors:
        width = 0 if first[0].vector is None else first[0].vector.shape[-1]
        space = declared_space(contents, source, dataset, _origin(choice, named), width)
        _require_modality(tables, dataset, space.modality)
        intake = Intake(tables, dataset, lambda: register_declared(tables, dataset, space, first), policy.strict)
        if source.space is None:
            warn_if_normalised(space, first)
        with progress(description, source.size) as advance:
            import_vectors(tables, items, space, intake, advance)
    else:
        modality = source.modality or "image"
        _require_modality(tables, dataset, modality)
        destination = _destination(tables, loader, dataset, modality, choice, named, first)
        intake = Intake(tables, dataset, destination.register, policy.strict)
        with progress(description, source.size) as advance:
            try:
                MediaIngest(tables, dataset, destination, intake, advance).run(
                    items, policy.retry_failed, policy.engine
                )
            except KeyboardInterrupt:
                intake.commit()  # so that the next run resumes here
                raise
    return publish(tables, dataset, source, intake, policy, named=name is not None)


def _origin(choice: BackboneChoice, named: SpaceRecord | None) -> Space | BackboneSpec | None:
    """Where the user says that ready vectors came from."""
    if named:
        return choice.applied_to(named.space.spec) if choice.changes_spec else named.space
    if isinstance(choice.backbone, str):
        return choice.spec(choice.backbone)
    return choice.backbone.space.spec if choice.backbone else None


def _peek(source: Source) -> tuple[list[Item], Iterator[Item | Failure]]:
    """The first few items, and all of them."""
    entries = absolute_items(source)
    start: list[Item | Failure] = []
    first: list[Item] = []
    for entry in entries:
        start.append(entry)
        first += [entry] if isinstance(entry, Item) else []
        if len(first) == _FIRST_ITEMS:
            break
    if not first:
        reason = f"{start[0].id!r}: {start[0].reason}" if start and isinstance(start[0], Failure) else "Check the path."
        raise InputError(f"{source.name!r} has no item that can be read. {reason}")
    return first, itertools.chain(start, entries)


def _require_modality(tables: Tables, dataset: str, modality: Modality) -> None:
    if (old := tables.catalog.read().datasets.get(dataset)) and old.modality != modality:
        raise InputError(
            f"The dataset {dataset!r} holds {old.modality} items, not {modality}. Choose another --dataset."
        )


def _stored_spec(tables: Tables, dataset: str, modality: Modality) -> SpaceRecord | None:
    """The dataset's one backbone, or else the store's one for that modality."""
    contents = tables.catalog.read()
    own = (
        [contents.spaces[table] for table in contents.datasets[dataset].spaces] if dataset in contents.datasets else []
    )
    for records in (own, spaces_in_use(contents)):
        loadable = [record for record in records if record.space.spec.scheme != "vectors"]
        # One spec with several sets of weights is one choice: whichever it loads now.
        specs = {record.space.spec: record for record in loadable if record.space.modality == modality}
        if choices := labelled(specs.values()):
            return choices[only_choice("backbone", choices, "")]
    return None


def _destination(
    tables: Tables,
    loader: Loader,
    dataset: str,
    modality: Modality,
    choice: BackboneChoice,
    named: SpaceRecord | None,
    first: list[Item],
) -> Destination:
    if choice.backbone is None or isinstance(choice.backbone, str):
        stored = named if choice.backbone else _stored_spec(tables, dataset, modality)
        if stored:
            spec = choice.applied_to(stored.space.spec)
        else:
            spec = choice.spec(choice.backbone or backbones.default_backbone(modality))
        # SPEC@FINGERPRINT means those very weights, whatever the spec loads now.
        pinned = named and choice.backbone != named.space.name and named.space.spec == spec and not named.space.declared
        known = named if pinned else loader.known(spec)
        if known and known.space.modality == modality and choice.classes is None:
            return Destination(known.space, known, lambda: loader.for_space(known), lambda: known)
        if stored and spec.scheme == "module":
            backbone = loader.for_space(stored)
        else:
            if stored:
                loader.require_trusted(spec)
            note(f"Loading {spec}")
            try:
                backbone = loader.load(spec, classes=choice.classes, calibration=lambda: _decoded(first, modality))
            except BackboneError as error:
                if choice.backbone or stored:
                    raise
                raise BackboneError(f"{error} Or use another model than the default: {_OTHERS[modality]}.") from error
    else:
        backbone = loader.use(choice.backbone)

    if backbone.space.modality != modality:
        raise InputError(
            f"{backbone.space.name} embeds {backbone.space.modality}, but the source holds {modality}. "
            f"Try --backbone {backbones.default_backbone(modality)}."
        )
    if (agreement := getattr(backbone, "agreement", None)) is not None:
        note(
            f"On a sample, {backbone.space.spec.precision} vectors have mean cosine {agreement:.3f} to full precision."
        )
    return Destination(backbone.space, loader.record_of(backbone), lambda: backbone, lambda: loader.register(backbone))


def _decoded(items: list[Item], modality: Modality) -> list[media.Media]:
    decoded = []
    for item in items:
        with suppress(MediaError):
            decoded.append(media.decode(item.data or media.read_file(item.source or ""), modality, min_side=512))
    return decoded
