"""Scoring and comparing any heads or stored models, and listing the items behind a score."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from embedstore.errors import InputError
from embedstore.server import MAX_K, Job, Served, Strict, Text
from pcbm.exploring.answers import Outcomes, find_answers
from pcbm.scoring.compare import Compared, compare
from pcbm.scoring.evaluate import Evaluation, evaluate
from pcbm.scoring.options import CompareOptions, EvaluateOptions
from pcbm.server.schemas import Splits, as_job, fields, options_in, schema, start
from pcbm.server.subjects import OfSubject, WhichSubject, options_of
from pcbm.subjects.models import model_name
from pcbm.subjects.opening import open_subject

router = APIRouter(tags=["scoring"])
_OF_TABLES = ("prediction_column", "positive_class")


@fields(EvaluateOptions, without=_OF_TABLES)
class Evaluating(WhichSubject):
    dataset: Text | None = Field(None, description="Default: the model's own dataset. A `head` needs one.")


@fields(CompareOptions, without=_OF_TABLES)
class TwoModels(Strict):
    dataset: Text
    old: WhichSubject
    new: WhichSubject
    concepts: bool = Field(False, description="Also search for words that go with the changes.")


class WhichItems(OfSubject):
    split: Splits = "test"
    label: Text | None = None
    has_label: bool = True
    predicted: Text | None = None
    column: Text | None = None
    value: str | None = Field(None, description="Of `column`, as the slices of POST /models/evaluate give it.")
    offset: int = Field(0, ge=0, le=2**53)
    limit: int = Field(60, ge=1, le=MAX_K)


@router.post("/models/evaluate", **as_job(schema(Evaluation)))
@router.post("/mistakes/scores", **as_job(schema(Evaluation)), include_in_schema=False)
def evaluate_subject(service: Served, body: Evaluating) -> Job[Any]:
    """Score a stored model or a backbone's own head, as a whole and by slice."""
    store, options = service.store, options_in(body, EvaluateOptions)
    named = body if body.head else WhichSubject(model=model_name(store, body.model), head=None)
    chosen = options_of(service, body.dataset, named) | {"trained_on": options["trained_on"]}

    def work() -> Evaluation:
        return evaluate(store, open_subject(store, body.dataset, chosen), **options)

    return start(service, "evaluate", work, f"Scoring {named.model or body.dataset}")


@router.post("/comparisons", **as_job(schema(Compared)))
def compare_subjects(service: Served, body: TwoModels) -> Job[Any]:
    """The slices and concepts on which one model does better or worse than another, on the same items."""
    store, options = service.store, options_in(body, CompareOptions)
    chosen = [options_of(service, body.dataset, named) for named in (body.old, body.new)]

    def work() -> Compared:
        old, new = (open_subject(store, body.dataset, one | {"trained_on": options["trained_on"]}) for one in chosen)
        return compare(store, old, new, **options)

    return start(service, "compare", work, "Comparing two models")


@router.post("/mistakes/items", **as_job(schema(Outcomes)))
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
