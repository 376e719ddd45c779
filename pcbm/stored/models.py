"""Models in the store."""

from functools import partial
from typing import TYPE_CHECKING

from embedstore.errors import InputError, NotFoundError, listing
from embedstore.feedback import warn
from pcbm.core.lineage import digest_rows, merge_digests
from pcbm.model import PCBM
from pcbm.stored.data import TRAINING_SPLITS, batches
from pcbm.stored.saving import bank_of, from_artifact, to_artifact
from pcbm.stored.targets import training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


def save_model(store: "StoreLike", model: PCBM, name: str | None = None, *, replace: bool = False) -> str:
    """Returns the name, which is a fresh one unless given."""
    name = claim_name(store, name, model.lineage_.dataset, replace=replace)
    store.artifacts.save("model", to_artifact(model, name), replace=replace)
    return name


def claim_name(store: "StoreLike", name: str | None, dataset: str, *, replace: bool = False) -> str:
    return store.artifacts.claim("model", name, f"{dataset}-pcbm" if dataset else "pcbm", replace=replace)


def model_name(store: "StoreLike", name: str | None) -> str:
    """`name`, or the store's only model."""
    names = [name] if name is not None else store.artifacts.names("model")
    if not names:
        raise NotFoundError("The store has no model. Train one with `pcbm train`.")
    if len(names) > 1:
        raise InputError(f"The store has more than one model: {listing(names, 20)}. Name one.")
    return names[0]


def load_model(store: "StoreLike", name: str | None = None, *, concepts_only: bool = False) -> PCBM:
    """The model, with a warning if its training data has changed. `concepts_only` drops a hybrid's residual."""
    name = model_name(store, name)
    model = from_artifact(store.artifacts.load("model", name))
    model._read_rows = partial(training_rows, store)
    change = data_change(store, model)
    if change:
        warn(f"The model {name!r} was trained on {model.lineage_.dataset!r}, {change}")
    return model.successor(model.bottleneck_.concepts_only()) if concepts_only and model.hybrid else model


def data_change(store: "StoreLike", model: PCBM) -> str | None:
    """What has happened to the model's training items, if anything, as the end of a sentence."""
    lineage, space = model.lineage_, bank_of(model).space
    if not lineage.dataset:
        return None
    if lineage.dataset not in {dataset.name for dataset in store.datasets()}:
        return "which is no longer in the store."
    version = store.version(lineage.dataset)
    if version == lineage.version:
        return None
    try:
        train, val = (
            merge_digests(map(digest_rows, batches(store, lineage.dataset, space, [split])))
            for split in TRAINING_SPLITS
        )
    except (InputError, NotFoundError):
        return f"which no longer has vectors of {space.name}."
    if lineage.digest in (train, merge_digests([train, val])):  # a fit in Python may not have been given `val`
        return None
    return (
        f"whose training items have changed since (version {lineage.version}, now {version}). Train again to use them."
    )
