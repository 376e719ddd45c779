"""A model's weights by class, and the parts of one decision."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore.errors import InputError
from embedstore.spelling import advice
from pcbm.core.bottleneck import Explanation
from pcbm.core.brief import brief
from pcbm.model.fitted import FittedModel
from pcbm.model.reasons import settings_of, unnamed_of
from pcbm.model.saving import bank_of
from pcbm.subjects.data import model_dataset, own_dataset

if TYPE_CHECKING:
    from embedstore import StoreLike


@brief
@dataclass(frozen=True)
class Weights:
    """What each class relies on."""

    weights: dict[str, dict[str, float]]  # by class, then concept, from the most positive to the most negative
    biases: dict[str, float]
    nec: float
    standardized: bool  # a weight is then the change in the logit per standard deviation of the feature
    hybrid: bool
    settings: dict[str, list[str]]  # by class: the concepts that only surround it
    unnamed: list[str]  # the concepts that no word fits


@brief
@dataclass(frozen=True)
class Decision(Explanation):
    """An explanation, with what it is about."""

    item: str
    predicted: tuple[str, ...]
    labels: tuple[str, ...]  # the item's own, where it has any
    features: dict[str, float]  # as the weights see them: in standard deviations from the training mean by default
    weights: dict[str, float]
    settings: list[str]  # those of the concepts that only surround the class


def class_weights(model: FittedModel, label: str | None = None) -> Weights:
    bottleneck, task = model.bottleneck_, model.task_
    labels = task.classes if label is None else (label,)
    weights = {name: bottleneck.class_weights(name) for name in labels}
    by_class = task.by_class(bottleneck.bias[None])[0]
    biases = {name: float(by_class[task.index(name)]) for name in labels}
    settings = {name: found for name, found in settings_of(model).items() if name in labels}
    standardized = bottleneck.rule.standardize
    return Weights(weights, biases, bottleneck.nec, standardized, model.hybrid, settings, unnamed_of(model))


def explain_stored(
    store: "StoreLike", model: FittedModel, item: str, *, dataset: str | None = None, label: str | None = None
) -> Decision:
    """Explain the item with this id. Loads no backbone."""
    found = store.embeddings(*model_dataset(store, model, dataset), ids=[item])
    return explain_vector(model, found.vectors[0], item, label=label, labels=found.labels[0])


def explain_file(store: "StoreLike", model: FittedModel, path: Path, *, label: str | None = None) -> Decision:
    if label is not None:
        model.task_.index(label)  # before the backbone loads
    embedded, failed = store.embed(path, bank_of(model).space, dataset=own_dataset(store, model))
    if failed:
        raise InputError(f"Cannot explain {path}: {failed[0].reason}")
    if len(embedded) != 1:
        predict = advice(
            cli=", or label them all with `pcbm predict`", python=", or label them all with `pcbm.predict`"
        )
        raise InputError(f"{path} holds {len(embedded):,} items. Name one file{predict}.")
    return explain_vector(model, embedded.vectors[0], str(path), label=label)


def explain_vector(
    model: FittedModel, vector: np.ndarray, item: str, *, label: str | None = None, labels: tuple[str, ...] = ()
) -> Decision:
    bottleneck, task, vectors = model.bottleneck_, model.task_, vector[None].astype(np.float64)
    (explanation,) = model.explain(vectors, label)
    features = dict(zip(bottleneck.concepts, bottleneck.standardize(model.features(vectors))[0].tolist(), strict=True))
    weights = bottleneck.class_weights(explanation.label)
    settings, sides = settings_of(model), task.classes if task.kind == "binary" else [explanation.label]
    return Decision(
        **vars(explanation),
        item=item,
        predicted=task.decode(task.decide(model.logits(vectors)))[0],
        labels=tuple(labels),
        features={concept: features[concept] for concept in explanation.contributions},
        weights={concept: weights[concept] for concept in explanation.contributions},
        settings=[name for one in sides for name in settings[one]],
    )
