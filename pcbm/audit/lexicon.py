"""The words that an audit may use, and how well each fits an item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import compress
from typing import Self

import numpy as np
import yaml

from embedstore.concepts import Word, label_words, phrase, vocabulary_entries
from embedstore.core import ConceptBank, unit
from pcbm.core.scaling import spread

# Scores are in standard deviations of an item's scores over all words, so that these hold for any describer.
SHOWN = 1.28  # an item shows the tenth of the words that fit it best
FAINT = SHOWN / 2  # is enough for one of the few shipped contrasts
CLEAR = 2.0  # by how much a word must fit one side better than the other

_PEOPLE, SCENES = "people contrast", "scene contrast"  # topics for the two lists of contrasts.yaml
_OF_PEOPLE = ("people", "the body")  # the vocabulary's guesses at trades and looks
_OF_ANY_PICTURE = (SCENES, "kinds of picture")
_A_PERSON = ("man", "woman", "child", "baby")
_PORTRAIT = 1.75  # the score for one of those words from which a picture is mainly of a person
_SAME_MEANING = 0.5  # the cosine from which a contrast is that of the classes, as man and woman are of male and female
_SAMPLE = 500  # items are enough for a mean or a median

Embed = Callable[[list[str]], ConceptBank]


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Words as directions in the describer's space. The last column of each is its intercept."""

    names: tuple[str, ...]
    directions: np.ndarray
    topics: np.ndarray
    own: np.ndarray  # marks the user's words
    parts: frozenset[str]  # a picture that lacks "bodywork" mostly just shows its car from afar
    withheld: np.ndarray  # marks words that name no slice, such as the classes' like: a husky is not a dog "with wolf"
    contrasts: list[tuple[int, int | None]]
    classes: np.ndarray  # the direction of each class's name

    @classmethod
    def of(cls, bank: ConceptBank, embed: Embed, own: Sequence[str | Word], classes: Sequence[str]) -> Self:
        """From the vocabulary's bank, which has the user's words too, and a way to embed more."""
        modality = bank.space.modality
        entries = vocabulary_entries(modality, own)
        topic_of = {word.name: word.topic for word in entries}
        sides = _contrast_sides() if modality == "image" else []
        labels = [phrase(label) or label for label in classes]
        more = embed(list(dict.fromkeys([*labels, *(one for *_, phrases in sides for one in phrases)])))
        words, named = _directions(bank), np.array([mean_direction(more, [label]) for label in labels])

        names = (*bank.names, *(name for _, name, _ in sides))
        topics = np.array([*map(topic_of.__getitem__, bank.names), *(topic for topic, *_ in sides)])
        is_own = np.isin(names, [word if isinstance(word, str) else word.name for word in own])
        exact = np.isin(names, [word for label in classes for word in label_words(label, modality)])
        homes = {*topics[exact], *topics[(words[:, :-1] @ named[:, :-1].T).argmax(axis=0)]}
        pairs = [(at, at + 1) for at in range(len(bank), len(names), 2)]
        directions = np.vstack([words, *(mean_direction(more, phrases) for *_, phrases in sides)])
        withheld, between = np.isin(topics, list(homes)), unit((named - named.mean(axis=0))[:, :-1])
        if bank.origin.get("map"):  # among thousands of words, a text map always finds a wrong one that fits
            withheld[: len(bank)] = True
        for first, second in pairs:
            difference = unit((directions[[first]] - directions[[second]])[:, :-1])
            withheld[[first, second]] = np.abs(between @ difference.T).max() >= _SAME_MEANING
        return cls(
            names=names,
            directions=directions,
            topics=topics,
            own=is_own,
            parts=frozenset(word.name for word in entries if word.role == "part") - set(compress(names, is_own)),
            withheld=withheld,
            contrasts=[*pairs, *((int(at), None) for at in np.flatnonzero(is_own))],
            classes=named,
        )

    def fitting(self, *, people: bool) -> np.ndarray:
        """Marks the words for pictures of people, which are only for what is plainly visible, or for other pictures."""
        topics = (
            np.isin(self.topics, (_PEOPLE, *_OF_ANY_PICTURE))
            if people
            else ~np.isin(self.topics, (_PEOPLE, *_OF_PEOPLE))
        )
        return topics & np.array(list(map(bool, self.names)))

    def allowed(self, *, people: bool) -> np.ndarray:
        """Marks the words that may name a slice."""
        return self.own | (self.fitting(people=people) & ~self.withheld)


def _contrast_sides() -> list[tuple[str, str, list[str]]]:
    """The topic, name and phrases of each contrast's first side, and then of its second."""
    lists = yaml.safe_load(files("pcbm.audit.sources").joinpath("contrasts.yaml").read_text("utf-8"))
    topics = {"people": _PEOPLE, "scenes": SCENES}
    return [
        (topics[kind], name, pair[name]) for kind, contrasts in lists.items() for pair in contrasts for name in pair
    ]


def _directions(bank: ConceptBank) -> np.ndarray:
    return np.column_stack([bank.vectors, bank.intercepts]).astype(np.float32)


def mean_direction(bank: ConceptBank, phrases: Sequence[str]) -> np.ndarray:
    """Of those of the phrases that a bank has."""
    total = _directions(bank)[[bank.index(one) for one in phrases if one in bank]].sum(axis=0)
    return total / max(float(np.linalg.norm(total[:-1])), 1e-12)


@dataclass(frozen=True, eq=False)
class Descriptions:
    """How well each word fits each described item."""

    lexicon: Lexicon
    described: np.ndarray  # a mask over the audited items
    vectors: np.ndarray  # of the described items

    @cached_property
    def _points(self) -> np.ndarray:
        """Each item, scaled so that its scores for all words have a standard deviation of 1."""
        points, words = unit(np.column_stack([self.vectors, np.ones(len(self.vectors), np.float32)])), self._words
        variances = np.einsum("ij,ij->i", points @ (words.T @ words / len(words)), points)
        return points / np.sqrt(np.maximum(variances, 1e-12))[:, None]

    @cached_property
    def _words(self) -> np.ndarray:
        return self.lexicon.directions - self.lexicon.directions.mean(axis=0)

    def along(self, rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The scores of described items, given by a mask or by their rows, for any directions."""
        positions = (np.cumsum(self.described) - 1)[rows]
        return self._points[positions] @ (directions - self.lexicon.directions.mean(axis=0)).T

    def scores(self, rows: np.ndarray, words: Sequence[int] | slice = slice(None)) -> np.ndarray:
        return self.along(rows, self.lexicon.directions[words])

    def show_people(self, rows: np.ndarray) -> bool:
        words = [at for at, name in enumerate(self.lexicon.names) if name in _A_PERSON]
        return bool(words) and bool(np.median(self.scores(some(rows), words).max(axis=1)) >= _PORTRAIT)


def some(rows: np.ndarray) -> np.ndarray:
    return rows[spread(len(rows), _SAMPLE)]
