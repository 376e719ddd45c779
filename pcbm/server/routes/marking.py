"""What marked items do for a concept: make it, correct it, or verify it."""

import threading
from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import APIRouter, Request
from pydantic import Field

from embedstore.core import ConceptBank, Hit
from embedstore.errors import InputError
from embedstore.server import MAX_K, InDataset, ItemId, Job, Served, Service, Text
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.drafts import draft_concept
from pcbm.concepts.verdicts import Card
from pcbm.concepts.verification import SavedMarks
from pcbm.server.schemas import as_job, schema, start

router = APIRouter(prefix="/concepts", tags=["concepts"])

Marked = Annotated[list[ItemId], Field(max_length=MAX_K)]
_saving = threading.Lock()  # marks are read, changed and written back


class Making(InDataset):
    name: Text = Field(description="Of the concept, and of its new bank, with a number if that is taken.")
    words: Text | None = Field(None, description="A phrase to start from.")
    bank: Text | None = None
    concept: Text | None = Field(None, description="A saved concept to start from, in place of `words`.")
    positives: Marked = Field([])
    negatives: Marked = Field([])
    dry_run: bool = Field(False, description="Save nothing. Works when read-only.")
    k: int = Field(0, ge=0, le=MAX_K, description="How many of its top training items to give.")
    label: Text | None = Field(None, description="Give only top items of this label.")


class OfConcept(InDataset):
    bank: Text | None = None
    concept: Text


class Sampling(OfConcept):
    count: int = Field(12, ge=0, le=100)


class Verifying(OfConcept):
    positives: Marked = Field([])
    negatives: Marked = Field([])
    add: bool = Field(False, description="Keep the saved marks of other items.")
    forget: Marked = Field([], description="With `add`, the items whose saved marks go.")


@dataclass(frozen=True)
class Made:
    bank: str | None  # None in a dry run
    concept: str
    hits: list[Hit]


@dataclass(frozen=True)
class Sample:
    positives: list[str]
    negatives: list[str]
    unmarked: list[str]  # half top items and half low ones, shuffled


@router.post("/make", **as_job(schema(Made)))
def make_concept(service: Served, body: Making) -> Job[Any]:
    """One concept from words, a saved concept or neither, and marked items."""
    store, space = service.store, service.space(body.backbone)
    if body.words and body.concept:
        raise InputError("A concept starts from words or from a saved concept. Give only one of them.")
    if not body.dry_run:
        service.require_writable()
    saved = store.concepts.get(body.bank, space).select([body.concept]) if body.concept else None
    dataset, resolved = store.resolve(body.dataset, saved.space if saved else space)

    def work() -> Made:
        marks: dict[str, Any] = {"positives": body.positives, "negatives": body.negatives}
        bank = draft_concept(store, body.name, dataset, resolved, start=saved or body.words, **marks)
        hits = store.top_items(bank, k=body.k, dataset=dataset, split="train", label=body.label) if body.k else {}
        name = None if body.dry_run else store.concepts.save(replace(bank, name=body.name[:190]), renumber=True).name
        return Made(name, body.name, hits.get(body.name, []))

    return start(service, "concept", work, f"{'Fitting' if body.dry_run else 'Saving'} the concept {body.name}")


@router.post("/sample")
def sample_to_verify(service: Served, request: Request, body: Sampling) -> Sample:
    """The marks that verify a concept so far, and more items to mark."""
    bank, marks, card = _saved_marks(service, request, body)
    unmarked = marks.next_items(bank, body.concept, body.count, card.suspected_class, card.high_classes)
    return _sample(marks, bank, body.concept, unmarked)


@router.post("/verify")
def verify_concept(service: Served, request: Request, body: Verifying) -> Sample:
    """Replace the marks that verify a concept, or add to them. Its report card then gives their verdict."""
    service.require_writable()
    if set(body.positives) & set(body.negatives):
        raise InputError("An item is marked both yes and no. Mark each item once.")
    shown = dict.fromkeys(body.positives, True) | dict.fromkeys(body.negatives, False)
    with _saving:
        bank, marks, card = _saved_marks(service, request, body)
        kept = {id: side for id, side in marks.of(bank, body.concept).items() if body.add and id not in body.forget}
        marks.save(bank, body.concept, kept | shown, card.suspected_class)
    return _sample(marks, bank, body.concept, [])


def _saved_marks(service: Service, request: Request, body: OfConcept) -> tuple[ConceptBank, SavedMarks, Card]:
    """With the card, which says what classes to take items from."""
    store = service.store
    bank = store.concepts.get(body.bank, service.space(body.backbone)).select([body.concept])
    dataset, space = store.resolve(body.dataset, bank.space)
    evidence = request.app.state.evidence(dataset, space, store.version(dataset))
    (card,) = concept_cards(evidence, bank, items=0)
    return bank, SavedMarks(evidence), card


def _sample(marks: SavedMarks, bank: ConceptBank, concept: str, unmarked: list[str]) -> Sample:
    shown = marks.of(bank, concept)
    positives, negatives = ([id for id in shown if shown[id] == side] for side in (True, False))
    return Sample(positives, negatives, unmarked)
