"""The target domain: the items on which shortcuts are sought and edits are judged."""

from typing import TYPE_CHECKING

import numpy as np

from embedstore.errors import InputError
from embedstore.feedback import warn
from embedstore.records import Embeddings
from pcbm.model import PCBM
from pcbm.workflows.data import model_dataset, split_names

if TYPE_CHECKING:
    from embedstore import Store


def target_items(store: "Store", model: PCBM, dataset: str | None, split: str | None) -> tuple[Embeddings, str]:
    """The items and their split: by default the test split of the model's own dataset, and all of any other."""
    dataset, space = model_dataset(store, model, dataset)
    own = dataset == model.lineage_.dataset
    split = split or ("test" if own else "all")
    split_names(split)
    items = store.embeddings(dataset, space, split=None if split == "all" else split)
    if not len(items):
        raise InputError(f"The split {split!r} of {dataset!r} has no items. Choose another --split, or --split all.")
    if own and split in ("train", "all"):
        warn("Training has seen these items, so a shortcut still works on them. Use items from where the model fails.")
    return items, split


def without(items: Embeddings, seen: Embeddings) -> Embeddings:
    return items.take(~np.isin(items.hashes, seen.hashes))
