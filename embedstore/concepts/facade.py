"""`store.concepts`: every way to build a bank, and to make one from others."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from embedstore.concepts import exchange, filters
from embedstore.concepts.cav.correction import corrected_bank
from embedstore.concepts.example_banks import ExampleBanks
from embedstore.concepts.options import Saving, Target, TextOptions
from embedstore.concepts.text.anchors import training_sample
from embedstore.concepts.text.lexicon import label_concepts
from embedstore.concepts.word_banks import WordBanks
from embedstore.concepts.words import phrase
from embedstore.core.bank import ConceptBank, unit
from embedstore.core.spaces import Space
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import warn
from embedstore.io.privacy import with_folders

_MOST_RANDOM = 100_000


def random_bank(space: Space, size: int, seed: int = 0, name: str = "random") -> ConceptBank:
    """Gaussian directions of unit length, which mean nothing, to compare real concepts with."""
    if not 1 <= size <= _MOST_RANDOM:
        raise InputError(f"A random bank holds 1 to {_MOST_RANDOM:,} concepts, not {size:,}. Choose another size.")
    vectors = unit(np.random.default_rng(seed).standard_normal((size, space.dim)))
    names = tuple(f"random {number:0{len(str(size))}}" for number in range(1, size + 1))
    return ConceptBank(name, names, vectors, np.zeros(size), space, {"kind": "random", "seed": seed})


class Concepts(WordBanks, ExampleBanks):
    """Builds, saves and finds the banks of one store.

    Every method that makes a bank takes the keywords of `Saving`, and returns the new bank.
    """

    def correct(
        self,
        concept: str,
        positives: Sequence[str] = (),
        negatives: Sequence[str] = (),
        *,
        bank: str | ConceptBank | None = None,
        rename: str | None = None,
        dataset: str | None = None,
        **options: Unpack[Target],
    ) -> ConceptBank:
        """Correct a concept with items that do and do not show it. The more marks, the more they count.

        Args:
            concept: A word or phrase, or with `bank` one of that bank's concepts.
            positives: The ids of items that show it.
            negatives: The ids of items that do not. Either side may be empty.
            bank: The bank that holds the concept. It stays as it is.
            rename: The corrected concept's name. By default it keeps its own.
            dataset: The dataset of the marked items.
            **options: See `Target`.

        Returns:
            A bank of the one corrected concept. With four marks of each kind it has a cross-validated `auroc`.

        Raises:
            NotFoundError: The concept or an id is unknown.
            InputError: No item outside the test split is marked, or one is marked both ways.
        """
        name = self._claim("corrected", options, Target)
        if bank is None:
            dataset, space = self._store.resolve(dataset, options.get("backbone"))
            start = self.from_text([concept], dataset=dataset, backbone=space, save=False)
        else:
            start = self._bank(bank).select([concept])
            dataset, space = self._store.resolve(dataset, options.get("backbone") or start.space)
            start.space.require(space, f"the bank {start.name!r}", f"the dataset {dataset!r}")
        if not (positives or negatives):
            raise InputError("There is nothing to correct the concept with. Mark at least one item.")
        marked = self._store.embeddings(dataset, start.space, ids=sorted({*positives, *negatives}))
        population = training_sample(self._store, start.space, dataset)
        corrected = corrected_bank(start, marked, positives, negatives, population, rename)
        return self._finish(dataclasses.replace(corrected, name=name), options)

    def random(
        self, size: int = 100, *, dataset: str | None = None, seed: int = 0, **options: Unpack[Target]
    ) -> ConceptBank:
        """`size` random directions, to compare a real bank with."""
        space = self._space(dataset, options.get("backbone"))
        return self._finish(random_bank(space, size, seed, self._claim("random", options, Target)), options)

    def from_file(
        self, path: str | Path, *, names: Sequence[str] = (), dataset: str | None = None, **options: Unpack[Target]
    ) -> ConceptBank:
        """Import a bank.

        Args:
            path: A file that `export` wrote, or a pickle of the paper's original code. No code in it is run.
            names: Names for a pickle whose keys are 0, 1, 2 and so on. For a bank of Koh et al.'s 112 attributes of
                CUB, give either those 112 or all 312.
            dataset: Decides the backbone of a pickle, where the store has several.
            **options: See `Target`.

        Raises:
            NotFoundError: The file does not exist.
            InputError: It is not a bank, or belongs to another space.
        """
        path, backbone = Path(path).expanduser(), options.get("backbone")
        if not path.is_file():
            raise NotFoundError(f"There is no file {path}. Give an exported bank (.npz) or a pickle.")
        data = path.read_bytes()
        if exchange.is_exported(data):
            bank = exchange.read_exported(data, path)
            bank = dataclasses.replace(bank, space=with_folders(bank.space, self._store.spaces()))
            if dataset or backbone or not any(space.matches(bank.space) for space in self._store.spaces()):
                bank.space.require(self._space(dataset, backbone), f"the bank in {path}", "the store's data")
        else:
            bank = exchange.read_pickled(data, path, self._space(dataset, backbone), names)
            if backbone is None:
                warn(f"{path.name} does not record its backbone, and is taken to be in {bank.space.name}.")
        return self._finish(dataclasses.replace(bank, name=self._claim(bank.name, options, Target)), options)

    def export(self, bank: str | ConceptBank, path: str | Path) -> None:
        """Write the bank to a .npz file, or its names to a .txt file."""
        exchange.write_bank(self._bank(bank), Path(path).expanduser())

    def merge(self, banks: Iterable[str | ConceptBank], **options: Unpack[Saving]) -> ConceptBank:
        """One bank of several. A second vector of the same name becomes `name (bank)`.

        Raises:
            SpaceMismatchError: The banks are not all in one space.
        """
        parts = [self._bank(bank) for bank in banks]
        if not parts:
            raise InputError("There are no banks to merge. Name two or more.")
        return self._finish(ConceptBank.merge(parts, self._claim("merged", options)), options)

    def filter(
        self,
        bank: str | ConceptBank | None = None,
        *,
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        drop_labels: bool = False,
        min_auroc: float | None = None,
        max_class_similarity: float | None = None,
        max_similarity: float | None = None,
        dataset: str | None = None,
        **options: Unpack[Saving],
    ) -> ConceptBank:
        """A new bank of the concepts that pass.

        Args:
            bank: May be left out where the store has only one.
            keep: Keep only these concepts.
            drop: Leave these out.
            drop_labels: Leave out the dataset's labels, with their synonyms and kinds.
            min_auroc: Leave out CAVs whose held-out AUROC is lower.
            max_class_similarity: Leave out concepts with a higher cosine to a class name.
            max_similarity: Leave out concepts with a higher cosine to an earlier one.
            dataset: Whose labels are meant.
            **options: See `Saving`.

        Raises:
            InputError: No concept would be left.
        """
        bank = self._bank(bank)
        name = self._claim(f"{bank.name}-filtered", options)
        classes = self._classes(dataset, bank.space) if drop_labels or max_class_similarity is not None else []
        if keep:
            bank = bank.select(dict.fromkeys(keep))
        bank = filters.without(bank, drop, "unwanted")
        if drop_labels:
            bank = filters.without(bank, label_concepts(bank, classes), "the task's own labels")
        if min_auroc is not None:
            bank = filters.without(bank, filters.weak(bank, min_auroc), f"under an AUROC of {min_auroc}")
        if max_class_similarity is not None and classes:
            # Class names are embedded as the bank's own words were, or their cosines would mean little.
            bare = not bank.origin.get("centred")
            alike: TextOptions = {"backbone": bank.space, "dataset": dataset, "bare": bare}
            directions = self._embed_words(list(dict.fromkeys(map(phrase, classes))), alike).vectors
            close = filters.close_to(bank, directions, max_class_similarity)
            bank = filters.without(bank, close, f"closer than {max_class_similarity} to a class name")
        if max_similarity is not None:
            repeats = filters.repeats(bank, max_similarity)
            bank = filters.without(bank, repeats, f"closer than {max_similarity} to an earlier concept")
        return self._finish(dataclasses.replace(bank, name=name), options)
