"""Finds the stored vectors of a user's own model, whatever its head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from embedstore import backbones
from embedstore.backbones.signatures import Signature, signature_of
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.records import Classifier, Head, Item
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError, NotFoundError, only_choice
from embedstore.feedback import note
from embedstore.resolve.choices import choose, choose_dataset, spelled_out
from embedstore.resolve.ingesting import BackboneChoice
from embedstore.resolve.loading import Loader
from embedstore.resolve.preprocessing import announce, as_known, check_once, load_as_known
from embedstore.spelling import option
from embedstore.storage.catalog import Contents, SpaceRecord
from embedstore.storage.tables import Tables


def find_classifier(
    tables: Tables,
    loader: Loader,
    backbone: str | None,
    checkpoint: str | Path | None,
    classes: Sequence[str] | None,
    wanted: Preprocessing,
    dataset: str | None,
) -> Classifier:
    """See `Store.find_classifier`."""
    contents = tables.catalog.require()
    if backbone is None or spelled_out(contents, backbone):
        dataset, record = _choose(contents, loader, backbone, dataset, any_weights=bool(checkpoint))
        stored = loader.origins.of(record).model(record, backbone)
        as_stored = not checkpoint and classes is None and not wanted.given()
        pinned = backbone == f"{record.space.name}@{record.space.fingerprint}"
        head = loader.origins.head(record, model=backbone)
        if as_stored and head and (pinned or not _has_changed(record, stored)):
            return _announced(contents, loader, Classifier(dataset, record.space, head, stored))
        loader.require_trusted(stored)
        choice = BackboneChoice(checkpoint=str(checkpoint) if checkpoint else None, preprocessing=wanted)
        spec = choice.applied_to(stored)
    else:
        spec = backbones.parse_spec(backbone, checkpoint=checkpoint, **wanted.given())
    spec = as_known(loader, spec)
    found = _remembered(contents, loader, spec, classes, dataset) or _loaded(tables, loader, spec, classes, dataset)
    return _announced(tables.catalog.read(), loader, found)


def _announced(contents: Contents, loader: Loader, found: Classifier) -> Classifier:
    announce(found.spec, found.space)
    record = contents.find(found.space)
    if record and record.stamps and not loader.origins.of(record).exact:
        note(
            "An earlier release made these vectors, and decoded large or turned files otherwise than the model's own "
            "code does. For scores that equal your own exactly, ingest the files into a new store."
        )
    return found


def stored_classifier(
    contents: Contents, loader: Loader, space: Space | None, dataset: str | None, model: str | None
) -> Classifier | None:
    """See `Store.stored_classifier`."""
    dataset, record = _choose(contents, loader, space, dataset)
    head = loader.origins.head(record, model=model)
    return Classifier(dataset, record.space, head, loader.origins.of(record).model(record, model)) if head else None


def _choose(
    contents: Contents, loader: Loader, backbone: str | Space | None, dataset: str | None, any_weights: bool = False
) -> tuple[str, SpaceRecord]:
    """Left to itself, this passes over joint models, which only describe items, and then over ImageNet's heads."""
    if backbone is None:
        tables = {table for name in _datasets(contents, dataset) for table in contents.datasets[name].spaces}
        records = [record for table, record in contents.spaces.items() if table in tables]
        records = [record for record in records if not backbones.has_text_encoder(record.space.spec)]
        records = [one for one in records if (head := loader.origins.head(one)) and not head.imagenet] or records
        if len({record.space.spec.name if any_weights else record.table for record in records}) == 1:
            backbone = records[-1].space
    return choose(contents, dataset, backbone)


def _has_changed(record: SpaceRecord, spec: BackboneSpec) -> bool:
    """A file that has gone leaves its stored head as the best answer. One that was overwritten is another model."""
    file = Path(spec.checkpoint or spec.name.partition(":")[2])
    return file.is_absolute() and file.exists() and record.stamps.get(str(spec)) != backbones.local_stamp(spec)


def holder(contents: Contents, loader: Loader, signature: Signature, dataset: str | None) -> tuple[str, SpaceRecord]:
    """The dataset, and its space, that hold the vectors of a loaded model."""
    names = _datasets(contents, dataset)
    records = {table: contents.spaces[table] for name in names for table in contents.datasets[name].spaces}
    # Its own space first, and last those that take another model's loading to tell.
    order = sorted(records.values(), key=lambda one: (not one.space.matches(signature.space), one.space.declared))
    fitting = [record for record in order if loader.gives(signature, record)]
    held = {name: one for one in reversed(fitting) for name in names if one.table in contents.datasets[name].spaces}
    if not held:
        raise _not_ingested(signature.space.spec, dataset, [record.space.spec for record in order])
    name = only_choice("dataset", held, "")
    return name, held[name]


def require_head(head: Head | None, spec: BackboneSpec) -> Head:
    if head is None:
        raise InputError(
            f"{spec} has no linear classifier head. Name a classifier, or give its {option('checkpoint')}."
        )
    return head


def _datasets(contents: Contents, dataset: str | None) -> list[str]:
    if dataset is not None:
        return [choose_dataset(contents, dataset)]
    return [name for name, record in contents.datasets.items() if record.role == "data"]


def _remembered(
    contents: Contents, loader: Loader, spec: BackboneSpec, classes: Sequence[str] | None, dataset: str | None
) -> Classifier | None:
    """The answer for a model whose files have not changed since it last loaded."""
    record = loader.known(spec)
    if record is None or str(spec) not in loader.origins.of(record).heads or not loader.origins.of(record).averaged:
        return None
    head = loader.origins.head(record, model=str(spec))
    names = [name for name in _datasets(contents, dataset) if record.table in contents.datasets[name].spaces]
    if head is None or not names or (classes is not None and head.classes != tuple(classes)):
        return None
    return Classifier(only_choice("dataset", names, ""), record.space, head, spec)


def _loaded(
    tables: Tables, loader: Loader, spec: BackboneSpec, classes: Sequence[str] | None, dataset: str | None
) -> Classifier:
    backbone, unstated = load_as_known(loader, spec, classes=classes)
    spec = backbone.space.spec
    head = require_head(backbone.head, spec)
    if not getattr(backbone, "averaged", True):  # a new head would be fitted to one set, and written into the other
        raise BackboneError(
            f"The stored vectors came from the last weights of {spec.checkpoint}, but its averaged ones are what "
            "loads by default. Save the set that you deploy as a file of its own, and name that."
        )
    name, record = holder(tables.catalog.read(), loader, signature_of(backbone), dataset)
    head = loader.origins.with_stored_names(record, head, str(spec)) or head
    backbone = loader.use(backbone, [record.table])
    check_once(loader, backbone, unstated, lambda: _pictures(tables, name), tables.media_of)
    if tables.database.writable:
        record = loader.register(backbone, latest=False)
    return Classifier(name, record.space, head, spec)


def _pictures(tables: Tables, dataset: str) -> list[Item]:
    items = tables.dataset(dataset)[1]
    return items.items(np.flatnonzero(items.rows["has_media"].to_numpy()))


def _not_ingested(spec: BackboneSpec, dataset: str | None, stored: Sequence[BackboneSpec]) -> NotFoundError:
    subject = "No dataset has" if dataset is None else f"The dataset {dataset!r} has no"
    options = option("backbone", spec.name) + (
        f" and {option('checkpoint', spec.checkpoint)}" if spec.checkpoint else ""
    )
    options = f"{options} {Preprocessing.of(**spec.preprocessing).as_options()}".rstrip()
    message = f"{subject} vectors from this model. Ingest its files with {options} first."
    alike = [other.preprocessing for other in stored if other.name == spec.name and other.preprocessing]
    if alike and not spec.preprocessing:
        message += f" If it was trained like the stored one, add {Preprocessing.of(**alike[-1]).as_options()}."
    return NotFoundError(message)
