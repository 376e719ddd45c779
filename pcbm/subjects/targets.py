"""What a model learns from: the labels, or the original head's probabilities."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings, Head
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.subjects.data import model_dataset, training_sample
from pcbm.subjects.original import NoOriginalError, labelled_by_head, original_model

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.model.fitting import Rows

UNLABELLED = "The items have no labels, so every score is measured against the original model's decisions."
_ROUNDING = 1e-4  # between the same logit from two products


@dataclass(frozen=True)
class Targets:
    task: Task
    mimic: bool
    original: Linear | None  # the backbone's head on the task's rows
    no_original: str | None  # why a head that exists has no score
    labeller: Head | None  # stands in for the labels of a dataset that has none
    head: Head | None = None  # whole, with any outputs that the task lacks

    @classmethod
    def of(cls, data: Embeddings, head: Head | None, *, mimic: bool, task: Task | None = None) -> "Targets":
        unlabelled = mimic and not any(data.labels)
        data = labelled_by_head(data, head) if unlabelled else data
        task = task or Task.from_labels(data.labels)
        try:
            return cls(task, mimic, original_model(head, task, data), None, head if unlabelled else None, head)
        except NoOriginalError as error:
            if mimic:
                raise NoOriginalError(f"There is nothing to mimic. {error}") from error
            return cls(task, mimic, None, str(error) if head else None, None)

    def labelled(self, data: Embeddings) -> Embeddings:
        return labelled_by_head(data, self.labeller) if self.labeller else data

    def strays(self, vectors: np.ndarray) -> np.ndarray:
        """Items × 1: true where the head answers with a class that the task lacks."""
        assert self.head is not None and self.original is not None
        return (self.head.logits(vectors).max(axis=1) > self.original.logits(vectors).max(axis=1) + _ROUNDING)[:, None]

    def probabilities(self, data: Embeddings) -> np.ndarray | None:
        """The soft targets, when mimicking."""
        return self.task.probabilities(self.original.logits(data.vectors)) if self.mimic and self.original else None


def training_items(store: "StoreLike", model: FittedModel) -> Embeddings:
    """A stored model's training and validation items as they are now."""
    return training_sample(store, *model_dataset(store, model), model.seed).data


def training_data(store: "StoreLike", model: FittedModel) -> tuple[Embeddings, Targets]:
    """`training_items`, and the kind of targets that the model learnt."""
    data = training_items(store, model)
    return data, _targets(store, model, data)


def training_rows(store: "StoreLike", model: FittedModel, data: Embeddings | None = None) -> "Rows":
    """`training_items`, unless `data` has them already, in the form that a refit takes."""
    data = training_items(store, model) if data is None else data
    soft = _targets(store, model, data).probabilities(data) if model.lineage_.mimic else None  # or no head is read
    return model.rows(data, probabilities=soft)


def _targets(store: "StoreLike", model: FittedModel, data: Embeddings) -> Targets:
    head = store.head(data.space, key=model.lineage_.head if model.lineage_.mimic else None)
    return Targets.of(data, head, mimic=model.lineage_.mimic, task=model.task_)
