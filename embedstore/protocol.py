"""What building concepts and answering queries need of a store, whether it is local or served."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.core.bank import ConceptBank
from embedstore.core.records import ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.spaces import Space
from embedstore.ingest.publishing import IngestResult
from embedstore.store.inventory import DatasetInfo
from embedstore.store.queries import Example

Which = str | Space | None  # a backbone's spec or its space; None where only one fits


class VectorStore(Protocol):
    """Datasets, their vectors and saved artifacts. `StoreLike` adds the concept banks that are built on these."""

    path: str
    artifacts: Any

    @property
    def writable(self) -> bool: ...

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

    def derive(self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False) -> None:
        """Save items of a dataset as a new one, with the labels, splits, groups and metadata given. Embeds nothing."""

    def info(self) -> dict[str, Any]: ...

    def datasets(self) -> list[DatasetInfo]: ...

    def spaces(self) -> list[Space]: ...

    def space(self, backbone: Which = None) -> Space: ...

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        """The dataset and space that these arguments mean."""

    def version(self, dataset: str | None = None) -> int:
        """A number that grows whenever the dataset's items, labels, splits or content change."""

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

    def count(self, dataset: str | None = None, *, split: str | None = None, label: str | None = None) -> int: ...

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

    def iter_embeddings(
        self,
        dataset: str | None = None,
        backbone: Which = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
        batch_size: int = 32768,
    ) -> Iterator[Embeddings]:
        """The rows of `embeddings` in batches, all from one version."""

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        """A JPEG for each id: the image, or a clip's spectrogram. None for an item that is only a vector."""

    def media(self, id: str, dataset: str | None = None) -> bytes:
        """The item's file, as it was ingested."""

    def head(self, backbone: Which = None) -> Head | None:
        """The backbone's own classifier, as it was saved when the backbone first loaded."""

    def export(
        self, path: str | Path, dataset: str | None = None, backbone: Which = None, *, split: str | None = None
    ) -> int:
        """Write vectors to an .npz or .parquet file that `ingest` reads back. Returns the number of rows."""

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        """The backbone of a stored space, kept warm. Pass a `Backbone` to supply one that no spec can load."""

    def embed(
        self, source: str | Path | Source, backbone: Which = None, **read_options: Any
    ) -> tuple[Embeddings, list[Failure]]:
        """The vectors of a file, folder or manifest. Content that the space holds is not embedded again."""

    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray: ...

    def embed_items(self, ids: Sequence[str], dataset: str | None = None, *, backbone: str) -> Embeddings:
        """Some stored items in another backbone's space, cached by content. Items whose file has gone are left out."""

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        """Vectors from the space's own text encoder. They are cached, so a repeated text loads no model."""

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        """Vectors from any named text encoder. `compute` gets only the texts that are not cached."""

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
