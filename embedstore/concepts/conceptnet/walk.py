"""From class names to those of ConceptNet's crowd-written terms that are fit to name a concept."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from embedstore.concepts.conceptnet.edges import RELATIONS, Graph, file_graph, official_graph
from embedstore.concepts.text.lexicon import vocabulary_entries
from embedstore.concepts.words import name_key, packaged, phrase, plural
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import note, track, warn
from embedstore.spelling import advice, option

_MOST_WORDS = 2
_SHAPE = re.compile(r"[a-z0-9]+(?:[ '-][a-z0-9]+)*")
_SHARED_LETTERS = 7  # "herbivore" and "herbivorous" are one concept; "horn" and "hornet" are not
MOST_HOPS = 3


@cache
def _listed(kind: str) -> frozenset[str]:
    return frozenset(_lists()[kind].split())


@cache
def _lists() -> dict[str, str]:
    return packaged("conceptnet_words")


def objection(term: str) -> str | None:
    """Why the term is left out, or None if it is fit to keep."""
    words = re.split(r"[ -]", term)
    if len(term.split()) > _MOST_WORDS:
        return "too long"
    if not _SHAPE.fullmatch(term) or len(term) < 3 or term.isdigit():
        return "not words"
    forms = words + [_lemma(word) for word in words]
    if _listed("obscene").intersection(forms):
        return "obscene"
    if _listed("negations").intersection(words) or "n't" in term:
        return "negation"
    if all(map(_is_adverb, words)):
        return "adverb"
    if _listed("function_words").intersection(words) or _is_adverb(words[-1]) or words[-1] in _listed("vague"):
        return "fragment"
    if _listed("opinions").intersection(forms):
        return "opinion"
    if not all(map(_is_word, words)):
        return "misspelt"
    return None


def twin_key(term: str) -> str:
    """Equal for plural twins and near-duplicates, such as "large creature", "big animals" and "big"."""
    compound = re.sub(r"[ -]", "", term)
    words = map(_lemma, re.split(r"[ -]", compound if _is_word(compound) else term))
    key = " ".join(_synonyms().get(word, word)[:_SHARED_LETTERS] for word in words)
    return key.removesuffix(" animal")


@cache
def _synonyms() -> dict[str, str]:
    groups = [line.split() for line in _lists()["synonyms"].splitlines()]
    return {word: group[0] for group in groups for word in group}


def _is_adverb(word: str) -> bool:
    if word in _listed("adverbs"):
        return True
    if not word.endswith("ly") or word in _listed("not_adverbs"):
        return False
    adjectives = (word[:-2], word[:-1] + "e", word.removesuffix("ily") + "y", word.removesuffix("ally"))
    return any(len(adjective) > 3 and adjective != word and _is_word(adjective) for adjective in adjectives)


def _is_word(word: str) -> bool:
    import simplemma

    return word.isdigit() or (word not in _listed("misspellings") and simplemma.is_known(word, lang="en"))


def _lemma(word: str) -> str:
    import simplemma

    return simplemma.lemmatize(word, lang="en").lower()


@dataclass(frozen=True)
class Link:
    """How a class led to a term. `via` is the term before it on the path."""

    label: str
    relation: str
    via: str
    hops: int


def conceptnet_terms(
    classes: Iterable[str],
    source: str | Path | None = None,
    *,
    hops: int = 1,
    aliases: Mapping[str, str | Sequence[str]] | None = None,
) -> dict[str, list[Link]]:
    """The cleaned neighbours of the class names, each with the classes that led to it. Embeds nothing.

    Args:
        classes: The names to start from.
        source: A dump, a file of triples, "api" or an API's address. By default the 5.7 dump is downloaded once.
        hops: How many edges to follow from a class, up to 3.
        aliases: Further names to look a class up by.

    Raises:
        InputError: ConceptNet has nothing for any class, or the file is not a dump or triples.
        DownloadError: The dump or the API cannot be reached.
    """
    if not 1 <= hops <= MOST_HOPS:
        raise InputError(
            f"{option('hops')} must be 1 to {MOST_HOPS}, not {hops}: further terms say nothing about the class."
        )
    names = _lookup_names(list(classes), aliases or {})
    walk = _Walk(_open(source), [name for known_as in names.values() for name in known_as])
    # Hop by hop over all classes, so that more hops only ever add to the list.
    frontiers = names
    for hop in range(1, hops + 1):
        frontiers = {label: walk.step(label, frontiers[label], hop) for label in track(names, f"ConceptNet, hop {hop}")}
    linked = {link.label for links in walk.terms.values() for link in links}
    if not linked:
        raise InputError(f"ConceptNet has no usable term for {listing(names)}. {_alias_remedy()}")
    if empty := [label for label in names if label not in linked]:
        warn(f"ConceptNet has no usable term for {listing(empty, 50)}. {_alias_remedy()}")
    reasons = ", ".join(f"{count} {reason}" for reason, count in Counter(walk.dropped.values()).most_common())
    note(f"Kept {len(walk.terms)} ConceptNet terms." + (f" Left out: {reasons}." if reasons else ""))
    return walk.terms


def _lookup_names(classes: list[str], aliases: Mapping[str, str | Sequence[str]]) -> dict[str, list[str]]:
    if not classes:
        raise InputError(
            f"There are no class names to look up. Use a labelled dataset, or give {option('classes', flag='--class')}."
        )
    names = {label: [phrase(label)] for label in classes}
    labels = {name_key(label): label for label in classes}
    for label, others in aliases.items():
        if name_key(label) not in labels:
            raise not_found("class", label, classes)
        names[labels[name_key(label)]] += map(phrase, [others] if isinstance(others, str) else others)
    return {label: _with_spaced_spellings(known_as) for label, known_as in names.items()}


def _with_spaced_spellings(names: list[str]) -> list[str]:
    """The API knows only "dining table" and "t shirt", and would find nothing for `diningtable` or `t-shirt`."""
    terms = (term.replace("-", " ") for word in vocabulary_entries() for term in (word.name, *word.synonyms))
    spaced = {term.replace(" ", ""): term for term in terms if " " in term}
    return list(dict.fromkeys([*names, *(spaced.get(name, name).replace("-", " ") for name in names)]))


def _alias_remedy() -> str:
    return advice(
        cli="Give everyday names with --alias, as in --alias tvmonitor=television.",
        python="Give everyday names, as in `aliases={'tvmonitor': 'television'}`.",
        browser="Give the classes everyday names.",
    )


def _open(source: str | Path | None) -> Graph:
    if source is None:
        return official_graph()
    if isinstance(source, str) and (source == "api" or source.startswith(("http://", "https://"))):
        from embedstore.concepts.conceptnet.edges import API_URL, ApiGraph

        return ApiGraph(API_URL if source == "api" else source)
    return file_graph(Path(source).expanduser())


class _Walk:
    def __init__(self, graph: Graph, class_names: list[str]) -> None:
        self._graph = graph
        self._class_keys = {name_key(name) for name in class_names}
        self._first_twins: dict[str, str] = {}
        self.terms: dict[str, list[Link]] = {}
        self.dropped: dict[str, str] = {}

    def step(self, label: str, frontier: list[str], hop: int) -> list[str]:
        """Link the class to the frontier's neighbours, and return those that are new to it."""
        reached = []
        for via in frontier:
            for relation, found in self._neighbours(via):
                term = self._admit(found)
                if term and all(link.label != label for link in self.terms.setdefault(term, [])):
                    self.terms[term].append(Link(label, relation, via, hop))
                    reached.append(term)
        return reached

    def _neighbours(self, term: str) -> Iterator[tuple[str, str]]:
        """In an order that no source can change. "Cats have paws" is filed under the plural."""
        edges = [edge for form in (term, plural(term)) for edge in self._graph(form)]
        for position, found in sorted({(RELATIONS.index(edge.relation), phrase(edge.description)) for edge in edges}):
            yield RELATIONS[position], found

    def _admit(self, term: str) -> str | None:
        """The name under which the term is kept, if it is."""
        reason = "class names" if name_key(term) in self._class_keys else objection(term)
        if reason:
            self.dropped[term] = reason
            return None
        first = self._first_twins.setdefault(twin_key(term), term)
        if first != term:
            self.dropped[term] = "near-duplicates"
        return first
