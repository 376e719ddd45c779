"""Score a model overall, by class and by slice."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.errors import InputError
from embedstore.feedback import note, warn
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.core.frames import Library, frame
from pcbm.core.options import part, with_defaults
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.scoring.options import EvaluateOptions
from pcbm.scoring.slicing import Slicer
from pcbm.stats import metrics
from pcbm.stats.slices import SliceScore
from pcbm.subjects.columns import FEW_ITEMS, column_names, group_column
from pcbm.subjects.data import Scorer
from pcbm.subjects.models import model_name
from pcbm.subjects.opening import open_subject
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.scored import LeftOut, scored_items
from pcbm.subjects.subject import Subject
from pcbm.subjects.targets import UNLABELLED, Targets, training_data

if TYPE_CHECKING:
    from embedstore import StoreLike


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
    totals: list[SliceScore] | None = None  # each value of `by` and of the group column, over all classes
    model: str | None = None
    held_out: bool | None = None  # the model has seen none of the items; None where that is unknown
    left_out: LeftOut | None = None

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for the whole, for each class and for each slice. The library is as for `Audit.to_frame`."""
        rows: list[tuple[Any, ...]] = [("all", None, None, self.items, self.score, *self.interval)]
        rows += [
            ("class", one, None, self.class_items[one], score, None, None) for one, score in self.per_class.items()
        ]
        for kind, slices in (("slice", self.slices), ("absent", self.absent_slices), ("total", self.totals)):
            rows += [(kind, one.label, one.value, one.items, one.score, *one.interval) for one in slices or ()]
        names = ("kind", "label", "value", "items", "score", "low", "high")
        return frame(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)), library)


def evaluate(
    store: "StoreLike", model: Subject | FittedModel | str | None = None, **given: Unpack[EvaluateOptions]
) -> Evaluation:
    """Score a model overall, by class and by slice.

    Args:
        store: a `Store` or a `Client`.
        model: a fitted model or the name of a saved one. By default the store's only model, unless the options name
            a checkpoint or a table.
        **given: the items and slices, and any checkpoint or table.

    Returns:
        The scores, and caveats such as items that training has seen.

    Raises:
        NotFoundError: there is no such model, dataset, split or column.
        InputError: the split is empty, or has none of the model's labels.
    """
    options = with_defaults(EvaluateOptions, given)
    if not isinstance(model, Subject):
        if model is None and not any(map(options.get, ("backbone", "checkpoint", "classes", "predictions"))):
            model = model_name(store, None)
        model = open_subject(store, options["dataset"], part(SubjectOptions, {**options, "model": model}))
    subject = model.concepts_only() if options["concepts_only"] else model
    split, task, concepts = options["split"], subject.task, subject.model
    others: dict[str, Scorer] = {}
    if concepts and concepts.hybrid:
        others["concepts"] = partial(concepts.logits, concepts_only=True)
    targets = _mimicked(store, concepts) if concepts and concepts.lineage_.mimic else None
    if targets and targets.original:
        others["original"] = targets.original.logits
    elsewhere = concepts is not None and subject.dataset != concepts.lineage_.dataset
    if elsewhere and split == "test" and (count := store.count(subject.dataset, split="train")):
        note(
            f"Scoring the test split of {subject.dataset!r} only. {option('split', 'all')} adds its {count:,} "
            "training items."
        )
    labelled = targets.labelled if targets and targets.labeller and not elsewhere else None
    if labelled:
        warn(UNLABELLED)
    scored = scored_items(store, subject, split, others=others, labelled=labelled, vectors=bool(options["audit"]))
    agreement = {name: float(metrics.agreement(task, scored.logits, one).mean()) for name, one in scored.others.items()}

    truth, logits, decided = scored.truth, scored.logits, task.decide(scored.logits)
    right = metrics.correct(task, truth, logits)
    groups, slicer, columns = scored.data.groups, Slicer(store, scored.data, task), column_names(options["by"])
    estimate = metrics.estimate(task, truth, logits, groups) if subject.graded else metrics.proportion(right, groups)
    slices = _worst_first(slicer.asked(columns, options["audit"]).scores(decided, groups))
    totals, group = slicer.totals(columns), group_column(store, subject.dataset)
    if group and group not in columns:
        totals += slicer.totals([group]).of_at_least(FEW_ITEMS)
    present = [one for one in slices if one.has_label]
    return Evaluation(
        dataset=subject.dataset,
        split=split,
        items=len(truth),
        metric=task.metric if subject.graded else "accuracy",
        score=estimate.value,
        interval=(estimate.low, estimate.high),
        per_class=metrics.per_class(task, truth, logits),
        class_items=dict(zip(task.classes, truth.sum(axis=0).tolist(), strict=True)),
        accuracy=float(right.mean()),
        confusions=None if task.kind == "multilabel" else _confusions(task, truth, decided),
        flipped=1 - agreement["concepts"] if "concepts" in agreement else None,
        fidelity=agreement.get("original"),
        against_original=labelled is not None,
        caveats=[*([UNLABELLED] if labelled else []), *scored.caveats],
        by=columns or None,
        slices=present or None,
        worst_slice=present[0].score if present else None,
        absent_slices=[one for one in slices if not one.has_label] or None,
        totals=_worst_first(totals.scores(decided, groups)) or None,
        model=subject.name,
        held_out=scored.held_out,
        left_out=scored.left_out,
    )


def _worst_first(scores: list[SliceScore]) -> list[SliceScore]:
    return sorted(scores, key=lambda one: (one.score, -one.items))


def _mimicked(store: "StoreLike", model: FittedModel) -> Targets | None:
    """None where the training data or the head has gone, so that nothing says how to read the head's outputs."""
    try:
        return training_data(store, model)[1]
    except (InputError, LookupError):
        return None


def _confusions(task: Task, truth: np.ndarray, decided: np.ndarray) -> list[Confusion]:
    pairs = Counter(zip(truth.argmax(axis=1).tolist(), decided.argmax(axis=1).tolist(), strict=True))
    found = [
        Confusion(task.classes[ours], task.classes[theirs], count)
        for (ours, theirs), count in pairs.items()
        if ours != theirs
    ]
    return sorted(found, key=lambda one: (-one.items, one.label, one.predicted))
