"""The calls of a store, whether it is a folder (`Store`) or is served (`Client`). Each is documented here, once.

Most calls take `dataset` and `backbone`, and either may be left out where only one fits. All of them raise
`NotFoundError` for an unknown name, `InputError` where an omitted name could mean several things, and `StoreError`
where the store cannot be read, written or reached. A write to a read-only store raises `NotAllowedError`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.core.bank import ConceptBank
from embedstore.core.preprocessing import Channels, Size
from embedstore.core.queries import Example, NewLabels, Term, Where, Which
from embedstore.core.records import Artifact, Classifier, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.results import DatasetInfo, IngestResult, Relabelling, Removal, StoreInfo
from embedstore.core.spaces import Space
from embedstore.io.hits import Hits

__all__ = ["ArtifactStore", "VectorStore"]


class ArtifactStore(Protocol):
    """`store.artifacts`: arrays and JSON, saved under a name.

    A kind is a lower-case word such as "bank", "model" or "audit", and needs no registering. A server keeps the kinds
    that it acts on itself ("map", "head", "origin", "index" and "corrections") from its clients.
    """

    def names(self, kind: str, space: Space | None = None) -> list[str]:
        """The sorted names of everything of this kind, or only of what lies in `space`."""

    def describe(self, kind: str) -> list[Artifact]:
        """Everything of this kind, by name, without its arrays."""

    def claim(self, kind: str, name: str | None, stem: str, *, replace: bool = False) -> str:
        """Check a name before long work starts. Nothing is reserved.

        Args:
            kind: What will be saved.
            name: The name that the user wants, or None for a fresh one.
            stem: How a fresh name begins.
            replace: Accept a name that is taken.

        Returns:
            The name to save under.

        Raises:
            ConflictError: The name is taken.
        """

    def save(self, kind: str, artifact: Artifact, *, replace: bool = False, renumber: bool = False) -> str:
        """Save an artifact in one step.

        Args:
            kind: What it is.
            artifact: Its name, space, JSON and arrays.
            replace: Overwrite what has that name.
            renumber: Nobody chose the name, so take the next free one if other work has taken it since `claim`.

        Returns:
            The name that it was saved under.

        Raises:
            ConflictError: Its name is taken, and neither option is set.
        """

    def load(self, kind: str, name: str) -> Artifact:
        """The artifact with its arrays, checked against its checksum."""

    def remove(self, kind: str, name: str) -> None:
        """Remove an artifact."""


class VectorStore(Protocol):
    """Datasets, their vectors and saved artifacts. `StoreLike` adds the concept banks that are built on these.

    Attributes:
        path: The folder, bucket or address.
        artifacts: The saved banks, models and audits.
    """

    path: str
    artifacts: ArtifactStore

    @property
    def writable(self) -> bool:
        """Whether the store accepts writes."""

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
        """Embed a folder, manifest or known dataset, or import ready vectors. Only new content is embedded.

        A client uploads the files, which the store then keeps. Its `backbone` must be one that the store holds.

        Args:
            source: A path, or what a reader returned.
            dataset: The name to store it under. The default is the source's own.
            backbone: A spec such as "timm:resnet18.a1_in1k", or a loaded backbone. The default is the stored one.
            checkpoint: A file of weights for that architecture.
            layer: The layer to read, in place of the head's input.
            classes: The names of the head's outputs, in order.
            size: The pixels that the model takes, as 96 or (96, 128). This and the next three default to what the
                checkpoint says, then to what the store knows of it, then to the architecture's own.
            resize: "crop", "squash", or the short side from which the centre is cropped.
            mean: What is taken from pixels between 0 and 1: one number, or one for each channel.
            std: What they are then divided by.
            precision: "float32", or a faster and less exact one such as "int8".
            strict: Stop at the first item that cannot be read, and leave the dataset as it was.
            prune: Remove the items that the source no longer has.
            replace: Overwrite items of another source that have the same ids.
            retry_failed: Try again the unchanged files that could not be decoded before.
            seed: The seed of the automatic test split. None keeps the dataset's.
            test_size: The share to hold out where the source has no test split. None keeps the dataset's.
            engine: "local", or "ray" to embed in Ray's workers.
            ray_address: A running Ray cluster.
            ray_workers: How many workers Ray starts.
            **read_options: The fields of `ReadOptions`.

        Returns:
            How many items were embedded and reused, and which were left out.

        Raises:
            InputError: The source cannot be read.
            ConflictError: The source would overwrite other items, or seems unrelated to the dataset of its name.
            BackboneError: The backbone does not load.
            NotAllowedError: On a client, an option needs the server's own disk.
        """

    def derive(self, name: str, dataset: str | None, items: Iterable[Item], *, replace: bool = False) -> None:
        """Save some items of a dataset as a new dataset. Nothing is embedded or copied.

        Args:
            name: The new dataset.
            dataset: The dataset that has the items.
            items: Its items, with the labels, splits, groups and metadata that they are to have.
            replace: Overwrite a dataset of that name. A server does so only where that one was derived too.

        Raises:
            ConflictError: The name is taken.
        """

    # What is stored

    def info(self) -> StoreInfo:
        """The store's format, datasets, backbones, banks, models and audits, as plain data."""

    def datasets(self, name: str | None = None) -> list[DatasetInfo]:
        """Every dataset, by name. Given a `name`, only that one is read, and the list is empty if there is none."""

    def spaces(self, *, cached: bool = False) -> list[Space]:
        """The spaces that datasets lie in. `cached` adds the others, such as those that `embed_items` made."""

    def space(self, backbone: Which = None) -> Space:
        """The stored space of a backbone."""

    def resolve(self, dataset: str | None = None, backbone: Which = None) -> tuple[str, Space]:
        """The dataset and the space that these arguments mean.

        Raises:
            SpaceMismatchError: The dataset has no vectors from that backbone.
        """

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

    def count(
        self,
        dataset: str | None = None,
        *,
        split: str | None = None,
        label: str | None = None,
        where: Where | None = None,
    ) -> int:
        """How many items pass the filters, which are those of `items`."""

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

    def thumbnails(self, ids: Sequence[str], dataset: str | None = None) -> list[bytes | None]:
        """A JPEG for each id: the image, or a clip's spectrogram. An item that is only a vector gets None."""

    def media(self, id: str, dataset: str | None = None) -> bytes:
        """The item's file, as it was ingested.

        Raises:
            NotFoundError: The item has no file, or the file has gone or changed.
        """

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

    # Embedding without adding items

    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        """The backbone of a stored space, which stays loaded. Pass a `Backbone` to supply one that no spec can load.

        Raises:
            BackboneError: It does not load.
            SpaceMismatchError: It now has other weights than those that made the stored vectors.
            NotAllowedError: It would run code that the store names, or only the server has its files.
        """

    def embed(
        self, source: str | Path | Source, backbone: Which = None, **read_options: Any
    ) -> tuple[Embeddings, list[Failure]]:
        """Embed files without storing them. Content that the space holds is not embedded again.

        Args:
            source: A file, folder or manifest.
            backbone: A stored backbone's spec, or its space.
            **read_options: The fields of `ReadOptions`.

        Returns:
            The vectors, and the items that could not be read.
        """

    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray:
        """A vector for each encoded image or clip.

        Raises:
            MediaError: One of them cannot be decoded.
        """

    def embed_items(self, ids: Sequence[str], dataset: str | None = None, *, backbone: str) -> Embeddings:
        """Embed some stored items with another backbone. The store caches the vectors by content.

        A server runs only the backbones that it holds and the default ones. A client runs any other on its own
        machine, from the items' files, and those vectors are not cached.

        Args:
            ids: The items. An empty list gives just the space.
            dataset: Their dataset.
            backbone: Any backbone's spec.

        Returns:
            The rows in the order of `ids`, less the items whose file has gone. `encode_texts` accepts their `space`.

        Raises:
            BackboneError: The backbone does not load.
        """

    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        """A vector for each text, from the space's own text encoder. A text that was seen before loads no model.

        Raises:
            BackboneError: The backbone has no text encoder. `concepts.text_vectors` works in any space.
        """

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        """Vectors from a text encoder of your own. A store caches them on disk, and a client in memory.

        Args:
            encoder: A name that only this encoder has.
            texts: The texts.
            compute: Gives the vectors of those texts that are not cached.

        Returns:
            A vector for each text.
        """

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
        """Find the top items for a text, a concept, an example, or a weighted sum of texts and examples.

        Args:
            text: A word or phrase, ranked by cosine.
            concept: A concept of a bank, ranked by its feature.
            like: A stored item's id, a file, a file's bytes or a vector, ranked by cosine.
            terms: Weighted texts and examples, alone or added to one of the above, which has weight 1. Each term's
                scores are first scaled to the same spread, so that equal weights count equally.
            without: Texts that lower an item's rank, as terms of weight -0.5 do.
            k: How many items.
            dataset: The dataset.
            backbone: A backbone's spec, or its space.
            bank: The bank of `concept`, where several have it.
            split: Only this split.
            label: Only items with this label.
            where: Only items with these metadata values, as for `items`.
            exact: Use no approximate index.

        Returns:
            A list of hits, the best first, which a notebook shows as pictures.

        Raises:
            InputError: There is nothing to search for, or more than one of `text`, `concept` and `like`.
            BackboneError: Text cannot be compared with these vectors.
        """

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
        """Find the top items of every concept of a bank, in one exact pass.

        Args:
            bank: A saved bank's name, or any bank in the dataset's space.
            k: How many items for each concept.
            lowest: Take the items with the lowest feature.
            dataset: The dataset.
            split: Only this split.
            label: Only items with this label.

        Returns:
            The hits of each concept, the most extreme first.

        Raises:
            SpaceMismatchError: The bank and the dataset are in different spaces.
        """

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
        """Find the concepts nearest to one text, concept or example.

        Args:
            text: A word or phrase.
            concept: A concept of a bank.
            like: A stored item's id, a file, a file's bytes or a vector.
            k: How many concepts.
            dataset: The dataset of `like`.
            backbone: A backbone's spec, or its space.
            bank: Look only in this bank. The default is every bank of the space.

        Returns:
            The concepts by cosine, the nearest first.
        """

    # Correcting labels

    def relabel(self, labels: NewLabels, dataset: str | None = None) -> Relabelling:
        """Give some items other labels, in one step that can be undone. Splits and vectors stay as they are.

        A later ingest keeps a corrected label for as long as the source still has the old one.

        Args:
            labels: For each item's id, its new label, or a list of all its new labels.
            dataset: The dataset.

        Returns:
            The changes, and the number by which to undo them. Items that had those labels already are left out.
        """

    def undo_relabel(self, number: int | None = None, dataset: str | None = None) -> Relabelling:
        """Take back one call of `relabel`.

        Args:
            number: Which one. The default is the latest.
            dataset: The dataset.

        Returns:
            The changes that were taken back.

        Raises:
            ConflictError: A later call changed one of those items again.
        """

    def relabellings(self, dataset: str | None = None) -> list[Relabelling]:
        """The calls of `relabel` that are still in effect, oldest first."""

    def export_label_changes(self, path: str | Path, dataset: str | None = None) -> int:
        """Write a .csv file with the `id`, `old_label` and `label` of each relabelled item, and return how many."""

    # Removing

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
        """Remove one thing, with the content that nothing else uses. Your own files are never touched.

        Args:
            dataset: A dataset, or the one that `ids` or `backbone` belongs to.
            ids: Some of its items.
            backbone: A backbone's vectors, from `dataset` or else from the whole store.
            bank: A bank. Models keep their own copy of it.
            model: A model.
            audit: An audit.

        Returns:
            What was removed.

        Raises:
            ConflictError: A dataset, bank or model depends on the backbone.
            NotAllowedError: A client named data. It may remove only banks, models and audits.
        """
