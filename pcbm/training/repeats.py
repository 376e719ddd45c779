"""A class has few places for concepts, so no two of its words should say the same."""

import re
from collections.abc import Iterable

from embedstore.concepts import stems
from embedstore.core import ConceptBank, unit

_SAME_DIRECTION = 0.9  # the cosine above which Label-free CBM also takes two concepts for one
_FILLERS = {"a", "the", "of", "on", "in", "with", "and", "its"}
_SYNONYMS = (
    *("fur furry coat", "skin peel rind hide", "feather plumage", "beak bill", "snout muzzle", "antennae feeler"),
    *("claw pincer", "petal bloom", "leaf foliage", "glossy shiny", "large big huge massive", "small tiny"),
    *("thin slender slim", "round rounded circular"),
)
_MEANING = {word: group.split()[0] for group in _SYNONYMS for word in group.split()}


def without_repeats(names: Iterable[str], words: ConceptBank) -> list[str]:
    """Those of the names that repeat no earlier one.

    Two names repeat each other if one says all that the other says, as "branching antlers" does of "antlers", or if
    the backbone cannot tell them apart.
    """
    bank = words.select(names)
    directions, meanings = unit(bank.vectors), [_meaning(name) for name in bank.names]
    kept: list[int] = []
    for at, meaning in enumerate(meanings):
        said = any(meaning <= meanings[earlier] or meanings[earlier] <= meaning for earlier in kept)
        if not said and not (directions[kept] @ directions[at] >= _SAME_DIRECTION).any():
            kept.append(at)
    return [bank.names[at] for at in kept]


def _meaning(name: str) -> set[str]:
    """A "humped back" has a hump."""
    said = {_MEANING.get(word) or re.sub(r"(?<=\w{3})ed$", "", word) for word in stems(name)}
    return said - _FILLERS or {name}
