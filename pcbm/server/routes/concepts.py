"""Whether concepts mean what their names say: the gap, and report cards."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from embedstore.core import Projection
from embedstore.server import InDataset, Job, Seed, Served, Text, Texts, check_hits
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.gap import Gaps, gap
from pcbm.concepts.verdicts import Card
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import Banks, Concepts, Examples, Mapping, Splits

router = APIRouter(tags=["concepts"])


class Measuring(InDataset):
    banks: Banks = Field([])
    concepts: Concepts = Field([], description="Default: all.")
    split: Splits = "all"
    mapping: Mapping | None = None
    examples: int | None = Field(None, ge=1, le=10**9, description="Items a side. Default: all.")
    projection: Projection = "distance"
    cards: bool = False
    control: bool = True
    seed: Seed = 0


class Judging(InDataset):
    bank: Text | None = None
    concepts: Texts | None = Field(None, description="Default: the whole bank.")
    items: Examples = Field(8, description="Top and bottom items on each card.")
    explaining: bool = Field(False, description="Fail concepts that are the dataset's own labels.")


@dataclass(frozen=True)
class Cards:
    dataset: str
    cards: list[Card]


@router.post("/gap", **as_job(schema(Gaps)))
def measure_gap(service: Served, body: Measuring) -> Job[Any]:
    """Measure how well each concept separates the items that show it from those that do not."""
    space, options = service.space(body.backbone), body.model_dump(exclude={"backbone"})
    return start(service, "gap", lambda: gap(service.store, backbone=space, **options), "Measuring the gap")


@router.post("/cards", **as_job(schema(Cards)))
def judge_concepts(service: Served, request: Request, body: Judging) -> Job[Any]:
    """A report card for each concept."""
    store = service.store
    bank = store.concepts.get(body.bank, service.space(body.backbone))
    dataset, space = store.resolve(body.dataset, bank.space)
    names = bank.select(dict.fromkeys(body.concepts)).names if body.concepts else bank.names
    check_hits(len(names), 2 * body.items)

    def work() -> Cards:
        evidence = request.app.state.evidence(dataset, space, store.version(dataset))
        return Cards(dataset, concept_cards(evidence, bank, names, items=body.items, explaining=body.explaining))

    return start(service, "cards", work, f"Judging the concepts of {bank.name}")
