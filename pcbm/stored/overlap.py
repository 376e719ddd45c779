"""Whether a model is being scored on content that it learnt from, under whatever name or dataset."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from embedstore.concepts import Recognizer
from embedstore.core import Embeddings
from embedstore.errors import InputError, NotFoundError
from pcbm.editing import Edit
from pcbm.fitted import FittedModel
from pcbm.stored.domain import trained_on, tuning_items
from pcbm.stored.saving import bank_of

if TYPE_CHECKING:
    from embedstore import StoreLike


def overlaps(store: "StoreLike", model: FittedModel, dataset: str, split: str, ids: np.ndarray) -> Iterator[str]:
    """A caveat for each way in which the model has seen these items of a dataset."""
    if dataset == model.lineage_.dataset and split != "test":
        yield "Training has seen these items, so the score is too high. The test split gives an honest one."
        return
    scored = cache(lambda: _recognizer(store, model, dataset, ids))
    if dataset != model.lineage_.dataset and (found := _share(map(scored().shared, trained_on(store, model)))):
        yield f"Training on {model.lineage_.dataset!r} has seen {found}, so the score is too high."
    elif caveat := _concepts_overlap(store, model, dataset, ids):
        yield caveat
    if found := _share(scored().shared(items) for items in _tuned_on(store, model)):
        yield f"Fine-tuning has seen {found}, so the score is too high. `pcbm edit --preview` scores the others."


def _concepts_overlap(store: "StoreLike", model: FittedModel, dataset: str, ids: np.ndarray) -> str | None:
    """A CAV keeps out of its own dataset's test split, but example folders or another dataset may hold copies."""
    bank, used = bank_of(model), [model.bottleneck_.concepts[at] for at in model.bottleneck_.used]
    if not any("fitted_on" in bank.details.get(concept, {}) for concept in used):
        return None
    found = _share([_recognizer(store, model, dataset, ids).fitted(bank, used)])
    return found and f"The model's CAVs were fitted on {found}, so the score may be too high. Fit them on others."


def _recognizer(store: "StoreLike", model: FittedModel, dataset: str, ids: np.ndarray) -> Recognizer:
    return Recognizer(store.iter_embeddings(dataset, bank_of(model).space, ids=ids.tolist()) if len(ids) else ())


def _share(masks: Iterable[np.ndarray]) -> str | None:
    seen = np.any(list(masks), axis=0)
    return f"{seen.sum():,} of the {seen.size:,} items scored" if seen.any() else None


def _tuned_on(store: "StoreLike", model: FittedModel) -> Iterator[Embeddings]:
    for entry in model.history_:
        if entry.get("target"):
            with suppress(InputError, NotFoundError):
                yield tuning_items(store, model, Edit.from_entry(entry))
