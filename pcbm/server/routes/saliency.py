"""Saliency maps of a stored item, with their pictures."""

import base64
import io
from typing import Any

import numpy as np
from fastapi import APIRouter
from PIL import Image
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.server import InDataset, ItemId, Job, Seed, Served, Text
from pcbm.concepts.saliency.gradients import NOISE, SAMPLES, Method
from pcbm.concepts.saliency.workflow import MOST_CONCEPTS, ConceptMap, Saliency, Settings, saliency
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import MAX_SAMPLES, Banks
from pcbm.subjects.models import load_model

router = APIRouter(tags=["decisions"])

_MAP: Any = schema(ConceptMap, png=str)
_DRAWN = schema(Saliency, maps=list[_MAP], picture_png=str, random_png=str)


class Drawing(InDataset):
    id: ItemId = Field(description="Of a stored item. Never a path.")
    model: Text | None = None
    banks: Banks = Field([])
    concepts: list[Text] = Field([], max_length=MOST_CONCEPTS, description="Default: the five strongest.")
    method: Method | None = Field(None, description="Default: features, where the backbone has a feature map.")
    samples: int = Field(SAMPLES, ge=1, le=MAX_SAMPLES)
    noise: float = Field(NOISE, ge=0, le=10)
    at: float = Field(0, ge=0, le=1e6, description="A second of a clip, which picks its window.")
    seed: Seed = 0


@router.post("/saliency", **as_job(_DRAWN))
def draw_saliency(service: Served, body: Drawing) -> Job[Any]:
    """Show where concepts are in an item. The input, each map and a random direction's map are PNGs in base64."""
    store, space = service.store, service.space(body.backbone)
    model = load_model(store, body.model) if body.model else None
    settings = Settings(body.method, body.samples, body.noise, body.seed)
    options = body.model_dump(include={"banks", "concepts", "dataset", "at"})

    def work() -> dict[str, Any]:
        found = saliency(store, body.id, model=model, backbone=space, settings=settings, **options)
        maps = [jsonable(one) | {"png": _png(found, one.values)} for one in found.maps]
        pictures = {"picture_png": _png(found, found.picture), "random_png": _png(found, found.random)}
        return jsonable(found) | {"maps": maps} | pictures

    return start(service, "saliency", work, "Drawing saliency maps")


def _png(found: Saliency, values: np.ndarray) -> str:
    from pcbm.concepts.saliency.figure import shown  # which imports matplotlib

    written = io.BytesIO()
    Image.fromarray(shown(found, values)).save(written, "PNG")
    return base64.b64encode(written.getvalue()).decode()
