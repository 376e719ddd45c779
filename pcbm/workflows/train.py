"""Train one model from the store, score it beside its controls, and save it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedstore.concepts import label_concepts, vocabulary
from embedstore.core import ConceptBank, Space
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import note, warn
from pcbm.editing import Edit
from pcbm.fitting import fit_probe
from pcbm.fitting.rows import CHOOSING_ROWS
from pcbm.model import PCBM
from pcbm.stored.banks import bank_and_dataset
from pcbm.stored.cards import failing_concepts
from pcbm.stored.controls import Comparison, random_control, score_with_controls
from pcbm.stored.data import Sample, batches, training_sample
from pcbm.stored.large import refit_on_all
from pcbm.stored.models import claim_name, save_model
from pcbm.stored.saving import bank_of
from pcbm.stored.targets import UNLABELLED, Targets
from pcbm.workflows.edit import apply_stored

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True, kw_only=True)
class Trained(Comparison):
    """What `pcbm train --json` prints. Fields that are None do not apply."""

    model: str | None  # the name it was saved under
    dataset: str
    backbone: str
    bank: str
    task: str
    classes: tuple[str, ...]
    train_items: int  # with the `val` split
    concepts: int
    concepts_used: int
    nec: float
    random_nec: float
    no_original: str | None  # why the backbone's head has no score
    failing: dict[str, str] | None = None  # the concepts that `drop_failing` left out, with the reasons
    estimator: PCBM = field(repr=False)


def train(
    store: "StoreLike",
    *,
    dataset: str | None = None,
    backbone: str | Space | None = None,
    banks: Sequence[str | ConceptBank] = (),
    without: Sequence[str] = (),
    without_labels: bool = False,
    drop_failing: bool = False,
    mapping: Mapping[str, Sequence[str]] | None = None,
    attributes: str | Path | None = None,
    mimic: bool = False,
    edits: Sequence[Edit] = (),
    name: str | None = None,
    replace: bool = False,
    save: bool = True,
    **settings: Any,
) -> Trained:
    """`settings` are `PCBM`'s. With no bank named it uses the only one, or builds one from the built-in vocabulary.

    `without` names concepts to leave out. `without_labels` adds those that are just the task's labels, and
    `drop_failing` those whose report card fails on the training items, with `mapping` and `attributes` as for
    `Evidence`. `edits` are applied before scoring. Nothing is saved before the model is fitted and scored.
    """
    model = PCBM(**settings)
    model.check_settings()
    if (mapping or attributes) and not drop_failing:
        raise InputError("--mapping and --attributes only serve to judge concepts. Add --drop-failing.")
    bank, dataset, space = _choose_inputs(store, dataset, backbone, banks)
    if save:
        claim_name(store, name, dataset, replace=replace)
    _check_left_out(without, bank.names if bank else vocabulary(space.modality))
    sample = training_sample(store, dataset, space, model.seed)
    head = store.head(space, model=backbone if isinstance(backbone, str) else None)
    targets = Targets.of(sample.data, head, mimic=mimic)

    built = bank is None
    bank = bank or _vocabulary_bank(store, dataset, space, claim=save)
    failing = None
    if drop_failing:
        failing = failing_concepts(store, dataset, bank, mapping=mapping, attributes=attributes, seed=model.seed)
    labels = label_concepts(bank, targets.task.classes) if without_labels else []
    without = list(dict.fromkeys([*without, *labels, *(failing or ())]))
    _check_left_out(without, bank.names)
    model.bank = bank.select(concept for concept in bank.names if concept not in set(without))
    _describe_data(sample, targets)
    model = _fit(store, model, sample, targets)
    model.lineage_ = changed(model.lineage_, digest=sample.digest, items=sample.total, left_out=tuple(without))
    model.lineage_ = changed(model.lineage_, head=head.key if mimic and head else "")
    model.seen_ = sample.seen
    for edit in edits:
        model = apply_stored(store, model, edit)
    _warn_about_concepts(model)
    control = _fit(store, random_control(model), sample, targets)
    probe = fit_probe(model.rows(targets.labelled(sample.data) if mimic else None), model.seed)
    comparison = score_with_controls(store, model, control, probe, targets, dataset)
    if comparison.verdict is None:
        warn(f"The test split of {dataset!r} has too few labelled items for a score. Add some of each class.")
    model.results_ = {**asdict(comparison), "random_nec": control.nec_, "no_original": targets.no_original}

    if save and built:
        store.concepts.save(bank)
    return Trained(
        **vars(comparison),
        model=save_model(store, model, name, replace=replace) if save else None,
        dataset=dataset,
        backbone=space.name,
        bank=bank.name,
        task=model.task_.kind,
        classes=model.task_.classes,
        train_items=sample.total,
        concepts=len(model.bottleneck_.concepts),
        concepts_used=len(model.bottleneck_.used),
        nec=model.nec_,
        random_nec=control.nec_,
        no_original=targets.no_original,
        failing=failing,
        estimator=model,
    )


def _choose_inputs(
    store: "StoreLike", dataset: str | None, backbone: str | Space | None, banks: Sequence[str | ConceptBank]
) -> tuple[ConceptBank | None, str, Space]:
    if banks:
        return bank_and_dataset(store, banks, dataset, backbone)
    dataset, space = store.resolve(dataset, backbone)
    return store.concepts.get(None, space) if store.concepts.names(space) else None, dataset, space


def _check_left_out(without: Sequence[str], concepts: Sequence[str]) -> None:
    for concept in without:
        if concept not in concepts:
            raise not_found("concept", concept, concepts)
    if set(concepts) <= set(without):
        raise InputError("Every concept of the bank is left out. Keep at least one.")


def _vocabulary_bank(store: "StoreLike", dataset: str, space: Space, *, claim: bool) -> ConceptBank:
    name = store.artifacts.claim("bank", None, "vocabulary") if claim else "vocabulary"
    size = len(vocabulary(space.modality))
    note(f"The store has no bank for {space.name}. Building {name!r} from the {size} built-in concepts.")
    return store.concepts.from_vocabulary(name=name, backbone=space, dataset=dataset, save=False)


def _describe_data(sample: Sample, targets: Targets) -> None:
    if targets.labeller:
        note(UNLABELLED)
    elif targets.original and sample.data.automatic_split:
        warn(
            "The test split was drawn at ingest, so it may hold items that the original model was trained on, and "
            "every score may be too high. Ingest with a split of items that it has never seen."
        )
    if len(sample.data) > CHOOSING_ROWS:
        note(f"Choosing penalties on a sample of about {CHOOSING_ROWS:,} of the {sample.total:,} training items.")
    if len(sample.data) < sample.total:
        note(
            f"A sample of {len(sample.data):,} items selects the concepts, and fits the probe and any residual. "
            "All training items then fit the concepts' weights."
        )


def _fit(store: "StoreLike", model: PCBM, sample: Sample, targets: Targets) -> PCBM:
    data = sample.data
    model.fit(targets.labelled(data), probabilities=targets.probabilities(data))
    if len(data) == sample.total:
        return model
    return refit_on_all(model, batches(store, data.dataset, data.space, ["train"]), sample.total, targets)


def _warn_about_concepts(model: PCBM) -> None:
    bank = bank_of(model)
    labels = label_concepts(bank, model.task_.classes)
    used = [concept for concept in labels if model.bottleneck_.weights[:, bank.index(concept)].any()]
    if 2 * len(labels) > len(bank):
        warn(
            f"The concepts of {bank.name!r} are just the task's own labels ({listing(labels, 4)}), so they explain "
            "nothing. Use a bank of parts, materials or settings."
        )
    elif used:
        warn(
            f"The model leans on concepts that are just its own labels: {listing(used)}. "
            "Train with --without-labels to see what else sets the classes apart."
        )
    if not model.nec_:
        warn("No concept has a weight, so the concepts give every item the same answer. Allow more weights.")
