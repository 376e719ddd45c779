"""Label new items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from embedstore.core import Embeddings, Failure
from embedstore.errors import InputError
from embedstore.media import modality_of
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.scoring.options import PredictOptions
from pcbm.subjects.opening import subject_for_new_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


_REASONS = 3


@brief
@dataclass(frozen=True)
class Prediction:
    id: str
    labels: tuple[str, ...]
    probabilities: dict[str, float]  # of every class
    because: tuple[str, ...]  # the concepts that add most to the likeliest class by being above their average


@brief
@dataclass(frozen=True)
class Predictions:
    predictions: list[Prediction]
    failed: list[Failure]


def predict(
    store: "StoreLike", model: FittedModel | str, source: str | Path, **given: Unpack[PredictOptions]
) -> Predictions:
    """Label new items, without adding them to the store.

    Args:
        store: loads the model's backbone.
        model: a fitted model that has a bank, or the name of a saved model or repaired head.
        source: a file, a folder, a manifest or ready vectors.
        **given: which of the model's layers answer.

    Returns:
        Each item's labels, probabilities and strongest concepts, and the files that could not be read.

    Raises:
        InputError: the source holds no readable item.
    """
    subject = subject_for_new_items(store, model)
    if with_defaults(PredictOptions, given)["concepts_only"]:
        subject = subject.concepts_only()
    # A table or an array need not say what its labels are, as it must for ingest.
    is_table = Path(source).is_file() and modality_of(str(source)) is None
    embedded, failed = store.embed(source, subject.space, dataset=subject.dataset, unlabelled=is_table)
    if not len(embedded):
        cause = f"{failed[0].id}: {failed[0].reason}" if failed else "It holds no items."
        raise InputError(f"Nothing in {source} can be labelled. {cause}")
    return Predictions(predictions_for(subject, embedded), list(failed))


def predictions_for(subject: Subject, data: Embeddings) -> list[Prediction]:
    """A concept model also gives its reasons."""
    if subject.model is None:
        return _decisions(subject.task, data.ids.tolist(), subject.logits(data))
    return _with_reasons(subject.model, data.ids.tolist(), data.vectors)


def _decisions(task: Task, ids: Sequence[str], logits: np.ndarray) -> list[Prediction]:
    rows = zip(
        ids, task.decode(task.decide(logits)), task.probabilities(logits.astype(np.float64)).tolist(), strict=True
    )
    return [Prediction(id, labels, dict(zip(task.classes, chances, strict=True)), ()) for id, labels, chances in rows]


def _with_reasons(model: FittedModel, ids: Sequence[str], vectors: np.ndarray) -> list[Prediction]:
    bottleneck, task, features = model.bottleneck_, model.task_, model.features(vectors)
    logits = bottleneck.logits(features, vectors).astype(np.float64)
    likeliest = task.by_class(logits).argmax(axis=1)
    # A negative weight on a low feature also adds to the logit, but naming that concept would mislead.
    parts = bottleneck.standardize(features) * task.by_class(bottleneck.weights.T).T.clip(0)[likeliest]
    strongest = np.argsort(-parts, axis=1)[:, :_REASONS]
    return [
        replace(found, because=tuple(bottleneck.concepts[at] for at in strongest[row] if parts[row, at] > 0))
        for row, found in enumerate(_decisions(task, ids, logits))
    ]
