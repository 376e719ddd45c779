"""All that a model's report shows, gathered from the store. A part that cannot be had becomes a note."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.errors import EmbedstoreError, InputError, NotFoundError
from embedstore.feedback import note, warn
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.evidence import Evidence
from pcbm.concepts.saliency.heat_maps import heat_maps
from pcbm.concepts.stability import selection_shares
from pcbm.concepts.verdicts import Card
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import Rows
from pcbm.model.saving import bank_of
from pcbm.pages.rendering import read_clips
from pcbm.reporting.mistakes import Mistake, explain_slip, worst_slips
from pcbm.reporting.options import ReportOptions
from pcbm.scoring.evaluate import Evaluation, evaluate
from pcbm.shortcuts.workflow import Shortcuts, choosing_split, shortcuts, slow_to_refit
from pcbm.stats.slices import value_name
from pcbm.subjects.columns import Columns, categorical_columns, column_names, column_values
from pcbm.subjects.data import batches, model_dataset, score_batches
from pcbm.subjects.models import data_change, load_model, model_name
from pcbm.subjects.overlap import exposure_of
from pcbm.subjects.screening import screen
from pcbm.subjects.targets import training_data, training_rows
from pcbm.training.controls import compare_stored
from pcbm.training.sweep import Sweep, sweep_model

if TYPE_CHECKING:
    from embedstore import StoreLike


REFITS = 10
_MISTAKES = 6
_ITEMS = 6  # top and bottom items on a card
_SUSPECTS, _EVIDENCE = 5, 4  # shortcuts, and items of each kind for each
_NOTABLE_SHIFT = 0.5  # in standard deviations
_LOCATED, _LOCATED_ITEMS = 6, 3  # concepts with heat maps, and top items for each


@brief
@dataclass
class Report:
    """A model's scores, weights, shortcuts, concept cards and mistakes, with the pictures that they show."""

    name: str
    model: PCBM
    dataset: str  # that it is scored on
    results: dict[str, Any] = field(default_factory=dict)  # as `PCBM.results_`
    evaluation: Evaluation | None = None
    shortcuts: Shortcuts | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)  # of the concepts in use, the largest weights first
    kept: dict[str, dict[str, float]] = field(default_factory=dict)  # by class: the share of refits that keep a weight
    sweep: Sweep | None = None
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    clips: dict[str, bytes] = field(default_factory=dict)
    heat_maps: dict[str, dict[str, bytes]] = field(default_factory=dict)  # JPEGs, by concept and then by item
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the parts that would take long for a model of this size

    @contextmanager
    def _optional(self, part: str) -> Iterator[None]:
        try:
            yield
        except (InputError, NotFoundError) as error:
            self.notes.append(f"No {part}. {error}")
            warn(self.notes[-1])


def report(
    store: "StoreLike",
    name: str | None = None,
    **given: Unpack[ReportOptions],
) -> Report:
    """Gather a saved model's report. `report_page` turns it into HTML.

    Args:
        store: a `Store` or a `Client`.
        name: may be left out where the store has only one model.
        **given: what to show. Without `by`, slices are cut by the first three columns that have only a few values.
            `quick` leaves out the trial edits, the refits on resamples, the trade-off and the heat maps.

    Raises:
        NotFoundError: there is no such model, dataset or column.
    """
    options = with_defaults(ReportOptions, given)
    dataset, by, quick = options["dataset"], options["by"], options["quick"]
    mapping, attributes = options["mapping"], options["attributes"]
    name = model_name(store, name)
    model = load_model(store, name)
    bank, own = bank_of(model), model.lineage_.dataset
    result = Report(name, model, model_dataset(store, model, dataset)[0] if dataset else own)
    for column in column_names(by):  # a misspelt column is an error, not a note
        column_values(store.items(result.dataset, split="test"), column)
    large = slow_to_refit(model) and quick is not False
    change = data_change(store, model)
    if change:
        result.notes.append(f"The model was trained on {own!r}, {change}")

    with result._optional("test results"):
        _add_test_results(store, result, by, large=large, quick=bool(quick))
    weight = np.abs(model.bottleneck_.weights).sum(axis=0)
    used = [bank.names[at] for at in np.argsort(-weight, kind="stable")[: options["concepts"]] if weight[at]]
    with result._optional("concept cards"):
        evidence = Evidence(store, result.dataset, bank.space, mapping=mapping, attributes=attributes, seed=model.seed)
        result.cards = concept_cards(evidence, bank, used, items=_ITEMS, explaining=True)
    if large:
        result.skipped += ["trial edits", "refits on resamples", "the trade-off"]
    elif not quick and not model.history_:  # a refit would undo the edits
        with result._optional("refits"):
            result.kept = _kept(model, training_rows(store, model))
        if result.dataset == own and result.results:
            with result._optional("trade-off"):
                result.sweep = sweep_model(store, model, probe=result.results["scores"]["probe"])
    if options["pictures"]:
        _add_media(store, result)
        if not (quick or large):
            _add_heat_maps(store, result)
    return result


def _add_test_results(store: "StoreLike", result: Report, by: Columns, *, large: bool, quick: bool) -> None:
    model, dataset = result.model, result.dataset
    if not store.count(dataset, split="test"):
        raise InputError(f"The dataset {dataset!r} has no test items. Give some items the split 'test'.")
    result.evaluation = evaluate(store, model, dataset=dataset, by=by or _test_columns(store, dataset))
    result.notes += result.evaluation.caveats
    result.mistakes = _mistakes(store, model, dataset, result.evaluation.against_original)
    current = dataset == model.lineage_.dataset and store.version(dataset) == model.lineage_.version
    if current and "probe" in model.results_.get("scores", ()):
        result.results = dict(model.results_)
    elif large:
        result.skipped.append("the controls")
    else:
        with result._optional("controls"):
            result.results = asdict(compare_stored(store, model, dataset))
    with result._optional("search for shortcuts"):
        result.shortcuts = _likely_shortcuts(store, model, dataset, try_edits=not (large or quick))


def _likely_shortcuts(store: "StoreLike", model: PCBM, dataset: str, *, try_edits: bool) -> Shortcuts | None:
    """The ranking always names something. Keep the suspects that also shift on the held-out half."""
    split = choosing_split(store, model, dataset)
    if split is None:
        return None
    search = partial(shortcuts, store, model, dataset=dataset, split=split, top=_SUSPECTS, examples=_EVIDENCE)

    def likely(found: Shortcuts) -> Shortcuts:
        kept = [one for one in found.suspects if one.confirmed or (one.held_out_shift or 0) >= _NOTABLE_SHIFT]
        return replace(found, suspects=sorted(kept, key=lambda one: not one.confirmed))

    found = likely(search(tries=0))
    return likely(search(tries=_SUSPECTS)) if try_edits and found.suspects else found


def _test_columns(store: "StoreLike", dataset: str) -> list[str]:
    """A column such as a fold's number may have only one value there, and then it cuts no slice."""
    columns = categorical_columns(store, dataset)
    items = store.items(dataset, split="test") if columns else []
    return [one for one in columns if len({value_name(item.metadata.get(one)) for item in items}) > 1]


def _mistakes(store: "StoreLike", model: PCBM, dataset: str, against_original: bool) -> list[Mistake]:
    task, space = model.task_, bank_of(model).space
    labelled = training_data(store, model)[1].labelled if against_original else lambda data: data
    source = map(screen(exposure_of(store, model, dataset), "test").kept, batches(store, dataset, space, ["test"]))
    scored = score_batches(map(labelled, source), task, {"model": model.logits})
    slips = worst_slips(task, task.encode(scored.labels), scored.logits["model"], _MISTAKES)
    if not slips:
        return []
    found = labelled(store.embeddings(dataset, space, ids=[scored.ids[slip.row] for slip in slips]))
    each = zip(slips, found.ids, found.labels, model.features(found), found.vectors, strict=True)
    return [explain_slip(model.bottleneck_, *one) for one in each]


def _kept(model: PCBM, rows: Rows) -> dict[str, dict[str, float]]:
    bottleneck, task = model.bottleneck_, model.task_
    shares = selection_shares(bottleneck, rows, REFITS, model.seed)
    return {
        label: {concept: float(shares[task.row(label)[0], bottleneck.index(concept)]) for concept in weights}
        for label, weights in model.weights_.items()
    }


def _add_heat_maps(store: "StoreLike", result: Report) -> None:
    """The only part that runs the backbone, so it is left out where that has never been loaded."""
    bank = bank_of(result.model)
    cards = result.cards[:_LOCATED] if not bank.space.declared else []
    shown = {card.name: [hit.id for hit in card.top if hit.id in result.thumbnails][:_LOCATED_ITEMS] for card in cards}
    ids = list(dict.fromkeys(id for own in shown.values() for id in own))
    if not ids:
        return
    try:
        found = heat_maps(store, ids, bank.select(shown).vectors, dataset=result.dataset, backbone=bank.space)
    except EmbedstoreError as error:
        note(f"The report has no heat maps. {error}")
        return
    for row, (concept, own) in enumerate(shown.items()):
        if drawn := {id: found[id][row].jpeg() for id in own if id in found}:
            result.heat_maps[concept] = drawn


def _add_media(store: "StoreLike", result: Report) -> None:
    suspects = result.shortcuts.suspects if result.shortcuts else []
    first = [id for one in suspects for id in (*one.missed, *one.false_alarms)]
    first += [one.id for one in result.mistakes] + [hit.id for card in result.cards for hit in card.top]
    ids = list(dict.fromkeys(first + [hit.id for card in result.cards for hit in card.bottom]))
    if not ids:
        return
    found = zip(ids, store.thumbnails(ids, result.dataset), strict=True)
    result.thumbnails = {id: thumbnail for id, thumbnail in found if thumbnail}
    if bank_of(result.model).space.modality != "audio":
        return
    played = [id for id in first if id in result.thumbnails]
    result.clips, gone = read_clips(played, partial(store.media, dataset=result.dataset))
    for text in gone:
        result.notes.append(text)
        warn(text)
