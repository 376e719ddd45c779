"""Which words may explain which class: what is known of it, as far as its items bear that out.

A word that merely fits a class's items is no reason, since every look-alike fits too. So the table of properties
proposes, and the items decide.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import yaml

from embedstore.concepts import Knowledge, Properties, stems, vocabulary_entries
from embedstore.core import ConceptBank, Embeddings
from pcbm.model.fitting.concepts import SHOWING_ITEMS

# A word's fit to an item is in standard deviations of that item's scores for all words, so these suit any encoder.
_POSSIBLE, _SHOWN, _PLAIN = 0.43, 0.84, 1.28  # it is in the best third, fifth and tenth of the words
_APART = 1.2  # a word sets a class apart if it fits that much better than it fits the other classes
# A backdrop must be among the settings that lead most. Mapped words only compare items, so they need to lead more.
_LEADING_SETTINGS, _LEADING_MAPPED = 12, 3
_AROUND = 0.9  # less for a backdrop: a false one can be seen through, but a missing one hides a shortcut
_LIKELIEST_NOUNS, _AGREEING_NOUNS = 5, 2  # an unknown class has the properties that its likeliest nouns agree on
_FEWEST_REASONS = 3
_ITEMS_A_CLASS = 200
_OWN_ROLES = ("part", "look", "pose")


@dataclass(frozen=True)
class Reasons:
    roles: dict[str, dict[str, str]]  # by class: the words that may explain it, each with its role
    words: ConceptBank  # the vocabulary, with the properties that it lacked
    recognised: dict[str, str]  # the classes that are known only by their items, with the noun that fits those best
    wordless: list[str]  # the classes that true words cannot set apart


def find_reasons(
    vocabulary: ConceptBank,
    embed: Callable[[list[str]], ConceptBank],
    data: Embeddings,
    classes: Sequence[str],
    knowledge: Knowledge,
    attributes: Mapping[str, Sequence[str]],
    seed: int,
) -> Reasons:
    """Propose words for each class, and keep those that its training items show.

    Args:
        vocabulary: a bank of the built-in words.
        embed: gives the vocabulary with these words and all earlier ones added, as far as they can be had.
        data: the training items.
        classes: their labels.
        knowledge: the table of properties.
        attributes: what the dataset itself says is true of each class.
        seed: draws the items that are looked at.
    """
    lexicon = _Lexicon(vocabulary, knowledge)
    judges = _judges(lexicon, data, classes, seed)
    senses = {label: knowledge.of(label) for label in classes}
    listed = [word for words in attributes.values() for word in words]
    words = embed([*_words_of(sense for found in senses.values() for sense in found), *listed])
    known = {label: judges[label].borne_out(senses[label], words) for label in classes}
    own = {label: [*known[label].own, *judges[label].shown(attributes.get(label, ()), words)] for label in classes}

    lacking = [label for label in classes if len(own[label]) < _FEWEST_REASONS]
    guesses = {label: guess for label in lacking if (guess := judges[label].recognised())}
    words = embed(_words_of(guesses.values()))
    for label, guess in guesses.items():
        known[label] = judges[label].borne_out([guess], words)
        own[label] += known[label].own

    # The table says the same of every kind of sparrow, so its words cannot tell one from another.
    senses |= {label: [guess] for label, guess in guesses.items()}
    said = {label: frozenset([*_words_of(senses[label]), *attributes.get(label, ())]) for label in classes}
    sharing, roles, wordless = Counter(said.values()), {}, []
    for label, judge in judges.items():
        if len(own[label]) < _FEWEST_REASONS or sharing[said[label]] > 1:
            wordless.append(label)
        found = own[label] if len(own[label]) >= _FEWEST_REASONS else [*own[label], *judge.looks()]
        around = judge.surroundings(known[label].settings, words)
        roles[label] = dict.fromkeys(around, "setting") | {word: lexicon.own_role(word) for word in found}
    recognised = {label: guess.noun for label, guess in guesses.items() if not knowledge.of(label)}
    return Reasons(roles, words, recognised, wordless)


def _words_of(senses: Iterable[Properties]) -> list[str]:
    return [word for sense in senses for word in (*sense.own, *sense.settings)]


def _directions(bank: ConceptBank) -> np.ndarray:
    """With the intercept as a last column."""
    return np.column_stack(bank.affine())


class _Lexicon:
    """The vocabulary's words as directions, with a mask for each use that they have here."""

    def __init__(self, vocabulary: ConceptBank, knowledge: Knowledge) -> None:
        modality = vocabulary.space.modality
        self.knowledge, self.names, self.directions = knowledge, np.array(vocabulary.names), _directions(vocabulary)
        self.centre = self.directions.mean(axis=0)
        self._role = {word.name: word.role or "" for word in vocabulary_entries(modality)}
        roles = np.array([self._role.get(name, "") for name in vocabulary.names])
        self.settings, self.things, self.looks = (roles == role for role in ("setting", "thing", "look"))
        described = [bool(knowledge.of(name, exact=True)) for name in vocabulary.names]
        self.nouns = (self.things | self.settings) & described
        listed = yaml.safe_load(files("pcbm.training").joinpath("backdrops.yaml").read_text("utf-8"))
        self.backdrops = np.isin(self.names, listed[modality])
        self.leading = _LEADING_MAPPED if vocabulary.origin.get("map") else _LEADING_SETTINGS

    def own_role(self, word: str) -> str:
        return role if (role := self._role.get(word, "")) in _OWN_ROLES else "look"


@dataclass(frozen=True, eq=False)
class _Judge:
    """How well words fit one class. Items are scaled so that their scores for all words have a deviation of 1."""

    label: str
    lexicon: _Lexicon
    items: np.ndarray
    mean: np.ndarray
    others: np.ndarray  # the mean of the other classes

    def borne_out(self, senses: Sequence[Properties], words: ConceptBank) -> Properties:
        """The properties that the items show. Of a noun's several senses, the one counts that they show most."""
        support = {sense: len(self.shown(sense.own, words, _SHOWN)) for sense in senses}
        best = max(support, key=support.__getitem__, default=None)
        if best is None or not support[best]:  # the name means something else here
            return Properties(self.label, (), ())
        return Properties(best.noun, tuple(self.shown(best.own, words)), best.settings)

    def shown(self, names: Iterable[str], words: ConceptBank, least: float = _POSSIBLE) -> list[str]:
        held = self._usable(names, words)
        return held and np.array(held)[self._showing(_directions(words.select(held)), least)].tolist()

    def surroundings(self, usual: Sequence[str], words: ConceptBank) -> list[str]:
        """The `usual` settings that the items really show, and any plain backdrop that stands out.

        Every horse brings a saddle to mind. So a usual setting must still show without what it shares with the word
        that names the class's subject best.
        """
        lexicon, (fit, lead) = self.lexicon, self._fit(self.lexicon.directions)
        least = np.sort(lead[lexicon.settings])[-lexicon.leading :].min(initial=np.inf)
        backdrops = lexicon.names[lexicon.backdrops & (fit >= _PLAIN) & (lead >= max(least, _AROUND))].tolist()
        if held := self._usable(usual, words):
            subject = lexicon.directions[np.argmax(np.where(lexicon.things, fit + lead, -np.inf))]
            settings = _directions(words.select(held))
            settings -= np.outer(np.maximum(settings[:, :-1] @ subject[:-1], 0), subject)
            held = np.array(held)[self._showing(settings, _SHOWN)].tolist()
        return [*held, *self._usable(backdrops, words)]

    def looks(self) -> list[str]:
        """The colours, textures and shapes that set the class apart."""
        return list(self.lexicon.names[self.lexicon.looks & self._standing_out()].tolist())

    def recognised(self) -> Properties | None:
        """What the nouns that fit the class best have in common, where any sets it apart."""
        lexicon = self.lexicon
        likely = np.flatnonzero(lexicon.nouns & self._standing_out())
        ranked = likely[np.argsort(-np.add(*self._fit(lexicon.directions[likely])))]
        nouns = lexicon.names[ranked[:_LIKELIEST_NOUNS]].tolist()
        senses = [lexicon.knowledge.of(noun, exact=True) for noun in nouns]

        def agreed(lists: Iterable[Iterable[str]]) -> tuple[str, ...]:
            votes = Counter(word for words in lists for word in dict.fromkeys(words))
            return tuple(word for word, count in votes.items() if count >= min(_AGREEING_NOUNS, len(nouns)))

        own = agreed([word for sense in noun for word in sense.own] for noun in senses)
        settings = agreed([word for sense in noun for word in sense.settings] for noun in senses)
        return Properties(nouns[0], own, settings) if nouns else None

    def _usable(self, names: Iterable[str], words: ConceptBank) -> list[str]:
        """A word that contains the class's name would detect the class, whatever else it says."""
        name = set(stems(self.label))
        return [word for word in dict.fromkeys(names) if word in words and not name <= set(stems(word))]

    def _fit(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's mean fit to the class, and by how much that exceeds its fit to the other classes."""
        fit, rest = (words @ mean - self.lexicon.centre @ mean for mean in (self.mean, self.others))
        return fit, fit - rest

    def _standing_out(self) -> np.ndarray:
        fit, lead = self._fit(self.lexicon.directions)
        return (fit >= _PLAIN) & (lead >= _APART)

    def _showing(self, words: np.ndarray, least: float) -> np.ndarray:
        """Marks the words that a fair share of the items show, and that fit the class better than the others."""
        showing = np.count_nonzero(self.items @ (words - self.lexicon.centre).T >= least, axis=0)
        return np.asarray((showing >= SHOWING_ITEMS * len(self.items)) & (self._fit(words)[1] > 0))


def _judges(lexicon: _Lexicon, data: Embeddings, classes: Sequence[str], seed: int) -> dict[str, _Judge]:
    members: dict[str, list[int]] = {label: [] for label in classes}
    for row in np.random.default_rng(seed).permutation(len(data)).tolist():
        for label in data.labels[row]:
            if label in members and data.splits[row] == "train" and len(members[label]) < _ITEMS_A_CLASS:
                members[label].append(row)
    centred, items = lexicon.directions - lexicon.centre, {}
    covariance = centred.T @ centred / len(centred)
    for label, rows in members.items():
        points = np.column_stack([data.vectors[rows], np.ones(len(rows), np.float32)])
        items[label] = points / np.sqrt(np.maximum(((points @ covariance) * points).sum(axis=1), 1e-12))[:, None]
    means = {label: own.sum(axis=0) / max(len(own), 1) for label, own in items.items()}
    total, rest = np.sum(list(means.values()), axis=0), max(len(classes) - 1, 1)
    return {label: _Judge(label, lexicon, items[label], mean, (total - mean) / rest) for label, mean in means.items()}
