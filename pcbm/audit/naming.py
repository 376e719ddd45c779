"""The one namer: words for what a slice's items show and others of their classes do not."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pcbm.audit.attributes import Attribute
from pcbm.audit.lexicon import CLEAR, SHOWN, Descriptions, spread

_FEWEST = 3  # items on each side, to check a word on
_PARTS = 0.9  # the chance that a word fits an item of the slice better than one outside it
_AGREES = 0.5  # by how much more of a slice than of the rest must lie on one side of a contrast
_MOST_WORDS = 2


def name(
    descriptions: Descriptions,
    classes: np.ndarray,
    depths: np.ndarray,
    members: np.ndarray,
    half: np.ndarray,
    allowed: np.ndarray | bool = True,
) -> list[str]:
    """Words for the items at a depth of 0 or more, among those under the mask `members`.

    The half under `half` chooses them, in all classes, and the other half checks them. A describer always has a best
    word, so only the very best may speak, with one more of its topic. Failing that, the slice has no name.
    """
    lexicon, inside, outside = (
        descriptions.lexicon,
        *(descriptions.described & side for side in (depths >= 0, depths < 0)),
    )
    sides = [[np.flatnonzero(side & part) for side in (inside, outside)] for part in (half, ~half, ~half & members)]
    if min(len(rows) for part in sides for rows in part) < _FEWEST:
        return []
    chosen, held, own = (_contrast(descriptions, classes, *part) for part in sides)
    people = descriptions.show_people(np.flatnonzero(inside & members))
    candidates = np.flatnonzero(lexicon.allowed(people=people) & allowed & chosen.shown & (chosen.gaps >= CLEAR))
    candidates = candidates[np.argsort(-chosen.gaps[candidates])]
    true = (held.gaps >= CLEAR) & own.shown & (own.parts >= _PARTS)
    if not len(candidates) or not true[candidates[0]]:
        return []
    alike = candidates[true[candidates] & (lexicon.topics[candidates] == lexicon.topics[candidates[0]])]
    return list(dict.fromkeys(lexicon.names[at] for at in alike))[:_MOST_WORDS]


def name_by_contrast(contrasts: Sequence[Attribute], inside: np.ndarray, outside: np.ndarray) -> list[str]:
    """The side of a contrast on which most of a slice lies and most of the rest does not. No item chose its cut."""
    found = {}
    for one in contrasts:
        ours, others = (
            np.mean(one.depths[rows & one.known] >= 0) if (rows & one.known).any() else 0.5
            for rows in (inside, outside)
        )
        for word, lead in zip(one.words, (ours - others, others - ours), strict=True):
            found[word] = lead
    return sorted((word for word, lead in found.items() if word and lead >= _AGREES), key=found.__getitem__)[-1:]


class _Contrast(NamedTuple):
    """For each word."""

    gaps: np.ndarray  # by how much it fits the slice better than the rest
    shown: np.ndarray  # whether most of the slice shows it
    parts: np.ndarray  # the chance that it fits an item of the slice better than one of the rest


def _contrast(descriptions: Descriptions, classes: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> _Contrast:
    rows, count = np.concatenate([spread(inside), spread(outside)]), len(spread(inside))
    scores = descriptions.scores(rows)
    shown = np.median(scores[:count], axis=0) >= SHOWN
    usual = scores[count:].mean(axis=0)
    for label in np.unique(classes[rows]):  # each item is set against the others of its own class
        members = classes[rows] == label
        others = scores[count:][members[count:]]
        scores[members] -= others.mean(axis=0) if len(others) else usual
    gaps, parts = scores[:count].mean(axis=0), np.zeros(len(shown))
    worth = shown & (gaps > 0)
    parts[worth] = (rankdata(scores[:, worth], axis=0)[:count].mean(axis=0) - (count + 1) / 2) / (len(rows) - count)
    return _Contrast(gaps, shown, parts)
