"""Whether a model meets items that it has learnt from. Content decides, not the name of a dataset or a split."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, NotFoundError, counted, listing
from embedstore.feedback import note, warn
from embedstore.spelling import advice
from pcbm.core.lineage import TuningTarget, digest_rows
from pcbm.core.seen import Record, Seen, content_keys, joined, training_record
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.data import TRAINING_SPLITS, batches, model_dataset, split_items, tuning_half
from pcbm.subjects.models import data_change
from pcbm.subjects.screening import screen
from pcbm.subjects.seen import Exposure

if TYPE_CHECKING:
    from embedstore import StoreLike
    from embedstore.concepts import Recognizer


def exposure_of(store: "StoreLike", model: FittedModel, dataset: str, splits: tuple[str, ...] = ()) -> Exposure:
    record, lineage = _record(store, model)[0], model.lineage_
    same_table = dataset == lineage.dataset and store.version(dataset) == lineage.version and "tuning" not in record
    return Exposure(store, dataset, bank_of(model).space, splits, record, same_table)


def overlaps(store: "StoreLike", model: FittedModel, dataset: str, split: str, ids: np.ndarray) -> Iterator[str]:
    """A caveat for each way in which the model has seen these items of a dataset's split."""
    if not len(ids):
        return
    bank, lineage = bank_of(model), model.lineage_
    record, doubts = _record(store, model)
    yield from doubts
    recognizer = cache(lambda: _recognizer(store.iter_embeddings(dataset, bank.space, ids=ids.tolist())))
    keys = content_keys(item.content_hash for item in store.items(dataset, ids=ids.tolist()))
    # In the very table that training read, hashes alone know its items, and the vectors need not be read again.
    same_table = dataset == lineage.dataset and store.version(dataset) == lineage.version
    seen = {
        use: _among(one, keys, None if same_table and use != "tuning" else recognizer) for use, one in record.items()
    }
    train, val, tuning = (seen.get(use, np.zeros(len(ids), bool)) for use in ("train", "val", "tuning"))

    if train.any():
        remedy = "The test split gives an honest one." if same_table and split != "test" else "Score other items."
        yield f"Training has seen {_share(train | val)}, so the score is too high. {remedy}"
    elif val.any():
        share = _share(val, "val item" if split == "val" else "item")  # so that none takes it for the test score
        yield f"Training has seen {share}, as it chose its settings on them, so their score may be too high."
    used = [bank.names[at] for at in model.bottleneck_.used]
    # A CAV keeps out of its own dataset's test split, but example folders or another dataset may hold copies.
    if not train.any() and any("fitted_on" in bank.details.get(concept, {}) for concept in used):
        fitted = recognizer().fitted(bank, used)
        if fitted.any():
            yield f"The model's CAVs were fitted on {_share(fitted)}, so the score may be too high. Fit them on others."
    if tuning.any():
        preview = advice(cli="`pcbm edit --preview`", python="The preview of `pcbm.edit`", browser="An edit's preview")
        yield f"Fine-tuning has seen {_share(tuning)}, so the score is too high. {preview} scores the others."


def tuned_on(store: "StoreLike", model: FittedModel, items: Embeddings) -> np.ndarray:
    """Marks the items that the model's edits have trained on."""
    if "tuning" not in model.seen_ and not _targets(model):
        return np.zeros(len(items), bool)
    seen = _record(store, model)[0].get("tuning", Seen.of(items.take([])))
    return _among(seen, content_keys(items.hashes), lambda: _recognizer(items))


def _recognizer(items: Embeddings | Iterator[Embeddings]) -> "Recognizer":
    from embedstore.concepts import Recognizer  # slow to import, and most scores need none

    return Recognizer(items)


def _among(seen: Seen, keys: np.ndarray, recognizer: "Callable[[], Recognizer] | None") -> np.ndarray:
    found = np.isin(keys, seen.keys)
    return found if recognizer is None else found | recognizer().sketched(seen.sketches)


def _share(seen: np.ndarray, noun: str = "item") -> str:
    return f"{'all' if seen.all() else f'{seen.sum():,} of'} the {counted(seen.size, noun)} scored"


def _targets(model: FittedModel) -> list[TuningTarget]:
    return [entry["target"] for entry in model.history_ if entry.get("target")]


def _record(store: "StoreLike", model: FittedModel) -> tuple[Record, list[str]]:
    """What the model has seen, and any doubts about that.

    A model of the first release keeps no record, so its items are read as they are now.
    """
    if "train" in model.seen_ or not model.lineage_.dataset:
        return model.seen_, []
    records, changed = [model.seen_], [model.lineage_.dataset] if data_change(store, model) else []
    with suppress(InputError, NotFoundError):  # the data has left the store
        records += map(training_record, batches(store, *model_dataset(store, model), TRAINING_SPLITS))
    for target in _targets(model):
        with suppress(InputError, NotFoundError):
            half = tuning_half(store, model, target)
            records.append({"tuning": Seen.of(half)})
            changed += [half.dataset] if target.get("digest") not in (None, digest_rows(half)) else []
    doubt = "has changed, and this model keeps no record of its items, so training may have seen those scored."
    return joined(records), [f"{name!r} {doubt} Train again to be sure." for name in dict.fromkeys(changed)]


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
