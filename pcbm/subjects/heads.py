"""A backbone's last layer as a subject: from a checkpoint, saved by an audit or a repair, or held by the store."""

from collections.abc import Mapping
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore import backbones
from embedstore.core import Artifact, BackboneSpec, Classifier, Embeddings, Head, Space
from embedstore.spelling import option
from pcbm.core.bottleneck import Linear
from pcbm.core.seen import record_arrays, record_in
from pcbm.model.saving import FORMAT
from pcbm.subjects.data import TRAINING_SPLITS, batches, concatenate, dataset_info
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.original import NoOriginalError, head_task, is_named, original_model, with_layer
from pcbm.subjects.seen import Exposure, TrainedOn, trained_splits
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import Store, StoreLike

Saved = tuple[dict[str, Any], dict[str, np.ndarray]]  # an artifact's meta and arrays
_ENOUGH_TO_CHECK_ORDER = 16_384


def of_head(name: str, classifier: Classifier, exposure: Exposure, sample: Embeddings | None = None) -> Subject:
    """`sample` is the `order_sample`, where that has been read already."""
    store, dataset, space, head = exposure.store, exposure.dataset, exposure.space, classifier.head
    info = dataset_info(store, dataset)
    if sample is None:  # named outputs have no order to check
        plain = is_named(head) and not info.multilabel
        sample = store.embeddings(dataset, space, ids=[]) if plain else order_sample(store, dataset, space)
    try:
        task = head_task(head, sorted(info.labels), multilabel=sample.multilabel)
        return Subject(name, task, dataset, space, original_model(head, task, sample), exposure, classifier)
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


def subject_to_saved(subject: Subject) -> Saved:
    """What an audit keeps of its subject: what it was trained on, and a copy of its head if it has one."""
    meta: dict[str, Any] = {"trained_on": subject.trained_on}
    if subject.classifier is None:
        return meta, {}
    head_meta, arrays = subject.classifier.to_saved()
    return meta | head_meta, arrays | record_arrays(subject.exposure.record)


def save_repaired(
    subject: Subject,
    layer: Linear,
    fitted: Embeddings,
    name: str,
    origin: Mapping[str, Any],
    *,
    replace: bool = False,
    renumber: bool = False,
) -> str:
    """Save a head with a new layer on the task's rows, and a record of every item that either was fitted on."""
    assert subject.classifier is not None
    store, task = subject.exposure.store, subject.task
    head = with_layer(subject.classifier.head, task, order_sample(store, subject.dataset, subject.space), layer)
    meta, arrays = changed(subject.classifier, head=head).to_saved()
    arrays |= record_arrays(subject.exposure.after_fitting(fitted).as_record())
    meta |= {"format": FORMAT, "kind": "head", "lineage": {"dataset": subject.dataset}}
    meta |= {"task": task.kind, "classes": task.classes, "parent": subject.name}
    meta |= {
        "history": [*subject.history, {**origin, "trained_on": subject.trained_on, "head": subject.classifier.head.key}]
    }
    meta |= {"trained_on": None if subject.trained_on is None else ()}  # the record holds the items of those splits
    return store.artifacts.save(
        "model", Artifact(name, subject.space, meta, arrays), replace=replace, renumber=renumber
    )


def of_saved_head(
    store: "StoreLike", saved: Artifact, name: str, dataset: str | None = None, trained_on: TrainedOn = None
) -> Subject:
    """The head that a repair or an audit saved. `trained_on` goes before what was said then."""
    dataset, space = store.resolve(dataset or saved.meta["dataset"], saved.space)
    record, said = record_in(saved.arrays), saved.meta.get("trained_on")
    if trained_on or said is None or (said and dataset != saved.meta["dataset"]):
        said = trained_splits(dataset_info(store, dataset), trained_on)
    if saved.meta.get("kind") == "head" and not record and dataset == saved.meta["dataset"]:
        record = Exposure(store, dataset, space, TRAINING_SPLITS).as_record()  # format 2 kept no record of a repair
    exposure = Exposure(store, dataset, space, None if said is None else tuple(said), record)
    subject = of_head(name, changed(Classifier.from_saved(saved), dataset=dataset), exposure)
    return changed(subject, history=saved.meta.get("history", ()))


@dataclass(frozen=True, eq=False, repr=False)
class StoredHead:
    """A head that the store holds, so that it can be chosen without naming a file."""

    space: Space
    head: Head
    spec: BackboneSpec
    backbone: str  # a name by which the store finds this head without loading a model

    def __repr__(self) -> str:
        return f"StoredHead({self.name!r})"

    @property
    def id(self) -> str:
        return head_id(self.space, self.head)

    @property
    def name(self) -> str:
        return Path(self.spec.checkpoint).name if self.spec.checkpoint else self.spec.name

    @property
    def options(self) -> SubjectOptions:
        """The checkpoint is named where it can be, so that a repair can be written back into it."""
        checkpoint = self.spec.checkpoint
        readable = checkpoint and Path(checkpoint).exists() and not backbones.runs_code(self.spec)
        own = checkpoint == self.space.spec.checkpoint
        return {"backbone": self.backbone, "checkpoint": checkpoint if readable and not own else None}

    def answers_for(self, store: "Store", dataset: str) -> bool:
        """False for an ImageNet head that lacks the labels. A user's own head is kept, so that its error is seen."""
        if not self.head.imagenet:
            return True
        try:
            of_head(
                self.name,
                Classifier(dataset, self.space, self.head, self.spec),
                Exposure(store, dataset, self.space, None),
            )
        except NoOriginalError:
            return False
        return True


def head_id(space: Space, head: Head) -> str:
    return f"{space.fingerprint}-{head.key}"


def stored_heads(store: "Store", space: Space) -> list[StoredHead]:
    """The head that was ingested last, and those of the other checkpoints. ImageNet's own come last."""
    specs, latest = _models(store, space)
    named = {name: spec for name, spec in specs.items() if spec.checkpoint}
    named.setdefault(f"{space.name}@{space.fingerprint}", specs.get(latest, space.spec))
    found: dict[str, StoredHead] = {}
    for name, spec in named.items():
        head = store.head(space, model=name)
        if head is not None:
            found.setdefault(head.key, StoredHead(space, head, spec, name))
    return sorted(found.values(), key=lambda one: one.head.imagenet)


def known_checkpoints(store: "Store", space: Space) -> set[str]:
    """The files that the store itself has read for a space. An uploaded audit or model could name any other."""
    return {spec.checkpoint for spec in (space.spec, *_models(store, space)[0].values()) if spec.checkpoint}


def _models(store: "Store", space: Space) -> tuple[dict[str, BackboneSpec], str]:
    """Each model that has given the space's vectors, by name, and the name of the one that was ingested last."""
    for origin in store.artifacts.describe("origin"):
        if origin.space.matches(space):
            return {name: BackboneSpec(**spec) for name, spec in origin.meta["specs"].items()}, origin.meta["latest"]
    return {}, ""
