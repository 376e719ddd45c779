"""The model under audit: a backbone's own head, a stored model, or any system through a table of its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import numpy as np

from embedstore import backbones
from embedstore.core import Artifact, Embeddings, Head, Space
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import note, warn
from embedstore.readers import ReadOptions, read_source
from embedstore.spelling import option
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.data import batches, concatenate, model_dataset
from pcbm.subjects.models import load_fitted
from pcbm.subjects.original import NoOriginalError, original_model
from pcbm.subjects.predictions import Predictions, read_predictions

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

SubjectKind = Literal["head", "pcbm", "predictions"]
IMAGE_DESCRIBER = "open_clip:ViT-B-32-quickgelu/openai"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")
_ENOUGH_TO_CHECK_ORDER = 16_384


class SubjectOptions(TypedDict, total=False):
    """The ways to name a subject. With none of them, it is the head of the dataset's backbone."""

    model: str | FittedModel | None  # a stored model's name, or a PCBM
    backbone: str | None  # a spec such as "timm:resnet18"
    checkpoint: str | Path | None  # the backbone's weights
    classes: Sequence[str] | None  # the names of the head's outputs
    predictions: str | Path | None  # a table with an id or path, then a predicted label or a score for each class
    prediction_column: str | None  # that table's column of predicted labels


@dataclass(frozen=True, eq=False)
class Classifier:
    """A backbone's last layer, with what it takes to write it back into its checkpoint."""

    head: Head
    checkpoint: str | None

    def to_saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        head = self.head
        meta = {"outputs": head.classes, "multilabel": head.multilabel, "checkpoint": self.checkpoint}
        return meta, {"head.weights": head.weights, "head.bias": head.bias}

    @classmethod
    def from_saved(cls, saved: Artifact) -> "Classifier":
        meta, arrays = saved.meta, saved.arrays
        outputs = tuple(meta["outputs"]) if meta["outputs"] else None
        return cls(Head(arrays["head.weights"], arrays["head.bias"], outputs, meta["multilabel"]), meta["checkpoint"])


@dataclass(frozen=True, eq=False)
class Subject:
    """Something that gives logits for a dataset's items. `space` holds their vectors, whether or not it reads them."""

    name: str
    task: Task
    dataset: str
    space: Space = field(repr=False)
    source: Linear | FittedModel | Predictions = field(repr=False)
    classifier: Classifier | None = field(default=None, repr=False)  # where `source` is its head on the task's rows
    repaired_on: str | None = None  # the dataset whose train and val items a repaired head was fitted on

    @property
    def kind(self) -> SubjectKind:
        return "predictions" if isinstance(self.source, Predictions) else "head" if self.classifier else "pcbm"

    @property
    def graded(self) -> bool:
        """Whether the logits rank the items, and do not merely stand for decisions."""
        return not isinstance(self.source, Predictions) or self.source.graded

    def logits(self, data: Embeddings) -> np.ndarray:
        if isinstance(self.source, Predictions):
            return self.source.logits[[self.source.rows[id] for id in data.ids.tolist()]]
        return self.source.logits(data.vectors)

    def answers(self, store: "StoreLike", split: str) -> bool:
        """Whether it has an answer for any item of a split."""
        if not isinstance(self.source, Predictions):
            return True
        return any(item.id in self.source.rows for item in store.items(self.dataset, split=split))

    def items(self, store: "StoreLike", splits: Sequence[str]) -> Embeddings:
        """The items of these splits that the subject can be judged on.

        Raises:
            InputError: there are none.
        """
        parts = list(batches(store, self.dataset, self.space, splits))
        data = self._judged(concatenate(parts)) if parts else None
        if data is None or not len(data):
            raise InputError(
                f"{self.dataset!r} has no labelled items in {' or '.join(splits)} that {self.name} answers for. "
                f"Choose another {option('split')}."
            )
        return data

    def _judged(self, data: Embeddings) -> Embeddings:
        if isinstance(self.source, Predictions):
            answered = np.array([id in self.source.rows for id in data.ids.tolist()])
            if answered.any() and not answered.all():
                warn(f"{self.name} has no prediction for {counted(int((~answered).sum()))}, which are left out.")
            data = data.take(answered)
        unknown = sorted(set(data.classes) - set(self.task.classes))
        if unknown:
            warn(f"{self.name} does not know the labels {listing(unknown)}. They are left out.")
        if self.task.kind == "multilabel" or not len(data):
            return data
        if data.multilabel:
            raise InputError(f"Some items have several labels, but {self.name} gives one. Use items with one label.")
        return data.take(np.flatnonzero(self.task.encode(data.labels).any(axis=1)))


def default_describer(modality: str) -> str:
    return backbones.default_backbone("audio") if modality == "audio" else IMAGE_DESCRIBER


def dataset_info(store: "StoreLike", dataset: str) -> "DatasetInfo":
    return store.datasets(dataset)[0]


def ingest_for(
    store: "StoreLike", source: str | Path, dataset: str | None, options: SubjectOptions, **read: Any
) -> str:
    """Ingest labelled items with the backbone that the subject reads, and return the dataset's name.

    A table of predictions reads none, so its items are embedded by the default describer.
    """
    backbone, checkpoint, model = options.get("backbone"), options.get("checkpoint"), options.get("model")
    more: dict[str, Any] = {"classes": options.get("classes")}
    if model is not None:
        spec = (store.artifacts.load("model", model).space if isinstance(model, str) else bank_of(model).space).spec
        backbone, checkpoint, more = spec.name, spec.checkpoint, {"layer": spec.layer, "precision": spec.precision}
    elif backbone is None and options.get("predictions"):
        found = read_source(source, ReadOptions(**read))
        backbone = None if found.ready_vectors else default_describer(found.modality or "image")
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
    backbone, classes = options.get("backbone"), options.get("classes")
    if sum(map(bool, (model is not None, predictions, checkpoint or classes or (model is not None and backbone)))) > 1:
        raise InputError(
            f"Name one subject: a stored model, {option('predictions')}, or {option('backbone')} with its "
            f"{option('checkpoint')}."
        )
    if predictions is not None:
        return _of_table(store, dataset, backbone, Path(predictions), options.get("prediction_column"))
    if isinstance(model, FittedModel):
        return Subject("the model", model.task_, *model_dataset(store, model, dataset), model)
    if model is not None:
        return _of_stored(store, dataset, model)
    found = store.find_classifier(
        backbone or _with_head(store, dataset), checkpoint=checkpoint, classes=classes, dataset=dataset
    )
    path = str(Path(checkpoint).resolve()) if checkpoint else found.space.spec.checkpoint
    name = Path(path).name if path else found.space.spec.name
    return of_classifier(store, name, found.dataset, found.space, Classifier(found.head, path))


def named_subject(store: "StoreLike", dataset: str | None, name: str, options: SubjectOptions) -> Subject:
    """The subject behind one word: a stored model, a table of predictions, or a checkpoint of `options`' backbone."""
    if name in store.artifacts.names("model") or not Path(name).exists():
        return open_subject(store, dataset, {"model": name})
    if Path(name).suffix.lower() in _TABLE_SUFFIXES:
        return open_subject(store, dataset, {"predictions": name, "backbone": options.get("backbone")})
    return open_subject(store, dataset, {**options, "checkpoint": name})


def of_classifier(store: "StoreLike", name: str, dataset: str, space: Space, classifier: Classifier) -> Subject:
    info, head = dataset_info(store, dataset), classifier.head
    sample = order_sample(store, dataset, space)
    task = Task.of(sorted(info.labels), multilabel=head.multilabel or sample.multilabel)
    try:
        return Subject(name, task, dataset, space, original_model(head, task, sample), classifier)
    except NoOriginalError as error:
        raise NoOriginalError(
            f"{error} Or name another subject: a stored {option('model')}, or a table of {option('predictions')}."
        ) from error


def order_sample(store: "StoreLike", dataset: str, space: Space) -> Embeddings:
    """Items from all over the dataset, on which to check the order of a head's unnamed outputs."""
    splits = dataset_info(store, dataset).splits
    split = max(("train", "val"), key=lambda name: splits.get(name, 0)) if set(splits) != {"test"} else "test"
    step = 1 + splits[split] // _ENOUGH_TO_CHECK_ORDER
    return concatenate([part.take(np.arange(0, len(part), step)) for part in batches(store, dataset, space, [split])])


def _with_head(store: "StoreLike", dataset: str | None) -> str | None:
    """The one backbone of the dataset that is not a joint model, which would only be there to describe items."""
    infos = [info for info in store.datasets(dataset) if dataset or info.role == "data"]
    specs = {space.spec.name for info in infos for space in info.spaces if not backbones.has_text_encoder(space.spec)}
    return specs.pop() if len(specs) == 1 else None


def _of_stored(store: "StoreLike", dataset: str | None, name: str) -> Subject:
    saved = store.artifacts.load("model", name)
    if saved.meta.get("kind") == "head":
        dataset, space = store.resolve(dataset or saved.meta["dataset"], saved.space)
        subject = of_classifier(store, name, dataset, space, Classifier.from_saved(saved))
        return replace(subject, repaired_on=saved.meta["dataset"])
    model = load_fitted(store, name)
    return Subject(name, model.task_, *model_dataset(store, model, dataset), model)


def _of_table(store: "StoreLike", dataset: str | None, backbone: str | None, path: Path, column: str | None) -> Subject:
    infos = [info for info in store.datasets(dataset) if dataset or info.role == "data"]
    spaces = infos[0].spaces if len(infos) == 1 and backbone is None else []
    dataset, space = store.resolve(dataset, backbone or _fullest(store, infos[0].name, spaces) if spaces else backbone)
    table = read_predictions(path, store.items(dataset), column)
    if not table.graded:
        note(f"{path.name} has labels but no scores, so only its outright mistakes can be used.")
    return Subject(path.name, table.task, dataset, space, table)


def _fullest(store: "StoreLike", dataset: str, spaces: Sequence[Space]) -> Space:
    """The space with the most of the dataset's items, and among equals a joint model's."""
    if len(spaces) == 1:
        return spaces[0]
    sizes = {space: sum(map(len, store.iter_embeddings(dataset, space))) for space in spaces}
    return max(spaces, key=lambda space: (sizes[space], bool(backbones.has_text_encoder(space.spec))))
