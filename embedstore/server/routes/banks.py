"""Concept banks: reading them, and building them from words or from marked items."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore.concepts import SavedConcept
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Hit
from embedstore.core.spaces import Space
from embedstore.server.jobs import Job
from embedstore.server.limits import MAX_K, MAX_TEXT, check_hits
from embedstore.server.schemas import InDataset, InSpace, ItemIds, Seed, Strict, Text, Texts
from embedstore.server.service import Served, Service

router = APIRouter(tags=["banks"])


class BankSummary(BaseModel):
    name: str
    space: Space
    concepts: list[str]
    origin: dict[str, Any]


class Banks(BaseModel):
    banks: list[BankSummary]


class Bank(BankSummary):
    details: dict[str, dict[str, Any]] = Field(description="Each concept's provenance and quality.")
    vectors: list[list[float]] | None = Field(description="Null unless asked for, as are the intercepts.")
    intercepts: list[float] | None


class BuiltBank(Bank):
    saved: bool
    hits: dict[str, list[Hit]] = Field(description="The top `k` items of each concept.")


class WhichBank(InSpace):
    name: Text | None = None
    vectors: bool = False


class Building(InDataset):
    name: Text | None = Field(None, description="Default: a fresh one.")
    replace: bool = False
    dry_run: bool = Field(False, description="Return the bank and its hits, and save no bank. Works when read-only.")
    k: int | None = Field(None, ge=0, le=MAX_K, description="Hits for each concept. Default: 10 in a dry run, else 0.")
    vectors: bool = False


class FromWords(Building):
    words: Texts
    templates: list[Text] = Field([], max_length=100, examples=[["a photo of {}"]])
    route: Literal["aligned", "head"] | None = Field(None, description="The text map to go through.")
    bare: bool = Field(False, description="Use each word's own embedding, as the paper does, and do not centre it.")


class Marks(Strict):
    positives: Annotated[ItemIds, Field(min_length=1)]
    negatives: ItemIds = Field([], description="Default: other items, drawn at random, and then no score.")


class FromItems(Building):
    concepts: dict[Text, Marks] = Field(min_length=1, max_length=200)
    method: Literal["svm", "mean"] = "svm"
    seed: Seed = 0


class Correcting(Building):
    concept: Text = Field(description="A word or phrase, or with `bank` one of that bank's concepts.")
    positives: ItemIds = Field([])
    negatives: ItemIds = Field([])
    bank: Text | None = None
    rename: Text | None = None


class FindingConcepts(InSpace):
    text: str = Field("", max_length=MAX_TEXT, description="Part of a name. Synonyms and kinds of it match too.")
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=MAX_K)


class FoundConcepts(BaseModel):
    concepts: list[SavedConcept]
    total: int


@router.get("/banks")
def banks(service: Served, query: Annotated[InSpace, Query()]) -> Banks:
    space = service.space(query.backbone)
    return Banks(
        banks=[
            BankSummary(name=saved.name, space=saved.space, concepts=saved.meta["names"], origin=saved.meta["origin"])
            for saved in service.store.artifacts.describe("bank")
            if space is None or saved.space.matches(space)
        ]
    )


@router.get("/bank")
def bank(service: Served, query: Annotated[WhichBank, Query()]) -> Bank:
    return Bank(**_described(service.store.concepts.get(query.name, service.space(query.backbone)), query.vectors))


@router.get("/banks/concepts")
def find_concepts(service: Served, query: Annotated[FindingConcepts, Query()]) -> FoundConcepts:
    """The concepts of all banks, with the closest matches first."""
    found = service.store.concepts.find(query.text, service.space(query.backbone))
    return FoundConcepts(concepts=found[query.offset : query.offset + query.limit], total=len(found))


@router.post("/banks/words", status_code=202)
def bank_from_words(service: Served, body: FromWords) -> Job[BuiltBank]:
    """A concept for each word or phrase."""

    def build(**options: Any) -> ConceptBank:
        options |= {"templates": body.templates, "route": body.route, "bare": body.bare}
        return service.store.concepts.from_text(body.words, **options)

    return _start(service, body, len(body.words), build)


@router.post("/banks/items", status_code=202)
def bank_from_items(service: Served, body: FromItems) -> Job[BuiltBank]:
    """A CAV for each concept, from the items marked as showing it and as not showing it."""
    marked = {concept: (marks.positives, marks.negatives) for concept, marks in body.concepts.items()}

    def build(**options: Any) -> ConceptBank:
        return service.store.concepts.from_items(marked, method=body.method, seed=body.seed, **options)

    return _start(service, body, len(marked), build)


@router.post("/banks/corrected", status_code=202)
def corrected_concept(service: Served, body: Correcting) -> Job[BuiltBank]:
    """A bank of one word or stored concept, moved towards its positives and away from its negatives."""

    def build(**options: Any) -> ConceptBank:
        options |= {"bank": body.bank, "rename": body.rename}
        return service.store.concepts.correct(body.concept, body.positives, body.negatives, **options)

    return _start(service, body, 1, build)


def _start(service: Service, body: Building, size: int, build: Callable[..., ConceptBank]) -> Job[BuiltBank]:
    store, space, dataset = service.store, service.space(body.backbone), body.dataset
    k = (10 if body.dry_run else 0) if body.k is None else body.k
    check_hits(size, k)
    if not body.dry_run:
        service.require_writable()
        store.artifacts.claim("bank", body.name, "bank", replace=body.replace)
    if k or dataset:
        dataset, space = store.resolve(dataset, space)

    def work() -> BuiltBank:
        built = build(name=body.name, replace=body.replace, save=not body.dry_run, dataset=dataset, backbone=space)
        hits = store.top_items(built, k=k, dataset=dataset) if k else {}
        return BuiltBank(**_described(built, body.vectors), saved=not body.dry_run, hits=hits)

    return service.jobs.submit("bank", work, f"Building {body.name or 'concepts'}")


def _described(bank: ConceptBank, vectors: bool) -> dict[str, Any]:
    facts = {"name": bank.name, "space": bank.space, "concepts": bank.names, "origin": bank.origin}
    arrays = {name: getattr(bank, name).tolist() if vectors else None for name in ("vectors", "intercepts")}
    return facts | {"details": bank.details} | arrays
