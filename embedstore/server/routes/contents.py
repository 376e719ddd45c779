"""What the store holds: datasets, backbones and items."""

from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore.core.queries import parse_where
from embedstore.core.records import Item
from embedstore.core.results import DatasetInfo
from embedstore.core.spaces import Space
from embedstore.errors import NotFoundError
from embedstore.server import limits
from embedstore.server.schemas import Count, InDataset, InSpace, ItemFilters, ItemIds, Offset, Split, Strict, Text
from embedstore.server.service import Served

router = APIRouter(tags=["contents"])


class Server(BaseModel):
    name: str = "embedstore"
    version: str
    writable: bool
    limits: dict[str, int]


class Info(BaseModel, extra="allow"):
    format: int | None = Field(default=None, description="Null until something is ingested.")
    datasets: list[dict[str, Any]] = []
    backbones: list[dict[str, Any]] = []
    banks: list[dict[str, Any]] = []
    models: list[dict[str, Any]] = []
    audits: list[dict[str, Any]] = []


class Datasets(BaseModel):
    datasets: list[DatasetInfo]


class Spaces(BaseModel):
    spaces: list[Space]


class Choice(BaseModel):
    dataset: str
    space: Space


class ItemFacts(BaseModel):
    id: str
    labels: tuple[str, ...]
    split: str | None
    group: str | None
    metadata: dict[str, Any]
    content_hash: str | None

    @classmethod
    def of(cls, item: Item) -> "ItemFacts":
        return cls(**{name: getattr(item, name) for name in cls.model_fields})


class Paging(ItemFilters):
    dataset: Text | None = None
    offset: Offset = 0
    limit: int = Field(100, ge=0, le=limits.MAX_IDS)


class Lookup(ItemFilters):
    dataset: Text | None = None
    ids: ItemIds


class Page(BaseModel):
    version: int = Field(description="Of the dataset. Pages of different versions may overlap or leave gaps.")
    total: int = Field(description="How many items pass the filters.")
    items: list[ItemFacts]


class OfDataset(Strict):
    dataset: Text | None = None


class OfSplit(OfDataset):
    split: Split | None = None


class Deleted(BaseModel):
    ids: list[str]


class PictureRange(BaseModel):
    range: Sequence[float] | None = Field(description="Black and white. Null where no picture has over 8 bits.")


class WhichColumns(OfDataset):
    most: Count = 100


class Columns(BaseModel):
    columns: dict[str, dict[str, int]] = Field(description="Each column's commonest values, with their counts.")


@router.get("/server")
def server(service: Served) -> Server:
    """The release, whether writes are accepted, and every limit."""
    fixed = {name[4:].lower(): value for name, value in vars(limits).items() if name.startswith("MAX_")}
    return Server(version=version("pcbm"), writable=service.store.writable, limits=fixed | asdict(service.limits))


@router.get("/info")
def info(service: Served) -> Info:
    """What the store holds: its datasets, backbones, banks and models."""
    try:
        return Info.model_validate(service.store.info())
    except NotFoundError:
        return Info()


@router.get("/datasets")
def datasets(service: Served, name: str | None = None) -> Datasets:
    """Every dataset, or only the one with this name."""
    try:
        return Datasets(datasets=service.store.datasets(name))
    except NotFoundError:
        return Datasets(datasets=[])


@router.get("/spaces")
def spaces(service: Served, cached: bool = False) -> Spaces:
    """Those that datasets lie in, and with `cached` the others too."""
    return Spaces(spaces=service.store.spaces(cached=cached))


@router.get("/space")
def space(service: Served, query: Annotated[InSpace, Query()]) -> Space:
    return service.store.space(service.space(query.backbone))


@router.get("/resolve")
def resolve(service: Served, query: Annotated[InDataset, Query()]) -> Choice:
    """The dataset and space that these names mean."""
    dataset, space = service.store.resolve(query.dataset, service.space(query.backbone))
    return Choice(dataset=dataset, space=space)


@router.get("/items")
def items(service: Served, query: Annotated[Paging, Query()]) -> Page:
    """A page of items, ordered by id."""
    store, dataset, split, label = service.store, query.dataset, query.split, query.label
    where = parse_where(query.where)
    while True:  # until no writer came between the three reads
        version, total = store.version(dataset), store.count(dataset, split=split, label=label, where=where)
        found = store.items(dataset, split=split, label=label, where=where, offset=query.offset, limit=query.limit)
        if store.version(dataset) == version:
            return Page(version=version, total=total, items=list(map(ItemFacts.of, found)))


@router.post("/items/lookup")
def look_up_items(service: Served, body: Lookup) -> Page:
    """The items with these ids, in their order."""
    version = service.store.version(body.dataset)
    where = parse_where(body.where)
    found = service.store.items(body.dataset, split=body.split, label=body.label, where=where, ids=body.ids)
    return Page(version=version, total=len(found), items=list(map(ItemFacts.of, found)))


@router.get("/items/deleted")
def deleted_items(service: Served, query: Annotated[OfSplit, Query()]) -> Deleted:
    """The items whose file has gone. If all have, their folder has moved, and none count."""
    return Deleted(ids=service.store.deleted(query.dataset, split=query.split))


@router.get("/picture-range")
def picture_range(service: Served, query: Annotated[OfDataset, Query()]) -> PictureRange:
    """How the dataset's pictures of more than 8 bits are scaled."""
    return PictureRange(range=service.store.picture_range(query.dataset))


@router.get("/columns")
def columns(service: Served, query: Annotated[WhichColumns, Query()]) -> Columns:
    """The dataset's metadata columns, for `where`."""
    return Columns(columns=service.store.columns(query.dataset, most=query.most))
