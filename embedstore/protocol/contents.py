"""The calls that read what a store holds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from embedstore.core.preprocessing import Channels, Preprocessing, Size
from embedstore.core.queries import Scope, Where, Which
from embedstore.core.records import Classifier, Embeddings, Head, Item
from embedstore.core.results import DatasetInfo, StoreInfo
from embedstore.core.spaces import Space
from embedstore.media.images import is_deep
from embedstore.media.ranges import Range, with_range


class Contents(ABC):
    @abstractmethod
    def info(self) -> StoreInfo:
        """The store's format, datasets, backbones, banks, models and audits, as plain data."""

    @abstractmethod
    def datasets(self, name: str | None = None) -> list[DatasetInfo]:
        """Every dataset, by name. Given a `name`, only that one is read, and the list is empty if there is none."""

    @abstractmethod
    def spaces(self, *, cached: bool = False) -> list[Space]:
        """The spaces that datasets lie in. `cached` adds the others, such as those that `embed_items` made."""

    @abstractmethod
    def space(self, backbone: Which = None) -> Space:
        """The stored space of a backbone."""

    @abstractmethod
    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        """The dataset and the space that these arguments mean.

        Raises:
            SpaceMismatchError: The dataset has no vectors from that backbone.
        """

    @abstractmethod
    def version(self, dataset: str | None = None) -> int:
        """A number that grows whenever the dataset's items, labels, splits or content change."""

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
        """A dataset's items, with their labels, splits and metadata.

        Args:
            dataset: The dataset.
            split: Only this split: "train", "val" or "test".
            label: Only items with this label.
            where: Only items with these metadata values, such as `{"place": "water", "site": [1, 2]}`.
            ids: Only these items.
            offset: How many to skip.
            limit: The most to return.

        Returns:
            The items by id, or in the order of `ids`. A client's have no `source`, which is a path on the server.
        """
        return self._list_items(Scope(dataset, None, split, label, where, ids), offset, limit)

    def count(
        self,
        dataset: str | None = None,
        *,
        split: str | None = None,
        label: str | None = None,
        where: Where | None = None,
    ) -> int:
        """How many items pass the filters, which are those of `items`."""
        return self._count(Scope(dataset, None, split, label, where))

    @abstractmethod
    def column(self, name: str, ids: Sequence[str], dataset: str | None = None) -> list[Any]:
        """The value that each of these items has in one metadata column, or None."""

    @abstractmethod
    def columns(self, dataset: str | None = None, *, most: int = 100) -> dict[str, dict[str, int]]:
        """For each metadata column, its `most` commonest values as text, with how many items have each."""

    def embeddings(
        self,
        dataset: str | None = None,
        backbone: Which = None,
        *,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
    ) -> Embeddings:
        """A dataset's vectors in one space, each checked against its checksum.

        Args:
            dataset: The dataset.
            backbone: A backbone's spec, or its space.
            split: Only this split.
            label: Only items with this label.
            ids: Only these items.

        Returns:
            The rows by id, or in the order of `ids`. Items with no vector in the space are left out, with a warning.

        Raises:
            NotFoundError: One of `ids` has no vector in the space.
        """
        return self._embeddings(Scope(dataset, backbone, split, label, ids=ids))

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
        """The rows of `embeddings`, `batch_size` at a time, all from one version of the dataset."""
        return self._batches(Scope(dataset, backbone, split, label, ids=ids), batch_size)

    @abstractmethod
    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        """A JPEG for each id: the image, or a clip's spectrogram. An item that is only a vector gets None."""

    @abstractmethod
    def media(self, id: str, dataset: str | None = None) -> bytes:
        """The item's file, as it was ingested.

        Raises:
            NotFoundError: The item has no file, or the file has gone or changed.
        """

    @abstractmethod
    def deleted(self, dataset: str | None = None, *, split: str | None = None) -> list[str]:
        """The sorted ids of the items whose file has gone. If all have, their folder has moved, and none count."""

    @abstractmethod
    def picture_range(self, dataset: str | None = None) -> Range | None:
        """The values of black and white in the dataset's pictures of more than 8 bits, if it has any."""

    def with_picture_range(self, data: bytes, dataset: str | None = None) -> bytes:
        """A new file as `media` would give it, so that a value is the same grey as in the dataset's own pictures."""
        span = self.picture_range(dataset) if is_deep(data) else None
        return with_range(data, span) if span else data

    @abstractmethod
    def head(self, backbone: Which = None, *, key: str | None = None, model: str | None = None) -> Head | None:
        """A backbone's own classifier. A space has several if checkpoints that differ only in it were ingested.

        Args:
            backbone: The space. A name stands for that very model's head, and a `Space` for the one ingested last.
            key: A head's `key`, which picks that head. "" picks the first that the space had.
            model: The name of one of the space's models, which picks its head. Any other name is ignored.

        Returns:
            The head, or None where the backbone has none or has never been loaded.

        Raises:
            NotFoundError: There is no such space or key.
        """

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
        """The stored vectors and the head of a user's own model. Nothing is embedded.

        The checkpoint need not have been ingested if another that differs only in its head has. It is read on this
        machine, also where the store is served.

        Args:
            backbone: A spec, or the name of a stored backbone. None where only one fits.
            checkpoint: Other weights for it.
            classes: The names of the head's outputs, in order.
            size: As for `ingest`.
            resize: As for `ingest`.
            mean: As for `ingest`.
            std: As for `ingest`.
            dataset: None where only one has the model's vectors.

        Returns:
            The dataset, the space that holds its vectors from this model, and the model's head.

        Raises:
            NotFoundError: The dataset must first be ingested with this model.
            InputError: The model has no linear head, or the classes do not fit it.
        """
        return self._find_classifier(backbone, checkpoint, classes, Preprocessing.of(size, resize, mean, std), dataset)

    def export(
        self, path: str | Path, dataset: str | None = None, backbone: Which = None, *, split: str | None = None
    ) -> int:
        """Write vectors with their ids, labels, splits, groups and metadata, in a file that `ingest` reads back.

        Args:
            path: The file, ending in .npz or .parquet.
            dataset: The dataset.
            backbone: A backbone's spec, or its space.
            split: Only this split.

        Returns:
            The number of rows written.
        """
        return self._export(Path(path), Scope(dataset, backbone, split))

    @abstractmethod
    def _list_items(self, scope: Scope, offset: int, limit: int | None) -> list[Item]: ...

    @abstractmethod
    def _count(self, scope: Scope) -> int: ...

    @abstractmethod
    def _embeddings(self, scope: Scope) -> Embeddings: ...

    @abstractmethod
    def _batches(self, scope: Scope, size: int) -> Iterator[Embeddings]: ...

    @abstractmethod
    def _find_classifier(
        self,
        backbone: str | None,
        checkpoint: str | Path | None,
        classes: Sequence[str] | None,
        wanted: Preprocessing,
        dataset: str | None,
    ) -> Classifier: ...

    @abstractmethod
    def _export(self, path: Path, scope: Scope) -> int: ...
