"""Classifier heads, and the stored vectors that a client's own model shares."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from embedstore.backbones.signatures import Signature
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.io import wire
from embedstore.server.schemas import InDataset, InSpace, Strict, Text
from embedstore.server.service import Served

router = APIRouter(tags=["vectors"])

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
