"""A dataset's map, and what to colour it by. Every list has an entry for each embedded item, in the order of ids."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore.core import Embeddings, Space
from embedstore.errors import InputError
from embedstore.server import InDataset, Job, Seed, Served, Service, Text
from pcbm.exploring.layouts import draw_layout, load_layout, name_clusters
from pcbm.server.schemas import as_job
from pcbm.server.subjects import WhichSubject, subject_of
from pcbm.stats.slices import MISSING
from pcbm.subjects.columns import column_values

router = APIRouter(prefix="/map", tags=["map"])

_FEW_NUMBERS = 12  # a column with no more distinct numbers than this holds codes


class LayingOut(InDataset):
    seed: Seed = 0


class Colouring(InDataset, WhichSubject):
    by: Literal["label", "mistake", "column", "concept"]
    column: Text | None = None
    concept: Text | None = Field(None, description="A phrase, or with `bank` one of that bank's concepts.")
    bank: Text | None = None


class Drawn(BaseModel):
    version: int = Field(description="Of the dataset, when the map was drawn.")
    names: list[str] | None = Field(description="Of the clusters, once they are named.")
    describer: str | None


class Points(Drawn):
    ids: list[str]
    splits: list[str]
    x: list[float]
    y: list[float]
    clusters: list[int] = Field(description="-1 for an item that is newer than the map, and so has no place on it.")


class Map(BaseModel):
    map: Points | None = Field(description="Null until one is drawn.")


class Colours(BaseModel):
    names: list[str] | None = Field(default=None, description="The categories that `codes` number.")
    codes: list[int] | None = None
    values: list[float | None] | None = Field(default=None, description="In their place, a number for each item.")


@router.get("")
def read_map(service: Served, query: Annotated[InDataset, Query()]) -> Map:
    dataset, space = _resolved(service, query)
    layout = load_layout(service.store, dataset, space)
    if layout is None:
        return Map(map=None)
    data = service.store.embeddings(dataset, space)
    rows = layout.rows(data)
    x, y = np.where(rows[:, None] >= 0, layout.points[rows], 0).astype(float).round(5).T.tolist()
    clusters = np.where(rows >= 0, layout.clusters[rows], -1).tolist()
    items = {"ids": data.ids.tolist(), "splits": data.splits.tolist(), "x": x, "y": y, "clusters": clusters}
    return Map(map=Points.model_validate(vars(layout) | items))


@router.post("", **as_job(Drawn))
def draw_map(service: Served, body: LayingOut) -> Job[Any]:
    """Lay the dataset out with t-SNE, and store that in place of any earlier map."""
    service.require_writable()
    dataset, space = _resolved(service, body)

    def work() -> Drawn:
        return Drawn.model_validate(vars(draw_layout(service.store, dataset, space, body.seed)))

    return service.jobs.submit("map", work, f"Drawing the map of {dataset}")


@router.post("/names", **as_job(Drawn))
def name_map(service: Served, body: LayingOut) -> Job[Any]:
    """Name the clusters from the vocabulary. Unless the store has a joint model's vectors, this embeds a sample."""
    service.require_writable()
    dataset, space = _resolved(service, body)

    def work() -> Drawn:
        return Drawn.model_validate(vars(name_clusters(service.store, dataset, space, body.seed)))

    return service.jobs.submit("map", work, f"Naming the clusters of {dataset}")


@router.post("/colours", **as_job(Colours))
def colour_map(service: Served, body: Colouring) -> Job[Any]:
    store, (dataset, space) = service.store, _resolved(service, body)

    def work() -> Colours:
        data = store.embeddings(dataset, space)
        if body.by == "label":
            return _categories([", ".join(labels) or "no label" for labels in data.labels])
        if body.by == "mistake":
            return _by_mistake(service, data, body)
        if body.by == "column" and body.column:
            return _by_column(column_values(store.items(dataset, ids=data.ids.tolist()), body.column))
        if body.by == "concept" and body.concept:
            return _by_concept(service, data, body.concept, body.bank)
        raise InputError(f"Name the {body.by} to colour by.")

    return service.jobs.submit("colours", work, "Colouring the map")


def _resolved(service: Service, named: InDataset) -> tuple[str, Space]:
    return service.store.resolve(named.dataset, service.space(named.backbone))


def _categories(values: Sequence[str], names: Sequence[str] = ()) -> Colours:
    """Numbered as in `names`, or else the commonest first."""
    codes = {name: code for code, name in enumerate(names or [name for name, _ in Counter(values).most_common()])}
    return Colours(names=list(codes), codes=[codes[value] for value in values])


def _by_mistake(service: Service, data: Embeddings, named: WhichSubject) -> Colours:
    subject = subject_of(service, data.dataset, named)
    task, own = subject.task, service.store.embeddings(data.dataset, subject.space)
    truth = task.encode(own.labels)
    right, judged = (task.decide(subject.logits(own)) == truth).all(axis=1), truth.any(axis=1)
    judged |= task.kind == "multilabel"
    verdicts = dict(zip(own.ids[judged].tolist(), np.where(right[judged], "right", "wrong").tolist(), strict=True))
    return _categories([verdicts.get(id, "not judged") for id in data.ids.tolist()], ["right", "wrong", "not judged"])


def _by_column(values: list[str]) -> Colours:
    try:
        numbers = np.array([np.nan if value == MISSING else float(value) for value in values])
    except ValueError:
        return _categories(values)
    if len(set(values)) <= _FEW_NUMBERS:
        return _categories(values)
    return Colours(values=[float(number) if np.isfinite(number) else None for number in numbers])


def _by_concept(service: Service, data: Embeddings, concept: str, bank: str | None) -> Colours:
    concepts = service.store.concepts
    if bank is None:
        scores = concepts.from_text([concept], backbone=data.space, dataset=data.dataset, save=False).project(data)
    else:
        scores = concepts.get(bank, data.space).select([concept]).project(data)
    return Colours(values=scores[:, 0].astype(float).round(4).tolist())
