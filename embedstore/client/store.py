"""The client: a served store, with the calls that `StoreLike` documents."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from embedstore import media
from embedstore.backbones.protocols import Backbone
from embedstore.client import reading, saved, uploads
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.embedding import ServedEmbedder
from embedstore.core.bank import ConceptBank
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.queries import Example, NewLabels, Scope, Search, Term, Which, conditions_of, label_lists
from embedstore.core.records import Classifier, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.results import DatasetInfo, IngestResult, Relabelling, Removal, StoreInfo
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError, MediaError, NotFoundError
from embedstore.ingest.publishing import Policy
from embedstore.io import wire
from embedstore.io.hits import Hits
from embedstore.media.ranges import Range
from embedstore.resolve.ingesting import BackboneChoice
from embedstore.spelling import option
from embedstore.store.protocol import StoreLike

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
        self.artifacts = saved.ServedArtifacts(self._connection)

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
    def concepts(self) -> saved.ServedConcepts:
        return saved.ServedConcepts(self, self._connection)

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

    def _count(self, scope: Scope) -> int:
        return self._connection.get("/items", limit=0, **_filters(scope))["total"]

    def column(self, name: str, ids: Sequence[str], dataset: str | None = None) -> list[Any]:
        return [item.metadata.get(name) for item in self.items(dataset, ids=ids)]

    def columns(self, dataset: str | None = None, *, most: int = 100) -> dict[str, dict[str, int]]:
        return self._connection.get("/columns", dataset=dataset, most=most)["columns"]

    def _list_items(self, scope: Scope, offset: int, limit: int | None) -> list[Item]:
        if scope.ids is None:
            rows = reading.paged_items(self._connection, _filters(scope), offset, limit)
        else:
            parts = reading.in_parts(scope.ids, self._connection.limit("ids"))
            pages = [self._connection.post("/items/lookup", ids=part, **_filters(scope))["items"] for part in parts]
            rows = [row for page in pages for row in page][offset:][:limit]
        return [Item(labels=tuple(row.pop("labels")), **row) for row in rows]

    def _embeddings(self, scope: Scope) -> Embeddings:
        return wire.from_arrow(pa.Table.from_batches(list(self._stream(scope))))

    def _batches(self, scope: Scope, size: int) -> Iterator[Embeddings]:
        return map(wire.from_arrow, reading.rebatched(self._stream(scope), size))

    def _stream(self, scope: Scope) -> Iterator[pa.RecordBatch]:
        selection = {"dataset": scope.dataset, "backbone": scope.backbone, "split": scope.split, "label": scope.label}
        return reading.batches(self._connection, selection, scope.ids)

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        parts = reading.in_parts(ids, self._connection.limit("k"))
        pages = [self._connection.post("/thumbnails", ids=part, dataset=dataset)["thumbnails"] for part in parts]
        return [None if text is None else base64.b64decode(text) for page in pages for text in page]

    def media(self, id: str, dataset: str | None = None) -> bytes:
        return self._connection.send("GET", "/media", {"id": id, "dataset": dataset}).content

    def deleted(self, dataset: str | None = None, *, split: str | None = None) -> list[str]:
        return self._connection.get("/items/deleted", dataset=dataset, split=split)["ids"]

    def picture_range(self, dataset: str | None = None) -> Range | None:
        span = self._connection.get("/picture-range", dataset=dataset)["range"]
        return span and (span[0], span[1])

    def head(self, backbone: Which = None, *, key: str | None = None, model: str | None = None) -> Head | None:
        return saved.head(self._connection, backbone, key, model)

    def _find_classifier(
        self,
        backbone: str | None,
        checkpoint: str | Path | None,
        classes: Sequence[str] | None,
        wanted: Preprocessing,
        dataset: str | None,
    ) -> Classifier:
        return saved.find_classifier(
            self, self._connection, backbone, checkpoint, classes, wanted, dataset, self._device
        )

    def _export(self, path: Path, scope: Scope) -> int:
        data = self._embeddings(scope)
        return reading.export(data, self.items(data.dataset, ids=data.ids.tolist()), path)

    # Embedding and adding files

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        if backbone is None or isinstance(backbone, str | Space):
            return self._embedder.backbone(self.space(backbone))
        return self._embedder.use(backbone)

    def _embed(self, source: Source, backbone: Which) -> tuple[Embeddings, list[Failure]]:
        return uploads.embed(self._connection, source, self.space(backbone))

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

    def _ingest(self, source: Source, dataset: str | None, choice: BackboneChoice, policy: Policy) -> IngestResult:
        needing_disk = {"classes": choice.classes, "prune": policy.prune}
        if refused := [*choice.changes_spec, *filter(needing_disk.get, needing_disk)]:
            raise ServedStoreError(f"An ingest with {option(refused[0])}")
        if policy.engine:
            raise ServedStoreError(f"An ingest with {option('engine', 'ray')}")
        if dataset is None and self.datasets(source.name):
            raise ConflictError(
                f"The server has a dataset {source.name!r}. To add to it, name it with {option('dataset')}."
            )
        backbone = choice.backbone
        stored = backbone if backbone is None or isinstance(backbone, str | Space) else backbone.space
        query = {name: getattr(policy, name) for name in ("seed", "test_size", "strict", "replace")}
        return uploads.ingest(self._connection, source, query | {"dataset": dataset or source.name, "backbone": stored})

    def derive(
        self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False, add: bool = False
    ) -> None:
        query = {"name": name, "dataset": dataset, "replace": replace, "add": add}
        uploads.derive(self._connection, query, list(items))

    def relabel(self, labels: NewLabels, dataset: str | None = None) -> Relabelling:
        return Relabelling.from_dict(self._connection.post("/labels", labels=label_lists(labels), dataset=dataset))

    def undo_relabel(self, number: int | None = None, dataset: str | None = None) -> Relabelling:
        return Relabelling.from_dict(self._connection.post("/labels/undo", number=number, dataset=dataset))

    def relabellings(self, dataset: str | None = None) -> list[Relabelling]:
        return list(map(Relabelling.from_dict, self._connection.get("/labels", dataset=dataset)["relabellings"]))

    def _remove_saved(self, kind: str, name: str) -> Removal:
        self.artifacts.remove(kind, name)
        return {"removed": kind, "name": name}

    def _remove_data(self, scope: Scope) -> Removal:
        raise ServedStoreError("Removing anything but one bank, model or audit")

    # Queries

    def _search(self, wanted: Search, k: int, scope: Scope, exact: bool) -> Hits:
        options = _filters(scope) | {"backbone": scope.backbone, "bank": wanted.bank, "k": k, "exact": exact}
        options["without"] = [term.text for term in wanted.unwanted]
        text, like = None, None
        if wanted.concept is None and [term.weight for term in wanted.terms] == [1]:
            text, like = wanted.terms[0].text, wanted.terms[0].like  # which takes one request, also for a file
        elif wanted.terms:
            options["terms"] = [
                self._queries.term(one, scope.dataset, scope.backbone, wanted.bank) for one in wanted.terms
            ]
        found = self._queries.ask("/search", {"text": text, "concept": wanted.concept}, like, options)
        return Hits(map(as_hit, found), partial(self.thumbnails, dataset=scope.dataset))

    def _similar(
        self, text: str | None, concept: str | None, like: Example | None, k: int, scope: Scope, bank: str | None
    ) -> list[ConceptHit]:
        options = {"k": k, "dataset": scope.dataset, "backbone": scope.backbone, "bank": bank}
        found = self._queries.ask("/similar", {"text": text, "concept": concept}, like, options)
        return [ConceptHit(**hit) for hit in found]

    def _top_items(
        self, bank: str | ConceptBank | None, k: int, lowest: bool, scope: Scope, exact: bool
    ) -> dict[str, list[Hit]]:
        options = {"k": k, "lowest": lowest, "dataset": scope.dataset, "split": scope.split, "label": scope.label}
        requests: list[dict[str, Any]] = [{"bank": bank}]
        if isinstance(bank, ConceptBank):
            parts = reading.in_parts(bank.names, max(_NUMBERS_A_REQUEST // bank.space.dim, 1))
            requests = [{"backbone": bank.space, "directions": directions_of(bank.select(part))} for part in parts]
        pages = [self._connection.post("/top-items", **request, **options, exact=exact)["hits"] for request in requests]
        return {concept: list(map(as_hit, hits)) for page in pages for concept, hits in page.items()}


def _filters(scope: Scope) -> dict[str, Any]:
    return {"dataset": scope.dataset, "split": scope.split, "label": scope.label, "where": conditions_of(scope.where)}


class ServedQueries:
    def __init__(self, store: StoreLike, connection: Connection) -> None:
        self._store, self._connection = store, connection

    def term(self, term: Term, dataset: str | None, backbone: Which, bank: str | None) -> dict[str, Any]:
        """As the server takes it. A file of this machine is embedded first, unless an item has its name as id."""
        like = term.like
        if isinstance(like, bytes | Path) or (isinstance(like, str) and os.path.isfile(like)):  # noqa: PTH113
            dataset, space = self._store.resolve(
                dataset, backbone or (self._store.concepts.get(bank).space if bank else None)
            )
            if not (isinstance(like, str) and self._has_item(like, dataset)):
                data = like if isinstance(like, bytes) else media.read_file(like)
                like = self._store.embed_media([self._store.with_picture_range(data, dataset)], space)[0]
        return {"text": term.text, "weight": term.weight, "like" if isinstance(like, str) else "vector": like}

    def _has_item(self, id: str, dataset: str) -> bool:
        try:
            return bool(self._store.items(dataset, ids=[id]))
        except NotFoundError:
            return False

    def ask(
        self, path: str, subject: dict[str, Any], like: Example | None, options: dict[str, Any]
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
        files = {"file": ("query", like if isinstance(like, bytes) else media.read_file(like))}
        return self._connection.json(self._connection.send("POST", f"{path}/file", options, files=files))["hits"]


def as_hit(fields: dict[str, Any]) -> Hit:
    return Hit(fields["id"], fields["score"], tuple(fields["labels"]), fields["split"])


def directions_of(bank: ConceptBank) -> dict[str, Any]:
    rows = zip(bank.names, bank.vectors, bank.intercepts, strict=True)
    return {name: {"vector": vector, "intercept": intercept} for name, vector, intercept in rows}
