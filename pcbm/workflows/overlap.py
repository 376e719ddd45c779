"""Whether a model is being scored on content that it learnt from, under whatever name or dataset."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from embedstore.errors import InputError, NotFoundError
from pcbm.editing import Edit
from pcbm.model import PCBM
from pcbm.saving import bank_of
from pcbm.workflows.data import TRAINING_SPLITS, batches, model_dataset
from pcbm.workflows.domain import tuning_items

if TYPE_CHECKING:
    from embedstore import Store


def overlaps(store: "Store", model: PCBM, dataset: str, split: str, hashes: np.ndarray) -> Iterator[str]:
    """A caveat for each way in which the model has seen the items with these content hashes."""
    if dataset == model.lineage_.dataset and split != "test":
        yield "Training has seen these items, so the score is too high. The test split gives an honest one."
        return
    if dataset != model.lineage_.dataset and (found := _share(_trained_on(store, model), hashes)):
        yield f"Training on {model.lineage_.dataset!r} has seen {found}, so the score is too high."
    elif caveat := concepts_overlap(model, hashes):
        yield caveat
    if found := _share(_tuned_on(store, model), hashes):
        yield f"Fine-tuning has seen {found}, so the score is too high. `pcbm edit --preview` scores the others."


def concepts_overlap(model: PCBM, hashes: np.ndarray) -> str | None:
    """A CAV keeps out of its own dataset's test split, but example folders or another dataset may hold copies."""
    details, concepts = bank_of(model).details, model.bottleneck_.concepts
    seen = {content for at in model.bottleneck_.used for content in details.get(concepts[at], {}).get("fitted_on", ())}
    found = _share(seen, hashes)
    return found and f"The model's CAVs were fitted on {found}, so the score may be too high. Fit them on others."


def _share(seen: set[str], hashes: np.ndarray) -> str | None:
    count = sum(content in seen for content in hashes.tolist()) if seen else 0
    return f"{count:,} of the {len(hashes):,} items scored" if count else None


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
