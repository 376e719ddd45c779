"""The target domain: the items on which shortcuts are sought and edits are judged."""

from dataclasses import replace
from typing import TYPE_CHECKING

from embedstore.core import Embeddings
from embedstore.errors import listing
from embedstore.feedback import note, warn
from pcbm.model.fitted import FittedModel
from pcbm.subjects.data import split_items
from pcbm.subjects.overlap import exposure_of, overlaps, tuned_on
from pcbm.subjects.screening import screen

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["target_items"]


def target_items(
    store: "StoreLike", model: FittedModel, dataset: str | None, split: str | None
) -> tuple[Embeddings, str]:
    """The items and their split: by default the test split of the model's own dataset, and all of any other.

    Items that the model has been fine-tuned on are left out, as are deleted files and test copies of training items.
    """
    items, split = split_items(store, model, dataset, split)
    tuned = tuned_on(store, model, items)
    items = items.take(~tuned) if tuned.any() and not tuned.all() else items
    screened = screen(exposure_of(store, model, items.dataset), split)
    screened = replace(screened, copies=screened.copies.intersection(items.ids.tolist()))
    items = screened.kept(items)
    for caveat in (*screened.caveats, *overlaps(store, model, items.dataset, split, items.ids)):
        warn(caveat)
    unknown = set(items.classes) - set(model.task_.classes)
    if unknown and unknown != set(items.classes):
        note(f"The model does not know the labels {listing(sorted(unknown))}, so they count in no score here.")
    return items, split
