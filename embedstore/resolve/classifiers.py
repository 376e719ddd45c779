"""Finds the stored vectors of a user's own model, whatever its head."""

from collections.abc import Sequence
from pathlib import Path

from embedstore import backbones
from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import Signature
from embedstore.core.records import Classifier, Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError, InputError, NotFoundError, only_choice
from embedstore.resolve.choices import choose, choose_dataset, spelled_out
from embedstore.resolve.loading import Loader
from embedstore.spelling import option
from embedstore.storage.catalog import Contents, SpaceRecord
from embedstore.storage.tables import Tables


def find_classifier(
    tables: Tables,
    loader: Loader,
    backbone: str | None,
    checkpoint: str | Path | None,
    classes: Sequence[str] | None,
    dataset: str | None,
) -> Classifier:
    """See `Store.find_classifier`."""
    contents = tables.catalog.require()
    if backbone is None or spelled_out(contents, backbone):
        dataset, record = choose(contents, dataset, backbone)
        if not checkpoint and classes is None and (head := loader.origins.head(record, model=backbone)):
            return Classifier(dataset, record.space, head)
        origin = loader.origins.of(record)
        name = backbone or origin.latest or ""
        stored = BackboneSpec(**origin.specs[name]) if name in origin.specs else record.space.spec
        loader.require_trusted(stored)
        checkpoint = checkpoint or stored.checkpoint
        spec = backbones.parse_spec(stored.name, checkpoint=checkpoint, layer=stored.layer, precision=stored.precision)
    else:
        spec = backbones.parse_spec(backbone, checkpoint=checkpoint)
    return _remembered(contents, loader, spec, classes, dataset) or _loaded(tables, loader, spec, classes, dataset)


def holder(contents: Contents, loader: Loader, signature: Signature, dataset: str | None) -> tuple[str, SpaceRecord]:
    """The dataset, and its space, that hold the vectors of a loaded model."""
    names = _datasets(contents, dataset)
    records = {table: contents.spaces[table] for name in names for table in contents.datasets[name].spaces}
    # Its own space first, and last those that take another model's loading to tell.
    order = sorted(records.values(), key=lambda one: (not one.space.matches(signature.space), one.space.declared))
    fitting = [record for record in order if loader.gives(signature, record)]
    held = {name: one for one in reversed(fitting) for name in names if one.table in contents.datasets[name].spaces}
    if not held:
        raise _not_ingested(signature.space.spec, dataset)
    name = only_choice("dataset", held, "")
    return name, held[name]


def require_head(head: Head | None, spec: BackboneSpec) -> Head:
    if head is None:
        raise InputError(
            f"{spec} has no linear classifier head. Name a classifier, or give its {option('checkpoint')}."
        )
    return head


def signature_of(backbone: Backbone) -> Signature:
    """A backbone that is not a torch model is known by its space alone."""
    return getattr(backbone, "signature", None) or Signature(backbone.space, (), ())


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
    return Classifier(only_choice("dataset", names, ""), record.space, head)


def _loaded(
    tables: Tables, loader: Loader, spec: BackboneSpec, classes: Sequence[str] | None, dataset: str | None
) -> Classifier:
    backbone = loader.load(spec, classes=classes)
    head = require_head(backbone.head, spec)
    if not getattr(backbone, "averaged", True):  # a new head would be fitted to one set, and written into the other
        raise BackboneError(
            f"The stored vectors came from the last weights of {spec.checkpoint}, but its averaged ones are what "
            "loads by default. Save the set that you deploy as a file of its own, and name that."
        )
    name, record = holder(tables.catalog.read(), loader, signature_of(backbone), dataset)
    head = loader.origins.with_stored_names(record, head, str(spec)) or head
    if tables.database.writable:
        record = loader.register(loader.use(backbone, [record.table]), latest=False)
    return Classifier(name, record.space, head)


def _not_ingested(spec: BackboneSpec, dataset: str | None) -> NotFoundError:
    subject = "No dataset has" if dataset is None else f"The dataset {dataset!r} has no"
    options = option("backbone", spec.name) + (
        f" and {option('checkpoint', spec.checkpoint)}" if spec.checkpoint else ""
    )
    return NotFoundError(f"{subject} vectors from this model. Ingest its files with {options} first.")
