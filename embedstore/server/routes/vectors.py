"""Stored vectors, as pages of JSON or as one Arrow stream, and the classifier heads that read them."""

import itertools
import json
from collections.abc import Iterator
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from embedstore.backbones.signatures import Signature
from embedstore.core.records import Embeddings
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.io import wire
from embedstore.io.privacy import portable_space
from embedstore.server.limits import MAX_BATCH, MAX_JSON_VECTORS
from embedstore.server.schemas import Filters, InDataset, InSpace, ItemIds, Offset, Strict, Text
from embedstore.server.service import Served

router = APIRouter(tags=["vectors"])

_END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"


class VectorPaging(InDataset, Filters):
    offset: Offset = 0
    limit: int = Field(100, ge=0, le=MAX_JSON_VECTORS)


class VectorPage(BaseModel):
    dataset: str
    space: Space
    version: int
    total: int
    ids: list[str]
    labels: list[tuple[str, ...]]
    splits: list[str]
    vectors: list[list[float]]


class Selection(InDataset, Filters):
    ids: ItemIds | None = None
    batch_size: int = Field(8_192, ge=1, le=MAX_BATCH)


@router.get("/vectors")
def vectors(service: Served, query: Annotated[VectorPaging, Query()]) -> VectorPage:
    """A page of vectors, ordered by id. Items with no vector in this space are left out."""
    dataset, space = service.store.resolve(query.dataset, service.space(query.backbone))
    data, total = service.store.embeddings_page(dataset, space, query.offset, query.limit, query.split, query.label)
    return VectorPage(
        dataset=dataset,
        space=data.space,
        version=data.version,
        total=total,
        ids=data.ids.tolist(),
        labels=list(data.labels),
        splits=data.splits.tolist(),
        vectors=data.vectors.tolist(),
    )


@router.post("/vectors/arrow", response_class=Response, responses={200: {"content": {wire.ARROW: {}}}})
def arrow_vectors(service: Served, body: Selection) -> Response:
    """All the vectors that pass the filters, from one version of the dataset, as an Arrow IPC stream."""
    store = service.store
    dataset, space = store.resolve(body.dataset, service.space(body.backbone))
    batches = store.iter_embeddings(
        dataset, space, split=body.split, label=body.label, ids=body.ids, batch_size=body.batch_size
    )
    first = next(batches, None) or store.embeddings(dataset, space, ids=[])  # read now, so that errors get a status
    return StreamingResponse(_stream(first, batches), media_type=wire.ARROW)


def _stream(first: Embeddings, others: Iterator[Embeddings]) -> Iterator[bytes | memoryview]:
    space = portable_space(first.space)
    for data in itertools.chain([first], others):
        batch: pa.RecordBatch = wire.to_batch(data, space)
        if data is first:
            yield batch.schema.serialize().to_pybytes()
        yield batch.serialize().to_pybytes()
    yield _END_OF_STREAM


_MOST_TENSORS, _WIDEST = 20_000, 65_536


class WhichHead(InSpace):
    key: str | None = Field(None, max_length=64, description="One of the space's heads. Empty for its first.")
    model: Text | None = Field(None, description="The name of one of its models. By default, the last one ingested.")


class SentSignature(Strict):
    space: Space
    body: list[Annotated[str, Field(pattern="^[0-9a-f]{64}$")]] = Field(max_length=_MOST_TENSORS)
    probe: list[float] = Field(max_length=_WIDEST)
    quick_gelu: bool | None = None


class LoadedModel(Strict):
    signature: SentSignature
    dataset: Text | None = Field(None, description="May be left out where only one fits.")


class Holder(BaseModel):
    dataset: str
    space: Space


class StoredClassifier(Holder):
    spec: BackboneSpec
    key: str = Field(description="Of its head.")


@router.get(
    "/head",
    response_class=Response,
    responses={200: {"content": {wire.BINARY: {}}}, 204: {"description": "The backbone has no classifier."}},
)
def head(service: Served, query: Annotated[WhichHead, Query()]) -> Response:
    """The backbone's own classifier, as safetensors."""
    found = service.store.head(service.space(query.backbone), key=query.key, model=query.model)
    if found is None:
        return Response(status_code=204)
    about = {"classes": found.classes, "multilabel": found.multilabel, "imagenet": found.imagenet}
    data = wire.pack({"weights": found.weights, "bias": found.bias}, json.dumps(about))
    return Response(data, media_type=wire.BINARY)


@router.get("/classifier")
def stored_classifier(service: Served, query: Annotated[InDataset, Query()]) -> StoredClassifier | None:
    """The classifier that was ingested last, or the one with this name. Null where the backbone has no head."""
    found = service.store.stored_classifier(service.space(query.backbone), query.dataset, query.backbone)
    if found is None:
        return None
    return StoredClassifier(dataset=found.dataset, space=found.space, spec=found.spec, key=found.head.key)


@router.post("/classifier")
def classifier(service: Served, body: LoadedModel) -> Holder:
    """The dataset and space that hold the vectors of a model that the client has loaded. Its spec is only compared."""
    sent = body.signature
    signature = Signature(sent.space, tuple(sent.body), tuple(sent.probe), sent.quick_gelu)
    dataset, space = service.store.holder_of(signature, body.dataset)
    return Holder(dataset=dataset, space=space)
