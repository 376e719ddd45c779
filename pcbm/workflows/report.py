"""All that a model's report shows, gathered from the store. A part that cannot be had becomes a note."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.errors import InputError, NotFoundError, listing
from embedstore.feedback import warn
from pcbm.analysis.cards import Card
from pcbm.analysis.mistakes import Mistake, explain_slip, worst_slips
from pcbm.analysis.stability import selection_shares
from pcbm.fitting import Rows
from pcbm.model import PCBM
from pcbm.stored.cards import concept_cards
from pcbm.stored.controls import compare_stored
from pcbm.stored.data import batches, model_dataset, score_batches
from pcbm.stored.evidence import Evidence
from pcbm.stored.models import data_change, load_model, model_name
from pcbm.stored.saving import bank_of
from pcbm.stored.targets import training_data, training_rows
from pcbm.workflows.evaluate import Evaluation, evaluate
from pcbm.workflows.sweep import Sweep, sweep_model

if TYPE_CHECKING:
    from embedstore import StoreLike

REFITS = 10
_MISTAKES = 6
_ITEMS = 6  # top and bottom items a card
_CLIP_BYTES = 6_000_000


@dataclass
class Report:
    name: str
    model: PCBM
    dataset: str  # that it is scored on
    results: dict[str, Any] = field(default_factory=dict)  # as `PCBM.results_`
    evaluation: Evaluation | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)  # of the concepts in use, the weightiest first
    kept: dict[str, dict[str, float]] = field(default_factory=dict)  # by class: the share of refits that keep a weight
    sweep: Sweep | None = None
    thumbnails: dict[str, bytes] = field(default_factory=dict)
    clips: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def report(
    store: "StoreLike",
    name: str | None = None,
    *,
    dataset: str | None = None,
    mapping: Mapping[str, Sequence[str]] | None = None,
    attributes: str | Path | None = None,
    concepts: int = 120,
    pictures: bool = True,
    quick: bool = False,
) -> Report:
    """Cards are for the weightiest `concepts`. `quick` leaves out the trade-off and the refits on resamples."""
    name = model_name(store, name)
    model = load_model(store, name)
    bank, own = bank_of(model), model.lineage_.dataset
    result = Report(name, model, model_dataset(store, model, dataset)[0] if dataset else own)
    if change := data_change(store, model):
        result.notes.append(f"The model was trained on {own!r}, {change}")

    @contextmanager
    def optional(part: str) -> Iterator[None]:
        try:
            yield
        except (InputError, NotFoundError) as error:
            result.notes.append(f"No {part}. {error}")
            warn(result.notes[-1])

    with optional("test results"):
        if not store.count(result.dataset, split="test"):
            raise InputError(f"The dataset {result.dataset!r} has no test items. Give some items the split 'test'.")
        result.evaluation = evaluate(store, model, dataset=dataset)
        result.notes += result.evaluation.caveats
        result.mistakes = _mistakes(store, model, result.dataset, result.evaluation.against_original)
        with optional("controls"):
            current = result.dataset == own and store.version(own) == model.lineage_.version
            result.results = (current and model.results_) or asdict(compare_stored(store, model, result.dataset))
    weight = np.abs(model.bottleneck_.weights).sum(axis=0)
    used = [bank.names[at] for at in np.argsort(-weight, kind="stable")[:concepts] if weight[at]]
    with optional("report cards"):
        evidence = Evidence(store, result.dataset, bank.space, mapping=mapping, attributes=attributes, seed=model.seed)
        result.cards = concept_cards(evidence, bank, used, items=_ITEMS, explaining=True)
    if not quick and not model.history_:  # a refit would undo the edits
        with optional("refits"):
            result.kept = _kept(model, training_rows(store, model))
    if not quick and result.dataset == own and result.results:
        with optional("trade-off"):
            result.sweep = sweep_model(store, model, probe=result.results["scores"]["probe"])
    if pictures:
        _add_media(store, result)
    return result


def _mistakes(store: "StoreLike", model: PCBM, dataset: str, against_original: bool) -> list[Mistake]:
    task, space = model.task_, bank_of(model).space
    labelled = training_data(store, model)[1].labelled if against_original else lambda data: data
    scored = score_batches(map(labelled, batches(store, dataset, space, ["test"])), task, {"model": model.logits})
    if not (slips := worst_slips(task, task.encode(scored.labels), scored.logits["model"], _MISTAKES)):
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


def _add_media(store: "StoreLike", result: Report) -> None:
    first = [one.id for one in result.mistakes] + [hit.id for card in result.cards for hit in card.top]
    if not (ids := list(dict.fromkeys(first + [hit.id for card in result.cards for hit in card.bottom]))):
        return
    found = zip(ids, store.thumbnails(ids, result.dataset), strict=True)
    result.thumbnails = {id: thumbnail for id, thumbnail in found if thumbnail}
    if bank_of(result.model).space.modality != "audio":
        return
    room, gone = _CLIP_BYTES, []
    for id in filter(result.thumbnails.__contains__, dict.fromkeys(first)):
        try:
            clip = store.media(id, result.dataset)
        except NotFoundError:
            gone.append(id)
            continue
        if (size := len(clip) * first.count(id)) <= room:
            result.clips[id], room = clip, room - size
    if gone:
        result.notes.append(f"The files of {listing(gone, 3)} have gone or changed, so they cannot be played.")
        warn(result.notes[-1])
