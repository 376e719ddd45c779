"""The words that an audit may use, and how each relates to the classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from embedstore.concepts import Word, label_words, vocabulary_entries
from embedstore.core import ConceptBank, unit

# The vocabulary's topics for what surrounds a thing, as against the thing itself and its parts.
SETTINGS = (
    "light and weather",
    "water and shores",
    "landscapes",
    "towns and roads",
    "indoor settings",
    "marks of the picture itself",
)
_LIKENESS = 0.3  # the cosine from which a word of a class's own topic is a way to name that class


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words as directions in the describer's space."""

    names: tuple[str, ...]
    vectors: np.ndarray  # words × dim
    intercepts: np.ndarray
    kinds: Mapping[int, frozenset[int]]  # for each broad word, such as "person", its kinds at any depth
    naming: Mapping[str, frozenset[str]]  # for each class, the words that only name it
    exact: Mapping[str, frozenset[str]]  # those of them that the vocabulary lists as its synonyms and kinds
    setting: np.ndarray  # marks words for what surrounds the thing that is classified, and the user's words
    own: np.ndarray  # marks the user's words

    @cached_property
    def names_a_class(self) -> np.ndarray:
        return np.isin(self.names, list(set().union(*self.naming.values()))) & ~self.own

    @classmethod
    def of(cls, bank: ConceptBank, own: Sequence[str | Word], classes: Sequence[str], class_names: np.ndarray) -> Self:
        """From a bank of the vocabulary and the user's `own` words. `class_names` is classes × dim."""
        modality, names = bank.space.modality, np.array(bank.names)
        entries = {word.name: word for word in vocabulary_entries(modality, own)}
        words = [entries.get(name, Word(name)) for name in bank.names]
        kinds = _kinds(words)
        vectors, intercepts = _with_kinds(*bank.affine(), kinds)
        is_own = np.isin(names, [word if isinstance(word, str) else word.name for word in own])

        topics = np.array([word.topic for word in words])
        distinct = np.unique(topics[~is_own])
        centres = unit(np.array([vectors[topics == topic].mean(axis=0) for topic in distinct]))
        homes = distinct[(class_names @ centres.T).argmax(axis=1)]

        # A label that the vocabulary lacks is still named by the words of its topic that are nearest to it.
        likeness = vectors @ unit(class_names).T
        nearest = np.where(likeness.max(axis=1) >= _LIKENESS, likeness.argmax(axis=1), -1)
        exact = {label: frozenset(label_words(label, modality)) for label in classes}
        naming = {
            label: exact[label].union(names[(nearest == at) & (topics == homes[at])].tolist())
            for at, label in enumerate(classes)
        }
        setting = np.isin(topics, SETTINGS) & ~np.isin(topics, homes)  # unless the classes are settings themselves
        return cls(bank.names, vectors, intercepts, kinds, naming, exact, setting | is_own, is_own)


def _kinds(words: Sequence[Word]) -> dict[int, frozenset[int]]:
    positions, kinds = {word.name: at for at, word in enumerate(words)}, dict[int, set[int]]()
    for at, word in enumerate(words):
        pending = list(word.broader)
        while pending:
            broader = positions.get(pending.pop(), at)
            if broader != at and at not in kinds.setdefault(broader, set()):
                kinds[broader].add(at)
                pending += words[broader].broader
    return {broader: frozenset(members) for broader, members in kinds.items()}


def _with_kinds(
    vectors: np.ndarray, intercepts: np.ndarray, kinds: Mapping[int, frozenset[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Captions say "man" or "cyclist" more often than "person", so a word becomes the mean of itself and its kinds."""
    own = np.column_stack([vectors, intercepts])
    merged = own.copy()
    for broader, members in kinds.items():
        mean = own[[broader, *members]].mean(axis=0)
        merged[broader] = mean / max(float(np.linalg.norm(mean[:-1])), 1e-12)
    return merged[:, :-1], merged[:, -1]
