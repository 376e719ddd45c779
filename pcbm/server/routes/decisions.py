"""Predictions and their explanations, for stored items and for uploads."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, UploadFile
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.core import Failure, Item, Source
from embedstore.server import MAX_K, ItemId, Served, Strict, Text, read_upload, read_uploads
from pcbm.model.saving import bank_of
from pcbm.scoring.predict import Predictions, predict_vectors
from pcbm.server.results import schema
from pcbm.server.schemas import OfModel, OnDataset
from pcbm.subjects.data import model_dataset
from pcbm.subjects.models import load_model
from pcbm.training.explain import Decision, explain_stored, explain_vector

router = APIRouter(prefix="/models", tags=["decisions"])


class Layers(Strict):
    concepts_only: bool = Field(False, description="Leave out a hybrid's residual.")


class PredictFiles(OfModel, Layers):
    pass


class PredictItems(OnDataset, Layers):
    ids: list[ItemId] = Field(min_length=1, max_length=MAX_K)


class ExplainFile(OfModel, Layers):
    label: Text | None = Field(None, description="Default: the likeliest class.")


class ExplainItem(OnDataset, ExplainFile):
    id: ItemId = Field(description="Of a stored item. Never a path.")


@router.post("/explain", response_model=schema(Decision))
def explain_item(service: Served, body: ExplainItem) -> Any:
    """How much each concept adds to a model's decision about one item."""
    model = load_model(service.store, body.model, concepts_only=body.concepts_only)
    return jsonable(explain_stored(service.store, model, body.id, dataset=body.dataset, label=body.label))


@router.post("/explain/file", response_model=schema(Decision))
def explain_upload(service: Served, query: Annotated[ExplainFile, Query()], file: UploadFile) -> Any:
    """The same for an uploaded image or clip, which is not stored."""
    model = load_model(service.store, query.model, concepts_only=query.concepts_only)
    (vector,) = service.store.embed_media([read_upload(file, service.limits)], bank_of(model).space)
    return jsonable(explain_vector(model, vector, file.filename or "upload", label=query.label))


@router.post("/predict", response_model=schema(Predictions))
def predict_items(service: Served, body: PredictItems) -> Any:
    """Labels for stored items."""
    model = load_model(service.store, body.model, concepts_only=body.concepts_only)
    found = service.store.embeddings(*model_dataset(service.store, model, body.dataset), ids=body.ids)
    return jsonable(Predictions(predict_vectors(model, found.ids.tolist(), found.vectors), []))


@router.post("/predict/files", response_model=schema(Predictions))
def predict_uploads(service: Served, query: Annotated[PredictFiles, Query()], files: list[UploadFile]) -> Any:
    """Classify uploaded files, which are not stored. A file's name is its id."""
    model = load_model(service.store, query.model, concepts_only=query.concepts_only)
    datas = read_uploads(files, service.limits, service.limits.embed_files)
    names = {f"{number:06}": file.filename or "upload" for number, file in enumerate(files)}  # names may repeat
    items = [Item(id, data=data) for id, data in zip(names, datas, strict=True)]
    found, failed = service.store.embed(Source("upload", None, items), bank_of(model).space)
    predictions = predict_vectors(model, [names[id] for id in found.ids], found.vectors) if len(found) else []
    return jsonable(Predictions(predictions, [Failure(names[one.id], one.reason) for one in failed]))
