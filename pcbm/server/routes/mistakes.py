"""Scoring any head or stored model, and listing the items behind a score."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from embedstore.errors import InputError
from embedstore.server import MAX_K, Job, Served, Text
from pcbm.exploring.answers import Outcomes, find_answers
from pcbm.scoring.evaluate import Evaluation, evaluate
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import Splits
from pcbm.server.subjects import OfSubject, options_of
from pcbm.subjects.opening import open_subject

router = APIRouter(prefix="/mistakes", tags=["mistakes"])


class OnSplit(OfSubject):
    split: Splits = "test"


class Scoring(OnSplit):
    by: list[Text] = Field([], max_length=10, description="Metadata columns, to score each label × value.")


class WhichItems(OnSplit):
    label: Text | None = None
    has_label: bool = True
    predicted: Text | None = None
    column: Text | None = None
    value: str | None = Field(None, description="Of `column`, as the slices of POST /mistakes/scores give it.")
    offset: int = Field(0, ge=0, le=2**53)
    limit: int = Field(60, ge=1, le=MAX_K)


@router.post("/scores", **as_job(schema(Evaluation)))
def score_subject(service: Served, body: Scoring) -> Job[Any]:
    """Score a model or a backbone's own head, as a whole and by slice."""
    options: dict[str, Any] = {**options_of(service, body.dataset, body)}
    options |= body.model_dump(include={"dataset", "split", "by"})
    return start(service, "evaluate", lambda: evaluate(service.store, **options), f"Scoring {body.dataset}")


@router.post("/items", **as_job(schema(Outcomes)))
def list_mistakes(service: Served, body: WhichItems) -> Job[Any]:
    """The items of a cell of the confusion matrix, or of a slice. The most confident mistakes come first."""
    store, options = service.store, options_of(service, body.dataset, body)
    if (body.column is None) != (body.value is None):
        raise InputError("Give a column together with one of its values.")
    where = (body.column, body.value) if body.column and body.value is not None else None
    filters = body.model_dump(include={"label", "has_label", "predicted", "offset", "limit"})

    def work() -> Outcomes:
        return find_answers(store, open_subject(store, body.dataset, options), body.split, where=where, **filters)

    return start(service, "mistakes", work, "Finding items")
