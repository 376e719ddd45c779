"""From the options that name a model to its `Subject`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedstore import backbones
from embedstore.core import Classifier, Source, Space
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import note, warn
from embedstore.readers import ReadOptions, read_source
from embedstore.spelling import option
from pcbm.core.options import part
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.class_order import check_class_order
from pcbm.subjects.data import dataset_info, model_dataset, own_dataset
from pcbm.subjects.heads import of_head, of_saved_head, order_sample
from pcbm.subjects.models import is_repaired_head, load_fitted
from pcbm.subjects.options import Preprocessing, ReadingOptions, SubjectOptions
from pcbm.subjects.original import require_head
from pcbm.subjects.overlap import exposure_of
from pcbm.subjects.predictions import Predictions, read_predictions
from pcbm.subjects.seen import Exposure, TrainedOn, trained_splits
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")


def ingest_for(
    store: "StoreLike", source: str | Path | Source, dataset: str | None, options: SubjectOptions, **read: Any
) -> str:
    """Ingest labelled items with the backbone that the subject reads, and return the dataset's name.

    A table of predictions reads none, so its items are embedded by the default describer.
    """
    backbone, checkpoint, model = options.get("backbone"), options.get("checkpoint"), options.get("model")
    more: dict[str, Any] = {"classes": options.get("classes"), **part(Preprocessing, options)}
    if model is not None:
        assert not isinstance(model, Subject)
        spec = (store.artifacts.load("model", model).space if isinstance(model, str) else bank_of(model).space).spec
        backbone, checkpoint = spec.name, spec.checkpoint
        more = {"layer": spec.layer, "precision": spec.precision, **spec.preprocessing}
    elif backbone is None and options.get("predictions"):
        found = source if isinstance(source, Source) else read_source(source, ReadOptions(**read))
        backbone, more = None if found.ready_vectors else backbones.default_describer(found.modality or "image"), {}
    elif backbone is None and source in store.artifacts.names("model"):
        raise InputError(f"{source!r} is a stored model, not a folder of items. Give it as {option('model', source)}.")
    elif backbone is None:
        raise InputError(
            f"Name the model to audit: {option('backbone')} with its {option('checkpoint')}, a stored "
            f"{option('model')}, or a table of {option('predictions')}."
        )
    result = store.ingest(source, dataset=dataset, backbone=backbone, checkpoint=checkpoint, **more, **read)
    labels = listing(result.labels, 6)
    note(f"{result.dataset} has {counted(result.items)}, labelled {labels}. {result.embedded:,} were embedded now.")
    if result.failed:
        first = result.failed[0]
        warn(f"{counted(len(result.failed), 'file')} could not be read, such as {first.id}: {first.reason}")
    return result.dataset


def open_subject(store: "StoreLike", dataset: str | None, options: SubjectOptions) -> Subject:
    """The subject that these options name, on a dataset.

    Raises:
        InputError: the options name two subjects, or the head's outputs cannot be matched to the labels.
        NotFoundError: there is no such model, or the dataset has not been ingested with that backbone.
    """
    model, predictions, checkpoint = options.get("model"), options.get("predictions"), options.get("checkpoint")
    backbone, classes, trained_on = options.get("backbone"), options.get("classes"), options.get("trained_on")
    if isinstance(model, Subject):
        return model
    if (predictions and checkpoint) or (model is not None and (predictions or checkpoint or classes or backbone)):
        raise InputError(
            f"Name one subject: a stored model, {option('predictions')}, or {option('backbone')} with its "
            f"{option('checkpoint')}."
        )
    if predictions is not None:
        return _of_table(store, dataset, Path(predictions), options)
    if isinstance(model, FittedModel):
        return of_model(store, model, dataset, trained_on)
    if model is not None:
        if is_repaired_head(store, model):
            return of_saved_head(store, store.artifacts.load("model", model), model, dataset, trained_on)
        return of_model(store, load_fitted(store, model), dataset, trained_on)
    if backbone is None or isinstance(backbone, str):
        settings = part(Preprocessing, options)
        found = store.find_classifier(backbone, checkpoint=checkpoint, classes=classes, dataset=dataset, **settings)
    else:
        found = _in_hand(store, dataset, backbone, classes)
    return of_classifier(store, found, trained_on)


def _in_hand(
    store: Any, dataset: str | None, backbone: backbones.Backbone, classes: Sequence[str] | None
) -> Classifier:
    """A backbone from `from_module` or `load_backbone`, on a dataset that has been ingested with it."""
    head = require_head(backbone.head)
    if classes is not None and tuple(classes) != head.classes:
        raise InputError(f"A loaded backbone names its own outputs. Give {option('classes')} where you make it.")
    dataset, space = store.resolve(dataset, store.load_backbone(backbone).space)
    return Classifier(dataset, space, head, backbone.space.spec)


def of_classifier(store: "StoreLike", found: Classifier, trained_on: TrainedOn) -> Subject:
    sample = order_sample(store, found.dataset, found.space)
    check_class_order(found.head, sample)
    return of_head(found.name, found, _outside(store, found.dataset, found.space, trained_on), sample)


def named_subject(store: "StoreLike", dataset: str | None, name: str, options: ReadingOptions) -> Subject:
    """The subject behind one word: a stored model, a table of predictions, or a checkpoint of `options`' backbone."""
    if name in store.artifacts.names("model") or not Path(name).exists():
        return open_subject(store, dataset, {"model": name, "trained_on": options.get("trained_on")})
    if Path(name).suffix.lower() == ".onnx":
        return open_subject(store, dataset, {**part(ReadingOptions, options), "backbone": f"onnx:{name}"})
    kind = "predictions" if Path(name).suffix.lower() in TABLE_SUFFIXES else "checkpoint"
    return open_subject(store, dataset, part(SubjectOptions, {**part(ReadingOptions, options), kind: name}))


def subject_for_new_items(store: "StoreLike", model: str | FittedModel) -> Subject:
    """A stored model that is to answer for items outside any dataset. A concept model's own may have gone."""
    if isinstance(model, str) and is_repaired_head(store, model):
        return open_subject(store, None, {"model": model})
    fitted = load_fitted(store, model) if isinstance(model, str) else model
    dataset, space = own_dataset(store, fitted) or "", bank_of(fitted).space
    return Subject(
        fitted.name_ or "the model", fitted.task_, dataset, space, fitted, Exposure(store, "", space, (), fitted.seen_)
    )


def of_model(
    store: "StoreLike", model: FittedModel, dataset: str | None = None, trained_on: TrainedOn = None
) -> Subject:
    """A concept model knows its own items. `trained_on` adds those that its backbone was trained on."""
    dataset, space = model_dataset(store, model, dataset)
    splits = trained_splits(dataset_info(store, dataset), trained_on) if trained_on else ()
    exposure = exposure_of(store, model, dataset, splits or ())
    return Subject(model.name_ or "the model", model.task_, dataset, space, model, exposure, history=model.history_)


def _outside(store: "StoreLike", dataset: str, space: Space, trained_on: TrainedOn) -> Exposure:
    return Exposure(store, dataset, space, trained_splits(dataset_info(store, dataset), trained_on))


def _of_table(store: "StoreLike", dataset: str | None, path: Path, options: SubjectOptions) -> Subject:
    backbone = options.get("backbone")
    infos = [info for info in store.datasets(dataset) if dataset or info.role == "data"]
    spaces = infos[0].spaces if len(infos) == 1 and backbone is None else []
    dataset, space = store.resolve(dataset, backbone or _fullest(store, infos[0].name, spaces) if spaces else backbone)
    table = read_predictions(
        path,
        store.items(dataset),
        options.get("prediction_column"),
        classes=options.get("classes"),
        positive_class=options.get("positive_class"),
    )
    return of_predictions(store, path.name, dataset, space, table, options.get("trained_on"))


def of_predictions(
    store: "StoreLike", name: str, dataset: str, space: Space, table: Predictions, trained_on: TrainedOn
) -> Subject:
    return Subject(name, table.task, dataset, space, table, _outside(store, dataset, space, trained_on))


def _fullest(store: "StoreLike", dataset: str, spaces: Sequence[Space]) -> Space:
    """The space with the most of the dataset's items, and among equals a joint model's."""
    if len(spaces) == 1:
        return spaces[0]
    sizes = {space: sum(map(len, store.iter_embeddings(dataset, space))) for space in spaces}
    return max(spaces, key=lambda space: (sizes[space], bool(backbones.has_text_encoder(space.spec))))
