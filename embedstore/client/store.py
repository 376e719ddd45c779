"""The client: each method is that of `Store`, and is documented there."""

import base64
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self, cast

import numpy as np
import pyarrow as pa

from embedstore import backbones, media
from embedstore.client import reading, uploads
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.saved import ServedArtifacts, ServedConcepts
from embedstore.core.bank import ConceptBank
from embedstore.core.records import ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError, InputError, MediaError, NotFoundError
from embedstore.ingest.publishing import IngestResult
from embedstore.io import wire
from embedstore.readers.sources import as_source
from embedstore.store import queries
from embedstore.store.inventory import DatasetInfo

if TYPE_CHECKING:
    from embedstore.store.local import Store

Which = str | Space | None
_NUMBERS_A_REQUEST = 100_000  # about 2 MB of JSON


class Client:
    """A store behind `embedstore serve`. `token` defaults to $EMBEDSTORE_TOKEN. Threads may share one client."""

    def __init__(self, url: str, token: str | None = None, *, device: str | None = None) -> None:
        self._connection = Connection(url, token or os.environ.get("EMBEDSTORE_TOKEN"))
        self._device = device
        self._backbones: dict[Space, backbones.Backbone] = {}
        self.path = self._connection.url
        self.artifacts = ServedArtifacts(self._connection)

    def __repr__(self) -> str:
        return f"Client({self.path!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def __getattr__(self, name: str) -> NoReturn:
        from embedstore.store.local import Store

        if name.startswith("_") or not hasattr(Store, name):
            raise AttributeError(f"'Client' object has no attribute {name!r}")
        raise ServedStoreError(f"`{name}`")

    @property
    def writable(self) -> bool:
        return self._connection.server["writable"]

    @cached_property
    def concepts(self) -> ServedConcepts:
        return ServedConcepts(cast("Store", self), self._connection)

    # What is stored

    def info(self) -> dict[str, Any]:
        return self._connection.get("/info")

    def datasets(self) -> list[DatasetInfo]:
        found = self._connection.get("/datasets")["datasets"]
        return [DatasetInfo(**one | {"spaces": list(map(Space.from_dict, one["spaces"]))}) for one in found]

    def spaces(self) -> list[Space]:
        return list(map(Space.from_dict, self._connection.get("/spaces")["spaces"]))

    def space(self, backbone: Which = None) -> Space:
        return Space.from_dict(self._connection.get("/space", backbone=backbone))

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        found = self._connection.get("/resolve", dataset=dataset, backbone=backbone)
        return found["dataset"], Space.from_dict(found["space"])

    def version(self, dataset: str | None = None) -> int:
        return self._connection.get("/items", dataset=dataset, limit=0)["version"]

    def count(self, dataset: str | None = None, *, split: str | None = None, label: str | None = None) -> int:
        return self._connection.get("/items", dataset=dataset, split=split, label=label, limit=0)["total"]

    def items(
        self,
        dataset: str | None = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Item]:
        """Their `source` is None: it is a path on the server."""
        filters = {"dataset": dataset, "split": split, "label": label}
        if ids is None:
            rows = reading.paged_items(self._connection, filters, offset, limit)
        else:
            parts = reading.in_parts(ids, self._connection.limit("ids"))
            pages = [self._connection.post("/items/lookup", ids=part, **filters)["items"] for part in parts]
            rows = [row for page in pages for row in page][offset:][:limit]
        return [Item(labels=tuple(row.pop("labels")), **row) for row in rows]

    def embeddings(
        self,
        dataset: str | None = None,
        backbone: Which = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
    ) -> Embeddings:
        selection = {"dataset": dataset, "backbone": backbone, "split": split, "label": label}
        return wire.from_arrow(pa.Table.from_batches(list(reading.batches(self._connection, selection, ids))))

    def iter_embeddings(
        self,
        dataset: str | None = None,
        backbone: Which = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
        batch_size: int = 32_768,
    ) -> Iterator[Embeddings]:
        selection = {"dataset": dataset, "backbone": backbone, "split": split, "label": label}
        return map(wire.from_arrow, reading.rebatched(reading.batches(self._connection, selection, ids), batch_size))

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        parts = reading.in_parts(ids, self._connection.limit("k"))
        pages = [self._connection.post("/thumbnails", ids=part, dataset=dataset)["thumbnails"] for part in parts]
        return [None if text is None else base64.b64decode(text) for page in pages for text in page]

    def media(self, id: str, dataset: str | None = None) -> bytes:
        return self._connection.send("GET", "/media", {"id": id, "dataset": dataset}).content

    def head(self, backbone: Which = None) -> Head | None:
        if not (data := self._connection.send("GET", "/head", {"backbone": backbone}).content):
            return None
        arrays, about = wire.unpack(data)
        classes = about.pop("classes")
        return Head(arrays["weights"], arrays["bias"], classes and tuple(classes), **about)

    def export(
        self, path: str | Path, dataset: str | None = None, backbone: Which = None, *, split: str | None = None
    ) -> int:
        data = self.embeddings(dataset, backbone, split=split)
        return reading.export(data, self.items(data.dataset, ids=data.ids.tolist()), Path(path))

    # Embedding and adding files

    def load_backbone(self, backbone: Which = None) -> backbones.Backbone:
        """Loads a published model here, for gradients and export. Never code or a file that the server names."""
        space = self.space(backbone)
        if space not in self._backbones:
            scheme, _, target = space.spec.name.partition(":")
            published = scheme in ("hf", "timm", "open_clip") and not target.startswith((".", "~"))
            if not published or space.spec.checkpoint or backbones.local_stamp(backbones.parse_spec(space.spec.name)):
                raise ServedStoreError(f"Loading {space.name}, which only the server has,")
            loaded = backbones.load_backbone(space.spec, device=self._device)
            space.require(loaded.space, "the served store", "the model that loads here")
            self._backbones[space] = loaded
        return self._backbones[space]

    def embed(
        self, source: str | Path | Source, backbone: Which = None, **read_options: Any
    ) -> tuple[Embeddings, list[Failure]]:
        return uploads.embed(self._connection, as_source(source, read_options), self.space(backbone))

    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray:
        items = [Item(str(number), data=data) for number, data in enumerate(datas)]
        embeddings, failed = self.embed(Source("files", None, items, size=len(items)), backbone)
        if failed:
            raise MediaError(failed[0].reason)
        return embeddings.vectors

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        found = self._connection.post("/embed/texts", texts=list(texts), backbone=backbone, raw=True)
        return np.array(found["vectors"], np.float32)

    def ingest(
        self,
        source: str | Path | Source,
        *,
        dataset: str | None = None,
        backbone: Which = None,
        checkpoint: str | Path | None = None,
        layer: str | None = None,
        classes: Sequence[str] | None = None,
        precision: str | None = None,
        strict: bool = False,
        prune: bool = False,
        replace: bool = False,
        retry_failed: bool = False,
        seed: int | None = None,
        test_size: float | None = None,
        engine: str = "local",
        ray_address: str | None = None,
        ray_workers: int | None = None,
        **read_options: Any,
    ) -> IngestResult:
        """Upload local files, which the store then keeps. `backbone` must be one that it holds.

        An upload always overwrites items of the same ids and tries every file, as `replace` and `retry_failed` ask.
        """
        local = {"checkpoint": checkpoint, "layer": layer, "classes": classes, "precision": precision, "prune": prune}
        for flag, given in (local | {"engine ray": engine != "local" or ray_address or ray_workers}).items():
            if given:
                raise ServedStoreError(f"An ingest with --{flag}")
        source = as_source(source, read_options)
        if dataset is None and source.name in {one.name for one in self.datasets()}:
            raise ConflictError(
                f"The server has a dataset {source.name!r}. Pass --dataset, with that name to add to it."
            )
        query = {"dataset": dataset or source.name, "backbone": backbone, "seed": seed, "test_size": test_size}
        return uploads.ingest(self._connection, source, query | {"strict": strict})

    def remove(
        self,
        *,
        dataset: str | None = None,
        ids: Sequence[str] | None = None,
        backbone: Which = None,
        bank: str | None = None,
        model: str | None = None,
    ) -> dict[str, Any]:
        if any(part is not None for part in (dataset, ids, backbone)) or (bank is None) == (model is None):
            raise ServedStoreError("Removing anything but one --bank or --model")
        kind, name = ("bank", bank) if bank is not None else ("model", model or "")
        self.artifacts.remove(kind, name)
        return {"removed": kind, "name": name}

    # Queries

    def search(
        self,
        text: str | None = None,
        *,
        concept: str | None = None,
        like: queries.Example | None = None,
        without: str | Sequence[str] = (),
        k: int = 10,
        dataset: str | None = None,
        backbone: Which = None,
        bank: str | None = None,
        split: str | None = None,
        label: str | None = None,
        exact: bool = False,
    ) -> list[Hit]:
        scope = {"dataset": dataset, "backbone": backbone, "bank": bank, "split": split, "label": label}
        options = {**scope, "k": k, "exact": exact, "without": [without] if isinstance(without, str) else list(without)}
        return list(map(_hit, self._query("/search", {"text": text, "concept": concept}, like, options)))

    def similar(
        self,
        text: str | None = None,
        *,
        concept: str | None = None,
        like: queries.Example | None = None,
        k: int = 10,
        dataset: str | None = None,
        backbone: Which = None,
        bank: str | None = None,
    ) -> list[ConceptHit]:
        options = {"k": k, "dataset": dataset, "backbone": backbone, "bank": bank}
        return [ConceptHit(**hit) for hit in self._query("/similar", {"text": text, "concept": concept}, like, options)]

    def top_items(
        self,
        bank: str | ConceptBank | None = None,
        *,
        k: int = 10,
        lowest: bool = False,
        dataset: str | None = None,
        split: str | None = None,
        label: str | None = None,
    ) -> dict[str, list[Hit]]:
        options = {"k": k, "lowest": lowest, "dataset": dataset, "split": split, "label": label}
        requests: list[dict[str, Any]] = [{"bank": bank}]
        if isinstance(bank, ConceptBank):
            parts = reading.in_parts(bank.names, max(_NUMBERS_A_REQUEST // bank.space.dim, 1))
            requests = [{"backbone": bank.space, "directions": _directions(bank.select(part))} for part in parts]
        pages = [self._connection.post("/top-items", **request, **options)["hits"] for request in requests]
        return {concept: list(map(_hit, hits)) for page in pages for concept, hits in page.items()}

    def _query(
        self, path: str, subject: dict[str, Any], like: queries.Example | None, options: dict[str, Any]
    ) -> list[dict[str, Any]]:
        """As with a Store, text in `like` is an id where the dataset has it, and otherwise a file on this machine."""
        if isinstance(like, np.ndarray):
            return self._connection.post(path, vector=like, **subject, **options)["hits"]
        if like is None or isinstance(like, str):
            try:
                return self._connection.post(path, like=like, **subject, **options)["hits"]
            except NotFoundError:
                if like is None or not os.path.isfile(like):  # noqa: PTH113 - Path raises on a very long name
                    raise
        if any(value is not None for value in subject.values()):
            raise InputError("Give exactly one of a text, --concept NAME and --like FILE_OR_ID.")
        files = {"file": ("query", like if isinstance(like, bytes) else media.read_file(like))}
        return self._connection.json(self._connection.send("POST", f"{path}/file", options, files=files))["hits"]


def _hit(fields: dict[str, Any]) -> Hit:
    return Hit(fields["id"], fields["score"], tuple(fields["labels"]), fields["split"])


def _directions(bank: ConceptBank) -> dict[str, Any]:
    rows = zip(bank.names, bank.vectors, bank.intercepts, strict=True)
    return {name: {"vector": vector, "intercept": intercept} for name, vector, intercept in rows}
