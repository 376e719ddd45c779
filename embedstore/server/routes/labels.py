"""Correcting items' labels."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from embedstore.core.results import Relabelling
from embedstore.io.spreadsheets import label_changes_csv
from embedstore.server.limits import MAX_IDS
from embedstore.server.schemas import ItemId, Strict, Text
from embedstore.server.service import Served
from embedstore.storage.corrections import net_changes

router = APIRouter(prefix="/labels", tags=["labels"])


class OfDataset(Strict):
    dataset: Text | None = None


class NewLabels(OfDataset):
    labels: dict[ItemId, Text | list[Text]] = Field(max_length=MAX_IDS, description="By item id, all its new labels.")


class Undoing(OfDataset):
    number: int | None = Field(None, description="Default: the latest change.")


class Relabellings(BaseModel):
    relabellings: list[Relabelling]


@router.post("")
def relabel(service: Served, body: NewLabels) -> Relabelling:
    """Give some items other labels, in one step. The answer's `number` is what undoes it."""
    service.require_writable()
    return service.store.relabel(body.labels, body.dataset)


@router.post("/undo")
def undo_relabel(service: Served, body: Undoing) -> Relabelling:
    """Take one step back, and return it."""
    service.require_writable()
    return service.store.undo_relabel(body.number, body.dataset)


@router.get("")
def relabellings(service: Served, query: Annotated[OfDataset, Query()]) -> Relabellings:
    """The steps that are in effect, oldest first."""
    return Relabellings(relabellings=service.store.relabellings(query.dataset))


@router.get("/export", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
def export_label_changes(service: Served, query: Annotated[OfDataset, Query()]) -> Response:
    """A CSV file with the `id`, `old_label` and `label` of each relabelled item."""
    data = label_changes_csv(net_changes(service.store.relabellings(query.dataset)))
    return Response(data, 200, {"content-disposition": 'attachment; filename="label-changes.csv"'}, "text/csv")
