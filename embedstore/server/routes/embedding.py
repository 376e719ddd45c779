"""Vectors for texts and uploaded files, and ingesting uploads."""

import json
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Form, Query, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from embedstore import media
from embedstore.core.records import UPLOAD, Failure, Item, Source
from embedstore.core.results import IngestResult
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError, InputError, LimitError
from embedstore.io import wire
from embedstore.io.privacy import portable_space
from embedstore.server.jobs import Job
from embedstore.server.limits import read_uploads
from embedstore.server.schemas import InDataset, InSpace, ItemId, ItemIds, Seed, Split, Strict, Text, Texts
from embedstore.server.service import Served

router = APIRouter(tags=["embedding"])


class Phrases(InDataset):
    texts: Texts
    raw: bool = Field(False, description="As the backbone's own text encoder gives them: not mapped, not normalised.")


class TextVectors(BaseModel):
    vectors: list[list[float]]
    intercepts: list[float]


class TextCenter(BaseModel):
    center: list[float] | None = Field(description="Null where text needs no map, or has none yet.")


class Embedded(BaseModel):
    name: str
    vector: list[float] | None
    content_hash: str | None
    failure: str | None


class EmbeddedFiles(BaseModel):
    space: Space
    files: list[Embedded] = Field(description="In the order of the upload.")


class StoredItems(Strict):
    dataset: Text | None = None
    ids: ItemIds
    backbone: Text = Field(description="The spec of a backbone that the store holds, or of a default one.")


class Deriving(Strict):
    name: Text
    dataset: Text | None = Field(None, description="The dataset that has the items.")
    replace: bool = Field(False, description="Overwrite a derived dataset of that name.")
    add: bool = Field(False, description="Add the items to the stored dataset of that name, as DATASET/ID.")


class Derived(BaseModel):
    name: str


class Ingesting(InSpace):
    dataset: Text
    strict: bool = False
    replace: bool = Field(False, description="Overwrite items that have these ids and other content.")
    seed: Seed | None = None
    test_size: float | None = Field(None, ge=0, lt=1)


class Description(Strict):
    id: ItemId
    labels: list[Text] = Field([], max_length=1_000)
    split: Split | None = None
    group: Text | None = None
    metadata: dict[Text, Any] = Field({})

    def item(self, data: bytes | None = None) -> Item:
        return Item(self.id, None, tuple(self.labels), self.split, self.group, self.metadata, data=data)


_DESCRIPTIONS = TypeAdapter(list[Description])
_ITEMS_HELP = (
    "A JSON list with one {id, labels?, split?, group?, metadata?} for each file. "
    "Without it, the id is the file's name, and the label the folder in that name."
)


@router.post("/embed/texts")
def embed_texts(service: Served, body: Phrases) -> TextVectors:
    """A unit direction and an intercept for each text, in any space."""
    store, space = service.store, service.space(body.backbone)
    if body.raw:
        return TextVectors(vectors=store.encode_texts(body.texts, space).tolist(), intercepts=[0.0] * len(body.texts))
    vectors, intercepts = store.concepts.text_vectors(body.texts, space, body.dataset)
    return TextVectors(vectors=vectors.tolist(), intercepts=intercepts.tolist())


@router.get("/text-center")
def text_center(service: Served, query: Annotated[InSpace, Query()]) -> TextCenter:
    """What to subtract from items before comparing them with mapped text by cosine."""
    center = service.store.concepts.text_center(service.space(query.backbone))
    return TextCenter(center=None if center is None else center.tolist())


@router.post("/embed")
def embed_files(service: Served, query: Annotated[InSpace, Query()], files: list[UploadFile]) -> EmbeddedFiles:
    """The vectors of uploaded images or clips, which are not stored."""
    datas = read_uploads(files, service.limits, service.limits.embed_files)
    items = [Item(str(number), data=data) for number, data in enumerate(datas)]
    found, failed = service.store.embed(Source("upload", None, items), service.space(query.backbone))
    vectors, hashes = (dict(zip(found.ids, column.tolist(), strict=True)) for column in (found.vectors, found.hashes))
    reasons = {failure.id: failure.reason for failure in failed}
    described = [
        Embedded(name=file.filename or "", vector=vectors.get(id), content_hash=hashes.get(id), failure=reasons.get(id))
        for file, id in zip(files, (item.id for item in items), strict=True)
    ]
    return EmbeddedFiles(space=found.space, files=described)


@router.post("/embed/items", response_class=Response, responses={200: {"content": {wire.ARROW: {}}}})
def embed_items(service: Served, body: StoredItems) -> Response:
    """Stored items in another backbone's space, as an Arrow IPC stream. The store caches their vectors."""
    if len(body.ids) > service.limits.embed_files:
        raise LimitError(f"A request embeds at most {service.limits.embed_files} items. Send them in parts.")
    data = service.store.embed_items(body.ids, body.dataset, backbone=service.loadable_spec(body.backbone))
    batch, sink = wire.to_batch(data, portable_space(data.space)), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return Response(sink.getvalue().to_pybytes(), media_type=wire.ARROW)


@router.post("/derive")
def derive(service: Served, query: Annotated[Deriving, Query()], items: UploadFile) -> Derived:
    """Save items of a dataset as a new one. `items` is a JSON list of {id, labels?, split?, group?, metadata?}."""
    service.require_writable()
    store = service.store
    if query.replace and any(one.layout != "derived" for one in store.datasets(query.name)):
        raise ConflictError(f"{query.name!r} was ingested, so it cannot be replaced over HTTP. Choose another name.")
    chosen = [one.item() for one in _parsed(items.file.read())]
    store.derive(query.name, query.dataset, chosen, replace=query.replace, add=query.add)
    return Derived(name=query.name)


@router.post("/ingest", status_code=202)
def ingest(
    service: Served,
    query: Annotated[Ingesting, Query()],
    files: list[UploadFile],
    items: Annotated[str | None, Form(description=_ITEMS_HELP)] = None,
) -> Job[IngestResult]:
    """Add uploaded images or clips to a dataset, or make one. The store keeps their bytes."""
    service.require_writable()
    store, space = service.store, service.space(query.backbone)
    source = _source(
        query.dataset, _described(files, items), read_uploads(files, service.limits, service.limits.upload_files)
    )

    def work() -> IngestResult:
        backbone = None if space is None else store.load_backbone(space)
        options = query.model_dump(exclude={"backbone"})
        return store.ingest(source, backbone=backbone, **options)

    return service.jobs.submit("ingest", work, f"Adding files to {query.dataset}")


def _parsed(items: str | bytes) -> list[Description]:
    try:
        return _DESCRIPTIONS.validate_json(items)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestValidationError([{**first, "loc": ("body", "items", *first["loc"])}]) from error


def _described(files: list[UploadFile], items: str | None) -> list[Description]:
    if items is None:
        names = [file.filename or "" for file in files]
        items = json.dumps([{"id": name, "labels": name.split("/")[-2:-1]} for name in names])
    described = _parsed(items)
    if len(described) != len(files):
        raise InputError(f"There are {len(files)} files but {len(described)} items. Describe each file once.")
    return described


def _source(name: str, described: list[Description], datas: list[bytes]) -> Source:
    modalities = {modality for modality in map(media.sniff, datas) if modality}
    if len(modalities) != 1:
        found = "both images and audio" if modalities else "no image or audio in a known format"
        raise InputError(f"The upload holds {found}. Send images, or clips.")
    items: list[Item | Failure] = [one.item(data) for one, data in zip(described, datas, strict=True)]
    return Source(name, None, items, modalities.pop(), len(items), layout=UPLOAD)
