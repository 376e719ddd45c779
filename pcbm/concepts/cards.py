"""Report cards for a bank's concepts, from the store alone."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.concepts import name_key, phrase
from embedstore.core import ConceptBank, Embeddings, Hit
from embedstore.errors import InputError
from embedstore.feedback import track
from pcbm.concepts.banks import kind_of, own_name
from pcbm.concepts.evidence import Evidence, Match, Measurement, measure
from pcbm.concepts.examples import one_class, spanned_classes, stored_examples
from pcbm.concepts.likeness import ClassNames, Neighbour, Population
from pcbm.concepts.separation import WithinClass, within_class
from pcbm.concepts.stability import cav_stability, within_own_class
from pcbm.concepts.verdicts import Card, judged
from pcbm.concepts.verification import SavedMarks
from pcbm.model.fitting.blinding import Examples
from pcbm.subjects.data import TRAINING_SPLITS

if TYPE_CHECKING:
    from embedstore import StoreLike


_POPULATION = 10_000  # items over which features are correlated
_NEIGHBOURS = 3


def concept_cards(
    evidence: Evidence,
    bank: ConceptBank,
    concepts: Sequence[str] | None = None,
    *,
    items: int = 8,
    explaining: bool = False,
    encode_classes: bool = False,
    measured: Iterable[Measurement] | None = None,
) -> list[Card]:
    """A card for each of `concepts`, or for the whole bank, with this many top and bottom `items`.

    With `explaining`, the concepts are to explain the dataset's classes, so one that is a class fails.
    `encode_classes` may load a text encoder for the class names; otherwise only those in stored text banks count.
    `measured` stands in for `measure` with its defaults.
    """
    if concepts is not None and not concepts:
        return []
    chosen, data = bank if concepts is None else bank.select(concepts), evidence.data
    bank.space.require(data.space, f"the bank {bank.name!r}", f"the dataset {data.dataset!r}")
    population, directions = _population(evidence), chosen.affine()[0]
    neighbours = population.neighbours(directions, bank.affine()[0], bank.names, _NEIGHBOURS + 1)
    followed, class_names = population.followed_classes(directions), ClassNames(list(evidence.labels))
    class_texts = _closest_class_texts(evidence, population, directions, encode_classes)
    label_sets, marks, cards = _LabelSets(data), SavedMarks(evidence), []
    measured = measure(evidence, chosen) if measured is None else measured
    for row, one in enumerate(track(measured, "Judging concepts", len(chosen))):
        name, facts = one.concept, bank.details.get(one.concept, {})
        examples = stored_examples(evidence.store, bank, name)
        own_class = one_class(examples, evidence.labels) if examples else None
        card = Card(
            bank=bank.name,
            name=name,
            kind=kind_of(bank, name),
            matched=one.match.names if one.match else (),
            separation=one.separation,
            unmeasured=one.reason,
            fitted_auroc=facts.get("auroc") if facts.get("held_out") else None,
            held_out=facts.get("held_out") or 0,
            marked=marks.judge(bank, name, one.feature),
            within_class=label_sets.within(one, one.match) if one.match and one.separation else None,
            same_as_class=_same_as_class(evidence, one.match) if one.match else None,
            follows=followed[row],
            class_name=class_names.closest(own_name(bank, name)),
            class_text=class_texts[row],
            spans=_spanned(evidence, one, examples),
            examples_class=own_class,
            among_classmates=_among_classmates(evidence, examples, own_class) if examples and own_class else None,
            stability=cav_stability(examples, population, evidence.seed) if examples else None,
            neighbours=tuple(other for other in neighbours[row] if other.name != name)[:_NEIGHBOURS],
            top=_extremes(data, one, items, 1),
            bottom=_extremes(data, one, items, -1),
        )
        cards.append(judged(card, explaining=explaining))
    return cards


class _LabelSets:
    """The distinct sets of labels, and each item's."""

    def __init__(self, data: Embeddings) -> None:
        numbers = {labels: number for number, labels in enumerate(dict.fromkeys(data.labels))}
        self._sets, self._of_item = list(numbers), np.array([numbers[labels] for labels in data.labels])
        self._classed = np.array([bool(labels) for labels in self._sets])[self._of_item] | data.multilabel

    def within(self, measured: Measurement, match: Match) -> WithinClass | None:
        """A concept that is itself a label is compared between items whose *other* labels are the same."""
        others = [tuple(label for label in labels if label not in match.names) for labels in self._sets]
        numbers = {labels: number for number, labels in enumerate(dict.fromkeys(others))}
        sets = np.array([numbers[labels] for labels in others])[self._of_item]
        usable = (match.pool.positive | match.pool.negative) & self._classed
        usable &= True if measured.unseen is None else measured.unseen
        return within_class(measured.feature[usable], match.pool.positive[usable], list(numbers), sets[usable])


def _population(evidence: Evidence) -> Population:
    data = evidence.data
    rows = np.sort(np.random.default_rng(evidence.seed).permutation(len(data))[:_POPULATION])
    truth = np.array([pool.positive[rows] for pool in evidence.labels.values()], bool).reshape(-1, len(rows)).T
    return Population(data.vectors[rows], truth, list(evidence.labels))


def _spanned(evidence: Evidence, measured: Measurement, examples: Examples | None) -> tuple[str, ...]:
    if measured.match and measured.separation:
        positive = measured.match.pool.positive
        classes = tuple(label for label, pool in evidence.labels.items() if (pool.positive & positive).any())
        return classes if len(classes) > 1 and not evidence.data.multilabel else ()
    own = examples is not None and examples.positives.dataset == evidence.data.dataset
    return spanned_classes(examples, evidence.labels) if examples and own else ()


def _among_classmates(evidence: Evidence, examples: Examples, label: str) -> float | None:
    others = evidence.labels[label].positive & ~np.isin(evidence.data.hashes, examples.positives.hashes)
    return within_own_class(examples, evidence.data.vectors[np.flatnonzero(others)[:_POPULATION]], evidence.seed)


def _same_as_class(evidence: Evidence, match: Match) -> str | None:
    positive, negative = match.pool.positive, match.pool.negative
    for label in evidence.data.labels[int(positive.argmax())] if positive.any() else ():
        members = evidence.labels[label].positive
        # Where most of the class is neither positive nor negative, the concept may be a part of it.
        if members[positive].all() and not members[negative].any() and positive[members].mean() > 0.5:
            return label
    return None


def _closest_class_texts(
    evidence: Evidence, population: Population, directions: np.ndarray, encode: bool
) -> Sequence[Neighbour | None]:
    concepts, data, classes = evidence.store.concepts, evidence.data, list(evidence.labels)
    if encode and classes:
        words = concepts.from_text(
            dict.fromkeys(map(phrase, classes)), backbone=data.space, dataset=data.dataset, save=False
        )
        found = {label: words.vectors[words.index(phrase(label))] for label in classes}
    else:
        keys = {name_key(label): label for label in classes}
        described = evidence.store.artifacts.describe("bank")
        texts = [one for one in described if one.meta["origin"].get("kind") == "text" and one.space.matches(data.space)]
        found = {
            keys[name_key(name)]: vector
            for bank in (concepts.get(one.name) for one in texts)
            for name, vector in zip(bank.names, bank.vectors, strict=True)
            if name_key(name) in keys
        }
    if not found:
        return [None] * len(directions)
    return [one for (one,) in population.neighbours(directions, np.array(list(found.values())), list(found), 1)]


def _extremes(data: Embeddings, measured: Measurement, count: int, sign: int) -> tuple[Hit, ...]:
    rows = np.arange(len(data)) if measured.unseen is None else np.flatnonzero(measured.unseen)
    keys = -sign * measured.feature[rows]
    best = np.argpartition(keys, count)[:count] if count < len(rows) else np.arange(len(rows))
    found = rows[best[np.lexsort((best, keys[best]))]]
    return tuple(Hit(data.ids[at], float(measured.feature[at]), data.labels[at], data.splits[at]) for at in found)


def failing_concepts(store: "StoreLike", dataset: str, bank: ConceptBank, **options: Any) -> dict[str, str]:
    """The concepts that should not explain the dataset's classes, each with the reason. No test item has a say.

    `options` are `Evidence`'s.
    """
    evidence = Evidence(store, dataset, bank.space, splits=TRAINING_SPLITS, **options)
    cards = concept_cards(evidence, bank, items=0, explaining=True)
    if all(card.verdict == "fails" for card in cards):
        raise InputError(
            f"Every concept of {bank.name!r} fails. {cards[0].name!r}: {cards[0].summary} Use another bank."
        )
    return {card.name: card.summary for card in cards if card.verdict == "fails"}
