"""Rank a stored model's suspected shortcuts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from embedstore.feedback import note
from pcbm.model import PCBM
from pcbm.shortcuts import Suspect, find_shortcuts, has_labels
from pcbm.stored.domain import target_items
from pcbm.stored.targets import training_items, training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Shortcuts:
    """What `pcbm shortcuts --json` prints, where each suspect's `label` is also given as `class`."""

    dataset: str  # the target
    split: str
    items: int
    labelled: bool
    training_dataset: str  # which holds the items of `relied_on`
    suspects: list[Suspect]


def shortcuts(
    store: "StoreLike",
    model: PCBM,
    *,
    dataset: str | None = None,
    split: str | None = None,
    label: str | None = None,
    top: int = 10,
    tries: int = 5,
    examples: int = 5,
    use_labels: bool = True,
    seed: int = 0,
) -> Shortcuts:
    """The target is by default the test split of the model's own dataset, or all of another `dataset`."""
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
        model, training, target, rows=rows, label=label, top=top, tries=tries, examples=examples, seed=seed
    )
    return Shortcuts(target.dataset, split, len(target), has_labels(model.task_, target), training.dataset, suspects)
