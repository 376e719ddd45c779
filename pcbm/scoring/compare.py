"""Two models or checkpoints on the same items: what got better, and what got worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from scipy.stats import false_discovery_control

from embedstore.core import Embeddings
from embedstore.errors import InputError, listing
from pcbm.audit.changes import changed_slices
from pcbm.core.brief import brief
from pcbm.core.frames import Library, columns_of, frame
from pcbm.core.options import with_defaults
from pcbm.core.tasks import Task
from pcbm.pages.rendering import render_html
from pcbm.scoring.options import CompareOptions
from pcbm.scoring.slicing import Slicer
from pcbm.stats.paired import Change, hits_change, score_change
from pcbm.stats.slices import SliceChange
from pcbm.subjects.columns import column_names
from pcbm.subjects.opening import named_subject
from pcbm.subjects.scored import ScoredItems, scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


_FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Difference(SliceChange):
    """A slice's accuracy under the old and the new model, with the paired 95% interval of the change.

    It is `clear` if it stands after allowing for the number of slices.
    """

    kind: Literal["class", "slice", "concept"]
    clear: bool
    asked: bool = True  # false for a slice of a column that nobody named


@brief
@dataclass(frozen=True)
class Compared:
    """The change in the task's metric and in accuracy, the clear changes in each direction, and every slice."""

    old: str
    new: str
    dataset: str
    split: str
    items: int
    metric: str
    score: Change
    accuracy: Change
    better: list[Difference]
    worse: list[Difference]
    slices: list[Difference]
    possibly_worse: list[Difference]  # falls whose own interval lies below zero, but that are not `clear`
    caveats: list[str]

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each slice. The library is as for `Audit.to_frame`."""
        names = ("kind", "label", "value", "has_label", "items", "before", "after", "change", "low", "high", "clear")
        return frame(columns_of(self.slices, names), library)

    def _repr_html_(self) -> str:
        old, new = self.accuracy.before, self.accuracy.after
        summary = f"From {self.old} to {self.new}, accuracy goes from {old:.3f} to {new:.3f}."
        return render_html(
            "pcbm.pages", "changes.html", lines=[summary], slices=[*self.worse, *self.possibly_worse, *self.better]
        )


@brief
@dataclass(frozen=True, eq=False)
class Paired:
    """Two subjects' logits for the same items."""

    task: Task  # with the classes of both
    data: Embeddings  # in the old subject's space
    truth: np.ndarray
    before: np.ndarray
    after: np.ndarray
    caveats: list[str]


def compare(
    store: "StoreLike",
    old: str | Subject,
    new: str | Subject,
    **given: Unpack[CompareOptions],
) -> Compared:
    """Score two models on the same items, by class, by slice and by what the items show.

    The slices are those of every metadata column, and those that either model was repaired for.

    Args:
        store: local or served.
        old, new: each is a stored model's name, a checkpoint of `backbone`, a table of predictions, or a `Subject`.
        **given: the items and slices, and how to read checkpoints and tables.

    Returns:
        The clear changes under `better` and `worse`, the largest first.

    Raises:
        InputError: the two have no class in common, or it is unknown whether one was trained on these items.
        NotFoundError: a model is unknown, or the dataset has not been ingested with a checkpoint.
    """
    options = with_defaults(CompareOptions, given)
    split = options["split"]
    first = old if isinstance(old, Subject) else named_subject(store, options["dataset"], old, options)
    second = new if isinstance(new, Subject) else named_subject(store, first.dataset, new, options)
    pair = paired(*(scored_items(store, subject, split) for subject in informed(first, second)))
    task, groups = pair.task, pair.data.groups
    slices = differences(store, pair, [first, second], column_names(options["by"]), options["audit"])
    decided = task.decide(pair.before), task.decide(pair.after)
    if options["concepts"] and (decided[0] != decided[1]).any():
        slices += _by_concept(store, pair, options["describer"], options["seed"])
    ordered = sorted(slices, key=lambda one: -abs(one.change))
    before, after = ((chosen == pair.truth).all(axis=1) for chosen in decided)
    accuracy = hits_change(before, after, groups)[0]
    graded = first.graded and second.graded and (first.task == second.task or task.kind == "multiclass")
    return Compared(
        old=old if isinstance(old, str) else old.name,
        new=new if isinstance(new, str) else new.name,
        dataset=first.dataset,
        split=split,
        items=len(pair.truth),
        metric=task.metric if graded else "accuracy",
        score=score_change(task, pair.truth, pair.before, pair.after, groups) if graded else accuracy,
        accuracy=accuracy,
        better=[one for one in ordered if one.clear and one.change > 0],
        worse=[one for one in ordered if one.clear and one.change < 0],
        slices=slices,
        possibly_worse=[one for one in ordered if not one.clear and one.high < 0],
        caveats=pair.caveats,
    )


def informed(*subjects: Subject) -> list[Subject]:
    """A repair records what its very head was said to be trained on, so that need not be said again."""
    said = {entry.get("head"): entry.get("trained_on") for subject in subjects for entry in subject.history}
    return [
        replace(one, exposure=replace(one.exposure, splits=tuple(splits)))
        if one.trained_on is None and one.head and (splits := said.get(one.head.key)) is not None
        else one
        for one in subjects
    ]


def paired(old: ScoredItems, new: ScoredItems) -> Paired:
    """The items that both may be scored on. A class that only one of them has is never the other's answer."""
    old.require_fair()
    new.require_fair()
    first, second = old.subject, new.subject
    multilabel = first.task.kind == "multilabel"
    if multilabel != (second.task.kind == "multilabel") or set(first.task.classes).isdisjoint(second.task.classes):
        raise InputError(
            f"{first.name} predicts {listing(first.task.classes, 4)} ({first.task.kind}), but {second.name} predicts "
            f"{listing(second.task.classes, 4)} ({second.task.kind}). Compare models of the same classes."
        )
    task = first.task
    if task != second.task:
        task = Task.of(sorted({*task.classes, *second.task.classes}), multilabel)
    _, ours, theirs = np.intersect1d(old.data.ids, new.data.ids, return_indices=True)
    if not len(ours):
        raise InputError(
            f"{first.name} and {second.name} have no item of the split {old.split!r} in common. Choose another."
        )
    data = old.data.take(ours)
    before, after = _widened(first.task, old.logits[ours], task), _widened(second.task, new.logits[theirs], task)
    return Paired(task, data, task.encode(data.labels), before, after, list(dict.fromkeys(old.caveats + new.caveats)))


def _widened(own: Task, logits: np.ndarray, task: Task) -> np.ndarray:
    if own == task:
        return logits
    by_class = own.by_class(logits)
    wide = np.full((len(logits), len(task.classes)), min(by_class.min(), 0) - 1, np.float32)
    wide[:, [task.index(label) for label in own.classes]] = by_class
    return np.diff(wide, axis=1) if task.kind == "binary" else wide


def differences(
    store: "StoreLike", pair: Paired, subjects: Sequence[Subject], columns: Sequence[str], audit: str | None
) -> list[Difference]:
    """The change of every class and slice. McNemar's exact test decides which are clear.

    The false discovery rate of 5% is shared equally among the ways of slicing, so that a column with many values does
    not hide a fall in one that has few. A slice in which too few items changed to ever be clear takes no share.
    """
    slicer, decided = Slicer(store, pair.data, pair.task), [pair.task.decide(one) for one in (pair.before, pair.after)]
    asked = slicer.asked(columns, audit) + slicer.totals(columns) + slicer.repaired(subjects, columns, audit)
    changes, p_values, families = [], [], []
    for family, slices in enumerate([slicer.whole() + slicer.classes(), asked, *slicer.unasked(columns)]):
        moved = (np.sum(old != new) for old, new in zip(*map(slices.hits, decided), strict=True))
        for (change, p_value), count in zip(
            slices.tested(decided[0], decided[1], pair.data.groups), moved, strict=True
        ):
            changes.append(
                Difference(**vars(change), kind="slice" if family else "class", clear=False, asked=family < 2)
            )
            p_values.append(p_value)
            families.append(family if 2 * 0.5**count <= _FALSE_DISCOVERIES else -1)
    for at in _discoveries(np.array(p_values), np.array(families)):
        changes[at] = replace(changes[at], clear=True)
    return _once(changes)


def _discoveries(p_values: np.ndarray, families: np.ndarray) -> np.ndarray:
    """The positions that the weighted Benjamini-Hochberg procedure picks, among those that have a family."""
    tested = np.flatnonzero(families >= 0)
    if not len(tested):
        return tested
    _, codes, sizes = np.unique(families[tested], return_inverse=True, return_counts=True)
    weighted = p_values[tested] * sizes[codes] * len(sizes) / len(tested)
    passing = false_discovery_control(weighted.clip(max=1)) <= _FALSE_DISCOVERIES
    return tested[passing & (p_values[tested] <= _FALSE_DISCOVERIES)]


def _once(changes: Sequence[Difference]) -> list[Difference]:
    """A repaired column is sliced twice. It is listed once, and is clear if it was either time."""
    found: dict[tuple[str, int], Difference] = {}
    for one in changes:
        first = found.setdefault((one.name, one.items), one)
        found[one.name, one.items] = replace(first, clear=first.clear or one.clear)
    return list(found.values())


def _by_concept(store: "StoreLike", pair: Paired, describer: str | None, seed: int) -> list[Difference]:
    found = changed_slices(store, pair.task, pair.data, (pair.before, pair.after), describer, seed)
    return [Difference(**vars(change), kind="concept", clear=True) for change in found]
