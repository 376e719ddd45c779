"""The target domain: the items on which shortcuts are sought and edits are judged."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from embedstore.concepts import Recognizer
from embedstore.core import Embeddings
from embedstore.errors import InputError, NotFoundError, listing
from embedstore.feedback import note, warn
from pcbm.core.lineage import digest_rows
from pcbm.editing import Edit
from pcbm.editing.halves import halves
from pcbm.fitted import FittedModel
from pcbm.stored.data import TRAINING_SPLITS, batches, model_dataset, split_names

if TYPE_CHECKING:
    from embedstore import StoreLike


def target_items(
    store: "StoreLike", model: FittedModel, dataset: str | None, split: str | None
) -> tuple[Embeddings, str]:
    """The items and their split: by default the test split of the model's own dataset, and all of any other.

    Items that the model has been fine-tuned on are left out.
    """
    items, split = split_items(store, model, dataset, split)
    if seen := _seen_in_training(store, model, items, split):
        warn(f"Training has seen {seen}, so a shortcut still works on them. Use items from where the model fails.")
    unknown = set(items.classes) - set(model.task_.classes)
    if unknown and unknown != set(items.classes):
        note(f"The model does not know the labels {listing(sorted(unknown))}, so they count in no score here.")
    for edit in map(Edit.from_entry, model.history_):
        if edit.target is not None:
            with suppress(NotFoundError):  # its target has left the store
                items = items.take(~Recognizer(items).shared(tuning_items(store, model, edit)))
    return items, split


def _seen_in_training(store: "StoreLike", model: FittedModel, items: Embeddings, split: str) -> str | None:
    if items.dataset == model.lineage_.dataset:
        return "these items" if split in ("train", "all") else None
    seen = np.count_nonzero(np.any(list(map(Recognizer(items).shared, trained_on(store, model))), axis=0))
    return f"{seen:,} of these {len(items):,} items" if seen else None


def trained_on(store: "StoreLike", model: FittedModel) -> Iterator[Embeddings]:
    if model.lineage_.dataset:
        with suppress(InputError, NotFoundError):  # loading the model has said that its data has gone
            yield from batches(store, *model_dataset(store, model), TRAINING_SPLITS)


def tuning_items(store: "StoreLike", model: FittedModel, edit: Edit) -> Embeddings:
    """The half of its target that a fine-tuning edit trains on."""
    if edit.target is None:
        raise InputError("That model was fine-tuned on items from outside the store, so its edits cannot be replayed.")
    items, _ = split_items(store, model, edit.target["dataset"], edit.target["split"])
    half = halves(items, edit.target["seed"])[0]
    if edit.target.get("digest") not in (None, digest_rows(half)):
        warn(
            f"{items.dataset!r} has changed since fine-tuning, so the items that it saw are no longer known, "
            "and scores on them may be too high. Fine-tune the untuned model again."
        )
    return half


def split_items(
    store: "StoreLike", model: FittedModel, dataset: str | None, split: str | None
) -> tuple[Embeddings, str]:
    dataset, space = model_dataset(store, model, dataset)
    split = split or ("test" if dataset == model.lineage_.dataset else "all")
    names = split_names(split)
    items = store.embeddings(dataset, space, split=names[0] if len(names) == 1 else None)
    if not len(items):
        raise InputError(f"The split {split!r} of {dataset!r} has no items. Choose another --split, or --split all.")
    return items, split
