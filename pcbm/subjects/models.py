"""Models in the store."""

from functools import partial
from typing import TYPE_CHECKING, Literal

from embedstore.errors import InputError, NotFoundError, listing
from embedstore.feedback import warn
from embedstore.spelling import advice
from pcbm.core.lineage import digest_rows, merge_digests
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import Model, bank_of, from_artifact, lineage_of, restore, to_artifact
from pcbm.subjects.data import TRAINING_SPLITS, batches
from pcbm.subjects.targets import training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.model.estimator import PCBM


def save_model(
    store: "StoreLike", model: FittedModel, name: str | None = None, *, replace: bool = False, renumber: bool = False
) -> str:
    """Save a fitted model, with its own copy of its bank.

    Args:
        store: a `Store` or a `Client`.
        model: a model that has a bank.
        name: by default a fresh one, made from the dataset's.
        replace: overwrite a model of that name.
        renumber: take the next free name if that one is taken.

    Returns:
        The name.

    Raises:
        ConflictError: the name is taken, and `replace` is false.
        InputError: the model has no bank.
    """
    saved = to_artifact(model, claim_name(store, name, model.lineage_.dataset, replace=replace))
    model.name_ = store.artifacts.save("model", saved, replace=replace, renumber=renumber or name is None)
    return model.name_


def load_model(store: "StoreLike", name: str | None = None, *, concepts_only: bool = False) -> "PCBM":
    """Load a saved model, with a warning if its training data has changed.

    Args:
        store: a `Store` or a `Client`. The model reads its training items from it when an edit needs them.
        name: may be left out where the store has only one model.
        concepts_only: drop a hybrid's residual.

    Returns:
        The fitted `PCBM`.

    Raises:
        NotFoundError: there is no such model.
        InputError: no name is given, and the store has several models.
    """
    return _attached(store, from_artifact(store.artifacts.load("model", model_name(store, name))), concepts_only)


save, load = save_model, load_model  # as `pcbm` exports them


def load_fitted(store: "StoreLike", name: str | None = None, *, concepts_only: bool = False) -> FittedModel:
    """`load_model` for work that fits nothing, which then need not wait for scikit-learn to be imported."""
    saved = store.artifacts.load("model", model_name(store, name))
    return _attached(store, restore(saved, FittedModel()), concepts_only)


def _attached(store: "StoreLike", model: Model, concepts_only: bool) -> Model:
    model._read_rows = partial(training_rows, store)
    change = data_change(store, model)
    if change:
        warn(f"The model {model.name_!r} was trained on {model.lineage_.dataset!r}, {change}")
    return model.successor(model.bottleneck_.concepts_only()) if concepts_only and model.hybrid else model


def claim_name(store: "StoreLike", name: str | None, dataset: str, *, replace: bool = False) -> str:
    """Check a wanted name before long work starts, or find a fresh one."""
    return store.artifacts.claim("model", name, f"{dataset}-pcbm" if dataset else "pcbm", replace=replace)


def model_name(store: "StoreLike", name: str | None) -> str:
    """`name`, or the store's only model."""
    train = advice(cli="with `pcbm train`", python="with `pcbm.train(store)`", browser="first")
    return saved_name(store, "model", name, f"Train one {train}.")


def saved_name(store: "StoreLike", kind: Literal["model", "audit"], name: str | None, remedy: str) -> str:
    """`name`, or the store's only one of that kind. `only_choice` would name a flag, but these are arguments."""
    names = [name] if name is not None else store.artifacts.names(kind)
    if not names:
        raise NotFoundError(f"The store has no {kind}. {remedy}")
    if len(names) > 1:
        raise InputError(f"The store has more than one {kind}: {listing(names, 20)}. Name one.")
    return names[0]


def unedited_name(store: "StoreLike", model: FittedModel) -> str | None:
    """The saved model that an edited one descends from, if it is still in the store.

    A model of the first release records no ancestors, so it has one only where a single model has its lineage.
    """
    if not model.history_:
        return None
    space, names = bank_of(model).space, []
    for saved in store.artifacts.describe("model"):
        if saved.space.matches(space) and not saved.meta["history"] and lineage_of(saved) == model.lineage_:
            names.append(saved.name)
    names = [name for name in names if name in (model.ancestors_ or names)]
    return names[0] if len(names) == 1 else None


def is_repaired_head(store: "StoreLike", name: str | None) -> bool:
    """Whether a saved model is a backbone's last layer, as `repair` makes one, and not a PCBM."""
    return store.artifacts.load("model", model_name(store, name)).meta.get("kind") == "head"


def data_change(store: "StoreLike", model: FittedModel) -> str | None:
    """What has happened to the model's training items, if anything, as the end of a sentence."""
    lineage, space = model.lineage_, bank_of(model).space
    if not lineage.dataset:
        return None
    if not store.datasets(lineage.dataset):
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
