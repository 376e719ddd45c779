"""Whether concepts mean what their names say: the gap, and report cards."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from embedstore.server import InDataset, Job, Served, Text, Texts, check_hits
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.gap import Gaps, gap
from pcbm.concepts.options import GapOptions
from pcbm.concepts.verdicts import Card
from pcbm.server.schemas import Examples, as_job, fields, options_in, schema, start

router = APIRouter(tags=["concepts"])


@fields(GapOptions)
class Measuring(InDataset):
    cards: bool = Field(False, description="Give each concept a report card.")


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
    options = options_in(body, GapOptions) | {"backbone": service.space(body.backbone)}
    return start(service, "gap", lambda: gap(service.store, **options), "Measuring the gap")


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
