"""Two models or checkpoints on the same items: what got better, and what got worse."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np
from scipy.stats import binom, false_discovery_control

from embedstore.core import Embeddings
from embedstore.errors import BackboneError, InputError, listing
from embedstore.feedback import note
from pcbm.audit.cases import cases_of, choose_sample
from pcbm.audit.changes import changed_slices
from pcbm.audit.describing import describe
from pcbm.audit.notebook import changes_html
from pcbm.audit.saved import named_slices
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.scoring.options import CompareOptions
from pcbm.stats.paired import Change, score_change, share_change, tally
from pcbm.stats.slices import SliceChange, Slices
from pcbm.subjects.data import dataset_info, split_names
from pcbm.subjects.opening import named_subject
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["Compared", "Difference", "Paired", "compare", "paired"]

_FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Difference(SliceChange):
    """A slice's accuracy under the old and the new model, with the paired 95% interval of the change.

    It is `clear` if it stands after allowing for the number of slices.
    """

    kind: Literal["class", "slice", "concept"]
    clear: bool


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

    def _repr_html_(self) -> str:
        old, new = self.accuracy.before, self.accuracy.after
        summary = f"From {self.old} to {self.new}, accuracy goes from {old:.3f} to {new:.3f}."
        return changes_html([summary], [*self.worse, *self.better])


@brief
@dataclass(frozen=True, eq=False)
class Paired:
    """Two subjects' logits for the same items."""

    data: Embeddings  # in the old subject's space
    truth: np.ndarray
    before: np.ndarray
    after: np.ndarray


def compare(
    store: "StoreLike",
    old: str | Subject,
    new: str | Subject,
    **given: Unpack[CompareOptions],
) -> Compared:
    """Score two models on the same items, by class, by slice and by what the items show.

    Args:
        store: local or served.
        old, new: each is a stored model's name, a checkpoint of `backbone`, a table of predictions, or a `Subject`.
        **given: the items and slices, and how to read checkpoints and tables.

    Returns:
        The clear changes under `better` and `worse`, the largest first.

    Raises:
        InputError: the two do not predict the same classes.
        NotFoundError: a model is unknown, or the dataset has not been ingested with a checkpoint.
    """
    options = with_defaults(CompareOptions, given)
    dataset, split, by, audit = options["dataset"], options["split"], options["by"], options["audit"]
    first = old if isinstance(old, Subject) else named_subject(store, dataset, old, options)
    second = new if isinstance(new, Subject) else named_subject(store, first.dataset, new, options)
    task, pair = first.task, paired(store, first, second, split)
    decided = task.decide(pair.before), task.decide(pair.after)
    whole = Slices.by_value(task, pair.truth, ["all"] * len(pair.truth), absent=True)
    slices = differences(whole, *decided, "class")
    slices += differences(named_slices(store, pair.data, task, pair.truth, by, audit), *decided, "slice")
    if options["concepts"] and (decided[0] != decided[1]).any():
        slices += _by_concept(store, first, pair, options["describer"], options["seed"])
    clear = sorted((one for one in slices if one.clear), key=lambda one: -abs(one.change))
    accuracy = share_change(tally(*((chosen == pair.truth).all(axis=1) for chosen in decided)))
    graded = first.graded and second.graded
    return Compared(
        old=old if isinstance(old, str) else old.name,
        new=new if isinstance(new, str) else new.name,
        dataset=first.dataset,
        split=split,
        items=len(pair.truth),
        metric=task.metric if graded else "accuracy",
        score=score_change(task, pair.truth, pair.before, pair.after) if graded else accuracy,
        accuracy=accuracy,
        better=[one for one in clear if one.change > 0],
        worse=[one for one in clear if one.change < 0],
        slices=slices,
    )


def paired(store: "StoreLike", old: Subject, new: Subject, split: str) -> Paired:
    if old.task != new.task:
        raise InputError(
            f"{old.name} predicts {listing(old.task.classes, 4)}, but {new.name} predicts "
            f"{listing(new.task.classes, 4)}. Compare models of the same classes."
        )
    ours, theirs = (subject.items(store, split_names(split)) for subject in (old, new))
    _, in_ours, in_theirs = np.intersect1d(ours.ids, theirs.ids, return_indices=True)
    if not len(in_ours):
        raise InputError(f"{old.name} and {new.name} have no item of the split {split!r} in common. Choose another.")
    ours, theirs = ours.take(in_ours), theirs.take(in_theirs)
    return Paired(ours, old.task.encode(ours.labels), old.logits(ours), new.logits(theirs))


def differences(
    slices: Slices, before: np.ndarray, after: np.ndarray, kind: Literal["class", "slice"]
) -> list[Difference]:
    """Each slice's change. McNemar's exact test decides which are clear, at a false discovery rate of 5%."""
    counts = [tally(*hits) for hits in zip(slices.hits(before), slices.hits(after), strict=True)]
    if not counts:
        return []
    fixed, broken = np.concatenate(counts)[:, 1:3].T
    p_values = false_discovery_control(np.minimum(1, 2 * binom.cdf(np.minimum(fixed, broken), fixed + broken, 0.5)))
    return [
        Difference(one.label, one.value, one.has_label, **vars(share_change(count)), kind=kind, clear=bool(clear))
        for one, count, clear in zip(slices, counts, p_values <= _FALSE_DISCOVERIES, strict=True)
    ]


def _by_concept(store: "StoreLike", old: Subject, pair: Paired, describer: str | None, seed: int) -> list[Difference]:
    task, data, untrained = old.task, pair.data, np.zeros(len(pair.data), bool)
    before, after = (cases_of(task, pair.truth, logits, untrained) for logits in (pair.before, pair.after))
    changed = [ours.with_mistakes(ours.wrong != theirs.wrong) for ours, theirs in zip(before, after, strict=True)]
    try:
        described = describe(
            store,
            dataset_info(store, old.dataset),
            data,
            task.classes,
            lambda available, size: choose_sample(changed, available, size, seed),
            describer=describer,
        )
    except BackboneError as error:
        if describer is not None:
            raise
        note(f"No words could reach these items, so they are compared by class and slice only. {error}")
        return []
    found = changed_slices(before, after, described.descriptions, data.groups, seed)
    return [Difference(**vars(change), kind="concept", clear=True) for change in found]
