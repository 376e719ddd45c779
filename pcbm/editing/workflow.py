"""Edit a stored model, preview the edit, or replay another model's edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from typing import TYPE_CHECKING, Unpack

from embedstore.errors import InputError, counted
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.core.lineage import HistoryEntry, TuningTarget, digest_rows
from pcbm.core.options import with_defaults
from pcbm.editing.effects import Preview, labelled
from pcbm.editing.effects import preview as compare
from pcbm.editing.options import EditOptions
from pcbm.model.edits import Edit, apply_edit, cautions, needs_training
from pcbm.model.estimator import PCBM
from pcbm.subjects.columns import slices_by
from pcbm.subjects.data import split_items, tuning_half
from pcbm.subjects.models import load_model, save_model
from pcbm.subjects.overlap import target_items
from pcbm.subjects.targets import training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


@brief
@dataclass(frozen=True)
class Edited:
    """An edited model, and what the edit changed. Fields that are None do not apply."""

    model: str | None  # the name it was saved under
    parent: str | None  # the saved model that was edited
    history: tuple[HistoryEntry, ...]  # every edit since training, this one last
    nec: float
    weights: dict[str, dict[str, tuple[float, float]]]  # those that changed, by class: before and after
    cautions: list[str]
    dataset: str | None  # of the preview
    split: str | None
    preview: Preview | None
    estimator: PCBM = field(repr=False)


def edit(
    store: "StoreLike",
    model: str | PCBM | None,
    concepts: str | Sequence[str] = (),
    *,
    save: bool = True,
    preview: bool = False,
    **given: Unpack[EditOptions],
) -> Edited:
    """Remove concepts from a model, and save the result as a new model.

    Args:
        store: a `Store` or a `Client`.
        model: a fitted model or the name of a saved one. None stands for the store's only model.
        concepts: the names of the concepts to remove.
        save: with False, only return the new model.
        preview: score the model before and after the edit.
        **given: the edit, and the items of its preview. `method` is a key of `pcbm.editing.METHODS`. Fine-tuning
            trains on one half of `split`, and leaves the other to the preview. With `examples=None` the preview lists
            every fixed and broken item.

    Returns:
        The new model as `estimator`, its name, the weights that changed, and any preview.

    Raises:
        NotFoundError: there is no such model, concept, class, method, dataset or column.
        ConflictError: the name is taken, and `replace` is false.
        InputError: the arguments contradict each other, or the split has no labelled items.
    """
    options = with_defaults(EditOptions, given)
    label, method, replay = options["label"], options["method"], options["replay"]
    dataset, split, by, seed = options["dataset"], options["split"], options["by"], options["seed"]
    name, replace, examples = options["name"], options["replace"], given.get("examples", options["examples"])
    before = model if isinstance(model, PCBM) else load_model(store, model)
    if replay is not None and (concepts or label or method):
        others = f"{option('concepts', flag='--concept')}, {option('label', flag='--class')} and {option('method')}"
        raise InputError(f"{option('replay')} repeats another model's edits. Leave out {others}.")
    edits = [Edit.of(concepts, label, method)] if replay is None else _history(store, replay)
    for one in edits:
        one.mask(before.bottleneck_)  # unknown names fail before any work
    tuning = replay is None and edits[0].record.needs_target
    for argument, value in (("by", by), ("dataset", dataset and not tuning), ("split", split and not tuning)):
        if value and not preview:
            raise InputError(f"{option(argument)} only serves a preview here. Add {option('preview', True)}.")
    unnamed = name is None
    if save:
        name = _claim(store, name, before.name_, replace)
    if tuning:
        items, split = split_items(store, before, dataset, split)
        edits = [changed(edits[0], target=TuningTarget(dataset=items.dataset, split=split, seed=seed))]

    after, found = before, []
    for one in edits:
        found += cautions(after, one)
        after = apply_stored(store, after, one, warn_of_test_items=save)
    for caution in found:
        warn(caution)

    outcome = None
    if preview:
        items, split = target_items(store, after, dataset, split)
        (items, truth), dataset = labelled(after.task_, items), items.dataset
        slices = slices_by(store, dataset, items.ids, after.task_, truth, by)
        outcome = compare(before, after, items, examples=examples, seed=seed, slices=slices)
    return Edited(
        model=save_model(store, after, name, replace=replace, renumber=unnamed) if save else None,
        parent=before.name_,
        history=after.history_,
        nec=after.nec_,
        weights=_changed_weights(before, after),
        cautions=found,
        dataset=dataset if preview else None,
        split=split if preview else None,
        preview=outcome,
        estimator=after,
    )


def apply_stored(store: "StoreLike", model: PCBM, edit: Edit, *, warn_of_test_items: bool = False) -> PCBM:
    """`apply_edit`, with whichever items it needs read from the store."""
    if "findings" in edit.options:  # a repair's slices
        from pcbm.repairing.targets import balancing_rows

        return apply_edit(model, edit, balancing_rows(store, model, edit.options))
    rows = training_rows(store, model) if needs_training(model, edit.method) else None
    if not edit.record.needs_target:
        return apply_edit(model, edit, rows)
    if edit.target is None:
        raise InputError("That model was fine-tuned on items from outside the store, so its edits cannot be replayed.")
    half = tuning_half(store, model, edit.target)
    digest, from_test = digest_rows(half), int((half.splits == "test").sum())
    if edit.target.get("digest", digest) != digest:
        warn(f"{half.dataset!r} has changed since the first fine-tuning, so this one trains on other items.")
    if from_test and warn_of_test_items:
        warn(
            f"Fine-tuning trains on {counted(from_test)} of the test split of {half.dataset!r}, so scores on that "
            "split will be too high."
        )
    return apply_edit(model, changed(edit, target={**edit.target, "digest": digest}), rows, half)


def _claim(store: "StoreLike", name: str | None, parent: str | None, replace: bool) -> str:
    if name is not None and name == parent:
        raise InputError(f"An edit makes a new model, and {parent!r} stays as it is. Choose another {option('name')}.")
    return store.artifacts.claim("model", name, f"{parent or 'pcbm'}-edited", replace=replace)


def _history(store: "StoreLike", name: str) -> list[Edit]:
    history = store.artifacts.load("model", name).meta["history"]
    if not history:
        raise InputError(f"The model {name!r} has no edits to replay. Name an edited one.")
    return [Edit.from_entry(entry) for entry in history]


def _changed_weights(before: PCBM, after: PCBM) -> dict[str, dict[str, tuple[float, float]]]:
    changes = {}
    for (label, old), new in zip(before.weights_.items(), after.weights_.values(), strict=True):
        pairs = {concept: (old.get(concept, 0.0), new.get(concept, 0.0)) for concept in old | new}
        changes[label] = {concept: pair for concept, pair in pairs.items() if abs(pair[0] - pair[1]) > 1e-5}
    return {label: moved for label, moved in changes.items() if moved}
