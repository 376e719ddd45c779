"""Which words may explain which class: what is known of it, as far as its items bear that out.

A word that merely fits a class's items is no reason, since every look-alike fits too. So the table of properties
proposes, and the items decide.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import chain

import numpy as np
import yaml

from embedstore.concepts import Knowledge, Properties, stems, vocabulary_entries
from embedstore.core import ConceptBank, Embeddings
from pcbm.model.fitting.concepts import SHOWING_ITEMS
from pcbm.training.repeats import without_repeats

# A word's fit to an item is in standard deviations of that item's scores for all words, so these suit any encoder.
_POSSIBLE, _SHOWN, _PLAIN = 0.43, 0.84, 1.28  # it is in the best third, fifth and tenth of the words
_APART = 1.2  # a word sets a class apart if it fits that much better than it fits the other classes
_MARKED = 0.4  # less for a word that is known of the class's broader term, or of what the class was taken for
# A backdrop must be among the settings that lead most. Mapped words only compare items, so they need to lead more.
_LEADING_SETTINGS, _LEADING_MAPPED = 12, 3
_AROUND = 0.9  # less for a backdrop: a false one can be seen through, but a missing one hides a shortcut
_LIKELIEST_NOUNS, _NEARLY = 5, 0.8  # an unknown class is judged by the nouns that fit it nearly as well as the best
_FEWEST_REASONS = 3
_COMMON = 2 / 3  # what more of the classes have, as all birds have a beak, is no reason for any one of them
_ITEMS_A_CLASS = 200
_LOOKS_OF_THINGS = ("materials", "condition", "surfaces and finishes")  # a green bird is not "green glass" or "unripe"
_OWN_ROLES = ("part", "look", "pose")


@dataclass(frozen=True)
class Reasons:
    roles: dict[str, dict[str, str]]  # by class: the words that may explain it, each with its role
    words: ConceptBank  # the vocabulary, with the properties that it lacked
    recognised: dict[str, str]  # the classes that are known only by their items, with the noun that fits those best


def find_reasons(
    vocabulary: ConceptBank,
    embed: Callable[[list[str]], ConceptBank],
    data: Embeddings,
    classes: Sequence[str],
    knowledge: Knowledge,
    attributes: Mapping[str, Sequence[str]],
    second_look: Callable[[list[str]], tuple[ConceptBank, Embeddings] | None],
    seed: int,
    *,
    few_places: bool,
) -> Reasons:
    """Propose words for each class, and keep those that its training items show.

    Args:
        vocabulary: a bank of the built-in words.
        embed: gives the vocabulary with these words and all earlier ones added, as far as they can be had.
        data: the training items.
        classes: their labels.
        knowledge: the table of properties.
        attributes: what the dataset itself says is true of each class.
        second_look: gives the vocabulary and some items, above all of these classes, in a space that tells better
            what they are. None if there is none.
        seed: draws the items that are looked at.
        few_places: a class has room for so few concepts that no two should say the same.
    """
    lexicon = _Lexicon(vocabulary, knowledge)
    judges = _judges(lexicon, data, classes, seed)
    senses = {label: knowledge.of(label) for label in classes}
    words = embed([*_words_of(chain(*senses.values())), *chain(*attributes.values())])
    known = {label: judges[label].sense(senses[label], words) for label in classes}
    given = {label: judges[label].shown(attributes.get(label, ()), words) for label in classes}
    shown = {label: judges[label].shown(known[label].own, words) for label in classes}

    lacking, namers = [label for label in classes if len(given[label]) + len(shown[label]) < _FEWEST_REASONS], judges
    if lacking and (seen := second_look(lacking)):
        namers = judges | _judges(_Lexicon(seen[0], knowledge), seen[1], seen[1].classes, seed)
    guesses = {label: namers[label].guess() for label in lacking}
    words = embed(_words_of(guess for guess in guesses.values() if guess.noun))
    for label, guess in guesses.items():
        if guess.noun and judges[label].shown(guess.own, words, _SHOWN):
            given[label] += shown[label]
            known[label] = replace(guess, settings=(*known[label].settings, *guess.settings))
            shown[label] = judges[label].shown(guess.own, words)
        elif not known[label].noun:
            known[label] = replace(guess, noun="")
        if not known[label].varying and len(given[label]) + len(shown[label]) < _FEWEST_REASONS:
            given[label] += [word for word in namers[label].looks() if word in words]

    # What the table says of sparrows need not hold for each kind, and what sets one apart is not in it.
    alike = Counter(sense.own for sense in known.values())
    vague = {
        label for label, sense in known.items() if alike[sense.own] > 1 or sense not in knowledge.of(label, exact=True)
    }
    varying = {label: known[label].varying for label in classes if label in vague and label not in attributes}
    words = embed([*chain(*varying.values())])
    said = Counter(word for sense in known.values() for word in {*sense.own, *sense.settings})
    common = {word for word, count in said.items() if count > max(_COMMON * len(classes), 1)}
    roles = {}
    for label, judge in judges.items():
        sense, lead = known[label], _MARKED if label in vague else 0
        own, usual = (
            [word for word in part if sense.noun and word not in common] for part in (sense.own, sense.settings)
        )
        found = [*judge.shown(own, words, lead=lead), *given[label], *judge.marked(varying.get(label, ()), words)]
        around = judge.surroundings(usual, words, lead)
        if few_places:  # settings are thinned apart, so that no word of the class's own can hide a shortcut
            around, found = judge.distinct(around, words), judge.distinct(found, words)
        roles[label] = dict.fromkeys(around, "setting") | {word: lexicon.own_role(word) for word in found}
    recognised = {label: known[label].noun for label in lacking if known[label].noun and not senses[label]}
    return Reasons(roles, words, recognised)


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
        entries = vocabulary_entries(modality)
        self._role = {word.name: word.role or "" for word in entries}
        roles = np.array([self._role.get(name, "") for name in vocabulary.names])
        self.settings, self.things = roles == "setting", roles == "thing"
        of_things = [word.name for word in entries if word.topic in _LOOKS_OF_THINGS]
        self.looks = (roles == "look") & ~np.isin(self.names, of_things)
        described = [any(sense.own for sense in knowledge.of(name, exact=True)) for name in vocabulary.names]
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

    def sense(self, senses: Sequence[Properties], words: ConceptBank) -> Properties:
        """Of a noun's several senses, the one whose properties the items show most."""
        support = {sense: len(self.shown(sense.own, words, _SHOWN)) for sense in senses}
        best = max(support, key=support.__getitem__, default=None)
        if best is None or not support[best]:  # the name means something else here
            return Properties("", (), ())
        return best

    def shown(self, names: Iterable[str], words: ConceptBank, least: float = _POSSIBLE, lead: float = 0) -> list[str]:
        held = self._usable(names, words)
        return held and np.array(held)[self._showing(_directions(words.select(held)), least, lead)].tolist()

    def marked(self, varying: Sequence[str], words: ConceptBank) -> list[str]:
        """Of looks that are alternatives, such as the colours of feathers, the best, if it sets the class apart.

        The second best is too often only a neighbour of the first, as orange is of yellow.
        """
        if not (held := self._usable(varying, words)):
            return []
        fit, lead = self._fit(_directions(words.select(held)))
        best = int(np.argmax(fit + lead))
        return self.shown([held[best]], words) if lead[best] - np.median(lead) >= _MARKED else []

    def surroundings(self, usual: Sequence[str], words: ConceptBank, least_lead: float) -> list[str]:
        """The `usual` settings that the items really show, and any plain backdrop that stands out.

        Every horse brings a saddle to mind, and rain sounds like static. So a setting must still show without what it
        shares with the word that names the class's subject best.
        """
        lexicon, (fit, lead) = self.lexicon, self._fit(self.lexicon.directions)
        least = np.sort(lead[lexicon.settings])[-lexicon.leading :].min(initial=np.inf)
        backdrops = lexicon.names[lexicon.backdrops & (fit >= _PLAIN) & (lead >= max(least, _AROUND))].tolist()
        if not (held := self._usable([*usual, *backdrops], words)):
            return []
        subject = lexicon.directions[np.argmax(np.where(lexicon.things, fit + lead, -np.inf))]
        settings = _directions(words.select(held))
        settings -= np.outer(np.maximum(settings[:, :-1] @ subject[:-1], 0), subject)
        return list(np.array(held)[self._showing(settings, _SHOWN, least_lead)].tolist())

    def distinct(self, names: Sequence[str], words: ConceptBank) -> list[str]:
        """Of names that say the same, the one that sets the class apart most."""
        if not (held := list(dict.fromkeys(names))):
            return []
        lead = self._fit(_directions(words.select(held)))[1]
        return without_repeats([held[at] for at in np.argsort(-lead, kind="stable")], words)

    def looks(self) -> list[str]:
        """The colours, textures and shapes that set the class apart."""
        return list(self.lexicon.names[self.lexicon.looks & self._standing_out()].tolist())

    def guess(self) -> Properties:
        """What most of the nouns that fit the class best have in common.

        It has no noun unless the best sets the class apart, as "bird" does not among kinds of bird.
        """
        lexicon, (fit, lead) = self.lexicon, self._fit(self.lexicon.directions)
        merit = np.where(lexicon.nouns & (fit >= _PLAIN), fit + np.maximum(lead, 0), 0)
        likeliest = [at for at in np.argsort(-merit)[:_LIKELIEST_NOUNS] if merit[at] > _NEARLY * merit.max()]
        if not likeliest:
            return Properties("", (), ())
        nouns = [lexicon.knowledge.of(noun, exact=True) for noun in lexicon.names[likeliest].tolist()]

        def agreed(words_of: Callable[[Properties], tuple[str, ...]]) -> tuple[str, ...]:
            lists = [dict.fromkeys(chain(*map(words_of, senses))) for senses in nouns]
            votes = Counter(chain(*lists))  # the best noun breaks a tie
            return tuple(word for word, count in votes.items() if 2 * count + (word in lists[0]) > len(nouns))

        noun = str(lexicon.names[likeliest[0]]) if lead[likeliest[0]] >= _APART else ""
        varying = next((sense.varying for sense in chain(*nouns) if sense.varying), ())
        return Properties(noun, agreed(lambda sense: sense.own), agreed(lambda sense: sense.settings), varying)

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

    def _showing(self, words: np.ndarray, least: float, lead: float) -> np.ndarray:
        """Marks the words that a fair share of the items show, and that fit the class by `lead` better than others."""
        showing = np.count_nonzero(self.items @ (words - self.lexicon.centre).T >= least, axis=0)
        return np.asarray((showing >= SHOWING_ITEMS * len(self.items)) & (self._fit(words)[1] > lead))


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
