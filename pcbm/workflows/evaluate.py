"""Score a stored model on any dataset of its space."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from embedstore.errors import InputError, listing
from embedstore.feedback import note, warn
from pcbm.core.tasks import Task
from pcbm.model import PCBM
from pcbm.stats import metrics
from pcbm.stored.controls import agreement
from pcbm.stored.data import Scored, Scorer, batches, model_dataset, score_batches, split_names
from pcbm.stored.overlap import overlaps
from pcbm.stored.targets import UNLABELLED, Targets, training_data

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Confusion:
    label: str
    predicted: str
    items: int


@dataclass(frozen=True)
class Evaluation:
    """What `pcbm evaluate --json` prints. Fields that are None do not apply."""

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


def evaluate(store: "StoreLike", model: PCBM, *, dataset: str | None = None, split: str | None = None) -> Evaluation:
    """`split` is "test" unless given, and may be "all"."""
    task, split = model.task_, split or "test"
    dataset, space = model_dataset(store, model, dataset)
    if split == "test" and dataset != model.lineage_.dataset and (others := store.count(dataset, split="train")):
        note(f"Scoring the test split of {dataset!r} only. --split all adds its {others:,} training items.")
    scorers: dict[str, Scorer] = {"model": model.logits}
    if model.hybrid:
        scorers["concepts"] = lambda vectors: model.logits(vectors, concepts_only=True)
    source, against_original = batches(store, dataset, space, split_names(split)), False
    if model.lineage_.mimic and (targets := _mimicked(store, model)) and targets.original:
        scorers["original"] = targets.original.logits
        against_original = targets.labeller is not None and dataset == model.lineage_.dataset
        source = map(targets.labelled, source) if against_original else source
    scored = score_batches(source, task, scorers)
    _require_labels(scored, task, f"The split {split!r} of {dataset!r}")
    labelled = scored.labelled(task)
    caveats = [*([UNLABELLED] if against_original else []), *overlaps(store, model, dataset, split, labelled.ids)]
    for caveat in caveats:
        warn(caveat)

    truth, logits = task.encode(labelled.labels), labelled.logits["model"]
    estimate = metrics.estimate(task, truth, logits, model.seed)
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
        confusions=None if task.kind == "multilabel" else _confusions(task, labelled),
        flipped=1 - agreement(task, scored, "model", "concepts").value if model.hybrid else None,
        fidelity=agreement(task, scored, "model", "original").value if "original" in scorers else None,
        against_original=against_original,
        caveats=[*scored.unknown_labels(task), *caveats],
    )


def _mimicked(store: "StoreLike", model: PCBM) -> Targets | None:
    """None where the training data or the head has gone, so that nothing says how to read the head's outputs."""
    try:
        return training_data(store, model)[1]
    except (InputError, LookupError):
        return None


def _require_labels(scored: Scored, task: Task, subject: str) -> None:
    if not len(scored.ids):
        raise InputError(f"{subject} has no items. Choose another --split, or --split all.")
    if not {label for labels in set(scored.labels) for label in labels} & set(task.classes):
        raise InputError(
            f"{subject} has none of the model's labels ({listing(task.classes, 4)}). "
            "To label items, use `pcbm predict`."
        )


def _confusions(task: Task, scored: Scored) -> list[Confusion]:
    pairs = Counter(zip(scored.labels, task.decode(task.decide(scored.logits["model"])), strict=True))
    ordered = sorted(pairs.items(), key=lambda entry: (-entry[1], entry[0]))
    return [Confusion(label[0], predicted[0], count) for (label, predicted), count in ordered if label != predicted]
