"""Saliency maps of a stored item, with their pictures."""

import base64
import io
from typing import Any

import numpy as np
from fastapi import APIRouter
from PIL import Image
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.server import InDataset, ItemId, Job, Served, Text
from pcbm.concepts.options import MapOptions, SaliencyOptions, SaliencyRequest
from pcbm.concepts.saliency.workflow import ConceptMap, Saliency, Settings, saliency
from pcbm.core.options import part
from pcbm.server.schemas import as_job, fields, options_in, schema, start
from pcbm.subjects.models import load_model

router = APIRouter(tags=["decisions"])

_MAP: Any = schema(ConceptMap, png=str)
_DRAWN = schema(Saliency, maps=list[_MAP], picture_png=str, random_png=str)


@fields(SaliencyRequest)
class Drawing(InDataset):
    id: ItemId = Field(description="Of a stored item. Never a path.")
    model: Text | None = None


@router.post("/saliency", **as_job(_DRAWN))
def draw_saliency(service: Served, body: Drawing) -> Job[Any]:
    """Show where concepts are in an item. The input, each map and a random direction's map are PNGs in base64."""
    store, options = service.store, options_in(body, SaliencyRequest) | {"backbone": service.space(body.backbone)}
    model = load_model(store, body.model) if body.model else None
    settings, where = Settings(**part(MapOptions, options)), part(SaliencyOptions, options)

    def work() -> dict[str, Any]:
        found = saliency(store, body.id, options["banks"], options["concepts"], model=model, settings=settings, **where)
        maps = [jsonable(one) | {"png": _png(found, one.values)} for one in found.maps]
        pictures = {"picture_png": _png(found, found.picture), "random_png": _png(found, found.random)}
        return jsonable(found) | {"maps": maps} | pictures

    return start(service, "saliency", work, "Drawing saliency maps")


def _png(found: Saliency, values: np.ndarray) -> str:
    from pcbm.concepts.saliency.figure import shown  # which imports matplotlib

    written = io.BytesIO()
    Image.fromarray(shown(found, values)).save(written, "PNG")
    return base64.b64encode(written.getvalue()).decode()
