"""Thumbnails and media, by item id."""

import base64
import re
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from embedstore import media
from embedstore.errors import NotFoundError
from embedstore.server.limits import MAX_K
from embedstore.server.schemas import ItemId, Strict, Text
from embedstore.server.service import Served

router = APIRouter(tags=["media"])

_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")
_FILE: dict[str, Any] = {"content": {"image/*": {}, "audio/*": {}, "application/octet-stream": {}}}
_UNCHANGED = {"description": "The copy that `If-None-Match` names is current."}


class Which(Strict):
    id: ItemId
    dataset: Text | None = None


class Several(Strict):
    ids: list[ItemId] = Field(max_length=MAX_K)
    dataset: Text | None = None


class Thumbnails(BaseModel):
    thumbnails: list[str | None] = Field(description="JPEGs in base64; null for an item that is only a vector.")


@router.get("/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}, 304: _UNCHANGED})
def thumbnail(service: Served, request: Request, query: Annotated[Which, Query()]) -> Response:
    """A small JPEG of the image, or of a clip's spectrogram."""
    (data,) = service.store.thumbnails([query.id], query.dataset)
    if data is None:
        raise NotFoundError(f"The item {query.id!r} is only a vector, so it has no thumbnail. Ingest its file too.")
    return file_response(request, data)


@router.post("/thumbnails")
def thumbnails(service: Served, body: Several) -> Thumbnails:
    found = service.store.thumbnails(body.ids, body.dataset)
    return Thumbnails(thumbnails=[None if data is None else base64.b64encode(data).decode() for data in found])


@router.get("/media", response_class=Response, responses={200: _FILE, 206: _FILE, 304: _UNCHANGED})
def item_media(service: Served, request: Request, query: Annotated[Which, Query()]) -> Response:
    """The item's file as it was ingested. A `Range` header is honoured, so that a player can seek."""
    return file_response(request, service.store.media(query.id, query.dataset))


def file_response(request: Request, data: bytes) -> Response:
    """The type comes from the content and is only ever a raster image, audio or plain bytes: never a page or SVG."""
    tag, kind = f'"{media.content_hash(data)}"', media.mime_type(data)
    headers = {"etag": tag, "accept-ranges": "bytes"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(None, 304, headers)
    wanted = _range(request.headers.get("range", ""), len(data))
    if wanted is None or request.headers.get("if-range", tag) != tag:
        return Response(data, 200, headers, kind)
    if not wanted:
        raise HTTPException(416, f"The file has only {len(data):,} bytes.", {"content-range": f"bytes */{len(data)}"})
    headers["content-range"] = f"bytes {wanted[0]}-{wanted[-1]}/{len(data)}"
    return Response(data[wanted.start : wanted.stop], 206, headers, kind)


def _range(header: str, size: int) -> range | None:
    """The bytes asked for. None where the header is absent, invalid or names several ranges: HTTP lets us ignore it."""
    match = _RANGE.fullmatch(header)
    first, last = match.groups() if match else ("", "")
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
