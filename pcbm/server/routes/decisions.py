"""Predictions and their explanations, for stored items and for uploads."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, UploadFile
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.core import Failure, Item, Source
from embedstore.server import MAX_K, ItemId, Served, Text, read_upload, read_uploads
from pcbm.model.saving import bank_of
from pcbm.scoring.options import PredictOptions
from pcbm.scoring.predict import Predictions, predictions_for
from pcbm.server.schemas import OfModel, OnDataset, fields, options_in, schema
from pcbm.server.subjects import WhichSubject, options_of
from pcbm.subjects.data import own_dataset
from pcbm.subjects.models import load_model, model_name
from pcbm.subjects.opening import open_subject, subject_for_new_items
from pcbm.subjects.subject import Subject
from pcbm.training.explain import Decision, explain_stored, explain_vector
from pcbm.training.options import ExplainOptions

router = APIRouter(prefix="/models", tags=["decisions"])


@fields(PredictOptions)
class Predicting(OfModel):
    pass


class PredictItems(OnDataset, Predicting):
    head: Text | None = Field(None, description="In place of a model, the `head` of an entry of GET /subjects.")
    ids: list[ItemId] = Field(min_length=1, max_length=MAX_K)


@fields(ExplainOptions, without=["dataset"])
class ExplainFile(OfModel):
    pass


@fields(ExplainOptions)
class ExplainItem(OfModel):
    id: ItemId = Field(description="Of a stored item. Never a path.")


@router.post("/explain", response_model=schema(Decision))
def explain_item(service: Served, body: ExplainItem) -> Any:
    """How much each concept adds to a model's decision about one item."""
    options = options_in(body, ExplainOptions)
    model = load_model(service.store, body.model, concepts_only=options["concepts_only"])
    return jsonable(explain_stored(service.store, model, body.id, dataset=options["dataset"], label=options["label"]))


@router.post("/explain/file", response_model=schema(Decision))
def explain_upload(service: Served, query: Annotated[ExplainFile, Query()], file: UploadFile) -> Any:
    """The same for an uploaded image or clip, which is not stored."""
    options = options_in(query, ExplainOptions)
    model = load_model(service.store, query.model, concepts_only=options["concepts_only"])
    data, dataset = read_upload(file, service.limits), own_dataset(service.store, model)
    data = service.store.with_picture_range(data, dataset) if dataset else data
    (vector,) = service.store.embed_media([data], bank_of(model).space)
    return jsonable(explain_vector(model, vector, file.filename or "upload", label=options["label"]))


@router.post("/predict", response_model=schema(Predictions))
def predict_items(service: Served, body: PredictItems) -> Any:
    """Labels for stored items."""
    named = WhichSubject(model=body.model if body.head else model_name(service.store, body.model), head=body.head)
    subject = _layers(open_subject(service.store, body.dataset, options_of(service, body.dataset, named)), body)
    found = service.store.embeddings(subject.dataset, subject.space, ids=body.ids)
    return jsonable(Predictions(predictions_for(subject, found), []))


@router.post("/predict/files", response_model=schema(Predictions))
def predict_uploads(service: Served, query: Annotated[Predicting, Query()], files: list[UploadFile]) -> Any:
    """Classify uploaded files, which are not stored. A file's name is its id."""
    subject = _layers(subject_for_new_items(service.store, model_name(service.store, query.model)), query)
    datas = read_uploads(files, service.limits, service.limits.embed_files)
    names = {f"{number:06}": file.filename or "upload" for number, file in enumerate(files)}  # names may repeat
    items = [Item(id, data=data) for id, data in zip(names, datas, strict=True)]
    found, failed = service.store.embed(Source("upload", None, items), subject.space, dataset=subject.dataset)
    predictions = [replace(one, id=names[one.id]) for one in predictions_for(subject, found)] if len(found) else []
    return jsonable(Predictions(predictions, [Failure(names[one.id], one.reason) for one in failed]))


def _layers(subject: Subject, asked: Predicting) -> Subject:
    return subject.concepts_only() if options_in(asked, PredictOptions)["concepts_only"] else subject
