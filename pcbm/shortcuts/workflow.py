"""Rank a stored model's suspected shortcuts."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

from embedstore.errors import InputError
from embedstore.feedback import note, warn
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.model.fitted import FittedModel
from pcbm.shortcuts import Suspect, find_shortcuts, has_labels
from pcbm.shortcuts.options import ShortcutOptions
from pcbm.shortcuts.ranking import REMEDIES
from pcbm.subjects.data import dataset_info, model_dataset
from pcbm.subjects.overlap import target_items
from pcbm.subjects.targets import training_items, training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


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


def shortcuts(store: "StoreLike", model: FittedModel, **given: Unpack[ShortcutOptions]) -> Shortcuts:
    """Rank a stored model's suspects on a target's items, as `find_shortcuts` does.

    Whoever picks an edit from the list has chosen on those items, so they are never the test split unless it is named.
    Without `use_labels`, suspects are ranked by their shift alone.
    """
    options = with_defaults(ShortcutOptions, given)
    label, tries = options["label"], options["tries"]
    methods: tuple[str, ...] = REMEDIES
    if tries is None:
        tries, methods = (1, REMEDIES[:1]) if slow_to_refit(model) else (_TRIES, REMEDIES)
    if label is not None:
        model.task_.index(label)
    dataset = model_dataset(store, model, options["dataset"])[0]
    target, split = target_items(store, model, dataset, options["split"] or _default_split(store, model, dataset))
    if split == "test":
        warn("An edit that is picked from these suspects has been chosen on the test split. Score it on other items.")
    if not options["use_labels"]:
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
        top=options["top"],
        tries=tries,
        examples=options["examples"],
        seed=options["seed"],
        methods=methods,
    )
    return Shortcuts(target.dataset, split, len(target), has_labels(model.task_, target), training.dataset, suspects)


def choosing_split(store: "StoreLike", model: FittedModel, dataset: str) -> str | None:
    """The split on which a choice leaves the test split unspoilt, if there is one."""
    info, own = dataset_info(store, dataset), dataset == model.lineage_.dataset
    if not info.labels and not own:
        return "all"  # which can score nothing
    return "val" if "val" in info.splits else "train" if "train" in info.splits and not own else None


def _default_split(store: "StoreLike", model: FittedModel, dataset: str) -> str:
    if split := choosing_split(store, model, dataset):
        return split
    raise InputError(
        f"{dataset!r} has no val items, and an edit that is chosen on its test items can no longer be judged by them. "
        f"Ingest some items from where the model should work with {option('split', 'val')}, or name another "
        f"{option('dataset')}. To spend the test split on this, give {option('split', 'test')}."
    )


def slow_to_refit(model: FittedModel) -> bool:
    """Whether a user would have to wait for work that fits the model several times."""
    return model.lineage_.items * model.task_.rows > _LARGE
