"""Ranking a pool of unlabelled items for an audit, exporting the list, and adding the labelled ones."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from embedstore.server import MAX_K, ItemId, Job, Served, Strict, Text
from pcbm.audit.saved import load_audit
from pcbm.collecting.adding import Added, add_collected
from pcbm.collecting.options import CollectOptions
from pcbm.collecting.result import Candidate, Collected, as_csv, as_tasks
from pcbm.collecting.workflow import collect
from pcbm.server.schemas import as_job, fields, options_in, schema, start
from pcbm.server.subjects import known_dataset
from pcbm.subjects.data import dataset_info

router = APIRouter(prefix="/collections", tags=["audits"])

_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}, "application/json": {}}}}


class OfPool(Strict):
    pool: Text = Field(description="A stored dataset. Never a path.")


@fields(CollectOptions)
class Collecting(OfPool):
    audit: Text


class Labelled(OfPool):
    labels: dict[ItemId, list[Text]] = Field({}, max_length=MAX_K, description="By item id, all its labels.")


class Adding(Labelled):
    audit: Text
    split: Literal["val", "train"] = "val"


class Exporting(Labelled):
    items: list[Candidate] = Field(max_length=MAX_K, description="As POST /collections gave them.")
    format: Literal["csv", "label-studio"] = "csv"


@router.post("", **as_job(schema(Collected)))
def rank_pool(service: Served, body: Collecting) -> Job[Any]:
    """The items of a pool whose labels would help an audited model most."""
    store, options = service.store, options_in(body, CollectOptions)
    audit, pool = load_audit(store, body.audit), known_dataset(service, body.pool)
    return start(service, "collect", lambda: collect(store, audit, pool=pool, **options), f"Ranking {pool}")


@router.post("/export", response_class=Response, responses=_FILE)
def export_list(service: Served, body: Exporting) -> Response:
    """A list as a CSV file with the labels so far, or as tasks for Label Studio."""
    info = dataset_info(service.store, known_dataset(service, body.pool))
    if body.format == "csv":
        return Response(as_csv(body.items, body.labels), media_type="text/csv")
    return Response(as_tasks(body.items, info.name, info.modality), media_type="application/json")


@router.post("/add", **as_job(schema(Added)))
def add_items(service: Served, body: Adding) -> Job[Any]:
    """Add labelled items of a pool to the audited dataset, and audit the model again."""
    service.require_writable()
    store, audit, pool = service.store, load_audit(service.store, body.audit), known_dataset(service, body.pool)

    def work() -> Added:
        return add_collected(store, audit, pool=pool, labels=body.labels, split=body.split)

    return start(service, "add", work, f"Adding items to {audit.dataset}")
