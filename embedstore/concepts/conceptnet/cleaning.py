"""Which of ConceptNet's crowd-written terms are fit to name a concept."""

import re
from functools import cache

from embedstore.concepts.words import packaged

__all__ = ["objection", "twin_key"]

_MOST_WORDS = 2
_SHAPE = re.compile(r"[a-z0-9]+(?:[ '-][a-z0-9]+)*")
_SHARED_LETTERS = 7  # "herbivore" and "herbivorous" are one concept; "horn" and "hornet" are not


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
