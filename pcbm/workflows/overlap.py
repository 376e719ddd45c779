"""Whether a model is being scored on content that it learnt from, under whatever name or dataset."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from embedstore.errors import InputError, NotFoundError
from pcbm.editing import Edit
from pcbm.model import PCBM
from pcbm.workflows.data import TRAINING_SPLITS, batches, model_dataset
from pcbm.workflows.domain import tuning_items

if TYPE_CHECKING:
    from embedstore import Store


def overlaps(store: "Store", model: PCBM, dataset: str, split: str, hashes: np.ndarray) -> Iterator[str]:
    """A caveat for each way in which the model has seen the items with these content hashes."""

    def share(seen: set[str]) -> str | None:
        count = sum(content in seen for content in hashes.tolist())
        return f"{count:,} of these {len(hashes):,} items" if count else None

    if dataset == model.lineage_.dataset:
        if split != "test":
            yield "Training has seen these items, so the score is too high. The test split gives an honest one."
    elif found := share(_trained_on(store, model)):
        yield f"Training on {model.lineage_.dataset!r} has seen {found}, so the score is too high."
    if found := share(_tuned_on(store, model)):
        yield f"Fine-tuning has seen {found}, so the score is too high. `pcbm edit --preview` scores the others."


def _trained_on(store: "Store", model: PCBM) -> set[str]:
    seen: set[str] = set()
    if model.lineage_.dataset:
        with suppress(InputError, NotFoundError):  # loading the model has said that its data has gone
            for batch in batches(store, *model_dataset(store, model), TRAINING_SPLITS):
                seen.update(batch.hashes.tolist())
    return seen


def _tuned_on(store: "Store", model: PCBM) -> set[str]:
    seen: set[str] = set()
    for entry in model.history_:
        if entry.get("target"):
            with suppress(InputError, NotFoundError):
                seen.update(tuning_items(store, model, Edit.from_entry(entry)).hashes.tolist())
    return seen
