"""Banks, models and audits as they are saved: safetensors with JSON in its header. Nothing else is accepted."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Path, Query, Response
from pydantic import BaseModel, Field, ValidationError

from embedstore.core.bank import ConceptBank
from embedstore.core.records import Artifact
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, InputError
from embedstore.io import wire
from embedstore.io.privacy import hide_in_json
from embedstore.server.schemas import InSpace, Strict, Text
from embedstore.server.service import Served, Service
from embedstore.storage.artifacts import KIND_PATTERN

router = APIRouter(prefix="/artifacts/{kind}", tags=["artifacts"])


def _shared_kind(service: Served, kind: Annotated[str, Path(pattern=KIND_PATTERN, examples=["bank"])]) -> str:
    if kind in service.private_kinds:
        raise InputError(f"A saved {kind} cannot be used over HTTP. Work on the server's machine, with its store.")
    return kind


Kind = Annotated[str, Depends(_shared_kind)]


class Listing(InSpace):
    meta: bool = False


class Described(BaseModel):
    name: str
    space: Space
    meta: dict[str, Any] | None


class Artifacts(BaseModel):
    artifacts: list[Described]


class Named(Strict):
    name: Text


class Saving(Named):
    backbone: Text
    replace: bool = False
    renumber: bool = Field(False, description="Where the name is taken, save under the next free one.")


class Claim(Strict):
    name: Text | None = None
    stem: Text
    replace: bool = False


class _AnyMeta(BaseModel):
    pass


class _BankMeta(BaseModel):
    names: list[Text]
    origin: dict[str, Any]
    details: dict[str, dict[str, Any]]


class _ModelMeta(BaseModel):
    lineage: dict[str, Any]


_META: dict[str, type[BaseModel]] = {"bank": _BankMeta, "model": _ModelMeta}


@router.get("")
def list_artifacts(service: Served, kind: Kind, query: Annotated[Listing, Query()]) -> Artifacts:
    space = service.space(query.backbone)
    return Artifacts(
        artifacts=[
            Described(name=saved.name, space=saved.space, meta=saved.meta if query.meta else None)
            for saved in service.store.artifacts.describe(kind)
            if space is None or saved.space.matches(space)
        ]
    )


@router.get("/file", response_class=Response, responses={200: {"content": {wire.BINARY: {}}}})
def load_artifact(service: Served, kind: Kind, query: Annotated[Named, Query()]) -> Response:
    """Safetensors, with `{"space", "meta"}` as JSON under `embedstore` in its metadata."""
    saved = service.store.artifacts.load(kind, query.name)
    about = hide_in_json(json.dumps({"space": saved.space.to_dict(), "meta": saved.meta}))
    return Response(wire.pack(saved.arrays, about), media_type=wire.BINARY)


@router.put("/file")
def save_artifact(
    service: Served, kind: Kind, query: Annotated[Saving, Query()], data: Annotated[bytes, Body(media_type=wire.BINARY)]
) -> Named:
    """Takes the file that GET gives. Its space is the stored one that `backbone` names, whatever the file says."""
    service.require_writable()
    arrays, about = wire.unpack(data)
    space = service.store.space(service.space(query.backbone))
    artifact = Artifact(query.name, space, about.get("meta", {}), arrays)
    _check(service, kind, artifact)
    return Named(name=service.store.artifacts.save(kind, artifact, replace=query.replace, renumber=query.renumber))


@router.delete("/file")
def remove_artifact(service: Served, kind: Kind, query: Annotated[Named, Query()]) -> Named:
    service.require_writable()
    service.store.artifacts.remove(kind, query.name)
    return query


@router.post("/claim")
def claim_name(service: Served, kind: Kind, body: Claim) -> Named:
    """Check that a name can be saved under, or find a fresh one that begins with `stem`. Nothing is reserved."""
    service.require_writable()
    return Named(name=service.store.artifacts.claim(kind, body.name, body.stem, replace=body.replace))


def _check(service: Service, kind: str, artifact: Artifact) -> None:
    """One bad upload must not break the listings and searches of everyone else."""
    try:
        json.dumps(artifact.meta, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        _META.get(kind, _AnyMeta).model_validate(artifact.meta)
        if kind == "bank":
            ConceptBank.from_artifact(artifact)
        if check := service.artifact_checks.get(kind):
            check(artifact)
    except InputError:
        raise
    except (EmbedstoreError, ValidationError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"The file does not hold a whole {kind}. Save one with this release's client.") from error
