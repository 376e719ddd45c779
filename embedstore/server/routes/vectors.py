"""Stored vectors, as pages of JSON or as one Arrow stream."""

import itertools
from collections.abc import Iterator
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from embedstore.core.records import Embeddings
from embedstore.core.spaces import Space
from embedstore.io import wire
from embedstore.io.privacy import portable_space
from embedstore.server.limits import MAX_BATCH, MAX_JSON_VECTORS
from embedstore.server.schemas import Filters, InDataset, ItemIds, Offset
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
