"""The Store: the one object that programs and both command lines talk to."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.core.bank import ConceptBank
from embedstore.core.records import ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.spaces import Space
from embedstore.errors import InputError, NotFoundError, counted
from embedstore.feedback import warn
from embedstore.index.searcher import IndexReport
from embedstore.ingest.cluster import RayEngine
from embedstore.ingest.publishing import IngestResult, Policy
from embedstore.ingest.run import BackboneChoice, ingest
from embedstore.readers.sources import as_source
from embedstore.resolve import choices
from embedstore.resolve.choices import Scope
from embedstore.resolve.loading import Loader, embed_bytes
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables, View
from embedstore.store import exporting, inventory, repairing, upkeep, verifying
from embedstore.store.embedder import Embedder
from embedstore.store.queries import Example, Queries

if TYPE_CHECKING:
    from embedstore.concepts import Concepts

Which = str | Space | None  # a backbone's spec or its space; None where only one fits


class Store:
    """Datasets, their vectors in any number of spaces, concept banks and models, in LanceDB tables.

    The folder is made by the first write. Threads may share one Store, and it sees what other processes write.
    `allow_code` lets it run a `py:` backbone that the store names.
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
        """Builds, finds and saves concept banks."""
        from embedstore.concepts import Concepts

        return Concepts(self)

    # Adding data

    def ingest(
        self,
        source: str | Path | Source,
        *,
        dataset: str | None = None,
        backbone: str | Backbone | None = None,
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
        engine: Literal["local", "ray"] = "local",
        ray_address: str | None = None,
        ray_workers: int | None = None,
        **read_options: Any,
    ) -> IngestResult:
        """Embed a folder, manifest or known dataset, or import ready vectors. Only new content meets the backbone.

        `prune` removes the items that the source no longer has. `replace` lets it overwrite those of another source
        that have the same ids. `read_options` are the fields of `ReadOptions`.
        """
        if engine not in ("local", "ray") or (engine == "local" and (ray_address or ray_workers)):
            raise InputError("--engine is local or ray, and --ray-address and --ray-workers need --engine ray.")
        ray = RayEngine(ray_address, ray_workers) if engine == "ray" else None
        policy = Policy(strict, prune, replace, retry_failed, seed, test_size, ray)
        choice = BackboneChoice(backbone, str(checkpoint) if checkpoint else None, layer, precision, classes)
        return ingest(self._tables, self._loader, as_source(source, read_options), dataset, choice, policy)

    def derive(self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False) -> None:
        """Save items of a dataset as a new one, with the labels, splits, groups and metadata given. Embeds nothing."""
        upkeep.derive(self._tables, name, self._dataset(dataset), list(items), replace)

    # What is stored

    def info(self) -> dict[str, Any]:
        return inventory.info(self._tables)

    def datasets(self) -> list[inventory.DatasetInfo]:
        return inventory.datasets(self._tables)

    def spaces(self) -> list[Space]:
        return [record.space for record in choices.spaces_in_use(self._tables.catalog.require())]

    def space(self, backbone: Which = None) -> Space:
        return self._record(backbone).space

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        """The dataset and space that these arguments mean."""
        name, record = choices.choose(self._tables.catalog.require(), dataset, backbone)
        return name, record.space

    def version(self, dataset: str | None = None) -> int:
        """A number that grows whenever the dataset's items, labels, splits or content change."""
        return self._tables.catalog.require().datasets[self._dataset(dataset)].version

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
        """Ordered by id, or as `ids` are."""
        items = self._items(dataset)
        return items.items(items.select(split, label, ids)[offset:][:limit])

    def count(self, dataset: str | None = None, *, split: str | None = None, label: str | None = None) -> int:
        return len(self._items(dataset).select(split, label))

    def embeddings(
        self,
        dataset: str | None = None,
        backbone: Which = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
    ) -> Embeddings:
        """Ordered by id, or as `ids` are. Every vector is checked against its checksum."""
        view = self._view(dataset, backbone)
        return view.embeddings(_embedded_rows(view, split, label, ids))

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
        """The rows of `embeddings` in batches, all from one version."""
        view = self._view(dataset, backbone)
        rows = _embedded_rows(view, split, label, ids)
        return (view.embeddings(rows[start : start + batch_size]) for start in range(0, len(rows), batch_size))

    def embeddings_page(
        self, dataset: str, backbone: Which, offset: int, limit: int, split: str | None = None, label: str | None = None
    ) -> tuple[Embeddings, int]:
        """A slice of `embeddings`, and how many rows there are in all."""
        view = self._view(dataset, backbone)
        rows = _embedded_rows(view, split, label, None)
        return view.embeddings(rows[offset:][:limit]), len(rows)

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        """A JPEG for each id: the image, or a clip's spectrogram. None for an item that is only a vector."""
        items = self._items(dataset)
        hashes = items.text("content_hash", items.find(ids)).tolist()
        return list(map(self._tables.thumbnails.get(hashes).get, hashes))

    def media(self, id: str, dataset: str | None = None) -> bytes:
        """The item's file, as it was ingested."""
        return self._tables.media_of(self.items(dataset, ids=[id])[0])

    def head(self, backbone: Which = None) -> Head | None:
        """The backbone's own classifier, as it was saved when the backbone first loaded."""
        record = self._record(backbone)
        warm = self._loader.warm(record)
        return self._loader.head(record) or (warm.head if warm else None)

    def export(
        self, path: str | Path, dataset: str | None = None, backbone: Which = None, *, split: str | None = None
    ) -> int:
        """Write vectors to an .npz or .parquet file that `ingest` reads back. Returns the number of rows."""
        view = self._view(dataset, backbone)
        return exporting.export(view, _embedded_rows(view, split, None, None), Path(path))

    # Embedding without storing items

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        """The backbone of a stored space, kept warm. Pass a `Backbone` to supply one that no spec can load."""
        if backbone is None or isinstance(backbone, str | Space):
            return self._loader.for_space(self._record(backbone))
        return self._loader.use(backbone)

    def embed(
        self, source: str | Path | Source, backbone: Which = None, **read_options: Any
    ) -> tuple[Embeddings, list[Failure]]:
        """The vectors of a file, folder or manifest. Content that the space holds is not embedded again."""
        record = self._record(backbone)
        return self._embedder.source(as_source(source, read_options), record)

    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray:
        return embed_bytes(self.load_backbone(backbone), datas)

    def embed_items(self, ids: Sequence[str], dataset: str | None = None, *, backbone: str) -> Embeddings:
        """Some stored items in another backbone's space, cached by content. Items whose file has gone are left out."""
        return self._embedder.items(self._dataset(dataset), ids, backbone)

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        """Vectors from the space's own text encoder. They are cached, so a repeated text loads no model."""
        return self._embedder.texts(texts, self._record(backbone))

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        """Vectors from any named text encoder. `compute` gets only the texts that are not cached."""
        return self._embedder.cached_texts(encoder, texts, compute)

    # Queries

    def search(
        self,
        text: str | None = None,
        *,
        concept: str | None = None,
        like: Example | None = None,
        without: str | Sequence[str] = (),
        k: int = 10,
        dataset: str | None = None,
        backbone: Which = None,
        bank: str | None = None,
        split: str | None = None,
        label: str | None = None,
        exact: bool = False,
    ) -> list[Hit]:
        """The top items: by cosine to a text or example, or by a concept's feature. `exact` uses no index."""
        unwanted, scope = (
            [without] if isinstance(without, str) else list(without),
            Scope(dataset, backbone, split, label),
        )
        return self._queries.search(text, concept, like, unwanted, k, scope, bank, exact)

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
        """The items with the highest, or lowest, feature for every concept of a bank, in one pass."""
        bank = bank if isinstance(bank, ConceptBank) else self.concepts.get(bank)
        return self._queries.top_items(bank, k, lowest, Scope(dataset, None, split, label))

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
        """The concepts nearest to a text, concept or item, from one bank or from all those of the space."""
        return self._queries.similar(text, concept, like, k, Scope(dataset, backbone), bank)

    def index(self, dataset: str | None = None, backbone: Which = None) -> list[IndexReport]:
        """Build approximate indexes, and measure their recall. Searches use them until the dataset changes."""
        return self._queries.index(Scope(dataset, backbone))

    # Upkeep

    def remove(
        self,
        *,
        dataset: str | None = None,
        ids: Sequence[str] | None = None,
        backbone: Which = None,
        bank: str | None = None,
        model: str | None = None,
    ) -> dict[str, Any]:
        """Remove a bank, a model, a backbone, a dataset, some of its items, or its vectors in one space."""
        # Only None means "not given": an empty name or list must never widen to the whole dataset.
        of_data = any(part is not None for part in (dataset, ids, backbone))
        if sum([bank is not None, model is not None, of_data]) != 1:
            raise InputError("Name one thing to remove: --dataset, --id, --backbone, --bank or --model.")
        for kind, name in (("bank", bank), ("model", model)):
            if name is not None:
                return upkeep.remove_artifact(self._tables, kind, name)
        if backbone is None:
            return upkeep.remove_items(self._tables, self._dataset(dataset), ids)
        if ids is not None:
            raise InputError("Items leave a dataset in all its spaces, so give --id without --backbone.")
        record = self._record(backbone if dataset is None else self.resolve(dataset, backbone)[1])
        return upkeep.remove_space(self._tables, record, dataset)

    def compact(self, *, unused: bool = False, now: bool = False) -> dict[str, Any]:
        """Merge small files and free replaced versions.

        `unused` also drops content that no item refers to. `now` does not wait for others who may still be reading.
        """
        return upkeep.compact(self._tables, unused, now)

    def verify(self, *, repair: bool = False) -> verifying.Verification:
        """Check everything against its checksum. `repair` sets damage aside and embeds those items again."""
        tables = Tables(self.path, self._tables.database.read_only)  # nothing may come from a cache
        if not repair:
            return verifying.verify(tables)
        try:
            return repairing.repair(tables, Embedder(tables, self._loader))
        finally:
            self._tables.database.reconnect()

    def _dataset(self, dataset: str | None) -> str:
        return choices.choose_dataset(self._tables.catalog.require(), dataset)

    def _items(self, dataset: str | None) -> ItemTable:
        return self._tables.dataset(self._dataset(dataset))[1]

    def _record(self, backbone: Which) -> SpaceRecord:
        return choices.choose_space(self._tables.catalog.require(), backbone)

    def _view(self, dataset: str | None, backbone: Which) -> View:
        return self._tables.view(*choices.choose(self._tables.catalog.require(), dataset, backbone))


def _embedded_rows(view: View, split: str | None, label: str | None, ids: Sequence[str] | None) -> np.ndarray:
    wanted = view.items.select(split, label, ids)
    rows = view.embedded(wanted)
    if len(rows) < len(wanted):
        message = f"{view.dataset.name!r} has {counted(len(wanted) - len(rows))} with no vector in {view.space.name}"
        if ids is not None:
            raise NotFoundError(f"{message}. Ingest them with that backbone.")
        warn(f"{message}. Such items are left out until you ingest the dataset with that backbone.")
    return rows
