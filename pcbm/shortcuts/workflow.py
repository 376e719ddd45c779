"""Rank a stored model's suspected shortcuts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from embedstore.feedback import note
from pcbm.core.brief import brief
from pcbm.model.fitted import FittedModel
from pcbm.shortcuts import Suspect, find_shortcuts, has_labels
from pcbm.shortcuts.evidence import REMEDIES
from pcbm.subjects.domain import target_items
from pcbm.subjects.targets import training_items, training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


__all__ = ["Shortcuts", "shortcuts", "slow_to_refit"]

_TRIES = 5
_LARGE = 5_000_000  # training items × classes


@brief
@dataclass(frozen=True)
class Shortcuts:
    """A model's suspected shortcuts on the items of one split."""

    dataset: str  # the target
    split: str
    items: int
    labelled: bool
    training_dataset: str  # which holds the items of `relied_on`
    suspects: list[Suspect]


def shortcuts(
    store: "StoreLike",
    model: FittedModel,
    *,
    dataset: str | None = None,
    split: str | None = None,
    label: str | None = None,
    top: int = 10,
    tries: int | None = None,
    examples: int = 5,
    use_labels: bool = True,
    seed: int = 0,
) -> Shortcuts:
    """The target is by default the test split of the model's own dataset, or all of another `dataset`.

    `tries` is by default five, or one, with one method, for a model that is slow to refit.
    Without `use_labels`, suspects are ranked by their shift alone.
    `find_shortcuts` describes the other arguments.
    """
    methods: tuple[str, ...] = REMEDIES
    if tries is None:
        tries, methods = (1, REMEDIES[:1]) if slow_to_refit(model) else (_TRIES, REMEDIES)
    if label is not None:
        model.task_.index(label)
    target, split = target_items(store, model, dataset, split)
    if not use_labels:
        target = replace(target, labels=[()] * len(target))
    elif not has_labels(model.task_, target):
        note(
            f"No item of {target.dataset!r} has one of the model's labels, so suspects are ranked by their shift alone."
        )
    training = training_items(store, model)
    rows = training_rows(store, model, training)
    suspects = find_shortcuts(
        model,
        training,
        target,
        rows=rows,
        label=label,
        top=top,
        tries=tries,
        examples=examples,
        seed=seed,
        methods=methods,
    )
    return Shortcuts(target.dataset, split, len(target), has_labels(model.task_, target), training.dataset, suspects)


def slow_to_refit(model: FittedModel) -> bool:
    """Whether a user would have to wait for work that fits the model several times."""
    return model.lineage_.items * model.task_.rows > _LARGE
