"""`store.concepts`: every way to get a bank."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from embedstore.bank import ConceptBank
from embedstore.concepts.cav import Method
from embedstore.concepts.controls import random_bank
from embedstore.concepts.pools import EXAMPLES, cav_bank, label_pools
from embedstore.concepts.text import distinct_words, embed_words
from embedstore.concepts.words import vocabulary
from embedstore.errors import only_choice
from embedstore.spaces import Space

if TYPE_CHECKING:
    from embedstore.store import Store

Backbone = str | Space | None


class Concepts:
    """Builds, saves and finds the banks of one store."""

    def __init__(self, store: "Store") -> None:
        self._store = store

    def names(self, backbone: Backbone = None) -> list[str]:
        return self._store.artifacts.names("bank", None if backbone is None else self._store.space(backbone))

    def get(self, name: str | None = None, backbone: Backbone = None) -> ConceptBank:
        name = name or only_choice("bank", self.names(backbone), "Build one with `embedstore concepts`.")
        bank = ConceptBank.from_artifact(self._store.artifacts.load("bank", name))
        if backbone is not None:
            bank.space.require(self._store.space(backbone), f"the bank {name!r}", "the data")
        return bank

    def save(self, bank: ConceptBank, *, replace: bool = False) -> ConceptBank:
        self._store.artifacts.save("bank", bank.to_artifact(), replace=replace)
        return bank

    def text_vectors(
        self,
        texts: Sequence[str],
        backbone: Backbone = None,
        dataset: str | None = None,
        *,
        templates: Sequence[str] = (),
    ) -> tuple[np.ndarray, np.ndarray]:
        space = self._space(dataset, backbone)
        vectors = embed_words(lambda prompts: self._store.encode_texts(prompts, space), texts, templates)
        return vectors, np.zeros(len(vectors), np.float32)

    def text_center(self, backbone: Backbone = None) -> np.ndarray | None:
        return None

    def from_text(
        self,
        words: Iterable[str],
        *,
        name: str | None = None,
        backbone: Backbone = None,
        dataset: str | None = None,
        templates: Sequence[str] = (),
        replace: bool = False,
        save: bool = True,
    ) -> ConceptBank:
        name, words, space = (
            self._claim(name, "text", replace, save),
            distinct_words(words),
            self._space(dataset, backbone),
        )
        vectors, intercepts = self.text_vectors(words, space, templates=templates)
        bank = ConceptBank(name, tuple(words), vectors, intercepts, space, {"kind": "text"})
        return self.save(bank, replace=replace) if save else bank

    def from_vocabulary(
        self,
        *,
        name: str | None = None,
        backbone: Backbone = None,
        dataset: str | None = None,
        replace: bool = False,
        save: bool = True,
    ) -> ConceptBank:
        name, space = self._claim(name, "vocabulary", replace, save), self._space(dataset, backbone)
        return self.from_text(vocabulary(space.modality), name=name, backbone=space, replace=replace, save=save)

    def from_labels(
        self,
        dataset: str | None = None,
        *,
        name: str | None = None,
        backbone: Backbone = None,
        method: Method = "svm",
        examples: int = EXAMPLES,
        seed: int = 0,
        replace: bool = False,
        save: bool = True,
    ) -> ConceptBank:
        name = self._claim(name, "cav", replace, save)
        data = self._store.embeddings(dataset, backbone).split("train", "val")
        bank = cav_bank(
            data, label_pools(data), name=name, source="labels", method=method, examples=examples, seed=seed
        )
        return self.save(bank, replace=replace) if save else bank

    def random(
        self,
        size: int = 100,
        *,
        name: str | None = None,
        backbone: Backbone = None,
        dataset: str | None = None,
        seed: int = 0,
        replace: bool = False,
        save: bool = True,
    ) -> ConceptBank:
        bank = random_bank(self._space(dataset, backbone), size, seed, self._claim(name, "random", replace, save))
        return self.save(bank, replace=replace) if save else bank

    def _space(self, dataset: str | None, backbone: Backbone) -> Space:
        return self._store.space(backbone) if dataset is None else self._store.resolve(dataset, backbone)[1]

    def _claim(self, name: str | None, stem: str, replace: bool, save: bool) -> str:
        return self._store.artifacts.claim("bank", name, stem, replace=replace) if save else name or stem
