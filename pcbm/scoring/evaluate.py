"""Score a stored model on any dataset of its space."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from embedstore.core import Space
from embedstore.errors import InputError, listing
from embedstore.feedback import note, warn
from embedstore.spelling import advice, option
from pcbm.core.brief import brief
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.stats import metrics
from pcbm.stats.slices import SliceScore
from pcbm.subjects.columns import Columns, column_names, slices_by
from pcbm.subjects.data import Scored, Scorer, batches, model_dataset, score_batches, split_names
from pcbm.subjects.models import is_repaired_head, load_fitted, model_name
from pcbm.subjects.overlap import overlaps
from pcbm.subjects.targets import UNLABELLED, Targets, training_data

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.subjects.subject import Subject


__all__ = ["Confusion", "Evaluation", "evaluate"]


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    items: int


@brief
@dataclass(frozen=True)
class Evaluation:
    """A model's scores on one split. Fields that are None do not apply."""

    dataset: str
    split: str
    items: int
    metric: str
    score: float
    interval: tuple[float, float]
    per_class: dict[str, float]  # recall, or average precision for multi-label data
    class_items: dict[str, int]
    accuracy: float  # the share of items whose prediction is exactly right
    confusions: list[Confusion] | None  # the commonest first
    flipped: float | None  # the share of decisions that a hybrid's residual changes
    fidelity: float | None  # a mimic's agreement with the original model
    against_original: bool  # the items have no labels, and the original model's decisions stand in for them
    caveats: list[str]  # why the score is not what it seems
    by: list[str] | None = None  # the metadata columns that `slices` are cut by
    slices: list[SliceScore] | None = None  # each label × value, the worst first
    worst_slice: float | None = None  # the lowest of their scores
    absent_slices: list[SliceScore] | None = None  # in multi-label data, of the items that lack each label
    model: str | None = None  # the name of a subject that is not a PCBM


def evaluate(
    store: "StoreLike",
    model: FittedModel | str | None = None,
    *,
    dataset: str | None = None,
    split: str | None = None,
    by: Columns = None,
    audit: str | None = None,
    backbone: str | None = None,
    checkpoint: str | Path | None = None,
    classes: Sequence[str] | None = None,
    predictions: str | Path | None = None,
    prediction_column: str | None = None,
) -> Evaluation:
    """Score a model overall, by class and by slice.

    Args:
        store: a `Store` or a `Client`.
        model: a fitted model or the name of a saved one. By default, the store's only model.
        dataset: any dataset in the model's space. By default, the one that it was trained on.
        split: "train", "val", "all", or by default "test".
        by: one metadata column or several, to score each label × value. "age:4" cuts numbers into four parts.
        audit: a saved audit, to score the slices of its findings.
        backbone, checkpoint, classes: in place of `model`, a backbone's own head.
        predictions, prediction_column: in place of `model`, a table of any system's outputs.

    Returns:
        The scores, and caveats such as items that training has seen.

    Raises:
        NotFoundError: there is no such model, dataset, split or column.
        InputError: the split is empty, or has none of the model's labels.
    """
    split, outside = split or "test", backbone or checkpoint or classes or predictions
    if outside or (not isinstance(model, FittedModel) and is_repaired_head(store, model)):
        from pcbm.subjects.subject import SubjectOptions, open_subject

        options = SubjectOptions(
            model=model if outside else model_name(store, cast(str | None, model)), backbone=backbone
        )
        options |= {"checkpoint": checkpoint, "classes": classes}
        options |= {"predictions": predictions, "prediction_column": prediction_column}
        return _of_subject(store, open_subject(store, dataset, options), split, by, audit)
    model = model if isinstance(model, FittedModel) else load_fitted(store, model)
    task = model.task_
    dataset, space = model_dataset(store, model, dataset)
    others = store.count(dataset, split="train") if split == "test" and dataset != model.lineage_.dataset else 0
    if others:
        note(
            f"Scoring the test split of {dataset!r} only. {option('split', 'all')} adds its {others:,} training items."
        )
    scorers: dict[str, Scorer] = {"model": model.logits}
    if model.hybrid:
        scorers["concepts"] = lambda vectors: model.logits(vectors, concepts_only=True)
    source, against_original = batches(store, dataset, space, split_names(split)), False
    targets = _mimicked(store, model) if model.lineage_.mimic else None
    if targets and targets.original:
        scorers["original"] = targets.original.logits
        against_original = targets.labeller is not None and dataset == model.lineage_.dataset
        source = map(targets.labelled, source) if against_original else source
    scored = score_batches(source, task, scorers)
    _require_labels(scored, task, f"The split {split!r} of {dataset!r}")
    labelled = scored.labelled(task)
    caveats = [*([UNLABELLED] if against_original else []), *overlaps(store, model, dataset, split, labelled.ids)]
    for caveat in caveats:
        warn(caveat)

    def agreement(other: str) -> float:
        return float(metrics.agreement(task, scored.logits["model"], scored.logits[other]).mean())

    return replace(
        _scores(store, task, dataset, space, split, labelled, by, audit, model.seed),
        flipped=1 - agreement("concepts") if model.hybrid else None,
        fidelity=agreement("original") if "original" in scorers else None,
        against_original=against_original,
        caveats=[*scored.unknown_labels(task), *caveats],
    )


def _of_subject(store: "StoreLike", subject: "Subject", split: str, by: Columns, audit: str | None) -> Evaluation:
    data = subject.items(store, split_names(split))
    scored = Scored(data.ids, list(data.labels), {"model": subject.logits(data)})
    result = _scores(store, subject.task, subject.dataset, subject.space, split, scored, by, audit, 0)
    caveats = []
    if subject.repaired_on == subject.dataset and split != "test":
        caveats.append("The repair has seen these items, so the score is too high. The test split gives an honest one.")
        warn(caveats[0])
    if subject.graded:
        return replace(result, caveats=caveats, model=subject.name)
    right = metrics.proportion(metrics.correct(subject.task, subject.task.encode(data.labels), scored.logits["model"]))
    return replace(result, metric="accuracy", score=right.value, interval=(right.low, right.high), model=subject.name)


def _scores(
    store: "StoreLike",
    task: Task,
    dataset: str,
    space: Space,
    split: str,
    scored: Scored,
    by: Columns,
    audit: str | None,
    seed: int,
) -> Evaluation:
    truth, logits = task.encode(scored.labels), scored.logits["model"]
    estimate, parts = (
        metrics.estimate(task, truth, logits, seed),
        slices_by(store, dataset, scored.ids, task, truth, by),
    )
    if audit is not None:
        from pcbm.audit.saved import audit_slices

        parts += audit_slices(store, audit, store.embeddings(dataset, space, ids=scored.ids.tolist()), task, truth)
    slices = sorted(parts.scores(task.decide(logits)), key=lambda one: (one.score, -one.items))
    present = [one for one in slices if one.has_label]
    return Evaluation(
        dataset=dataset,
        split=split,
        items=len(truth),
        metric=task.metric,
        score=estimate.value,
        interval=(estimate.low, estimate.high),
        per_class=metrics.per_class(task, truth, logits),
        class_items=dict(zip(task.classes, truth.sum(axis=0).tolist(), strict=True)),
        accuracy=float(metrics.correct(task, truth, logits).mean()),
        confusions=None if task.kind == "multilabel" else _confusions(task, scored),
        flipped=None,
        fidelity=None,
        against_original=False,
        caveats=[],
        by=column_names(by) or None,
        slices=present or None,
        worst_slice=present[0].score if present else None,
        absent_slices=[one for one in slices if not one.has_label] or None,
    )


def _mimicked(store: "StoreLike", model: FittedModel) -> Targets | None:
    """None where the training data or the head has gone, so that nothing says how to read the head's outputs."""
    try:
        return training_data(store, model)[1]
    except (InputError, LookupError):
        return None


def _require_labels(scored: Scored, task: Task, subject: str) -> None:
    if not len(scored.ids):
        raise InputError(f"{subject} has no items. Choose another split, or {option('split', 'all')}.")
    if not {label for labels in set(scored.labels) for label in labels} & set(task.classes):
        predict = advice(cli="To label items, use `pcbm predict`.", python="To label items, use the model's `predict`.")
        raise InputError(f"{subject} has none of the model's labels ({listing(task.classes, 4)}). {predict}".strip())


def _confusions(task: Task, scored: Scored) -> list[Confusion]:
    chosen = task.by_class(scored.logits["model"]).argmax(axis=1).tolist()
    pairs = Counter((labels[0], task.classes[at]) for labels, at in zip(scored.labels, chosen, strict=True))
    ordered = sorted(pairs.items(), key=lambda entry: (-entry[1], entry[0]))
    return [Confusion(label, predicted, count) for (label, predicted), count in ordered if label != predicted]
