"""The concepts that training chooses from: the user's banks as they are, and of the vocabulary what may be a reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from embedstore.concepts import Knowledge, label_concepts, vocabulary
from embedstore.core import ConceptBank, Embeddings
from embedstore.errors import BackboneError, InputError, listing
from embedstore.feedback import note, warn
from embedstore.spelling import option
from pcbm.training.borrowing import second_look, words_route
from pcbm.training.reasons import Reasons, find_reasons
from pcbm.training.wordless import OwnAttributes, measured_concepts, unnamed_concepts

if TYPE_CHECKING:
    from embedstore import StoreLike

ADDED = "properties"  # the key of a vocabulary bank's origin that lists the words which training has added to it

DEFAULT_NEC = 5


@dataclass(frozen=True)
class Offer:
    bank: ConceptBank
    words: ConceptBank | None = None  # the whole vocabulary, where it is new or has gained words
    known: tuple[str, ...] = ()  # words that were looked at, whether or not they are offered
    recognised: dict[str, str] = field(default_factory=dict)


def is_vocabulary(bank: ConceptBank) -> bool:
    """Whether a bank is the vocabulary as it was built, and not a model's selection from it."""
    return bank.origin.get("source") == "vocabulary" and not any("explains" in one for one in bank.details.values())


@dataclass(frozen=True)
class Offering:
    """Gathers the concepts for one run. `data` has the training items."""

    store: "StoreLike"
    data: Embeddings
    classes: Sequence[str]
    knowledge: Knowledge | None  # None lets any word explain any class
    with_labels: bool
    nec: float
    seed: int

    def of(self, banks: Sequence[ConceptBank]) -> Offer:
        """From the user's banks, with any vocabulary among them narrowed."""
        offers = [self._narrowed(bank) if is_vocabulary(bank) else Offer(bank) for bank in banks]
        narrowed = next((offer for offer in offers if offer.known), offers[0])
        return replace(narrowed, bank=ConceptBank.merge([offer.bank for offer in offers]))

    def anew(self, name: str) -> Offer:
        """For a store with no bank: the vocabulary, or where no words reach the items, whatever else there is."""
        space, dataset = self.data.space, self.data.dataset
        size = len(vocabulary(space.modality))
        note(f"The store has no bank for {space.name}. Building {name!r} from the {size:,} built-in concepts.")
        try:
            route = words_route(self.store, self.data, self.classes, self.seed) if self.knowledge else None
            words = self.store.concepts.from_vocabulary(
                name=name, backbone=space, dataset=dataset, route=route, save=False
            )
        except BackboneError as error:
            warn(f"No words reach these items, so the concepts are attributes, measures and unnamed ones. {error}")
            attributes = OwnAttributes(self.store, self.data, self.classes).as_cavs(self.seed)
            return Offer(_joined("found", [attributes, *self._wordless(attributes)]))
        offer = self._narrowed(words)
        return replace(offer, words=offer.words or words)

    def _narrowed(self, words: ConceptBank) -> Offer:
        if self.knowledge is None:
            return Offer(words)
        attributes = OwnAttributes(self.store, self.data, self.classes)
        cavs, said = (attributes.as_cavs(self.seed), {}) if attributes.by_item else (None, attributes.as_words())
        # Words that earlier runs added must not move what counts as a good fit.
        added = set(words.origin.get(ADDED, ()))
        plain, grown = words.select(name for name in words.names if name not in added), _Growing(self, words)
        again = partial(second_look, self.store, self.data, words, self.seed)
        given = self.data, self.classes, self.knowledge, said
        reasons = find_reasons(plain, grown.with_words, *given, again, self.seed, few_places=self.nec <= DEFAULT_NEC)
        if reasons.recognised:
            guesses = [f"{label} as {noun}" for label, noun in reasons.recognised.items()]
            note(
                f"The table of properties lacks some classes, so they are described by what they look like: "
                f"{listing(guesses, 5)}. Say what is true of them with {option('properties')}."
            )
        _check_yours(self.knowledge, reasons)
        named = [part for part in (cavs, self._tied(reasons)) if part]
        parts = [*named, *self._wordless(_joined(words.name, named) if named else None)]
        changed = reasons.words if len(reasons.words) > len(words) else None
        return Offer(_joined(words.name, parts), changed, reasons.words.names, reasons.recognised)

    def _tied(self, reasons: Reasons) -> ConceptBank | None:
        """The words that may explain some class, each tied to its classes. The user's own words are tied to none."""
        words, ties = reasons.words, dict[str, dict[str, str]]()
        for label, roles in reasons.roles.items():
            naming = label_concepts(words, [label]) if self.with_labels else ()
            for word, role in (roles | dict.fromkeys(naming, "thing")).items():
                ties.setdefault(word, {})[label] = role
        details: dict[str, Mapping[str, Any]] = {}
        for name in words.names:
            facts = words.details.get(name, {})
            if "topic" in facts and facts.get("role") != "thing":
                details[name] = facts
            elif name in ties:
                details[name] = {**facts, "explains": ties[name]}
        return replace(words.select(details), details=details) if details else None

    def _wordless(self, named: ConceptBank | None) -> list[ConceptBank | None]:
        """For the classes that the named concepts describe poorly, if there are any."""
        unnamed = unnamed_concepts(self.data, self.classes, named, self.nec, self.seed)
        return [measured_concepts(self.store, self.data, self.seed), unnamed] if unnamed else []


class _Growing:
    """A vocabulary bank that gains the words which are asked for, embedded as its own were."""

    def __init__(self, offering: Offering, words: ConceptBank) -> None:
        self._store, self._dataset, self._words = offering.store, offering.data.dataset, words
        self._tried = {*words.names, *vocabulary(words.space.modality)}  # a word that was filtered out stays out

    def with_words(self, wanted: list[str]) -> ConceptBank:
        words, missing = self._words, [word for word in dict.fromkeys(wanted) if word not in self._tried]
        if not missing:
            return words
        self._tried.update(missing)
        origin = words.origin
        try:
            more = self._store.concepts.from_text(
                missing,
                dataset=self._dataset,
                backbone=words.space,
                templates=origin.get("templates") or ("{}",),
                bare=not origin.get("centred"),
                route=(origin.get("map") or {}).get("route"),
                save=False,
            )
        except BackboneError as error:
            warn(f"Only the words that {words.name!r} holds can describe the classes. {error}")
            return words
        grown = _joined(words.name, [words, more])
        self._words = replace(grown, origin={**origin, ADDED: [*origin.get(ADDED, ()), *missing]})
        return self._words


def _check_yours(knowledge: Knowledge, reasons: Reasons) -> None:
    """Say what has come of the user's table of properties, where that is nothing."""
    described = knowledge.yours(reasons.roles)
    if unused := [noun for noun, labels in described.items() if not labels]:
        warn(
            f"{option('properties')} describes {listing(unused, 5)}, which no class is called. "
            f"The classes are {listing(reasons.roles, 8)}."
        )
    left_out = [
        f"{word} for {label}"
        for label in dict.fromkeys(chain(*described.values()))
        for sense in knowledge.of(label)
        for word in sense.own
        if word not in reasons.roles[label]
    ]
    if left_out:
        note(
            "The training items do not bear out these properties, or most classes have them, or they repeat another: "
            f"{listing(left_out, 8)}."
        )


def _joined(name: str, parts: Sequence[ConceptBank | None]) -> ConceptBank:
    """One bank that does not count as merged. The first concept of a name stays."""
    banks = [part for part in parts if part]
    if not banks:
        raise InputError("The training items are all alike, so no concept can tell their classes apart.")
    seen: set[str] = set()
    distinct = []
    for bank in banks:
        if new := [concept for concept in bank.names if concept not in seen]:
            distinct.append(bank.select(new))
            seen.update(new)
    details = {concept: facts for bank in distinct for concept, facts in bank.details.items()}
    origin = next((bank.origin for bank in banks if bank.name == name), {"kind": name})
    origin = {key: value for key, value in origin.items() if key != ADDED}
    return replace(ConceptBank.merge(distinct, name), origin=origin, details=details)
