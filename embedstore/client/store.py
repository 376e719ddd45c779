"""The client: a served store, with the calls that `StoreLike` documents."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from embedstore.backbones.protocols import Backbone
from embedstore.client import heads, reading, uploads
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.embedding import ServedEmbedder
from embedstore.client.queries import ServedQueries, as_hit, directions_of
from embedstore.client.saved import ServedArtifacts, ServedConcepts
from embedstore.core.bank import ConceptBank
from embedstore.core.preprocessing import Channels, Preprocessing, Size
from embedstore.core.queries import (
    Example,
    NewLabels,
    Search,
    Term,
    Where,
    Which,
    conditions_of,
    label_lists,
    require_one_subject,
)
from embedstore.core.records import Classifier, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.results import DatasetInfo, IngestResult, Relabelling, Removal, StoreInfo
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError, MediaError
from embedstore.io import label_changes, wire
from embedstore.io.hits import Hits
from embedstore.readers.sources import as_source
from embedstore.spelling import option
from embedstore.storage.corrections import net_changes
from embedstore.store.protocol import StoreLike

__all__ = ["Client"]

_LOCAL_CALLS = ("compact", "embeddings_page", "holder_of", "index", "verify")  # of `Store` alone
_NUMBERS_A_REQUEST = 100_000  # about 2 MB of JSON


class Client(StoreLike):
    """A store behind `embedstore serve`. Threads may share one client. Its calls are documented on `StoreLike`.

    Args:
        url: The server's address, such as http://127.0.0.1:8000.
        token: The server's token. The default is $EMBEDSTORE_TOKEN, and then the one that your own server made.
        device: Where a backbone runs when it has to run on this machine.
    """

    def __init__(self, url: str, token: str | None = None, *, device: str | None = None) -> None:
        self._connection = Connection(url, token or os.environ.get("EMBEDSTORE_TOKEN"))
        self._embedder = ServedEmbedder(self, self._connection, device)
        self._device = device
        self._queries = ServedQueries(self, self._connection)
        self.path = self._connection.url
        self.artifacts = ServedArtifacts(self._connection)

    def __repr__(self) -> str:
        return f"Client({self.path!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections to the server."""
        self._connection.close()

    if not TYPE_CHECKING:  # or mypy would accept any attribute

        def __getattr__(self, name: str) -> NoReturn:
            if name in _LOCAL_CALLS:
                raise ServedStoreError(f"`{name}`")
            raise AttributeError(f"'Client' object has no attribute {name!r}")

    @property
    def writable(self) -> bool:
        return self._connection.server["writable"]

    @cached_property
    def concepts(self) -> ServedConcepts:
        return ServedConcepts(self, self._connection)

    def jobs(self) -> list[dict[str, Any]]:
        """The server's jobs, newest first, each with its `id`, `kind`, `title`, `state` and `progress`."""
        return self._connection.get("/jobs")["jobs"]

    def cancel(self, job: str) -> bool:
        """Cancel the job with this id, so that it saves nothing. Returns False where it is too late for that."""
        found = self._connection.json(self._connection.send("DELETE", f"/jobs/{quote(job, safe='')}"))
        return found["stopping"] or found["state"] == "cancelled"

    # What is stored

    def info(self) -> StoreInfo:
        return self._connection.get("/info")

    def datasets(self, name: str | None = None) -> list[DatasetInfo]:
        found = self._connection.get("/datasets", name=name)["datasets"]
        return [DatasetInfo(**one | {"spaces": list(map(Space.from_dict, one["spaces"]))}) for one in found]

    def spaces(self, *, cached: bool = False) -> list[Space]:
        return list(map(Space.from_dict, self._connection.get("/spaces", cached=cached)["spaces"]))

    def space(self, backbone: Which = None) -> Space:
        return Space.from_dict(self._connection.get("/space", backbone=backbone))

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        found = self._connection.get("/resolve", dataset=dataset, backbone=backbone)
        return found["dataset"], Space.from_dict(found["space"])

    def version(self, dataset: str | None = None) -> int:
        return self._connection.get("/items", dataset=dataset, limit=0)["version"]

    def count(
        self,
        dataset: str | None = None,
        *,
        split: str | None = None,
        label: str | None = None,
        where: Where | None = None,
    ) -> int:
        filters = {"dataset": dataset, "split": split, "label": label, "where": conditions_of(where)}
        return self._connection.get("/items", limit=0, **filters)["total"]

    def columns(self, dataset: str | None = None, *, most: int = 100) -> dict[str, dict[str, int]]:
        return self._connection.get("/columns", dataset=dataset, most=most)["columns"]

    def items(
        self,
        dataset: str | None = None,
        *,
        split: str | None = None,
        label: str | None = None,
        where: Where | None = None,
        ids: Sequence[str] | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Item]:
        filters = {"dataset": dataset, "split": split, "label": label, "where": conditions_of(where)}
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

    def head(self, backbone: Which = None, *, key: str | None = None, model: str | None = None) -> Head | None:
        return heads.head(self._connection, backbone, key, model)

    def find_classifier(
        self,
        backbone: str | None = None,
        *,
        checkpoint: str | Path | None = None,
        classes: Sequence[str] | None = None,
        size: Size | None = None,
        resize: str | int | None = None,
        mean: Channels | None = None,
        std: Channels | None = None,
        dataset: str | None = None,
    ) -> Classifier:
        wanted = Preprocessing.of(size, resize, mean, std)
        return heads.find_classifier(self._connection, backbone, checkpoint, classes, wanted, dataset, self._device)

    def export(
        self, path: str | Path, dataset: str | None = None, backbone: Which = None, *, split: str | None = None
    ) -> int:
        data = self.embeddings(dataset, backbone, split=split)
        return reading.export(data, self.items(data.dataset, ids=data.ids.tolist()), Path(path))

    # Embedding and adding files

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        if backbone is None or isinstance(backbone, str | Space):
            return self._embedder.backbone(self.space(backbone))
        return self._embedder.use(backbone)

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

    def embed_items(self, ids: Sequence[str], dataset: str | None = None, *, backbone: str) -> Embeddings:
        return self._embedder.items(ids, dataset, backbone)

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        return self._embedder.texts(texts, backbone)

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        return self._embedder.cached_texts(encoder, texts, compute)

    def ingest(
        self,
        source: str | Path | Source,
        *,
        dataset: str | None = None,
        backbone: str | Backbone | None = None,
        checkpoint: str | Path | None = None,
        layer: str | None = None,
        classes: Sequence[str] | None = None,
        size: Size | None = None,
        resize: str | int | None = None,
        mean: Channels | None = None,
        std: Channels | None = None,
        precision: str | None = None,
        strict: bool = False,
        prune: bool = False,
        replace: bool = False,
        retry_failed: bool = False,
        seed: int | None = None,
        test_size: float | None = None,
        engine: Literal["local", "ray"] = "local",
        ray_address: str | None = None,
        ray_workers: int | None = None,
        **read_options: Any,
    ) -> IngestResult:
        local = {"checkpoint": checkpoint, "layer": layer, "classes": classes, "precision": precision, "prune": prune}
        for name, given in (local | Preprocessing.of(size, resize, mean, std).given()).items():
            if given:
                raise ServedStoreError(f"An ingest with {option(name)}")
        if engine != "local" or ray_address or ray_workers:
            raise ServedStoreError(f"An ingest with {option('engine', 'ray')}")
        source = as_source(source, read_options)
        if dataset is None and self.datasets(source.name):
            raise ConflictError(
                f"The server has a dataset {source.name!r}. To add to it, name it with {option('dataset')}."
            )
        stored = backbone if backbone is None or isinstance(backbone, str | Space) else backbone.space
        query = {"dataset": dataset or source.name, "backbone": stored, "seed": seed, "test_size": test_size}
        return uploads.ingest(self._connection, source, query | {"strict": strict, "replace": replace})

    def derive(self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False) -> None:
        uploads.derive(self._connection, {"name": name, "dataset": dataset, "replace": replace}, list(items))

    def relabel(self, labels: NewLabels, dataset: str | None = None) -> Relabelling:
        return Relabelling.from_dict(self._connection.post("/labels", labels=label_lists(labels), dataset=dataset))

    def undo_relabel(self, number: int | None = None, dataset: str | None = None) -> Relabelling:
        return Relabelling.from_dict(self._connection.post("/labels/undo", number=number, dataset=dataset))

    def relabellings(self, dataset: str | None = None) -> list[Relabelling]:
        return list(map(Relabelling.from_dict, self._connection.get("/labels", dataset=dataset)["relabellings"]))

    def export_label_changes(self, path: str | Path, dataset: str | None = None) -> int:
        changes = net_changes(self.relabellings(dataset))
        label_changes.write_csv(Path(path), changes)
        return len(changes)

    def remove(
        self,
        *,
        dataset: str | None = None,
        ids: Sequence[str] | None = None,
        backbone: Which = None,
        bank: str | None = None,
        model: str | None = None,
        audit: str | None = None,
    ) -> Removal:
        saved = {"bank": bank, "model": model, "audit": audit}
        named = [(kind, name) for kind, name in saved.items() if name is not None]
        if any(part is not None for part in (dataset, ids, backbone)) or len(named) != 1:
            raise ServedStoreError("Removing anything but one bank, model or audit")
        kind, name = named[0]
        self.artifacts.remove(kind, name)
        return {"removed": kind, "name": name}

    # Queries

    def search(
        self,
        text: str | None = None,
        *,
        concept: str | None = None,
        like: Example | None = None,
        terms: Sequence[Term] = (),
        without: str | Sequence[str] = (),
        k: int = 10,
        dataset: str | None = None,
        backbone: Which = None,
        bank: str | None = None,
        split: str | None = None,
        label: str | None = None,
        where: Where | None = None,
        exact: bool = False,
    ) -> Hits:
        unwanted = [term.text for term in Search.of(text, concept, like, terms, without, bank).unwanted]
        options: dict[str, Any] = {"dataset": dataset, "backbone": backbone, "bank": bank, "k": k, "exact": exact}
        options |= {"split": split, "label": label, "where": conditions_of(where), "without": unwanted}
        if terms:
            every = [*([] if like is None else [Term(like=like)]), *terms]
            like, options["terms"] = None, [self._queries.term(term, dataset, backbone, bank) for term in every]
        found = self._queries.ask("/search", {"text": text, "concept": concept}, like, options)
        return Hits(map(as_hit, found), partial(self.thumbnails, dataset=dataset))

    def similar(
        self,
        text: str | None = None,
        *,
        concept: str | None = None,
        like: Example | None = None,
        k: int = 10,
        dataset: str | None = None,
        backbone: Which = None,
        bank: str | None = None,
    ) -> list[ConceptHit]:
        require_one_subject(text, concept, like)
        options = {"k": k, "dataset": dataset, "backbone": backbone, "bank": bank}
        return [
            ConceptHit(**hit)
            for hit in self._queries.ask("/similar", {"text": text, "concept": concept}, like, options)
        ]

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
            requests = [{"backbone": bank.space, "directions": directions_of(bank.select(part))} for part in parts]
        pages = [self._connection.post("/top-items", **request, **options)["hits"] for request in requests]
        return {concept: list(map(as_hit, hits)) for page in pages for concept, hits in page.items()}
