"""Train one model from the store, score it beside its controls, and save it."""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from dataclasses import replace as changed
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np

from embedstore import backbones
from embedstore.concepts import Knowledge, label_concepts, vocabulary
from embedstore.core import ConceptBank, Space
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import duration, note, warn
from embedstore.spelling import advice, option
from pcbm.concepts.banks import bank_and_dataset, load_banks
from pcbm.concepts.cards import failing_concepts
from pcbm.core.brief import brief
from pcbm.core.lineage import Results
from pcbm.core.options import part, with_defaults
from pcbm.editing.workflow import apply_stored
from pcbm.model.edits import Edit
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import fit_probe
from pcbm.model.fitting.fit import gain_at
from pcbm.model.fitting.rows import CHOOSING_ROWS
from pcbm.model.reasons import settings_of, unnamed_of
from pcbm.model.saving import bank_of
from pcbm.subjects.data import Sample, batches, training_sample
from pcbm.subjects.models import claim_name, save_model
from pcbm.subjects.targets import UNLABELLED, Targets
from pcbm.training.controls import Comparison, random_control, score_with_controls
from pcbm.training.large import refit_on_all, sample_limit
from pcbm.training.offer import DEFAULT_NEC, Offer, Offering, is_vocabulary
from pcbm.training.options import ModelOptions, TrainOptions

if TYPE_CHECKING:
    from embedstore import StoreLike


_MORE = 4  # times as many concepts, whose gain the user is told
_LONG = 10  # seconds of fitting, after which the user hears what is still to come


@dataclass(frozen=True)
class More:
    """What a model with more concepts would gain on validation items."""

    nec: float
    gain: float


@brief
@dataclass(frozen=True, kw_only=True)
class Trained(Comparison):
    """A trained model with its test scores. Fields that are None do not apply."""

    model: str | None  # the name it was saved under
    dataset: str
    backbone: str
    bank: str
    task: str
    classes: tuple[str, ...]
    train_items: int  # with the `val` split
    val_items: int = 0  # of those, the ones that chose the settings and were not fitted
    concepts: int
    concepts_used: int
    nec: float
    positive: bool = False
    random_nec: float | None
    no_original: str | None  # why the backbone's head has no score
    failing: dict[str, str] | None = None  # the concepts that `drop_failing` left out, with the reasons
    settings: dict[str, list[str]] = field(default_factory=dict)  # by class: the concepts that only surround it
    unnamed: list[str] = field(default_factory=list)  # the concepts in use that no word fits
    recognised: dict[str, str] = field(default_factory=dict)  # what the classes that no table has were taken for
    more: More | None = None  # where the number of concepts was left to the default
    estimator: PCBM = field(repr=False)


def train(
    store: "StoreLike",
    *,
    edits: Sequence[Edit] = (),
    save: bool = True,
    **given: Unpack[TrainOptions],
) -> Trained:
    """Train a model on stored vectors, save it, and score it on the test split beside its controls.

    Args:
        store: a `Store` or a `Client`.
        edits: applied before the model is saved and scored.
        save: keep the model in the store. It is saved before the controls are fitted.
        **given: the data, the concepts and the `PCBM`'s settings. Without `banks`, the concepts are those of the only
            bank, or of a new one from the built-in vocabulary. Of the vocabulary, a class gets only words that are true
            of it.

    Returns:
        The scores and their intervals, with the fitted `PCBM` as `estimator`.

    Raises:
        InputError: the settings contradict each other, or the items cannot be learnt from.
        NotFoundError: there is no such dataset, bank or concept.
        ConflictError: the name is taken, and `replace` is false.
    """
    options = with_defaults(TrainOptions, given)
    name, replace, mimic, backbone = options["name"], options["replace"], options["mimic"], options["backbone"]
    model = _unfitted(options)
    banks, dataset, space = _choose_inputs(store, options["dataset"], backbone, options["banks"])
    knowledge = _knowledge(options, model, banks, space)
    if save:
        claim_name(store, name, dataset, replace=replace)
    if not banks and backbones.has_text_encoder(space.spec) is not False:  # before minutes are spent on words
        _check_known(options["without"], {*vocabulary(space.modality), *(knowledge.words() if knowledge else ())})
    width = sum(map(len, banks)) or len(vocabulary(space.modality))
    sample = training_sample(store, dataset, space, model.seed, most_items=sample_limit(width))
    head = store.head(space, model=backbone if isinstance(backbone, str) else None)
    targets = Targets.of(sample.data, head, mimic=mimic)

    with_labels, classes = options["without_labels"] is False, targets.task.classes
    nec = model.nec or DEFAULT_NEC
    offering = Offering(store, targets.labelled(sample.data), classes, knowledge, with_labels, nec, model.seed)
    fresh = store.artifacts.claim("bank", None, "vocabulary") if save and not banks else "vocabulary"
    offer = offering.of(banks) if banks else offering.anew(fresh)
    bank, failing = offer.bank, None
    if options["drop_failing"]:
        mapping, attributes = options["mapping"], options["attributes"]
        failing = failing_concepts(store, dataset, bank, mapping=mapping, attributes=attributes, seed=model.seed)
        if failing:
            first, reason = next(iter(failing.items()))
            warn(f"Left out {listing(failing, 5)}, whose report cards fail. For {first!r}: {reason}")
    labels = _labels_to_drop(bank, classes, model, options["without_labels"])
    left_out = dict.fromkeys([*options["without"], *(failing or ()), *labels])
    _check_left_out(list(left_out), offer)
    model.bank = bank.select(concept for concept in bank.names if concept not in left_out)
    by_default = model.nec is None and not (options["sparsest"] or _as_in_the_paper(model))
    if by_default:  # the two classes of a binary task share one row
        model.nec = DEFAULT_NEC * len(classes) // targets.task.rows
    _describe_data(sample, targets)
    started = time.monotonic()
    model = _fit(store, model, sample, targets)
    seconds = time.monotonic() - started
    model.lineage_ = changed(model.lineage_, digest=sample.digest, items=sample.total, left_out=tuple(left_out))
    model.lineage_ = changed(model.lineage_, head=head.key if mimic and head else "")
    model.seen_ = sample.seen
    for edit in edits:
        model = apply_stored(store, model, edit)
    _warn_about_concepts(model)
    if save and offer.words:
        _keep_words(store, offer.words, built=not banks)
    name = save_model(store, model, name, replace=replace) if save else None

    control = probe = more = None
    if options["controls"]:
        if seconds > _LONG:
            _announce_controls(name, seconds)
        probe = fit_probe(model.rows(targets.labelled(sample.data) if mimic else None), model.seed)
        control = _fit(store, random_control(model), sample, targets)
        more = _more(model) if by_default and not edits else None
    comparison = score_with_controls(store, model, control, probe, targets, dataset)
    if math.isnan(comparison.scores["pcbm"]):
        warn(f"The test split of {dataset!r} has too few labelled items for a score. Add some of each class.")
    if control:  # without controls the results stay empty, which tells a report to measure them
        model.results_ = cast(Results, asdict(comparison))
        model.results_.update({"random_nec": control.nec_, "no_original": targets.no_original})
        if save:
            save_model(store, model, name, replace=True)
    return Trained(
        **vars(comparison),
        model=name,
        dataset=dataset,
        backbone=space.name,
        bank=bank.name,
        task=model.task_.kind,
        classes=model.task_.classes,
        train_items=sample.total,
        val_items=_val_items(store, sample),
        concepts=len(model.bottleneck_.concepts),
        concepts_used=len(model.bottleneck_.used),
        nec=model.nec_,
        positive=model.bottleneck_.rule.positive,
        random_nec=control.nec_ if control else None,
        no_original=targets.no_original,
        failing=failing,
        settings=settings_of(model),
        unnamed=unnamed_of(model),
        recognised=offer.recognised,
        more=more,
        estimator=model,
    )


def _announce_controls(name: str | None, seconds: float) -> None:
    saved = f"Saved the model {name!r}. " if name else ""
    skip = advice(cli=" --no-controls skips them.", python=" `controls=False` skips them.")
    note(f"{saved}Now fitting a linear probe and random directions, for about {duration(2 * seconds)}.{skip}")


def _val_items(store: "StoreLike", sample: Sample) -> int:
    data = sample.data
    held = int((data.splits == "val").sum())
    if held and len(data) < sample.total:
        held = sum(map(len, batches(store, data.dataset, data.space, ["val"])))
    return held if held < sample.total else 0


def _as_in_the_paper(model: PCBM) -> bool:
    return model.lam is not None or model.lam_raw is not None or model.recipe == "paper"


def _unfitted(options: TrainOptions) -> PCBM:
    settings: dict[str, Any] = dict(part(ModelOptions, options))
    model = PCBM(**settings)
    model.positive = not _as_in_the_paper(model) if options["positive"] is None else options["positive"]
    model.check_settings()
    if options["sparsest"] and (model.nec is not None or _as_in_the_paper(model)):
        raise InputError(f"{option('sparsest', True)} chooses the sparsity itself. Leave out it, or the NEC or λ.")
    if (options["mapping"] or options["attributes"]) and not options["drop_failing"]:
        needless = option("mapping" if options["mapping"] else "attributes")
        raise InputError(f"{needless} only serves to judge concepts. Add {option('drop_failing', True)}.")
    return model


def _choose_inputs(
    store: "StoreLike", dataset: str | None, backbone: str | Space | None, named: Sequence[str | ConceptBank]
) -> tuple[list[ConceptBank], str, Space]:
    if named:
        banks = load_banks(store, named, dataset, backbone)
        return banks, *bank_and_dataset(store, banks[:1], dataset, backbone)[1:]
    dataset, space = store.resolve(dataset, backbone)
    return [store.concepts.get(None, space)] if store.concepts.names(space) else [], dataset, space


def _knowledge(options: TrainOptions, model: PCBM, banks: Sequence[ConceptBank], space: Space) -> Knowledge | None:
    """None where nothing limits which words explain a class."""
    if model.positive and not options["any_word"] and (not banks or any(map(is_vocabulary, banks))):
        return Knowledge(space.modality, options["properties"])
    if options["properties"] is not None:
        raise InputError(
            f"{option('properties')} says which words join the vocabulary's for each class. It needs a bank of the "
            f"vocabulary and positive weights, and does not go with {option('any_word', True)}."
        )
    return None


def _labels_to_drop(bank: ConceptBank, classes: Sequence[str], model: PCBM, wanted: bool | None) -> list[str]:
    if wanted is False or (wanted is None and _as_in_the_paper(model)):
        return []
    labels = label_concepts(bank, classes)
    return labels if wanted or 2 * len(labels) <= len(bank) else []  # a bank of labels was made on purpose


def _check_known(without: Sequence[str], concepts: set[str]) -> None:
    for concept in without:
        if concept not in concepts:
            raise not_found("concept", concept, concepts)


def _check_left_out(without: Sequence[str], offer: Offer) -> None:
    _check_known(without, {*offer.bank.names, *offer.known})
    if set(offer.bank.names) <= set(without):
        raise InputError("Every concept of the bank is left out. Keep at least one.")


def _keep_words(store: "StoreLike", words: ConceptBank, *, built: bool) -> None:
    """So that the new words can be searched for and verified. A stored vocabulary only ever gains words."""
    stored = store.concepts.names(words.space)
    if built and not stored:  # another run may have built it meanwhile
        store.concepts.save(words, renumber=True)
    elif not built and words.name in stored:
        held = store.concepts.get(words.name)
        if held.names == words.names[: len(held)] and np.array_equal(held.vectors, words.vectors[: len(held)]):
            store.concepts.save(words, replace=True)


def _more(model: PCBM) -> More | None:
    assert model.nec is not None
    if model.nec_ < model.nec - 1:  # it has no use for all that it may have
        return None
    return More(_MORE * model.nec, gain_at(model.bottleneck_, model.rows(), _MORE * model.nec))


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
        note(f"A sample of {len(sample.data):,} items selects the concepts, and fits the probe and any residual.")


def _fit(store: "StoreLike", model: PCBM, sample: Sample, targets: Targets) -> PCBM:
    data = sample.data
    model.fit(targets.labelled(data), probabilities=targets.probabilities(data))
    if len(data) == sample.total:
        return model
    return refit_on_all(model, lambda: batches(store, data.dataset, data.space, ["train"]), sample.total, targets)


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
        switch = f"with {option('without_labels', True)}"
        how = advice(cli=switch, python=switch, browser="without them")
        warn(
            f"The model relies on concepts that are just its own labels: {listing(used)}. "
            f"Train {how} to see what else sets the classes apart."
        )
    if not model.nec_:
        warn("No concept has a weight, so the concepts give every item the same answer. Allow more weights.")
    elif model.bottleneck_.rule.positive and model.task_.kind != "binary" and model.nec_ >= 2:
        rows = zip(model.task_.classes, model.bottleneck_.weights, strict=True)
        undescribed = [label for label, weights in rows if not weights.any()]
        if undescribed:
            warn(f"No concept speaks for {listing(undescribed)}. Add concepts that describe such items to the bank.")
