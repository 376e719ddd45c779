"""The calls that embed and search, and add nothing to a dataset."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.core.bank import ConceptBank
from embedstore.core.queries import Example, Scope, Search, Term, Where, Which, require_one_subject
from embedstore.core.records import ConceptHit, Embeddings, Failure, Hit, Source
from embedstore.ingest.ranges import scaled_to
from embedstore.io.hits import Hits
from embedstore.protocol.contents import Contents
from embedstore.readers.detect import absolute_items, as_source


class Queries(Contents):
    @abstractmethod
    def load_backbone(self, backbone: Which | Backbone = None) -> Backbone:
        """The backbone of a stored space, which stays loaded. Pass a `Backbone` to supply one that no spec can load.

        Raises:
            BackboneError: It does not load.
            SpaceMismatchError: It now has other weights than those that made the stored vectors.
            NotAllowedError: It would run code that the store names, or only the server has its files.
        """

    def embed(
        self, source: str | Path | Source, backbone: Which = None, *, dataset: str | None = None, **read_options: Any
    ) -> tuple[Embeddings, list[Failure]]:
        """Embed files without storing them. Content that the space holds is not embedded again.

        Args:
            source: A file, folder or manifest.
            backbone: A stored backbone's spec, or its space.
            dataset: Whose `picture_range` the files get. By default, that of a dataset in the space.
            **read_options: The fields of `ReadOptions`.

        Returns:
            The vectors, and the items that could not be read.
        """
        source = as_source(source, read_options)
        if dataset:
            source = replace(source, items=scaled_to(partial(self.picture_range, dataset), absolute_items(source)))
        return self._embed(source, backbone)

    @abstractmethod
    def embed_media(self, datas: Sequence[bytes], backbone: Which = None) -> np.ndarray:
        """A vector for each encoded image or clip.

        Raises:
            MediaError: One of them cannot be decoded.
        """

    @abstractmethod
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

    @abstractmethod
    def encode_texts(self, texts: Sequence[str], backbone: Which = None) -> np.ndarray:
        """A vector for each text, from the space's own text encoder. A text that was seen before loads no model.

        Raises:
            BackboneError: The backbone has no text encoder. `concepts.text_vectors` works in any space.
        """

    @abstractmethod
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
        wanted = Search.of(text, concept, like, terms, without, bank)
        return self._search(wanted, k, Scope(dataset, backbone, split, label, where), exact)

    def top_items(
        self,
        bank: str | ConceptBank | None = None,
        *,
        k: int = 10,
        lowest: bool = False,
        dataset: str | None = None,
        split: str | None = None,
        label: str | None = None,
        exact: bool = False,
    ) -> dict[str, list[Hit]]:
        """Find the top items of every concept of a bank, in one pass. It is exact unless the dataset has an index.

        Args:
            bank: A saved bank's name, or any bank in the dataset's space.
            k: How many items for each concept.
            lowest: Take the items with the lowest feature.
            dataset: The dataset.
            split: Only this split.
            label: Only items with this label.
            exact: Use no approximate index.

        Returns:
            The hits of each concept, the most extreme first.

        Raises:
            SpaceMismatchError: The bank and the dataset are in different spaces.
        """
        return self._top_items(bank, k, lowest, Scope(dataset, None, split, label), exact)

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
        require_one_subject(text, concept, like)
        return self._similar(text, concept, like, k, Scope(dataset, backbone), bank)

    @abstractmethod
    def _embed(self, source: Source, backbone: Which) -> tuple[Embeddings, list[Failure]]: ...

    @abstractmethod
    def _search(self, wanted: Search, k: int, scope: Scope, exact: bool) -> Hits: ...

    @abstractmethod
    def _top_items(
        self, bank: str | ConceptBank | None, k: int, lowest: bool, scope: Scope, exact: bool
    ) -> dict[str, list[Hit]]: ...

    @abstractmethod
    def _similar(
        self, text: str | None, concept: str | None, like: Example | None, k: int, scope: Scope, bank: str | None
    ) -> list[ConceptHit]: ...
