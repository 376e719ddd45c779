"""The Store: the one object that programs and both command lines talk to."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.backbones.signatures import Signature
from embedstore.core.bank import ConceptBank
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.queries import Example, NewLabels, Scope, Search, Which
from embedstore.core.records import Classifier, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.results import Compaction, DatasetInfo, IngestResult, Relabelling, Removal, StoreInfo
from embedstore.core.spaces import Space
from embedstore.errors import InputError, NotFoundError, counted
from embedstore.feedback import warn
from embedstore.index.approximate import TARGET_RECALL
from embedstore.index.searcher import IndexReport
from embedstore.ingest.publishing import Policy
from embedstore.ingest.ranges import range_of
from embedstore.ingest.run import ingest
from embedstore.io.hits import Hits
from embedstore.media.ranges import Range
from embedstore.resolve import choices, classifiers
from embedstore.resolve.ingesting import BackboneChoice
from embedstore.resolve.loading import Loader
from embedstore.spelling import option
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.corrections import Corrections
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables, View
from embedstore.store import exporting, inventory, upkeep, verifying
from embedstore.store.embedder import Embedder
from embedstore.store.protocol import StoreLike
from embedstore.store.queries import Queries

if TYPE_CHECKING:
    from embedstore.concepts import Concepts


class Store(StoreLike):
    """Datasets, their vectors in any number of spaces, concept banks and models, in LanceDB tables.

    The folder is made by the first write. Threads may share one Store, and it sees what other processes write.
    The calls that it shares with `Client` are documented on `StoreLike`.

    Args:
        path: A folder, or s3://BUCKET/PATH. The default is $EMBEDSTORE_PATH, and then ./store.
        read_only: Refuse every write.
        allow_code: Run a `py:` backbone that the store names.
        device: Where backbones run, such as "cpu" or "cuda". The default is the best one present.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        read_only: bool = False,
        allow_code: bool = False,
        device: str | None = None,
    ) -> None:
        self._tables = Tables(str(path or os.environ.get("EMBEDSTORE_PATH") or "store"), read_only)
        self._loader = Loader(self._tables, allow_code, device)
        self._embedder = Embedder(self._tables, self._loader)
        self._queries = Queries(self, self._tables)
        self.path = self._tables.database.location
        self.artifacts = self._tables.artifacts

    def __repr__(self) -> str:
        return f"Store({self.path!r})"

    @property
    def writable(self) -> bool:
        return self._tables.database.writable

    @cached_property
    def concepts(self) -> "Concepts":
        from embedstore.concepts import Concepts

        return Concepts(self)

    # Adding data

    def _ingest(self, source: Source, dataset: str | None, choice: BackboneChoice, policy: Policy) -> IngestResult:
        return ingest(self._tables, self._loader, source, dataset, choice, policy)

    def derive(
        self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False, add: bool = False
    ) -> None:
        upkeep.derive(self._tables, name, self._dataset(dataset), list(items), replace, add)

    # What is stored

    def info(self) -> StoreInfo:
        return inventory.info(self._tables)

    def datasets(self, name: str | None = None) -> list[DatasetInfo]:
        return inventory.datasets(self._tables, name)

    def spaces(self, *, cached: bool = False) -> list[Space]:
        contents = self._tables.catalog.require()
        return [record.space for record in (contents.spaces.values() if cached else choices.spaces_in_use(contents))]

    def space(self, backbone: Which = None) -> Space:
        return self._record(backbone).space

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        name, record = choices.choose(self._tables.catalog.require(), dataset, backbone)
        return name, record.space

    def version(self, dataset: str | None = None) -> int:
        return self._tables.catalog.require().datasets[self._dataset(dataset)].version

    def _list_items(self, scope: Scope, offset: int, limit: int | None) -> list[Item]:
        items = self._items(scope.dataset)
        return items.items(items.select(scope.split, scope.label, scope.ids, scope.where)[offset:][:limit])

    def _count(self, scope: Scope) -> int:
        return len(self._items(scope.dataset).select(scope.split, scope.label, where=scope.where))

    def column(self, name: str, ids: Sequence[str], dataset: str | None = None) -> list[Any]:
        items = self._items(dataset)
        return items.column(name, items.find(ids))

    def columns(self, dataset: str | None = None, *, most: int = 100) -> dict[str, dict[str, int]]:
        metadata = self._items(dataset).metadata
        return {name: metadata.counts(name, most) for name in metadata.names}

    def _embeddings(self, scope: Scope) -> Embeddings:
        view, rows = self._embedded(scope)
        return view.embeddings(rows)

    def _batches(self, scope: Scope, size: int) -> Iterator[Embeddings]:
        view, rows = self._embedded(scope)
        return (view.embeddings(rows[start : start + size]) for start in range(0, len(rows), size))

    def embeddings_page(
        self, dataset: str, backbone: Which, offset: int, limit: int, split: str | None = None, label: str | None = None
    ) -> tuple[Embeddings, int]:
        """A slice of `embeddings`, and how many rows there are in all."""
        view, rows = self._embedded(Scope(dataset, backbone, split, label))
        return view.embeddings(rows[offset:][:limit]), len(rows)

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        items = self._items(dataset)
        hashes = items.text("content_hash", items.find(ids)).tolist()
        return list(map(self._tables.thumbnails.get(hashes).get, hashes))

    def media(self, id: str, dataset: str | None = None) -> bytes:
        return self._tables.media_of(self.items(dataset, ids=[id])[0])

    def deleted(self, dataset: str | None = None, *, split: str | None = None) -> list[str]:
        items = self._items(dataset)
        rows = items.rows.select(["id", "source"]).take(items.select(split)).drop_null().to_pydict()
        gone = [id for id, file in zip(rows["id"], rows["source"], strict=True) if not os.path.exists(file)]  # noqa: PTH110
        return gone if len(gone) < len(rows["id"]) else []

    def picture_range(self, dataset: str | None = None) -> Range | None:
        return range_of(self._tables, self._dataset(dataset))

    def head(self, backbone: Which = None, *, key: str | None = None, model: str | None = None) -> Head | None:
        record = self._record(backbone)
        warm = self._loader.warm(record)  # a read-only store saves no head
        model = model or (backbone if isinstance(backbone, str) else None)
        return self._loader.origins.head(record, key, model) or (warm.head if warm else None)

    def _find_classifier(
        self,
        backbone: str | None,
        checkpoint: str | Path | None,
        classes: Sequence[str] | None,
        wanted: Preprocessing,
        dataset: str | None,
    ) -> Classifier:
        return classifiers.find_classifier(self._tables, self._loader, backbone, checkpoint, classes, wanted, dataset)

    def stored_classifier(self, space: Space | None, dataset: str | None, model: str | None) -> Classifier | None:
        """A classifier as the store last saw it. No file is read."""
        return classifiers.stored_classifier(self._tables.catalog.require(), self._loader, space, dataset, model)

    def holder_of(self, signature: Signature, dataset: str | None = None) -> tuple[str, Space]:
        """The dataset and space that hold the vectors of a model which a client has loaded."""
        name, record = classifiers.holder(self._tables.catalog.require(), self._loader, signature, dataset)
        return name, record.space

    def _export(self, path: Path, scope: Scope) -> int:
        return exporting.export(*self._embedded(scope), path)

    # Embedding without storing items

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        if backbone is None or isinstance(backbone, str | Space):
            return self._loader.for_space(self._record(backbone))
        return self._loader.use(backbone)

    def _embed(self, source: Source, backbone: Which) -> tuple[Embeddings, list[Failure]]:
        return self._embedder.source(source, self._record(backbone))

    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray:
        return self._embedder.media(datas, self._record(backbone))

    def embed_items(self, ids: Sequence[str], dataset: str | None = None, *, backbone: str) -> Embeddings:
        return self._embedder.items(self._dataset(dataset), ids, backbone)

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        return self._embedder.texts(texts, self._record(backbone))

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        return self._embedder.cached_texts(encoder, texts, compute)

    # Queries

    def _search(self, wanted: Search, k: int, scope: Scope, exact: bool) -> Hits:
        return self._queries.search(wanted, k, scope, exact)

    def _top_items(
        self, bank: str | ConceptBank | None, k: int, lowest: bool, scope: Scope, exact: bool
    ) -> dict[str, list[Hit]]:
        bank = bank if isinstance(bank, ConceptBank) else self.concepts.get(bank)
        return self._queries.top_items(bank, k, lowest, scope, exact)

    def _similar(
        self, text: str | None, concept: str | None, like: Example | None, k: int, scope: Scope, bank: str | None
    ) -> list[ConceptHit]:
        return self._queries.similar(text, concept, like, k, scope, bank)

    def index(
        self, dataset: str | None = None, backbone: Which = None, *, recall: float = TARGET_RECALL
    ) -> list[IndexReport]:
        """Build approximate indexes of a dataset. Searches use them until it changes.

        Args:
            dataset: The dataset.
            backbone: Its space, where it has several.
            recall: The share of the exact top ten to aim for, from 0.95 to 1. A lower one gives a quicker index.

        Returns:
            For each kind of query, the recall that its index reached against an exact search.

        Raises:
            InputError: The dataset has fewer than 256 items, or `recall` is out of range.
        """
        return self._queries.index(Scope(dataset, backbone), recall)

    # Correcting labels

    def relabel(self, labels: NewLabels, dataset: str | None = None) -> Relabelling:
        return upkeep.relabel(self._tables, self._dataset(dataset), labels)

    def undo_relabel(self, number: int | None = None, dataset: str | None = None) -> Relabelling:
        return upkeep.undo_relabel(self._tables, self._dataset(dataset), number)

    def relabellings(self, dataset: str | None = None) -> list[Relabelling]:
        return Corrections(self._tables, self._dataset(dataset)).in_effect()

    # Upkeep

    def _remove_saved(self, kind: str, name: str) -> Removal:
        return upkeep.remove_artifact(self._tables, kind, name)

    def _remove_data(self, scope: Scope) -> Removal:
        dataset, backbone = scope.dataset, scope.backbone
        if backbone is None:
            return upkeep.remove_items(self._tables, self._dataset(dataset), scope.ids)
        if scope.ids is not None:
            remedy = f"give {option('ids', flag='--id')} without {option('backbone')}"
            raise InputError(f"Items leave a dataset in all its spaces, so {remedy}.")
        record = self._record(backbone if dataset is None else self.resolve(dataset, backbone)[1])
        return upkeep.remove_space(self._tables, record, dataset)

    def compact(self, *, unused: bool = False, now: bool = False) -> Compaction:
        """Merge small files and free replaced versions.

        Args:
            unused: Also drop content that no item refers to.
            now: Free replaced versions at once. By default they stay ten minutes for others who may be reading.

        Returns:
            The sizes before and after, and the reason if the store grew or the disk was too full to finish.
        """
        return upkeep.compact(self._tables, unused, now)

    def verify(self, *, repair: bool = False) -> verifying.Verification:
        """Check everything against its checksum.

        Args:
            repair: Set damage aside, and embed those items again from their files.

        Returns:
            The problems that remain, and those that were repaired.

        Raises:
            StoreError: Part of the store cannot be reached. That is never taken for damage.
        """
        tables = Tables(self.path, self._tables.database.read_only)  # nothing may come from a cache
        if not repair:
            return verifying.verify(tables)
        try:
            return verifying.repair(tables, Embedder(tables, self._loader))
        finally:
            self._tables.database.reconnect()

    def _dataset(self, dataset: str | None) -> str:
        return choices.choose_dataset(self._tables.catalog.require(), dataset)

    def _items(self, dataset: str | None) -> ItemTable:
        return self._tables.dataset(self._dataset(dataset))[1]

    def _record(self, backbone: Which) -> SpaceRecord:
        return choices.choose_space(self._tables.catalog.require(), backbone)

    def _embedded(self, scope: Scope) -> tuple[View, np.ndarray]:
        """The dataset in its space, and those of the scope's rows that have a vector there."""
        view = self._tables.view(*choices.choose(self._tables.catalog.require(), scope.dataset, scope.backbone))
        wanted = view.items.select(scope.split, scope.label, scope.ids)
        rows = view.embedded(wanted)
        if len(rows) < len(wanted):
            message = (
                f"{view.dataset.name!r} has {counted(len(wanted) - len(rows))} with no vector in {view.space.name}"
            )
            if scope.ids is not None:
                raise NotFoundError(f"{message}. Ingest them with that backbone.")
            warn(f"{message}. Such items are left out until you ingest the dataset with that backbone.")
        return view, rows
