"""What an edit changes on labelled items."""

from dataclasses import dataclass
from itertools import compress
from operator import attrgetter

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, listing
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.core.tasks import Task
from pcbm.model.edits.edit import Edit
from pcbm.model.fitted import FittedModel
from pcbm.stats.paired import Change, group_effect, ranking_changes, share_change, slice_effects, tally, worst_change
from pcbm.stats.slices import SliceChange, Slices

_SMALLEST_GROUP, _SMALLEST_CLASS = 10, 5  # smaller ones are too noisy to be called the worst

_Right = tuple[np.ndarray, np.ndarray]  # what is answered right before the edit, and after it


@dataclass(frozen=True)
class Group:
    """The items of a class that show the edited concepts, or those that do not, going by their features."""

    label: str
    has_label: bool  # false only in multi-label data, where a label's absence must be predicted too
    has_concept: bool | None  # None for a whole class: the edit names no concept, or the class is too small to split
    accuracy: Change


@dataclass(frozen=True)
class Flip:
    """An item whose prediction the edit fixes or breaks."""

    id: str
    labels: tuple[str, ...]
    before: tuple[str, ...]
    after: tuple[str, ...]


@brief
@dataclass(frozen=True)
class Preview:
    """Scores before and after an edit, each with the paired 95% interval of its change."""

    metric: str
    overall: Change
    balanced: Change | None  # the mean of the classes' accuracies; None for multi-label data
    per_class: dict[str, Change]  # recall, or average precision for multi-label data
    worst_group: Change
    worst_groups: tuple[Group, Group]  # before the edit, and after it
    groups: list[Group]  # the worst before the edit first
    fixed: int
    broken: int
    fixed_items: list[Flip]  # the largest change in loss first
    broken_items: list[Flip]
    slices: list[SliceChange] | None = None  # of the slices asked for, the worst before the edit first
    worst_slice: Change | None = None  # the lowest score of any of them, which may be another one after the edit


def preview(
    before: FittedModel,
    after: FittedModel,
    data: Embeddings,
    *,
    examples: int | None = 20,
    seed: int = 0,
    slices: Slices | None = None,
) -> Preview:
    """Compare a model with an edit of it.

    Args:
        before: the model.
        after: an edit of it.
        data: labelled items.
        examples: how many fixed and broken items to list. None lists them all.
        seed: for the interval of the worst slice.
        slices: to score apart. Their rows count within the items of `data` that have one of the model's labels.

    Returns:
        The scores before and after, overall, by class and by slice, and the items whose prediction changes.

    Raises:
        InputError: no item has one of the model's labels.
    """
    task = before.task_
    data, truth = labelled(task, data)
    features = before.features(data)
    old = before.bottleneck_.logits(features, data.vectors)
    new = after.bottleneck_.logits(features, data.vectors) if after.bank is before.bank else after.logits(data)
    right = task.decide(old) == truth, task.decide(new) == truth
    edits = [Edit.from_entry(entry) for entry in after.history_[len(before.history_) :]]
    related = data.groups if len(np.unique(data.groups)) < len(data) else None  # such as one patient's pictures
    groups, counts, effects = _groups(task, truth, right, related, _shown(before, features, edits), edits)
    fewest = [_SMALLEST_CLASS if group.has_concept is None else _SMALLEST_GROUP for group in groups]
    large = counts.sum(axis=1) >= np.minimum(fewest, counts.sum(axis=1).max())
    counted = list(compress(groups, large))

    def flips(rows: np.ndarray) -> list[Flip]:
        moved = np.abs(task.losses(truth[rows], new[rows]) - task.losses(truth[rows], old[rows]))
        rows = rows[np.argsort(-moved, kind="stable")[:examples]]
        predictions = (task.decode(task.decide(logits[rows])) for logits in (old, new))
        return [
            Flip(str(data.ids[row]), data.labels[row], *both) for row, *both in zip(rows, *predictions, strict=True)
        ]

    # In multi-label data an item is fixed when it has fewer wrong labels than it had.
    gained = np.count_nonzero(right[1], axis=1) - np.count_nonzero(right[0], axis=1)
    fixed, broken = np.flatnonzero(gained > 0), np.flatnonzero(gained < 0)
    sliced = slices.changes(task.decide(old), task.decide(new), seed=seed, groups=related) if slices else None
    return Preview(
        task.metric,
        *_scores(task, truth, old, new, right, related),
        worst_group=worst_change(counts[large], effects[large], seed),
        worst_groups=(min(counted, key=attrgetter("accuracy.before")), min(counted, key=attrgetter("accuracy.after"))),
        groups=sorted(groups, key=attrgetter("accuracy.before")),
        fixed=len(fixed),
        broken=len(broken),
        fixed_items=flips(fixed),
        broken_items=flips(broken),
        slices=sliced.slices if sliced else None,
        worst_slice=sliced.worst if sliced else None,
    )


def labelled(task: Task, data: Embeddings) -> tuple[Embeddings, np.ndarray]:
    """The items whose answer the task knows, and those answers."""
    truth = task.encode(data.labels)
    if not truth.any():
        raise InputError(
            f"No item of {data.dataset!r} in this split has one of the model's labels ({listing(task.classes, 4)}). "
            f"Choose another {option('dataset')} or {option('split')}."
        )
    known = np.count_nonzero(truth, axis=1) == 1
    return (data, truth) if task.kind == "multilabel" or known.all() else (data.take(known), truth[known])


def _scores(
    task: Task, truth: np.ndarray, old: np.ndarray, new: np.ndarray, right: _Right, related: np.ndarray | None
) -> tuple[Change, Change | None, dict[str, Change]]:
    if task.kind == "multilabel":
        *labels, mean = ranking_changes(task, truth, old, new, related)
        return mean, None, dict(zip(task.classes, labels, strict=True))
    hits, classes, count = _wholly(right), truth.argmax(axis=1), len(task.classes)
    counts, effects = tally(*hits, classes, count), slice_effects(*hits, related, classes, count)
    accuracy = share_change(counts.sum(axis=0, keepdims=True), group_effect(*hits, related))
    overall = ranking_changes(task, truth, old, new, related)[-1] if task.kind == "binary" else accuracy
    by_class = {label: share_change(counts[[at]], effects[at]) for at, label in enumerate(task.classes)}
    return overall, share_change(counts, group_effect(*hits, related, classes)), by_class


def _wholly(right: _Right) -> _Right:
    return np.asarray(right[0].all(axis=1)), np.asarray(right[1].all(axis=1))


def _shown(model: FittedModel, features: np.ndarray, edits: list[Edit]) -> np.ndarray | None:
    """Which items show any of the edited concepts: by a CAV's own boundary, or else by being above the average."""
    shown = []
    for concept in {concept for edit in edits for concept in edit.concepts}:
        values = features[:, model.bottleneck_.index(concept)]
        is_cav = model.bank is not None and "positives" in model.bank.details.get(concept, {})
        shown.append(values > (0 if is_cav and model.projection == "distance" else values.mean()))
    return np.any(shown, axis=0) if shown else None


def _groups(
    task: Task,
    truth: np.ndarray,
    right: _Right,
    related: np.ndarray | None,
    shown: np.ndarray | None,
    edits: list[Edit],
) -> tuple[list[Group], np.ndarray, np.ndarray]:
    """The concept slices, with the counts and the group effect of each."""
    side = np.zeros(len(truth), bool) if shown is None else shown

    def halved(hits: _Right, kind: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # A rare class stays whole, or neither half would count and the worst group would hide it.
        sizes = np.bincount(2 * kind + side, minlength=2 * count).reshape(count, 2)
        whole = (sizes.max(axis=1) < _SMALLEST_GROUP) | (shown is None)
        cells = 2 * kind + (side & ~whole[kind])
        return whole, tally(*hits, cells, 2 * count), slice_effects(*hits, related, cells, 2 * count)

    if task.kind == "multilabel":
        named = {edit.label for edit in edits}
        columns = [at for at, label in enumerate(task.classes) if label in named or None in named or not named]
        kinds = [(task.classes[at], present) for at in columns for present in (False, True)]
        parts = [halved((right[0][:, at], right[1][:, at]), truth[:, at].astype(int), 2) for at in columns]
    else:
        kinds = [(label, True) for label in task.classes]
        parts = [halved(_wholly(right), truth.argmax(axis=1), len(kinds))]
    whole, counts, effects = map(np.concatenate, zip(*parts, strict=True))
    filled = np.flatnonzero(counts.any(axis=1))
    groups = [
        Group(*kinds[at // 2], None if whole[at // 2] else bool(at % 2), share_change(counts[[at]], effects[at]))
        for at in filled
    ]
    return groups, counts[filled], effects[filled]
