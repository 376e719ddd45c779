"""Search for items, and for the concepts near something."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field

from embedstore.core.bank import ConceptBank
from embedstore.core.queries import StoredId, Term, parse_where
from embedstore.core.records import ConceptHit, Hit
from embedstore.core.spaces import Space
from embedstore.errors import InputError
from embedstore.limits import MAX_VECTOR_WIDTH
from embedstore.server.limits import MAX_CONCEPTS, check_hits, read_upload
from embedstore.server.responses import Json
from embedstore.server.schemas import Count, Filters, InDataset, ItemFilters, ItemId, Strict, Text, Texts
from embedstore.server.service import Served, Service

router = APIRouter(tags=["queries"])

Example = StoredId | np.ndarray | bytes | None
Number = Annotated[float, Field(ge=-1e15, le=1e15)]  # so that sums of squares stay finite in float32
Vector = Annotated[list[Number], Field(max_length=MAX_VECTOR_WIDTH)]


class Subject(Strict):
    """Exactly one of these."""

    text: Text | None = None
    concept: Text | None = None
    like: ItemId | None = Field(default=None, description="The id of a stored item. Never a path.")
    vector: Vector | None = None


class SimilarOptions(InDataset):
    k: Count = 10
    bank: Text | None = None


class SearchOptions(SimilarOptions, ItemFilters):
    without: list[Text] = Field([], max_length=16, description="Items that show these rank lower.")
    exact: bool = Field(False, description="Use no approximate index.")


class WeightedTerm(Strict):
    """Give exactly one of `text`, `like` and `vector`."""

    text: Text | None = None
    like: ItemId | None = Field(default=None, description="The id of a stored item. Never a path.")
    vector: Vector | None = None
    weight: float = Field(1, ge=-1000, le=1000)


class Search(SearchOptions, Subject):
    """Give one of `text`, `concept`, `like` and `vector`, or `terms`, or both."""

    terms: list[WeightedTerm] = Field([], max_length=32, description="A weighted sum of phrases and items.")


class Similar(SimilarOptions, Subject):
    """Give exactly one of `text`, `concept`, `like` and `vector`."""


class Direction(Strict):
    vector: Vector
    intercept: Number = 0


class TopItems(InDataset, Filters):
    bank: Text | None = None
    concepts: Texts | None = Field(None, description="Default: the whole bank.")
    directions: dict[Text, Direction] | None = Field(
        None, min_length=1, max_length=MAX_CONCEPTS, description="Unsaved concepts, in place of a bank."
    )
    k: Count = 10
    lowest: bool = False
    exact: bool = Field(False, description="Use no approximate index.")


class Hits(BaseModel):
    hits: list[Hit]


class ConceptHits(BaseModel):
    hits: list[ConceptHit]


class HitsByConcept(BaseModel):
    hits: dict[str, list[Hit]]


@router.post("/search", response_model=Hits)
def search(service: Served, body: Search) -> Json:
    """The items that best match a text, a concept, an item or a vector."""
    # Rendered here, since FastAPI would hand a model to a second thread to check it again.
    terms = [Term(one.text, one.weight, _example(one)) for one in body.terms]
    return Json(_search(service, body, body, _example(body), terms))


@router.post("/search/file")
def search_by_file(service: Served, query: Annotated[SearchOptions, Query()], file: UploadFile) -> Hits:
    """The items most like an uploaded image or clip, which is not stored."""
    return _search(service, query, Subject(), read_upload(file, service.limits))


@router.post("/similar")
def similar(service: Served, body: Similar) -> ConceptHits:
    """The concepts that best match a query."""
    return _similar(service, body, body, _example(body))


@router.post("/similar/file")
def similar_to_file(service: Served, query: Annotated[SimilarOptions, Query()], file: UploadFile) -> ConceptHits:
    """The concepts nearest to an uploaded image or clip, which is not stored."""
    return _similar(service, query, Subject(), read_upload(file, service.limits))


@router.post("/top-items")
def top_items(service: Served, body: TopItems) -> HitsByConcept:
    """The items with the highest, or lowest, feature for each concept of a bank."""
    space = service.space(body.backbone)
    if body.directions and body.bank:
        raise InputError("Give a bank or directions, not both.")
    if body.directions:
        bank = _unsaved_bank(body.directions, service.store.resolve(body.dataset, space)[1])
    else:
        bank = service.store.concepts.get(body.bank, space)
    bank = bank.select(dict.fromkeys(body.concepts)) if body.concepts else bank
    check_hits(len(bank), body.k)
    hits = service.store.top_items(
        bank, k=body.k, lowest=body.lowest, dataset=body.dataset, split=body.split, label=body.label, exact=body.exact
    )
    return HitsByConcept(hits=hits)


def _unsaved_bank(directions: dict[str, Direction], space: Space) -> ConceptBank:
    if any(len(one.vector) != space.dim for one in directions.values()):
        raise InputError(f"Each direction must be {space.dim} numbers, as the vectors of {space.name} are.")
    vectors, intercepts = zip(*((one.vector, one.intercept) for one in directions.values()), strict=True)
    return ConceptBank("unsaved", tuple(directions), np.array(vectors), np.array(intercepts), space)


def _example(subject: Subject | WeightedTerm) -> Example:
    if subject.like is not None and subject.vector is not None:
        raise InputError("An example is an item or a vector. Give exactly one of them.")
    if subject.like is not None:
        return StoredId(subject.like)
    return None if subject.vector is None else np.array(subject.vector, np.float32)


def _search(
    service: Service, options: SearchOptions, subject: Subject, like: Example, terms: Sequence[Term] = ()
) -> Hits:
    hits = service.store.search(
        subject.text,
        concept=subject.concept,
        like=like,
        terms=terms,
        without=options.without,
        k=options.k,
        dataset=options.dataset,
        backbone=service.space(options.backbone),
        bank=options.bank,
        split=options.split,
        label=options.label,
        where=parse_where(options.where),
        exact=options.exact,
    )
    return Hits(hits=hits)


def _similar(service: Service, options: SimilarOptions, subject: Subject, like: Example) -> ConceptHits:
    hits = service.store.similar(
        subject.text,
        concept=subject.concept,
        like=like,
        k=options.k,
        dataset=options.dataset,
        backbone=service.space(options.backbone),
        bank=options.bank,
    )
    return ConceptHits(hits=hits)
