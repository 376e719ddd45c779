"""Edit a stored model, preview the edit, or replay another model's edits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from dataclasses import replace as changed
from typing import TYPE_CHECKING

from embedstore.errors import InputError
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.core.lineage import HistoryEntry, digest_rows
from pcbm.editing import Edit, Preview, apply_edit, cautions, needs_training
from pcbm.editing import preview as compare
from pcbm.editing.halves import halves
from pcbm.editing.preview import labelled
from pcbm.model import PCBM
from pcbm.stored.columns import Columns, slices_by
from pcbm.stored.domain import split_items, target_items, tuning_items
from pcbm.stored.models import load_model, model_name, save_model
from pcbm.stored.targets import training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Edited:
    """What `pcbm edit --json` prints. Fields that are None do not apply."""

    model: str | None  # the name it was saved under
    parent: str | None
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
    label: str | None = None,
    method: str | None = None,
    replay: str | None = None,
    name: str | None = None,
    replace: bool = False,
    save: bool = True,
    preview: bool = False,
    dataset: str | None = None,
    split: str | None = None,
    examples: int | None = 20,
    seed: int = 0,
    by: Columns = None,
) -> Edited:
    """Apply one edit, or with `replay` all those in the history of the model of that name.

    `dataset` and `split` name the items of the preview. Fine-tuning takes one half of them, and leaves the preview
    the other.
    """
    parent = model.name_ if isinstance(model, PCBM) else model_name(store, model)
    before = model if isinstance(model, PCBM) else load_model(store, parent)
    if replay is not None and (concepts or label or method):
        raise InputError("--replay repeats another model's edits. Leave out --concept, --class and --method.")
    edits = [Edit.of(concepts, label, method)] if replay is None else _history(store, replay)
    for one in edits:
        one.mask(before.bottleneck_)  # unknown names fail before any work
    if save:
        name = _claim(store, name, parent, replace)

    if replay is None and edits[0].record.needs_target:
        items, split = split_items(store, before, dataset, split)
        digest = digest_rows(halves(items, seed)[0])
        edits = [changed(edits[0], target={"dataset": items.dataset, "split": split, "seed": seed, "digest": digest})]
        if save and split == "test":
            warn(f"Fine-tuning trains on half of the test split of {items.dataset!r}, so scores on it are too high.")
    elif (dataset or split) and not preview:
        raise InputError("--dataset and --split name the items of a preview or of fine-tuning. Add --preview.")
    if by and not preview:
        raise InputError(f"{option('by')} only slices a preview. Add {option('preview', True)}.")
    after, found = before, []
    for one in edits:
        found += cautions(after, one)
        after = apply_stored(store, after, one)
    for caution in found:
        warn(caution)

    outcome = None
    if preview:
        items, split = target_items(store, after, dataset, split)
        dataset = items.dataset
        items, truth = labelled(after.task_, items)
        slices = slices_by(store, dataset, items.ids, after.task_, truth, by)
        outcome = compare(before, after, items, examples=examples, seed=seed, slices=slices)
    return Edited(
        model=save_model(store, after, name, replace=replace) if save else None,
        parent=parent,
        history=after.history_,
        nec=after.nec_,
        weights=_changed_weights(before, after),
        cautions=found,
        dataset=dataset if preview else None,
        split=split if preview else None,
        preview=outcome,
        estimator=after,
    )


def _claim(store: "StoreLike", name: str | None, parent: str | None, replace: bool) -> str:
    if name is not None and name == parent:
        raise InputError(f"An edit makes a new model, and {parent!r} stays as it is. Choose another --name.")
    return store.artifacts.claim("model", name, f"{parent or 'pcbm'}-edited", replace=replace)


def _history(store: "StoreLike", name: str) -> list[Edit]:
    if not (history := store.artifacts.load("model", name).meta["history"]):
        raise InputError(f"The model {name!r} has no edits to replay. Name an edited one.")
    return [Edit.from_entry(entry) for entry in history]


def apply_stored(store: "StoreLike", model: PCBM, edit: Edit) -> PCBM:
    """`apply_edit`, with whichever items it needs read from the store."""
    rows = training_rows(store, model) if needs_training(model, edit.method) else None
    return apply_edit(model, edit, rows, tuning_items(store, model, edit) if edit.record.needs_target else None)


def _changed_weights(before: PCBM, after: PCBM) -> dict[str, dict[str, tuple[float, float]]]:
    changes = {}
    for (label, old), new in zip(before.weights_.items(), after.weights_.values(), strict=True):
        pairs = {concept: (old.get(concept, 0.0), new.get(concept, 0.0)) for concept in old | new}
        if moved := {concept: pair for concept, pair in pairs.items() if abs(pair[0] - pair[1]) > 1e-5}:
            changes[label] = moved
    return changes
