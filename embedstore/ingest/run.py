"""One ingest, from choosing the backbone to the dataset's new version."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError
from embedstore.feedback import progress, warn
from embedstore.ingest.embedding import MediaIngest
from embedstore.ingest.importing import declared_space, import_vectors, register_declared, warn_if_normalised
from embedstore.ingest.intake import Intake
from embedstore.ingest.publishing import IngestResult, Policy, publish
from embedstore.readers.detect import absolute_items
from embedstore.resolve.ingesting import BackboneChoice, Chooser
from embedstore.resolve.loading import Loader
from embedstore.spelling import option
from embedstore.storage.artifacts import check_name
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.tables import Tables

_MOST_READ_AHEAD = 2**28  # bytes of media that has no file of its own
_FIRST_ITEMS = 16  # a sample on which reduced precision is compared with full


def ingest(
    tables: Tables, loader: Loader, source: Source, name: str | None, choice: BackboneChoice, policy: Policy
) -> IngestResult:
    dataset = check_name("dataset", source.name if name is None else name)
    tables.database.require_writable()
    contents = tables.catalog.read()
    if source.role == "data" and dataset in contents.datasets and contents.datasets[dataset].role == "examples":
        raise InputError(f"The dataset {dataset!r} holds examples for CAVs. Choose another {option('dataset')}.")
    has_spec = isinstance(choice.backbone, str) or (choice.backbone is None and not source.ready_vectors)
    if choice.changes_spec and not has_spec:
        raise InputError(f"{option(choice.changes_spec[0])} describes a model. Name that with {option('backbone')}.")
    if choice.classes and source.ready_vectors and not choice.backbone:
        warn(f"{option('classes')} has no effect without the model whose outputs it names. Add {option('backbone')}.")
    if policy.engine:
        policy, loader = replace(policy, engine=replace(policy.engine, device=loader.device)), loader.on_cpu()
    chooser = Chooser(contents, loader, dataset, choice)
    first, items = _peek(source)
    description = f"{'Importing' if source.ready_vectors else 'Embedding'} {dataset}"

    if source.ready_vectors:
        width = 0 if first[0].vector is None else first[0].vector.shape[-1]
        origin, backbone = chooser.for_ready_vectors(first, source.space)
        space = declared_space(contents, source, dataset, origin, width)
        _require_modality(tables, dataset, space.modality)

        def register() -> SpaceRecord:
            record = register_declared(tables, dataset, space, first)
            return chooser.register(backbone) if backbone else record

        intake = Intake(tables, dataset, register, policy.strict, policy.prune)
        if source.space is None:
            warn_if_normalised(space, first)
        with progress(description, source.size) as advance:
            import_vectors(tables, intake.range.applied(items), space, intake, advance)
    else:
        modality = source.modality or "image"
        _require_modality(tables, dataset, modality)
        ahead: list[Item | Failure] = []
        destination = chooser.for_media(modality, first, partial(_read_ahead, items, ahead))
        items = itertools.chain(ahead, items)
        intake = Intake(tables, dataset, destination.register, policy.strict, policy.prune)
        with progress(description, source.size) as advance:
            try:
                MediaIngest(tables, dataset, destination, intake, advance).run(
                    items, policy.retry_failed, policy.engine
                )
            except KeyboardInterrupt:
                intake.commit()  # so that the next run resumes here
                raise
    result = publish(tables, dataset, source, intake, policy, named=name is not None)
    return replace(result, backbone=chooser.model_name or result.backbone)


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


def _read_ahead(entries: Iterator[Item | Failure], taken: list[Item | Failure]) -> list[Item]:
    """As many items as memory allows, since a source often lists one class after another. They move to `taken`."""
    held = 0
    for entry in entries:
        taken.append(entry)
        held += len(entry.data or b"") if isinstance(entry, Item) else 0
        if held > _MOST_READ_AHEAD:
            break
    return [entry for entry in taken if isinstance(entry, Item)]


def _require_modality(tables: Tables, dataset: str, modality: Modality) -> None:
    if (old := tables.catalog.read().datasets.get(dataset)) and old.modality != modality:
        raise InputError(
            f"The dataset {dataset!r} holds {old.modality} items, not {modality}. Choose another {option('dataset')}."
        )
