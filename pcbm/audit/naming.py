"""The one namer: words for what a slice's items show and others of their classes do not."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from pcbm.audit.lexicon import CLEAR, FAINT, SHOWN, Descriptions, some

_FEWEST = 3  # items on each side, to check a word on
_PARTS, _PARTS_FULLY = 0.9, 0.99  # the chance that a word fits an item of the slice better than one outside it
_PARTS_A_CONTRAST = 0.8
_HELD = 0.75  # the share of the needed lead that must remain on other items, where the best of many always does worse
_MOST_WORDS, _AS_GOOD = 2, 0.9  # a word that trails the best one is often true of only a few items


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
    sides = [_comparable(classes, inside & part, outside & part) for part in (half, ~half, ~half & members)]
    if min(len(rows) for part in sides for rows in part) < _FEWEST:
        return []
    chosen, held, own = (_contrast(descriptions, classes, *part) for part in sides)
    people = descriptions.show_people(np.flatnonzero(inside & members))
    candidates = np.flatnonzero(lexicon.allowed(people=people) & allowed & chosen.shown)
    candidates = candidates[np.argsort(-chosen.gaps[candidates])]
    clear = (chosen.gaps >= CLEAR) & (held.gaps >= _HELD * CLEAR) & (own.parts >= _PARTS)
    # A half's lead may rest on a dozen counterexamples. Where a word parts the sides fully, the leads' sum serves.
    full = (chosen.gaps + held.gaps >= (1 + _HELD) * CLEAR) & (own.parts >= _PARTS_FULLY)
    true = own.shown & (clear | full)
    if not len(candidates) or not true[candidates[0]]:
        return []
    alike = candidates[true[candidates] & (lexicon.topics[candidates] == lexicon.topics[candidates[0]])]
    # Where "painting" holds, "oil painting" would claim more than is known.
    gaps = {lexicon.names[at]: held.gaps[at] for at in alike}
    words = [word for word in gaps if not any(word.endswith(f" {other}") for other in gaps)]
    return [word for word in words[:_MOST_WORDS] if gaps[word] >= _AS_GOOD * gaps[words[0]]]


def name_by_contrast(
    descriptions: Descriptions, classes: np.ndarray, inside: np.ndarray, outside: np.ndarray
) -> tuple[list[str], list[str]]:
    """What a slice shows and what it lacks, by the shipped contrast that parts it best from the rest.

    There are only a few of those, so a fainter difference is enough.
    """
    sides, lexicon = (
        _comparable(classes, inside & descriptions.described, outside & descriptions.described),
        descriptions.lexicon,
    )
    if min(map(len, sides)) < 2 * _FEWEST:
        return [], []
    people = descriptions.show_people(np.concatenate(sides))
    allowed, best, words = lexicon.allowed(people=people), CLEAR / 2, ("", "")
    for pair in ([first, second] for first, second in lexicon.contrasts if second is not None and allowed[first]):
        ours, others = (descriptions.scores(rows, pair) for rows in sides)
        differences = np.diff(np.concatenate([ours, others]))
        gap, parts = (one[0] for one in _against_others(differences, classes[np.concatenate(sides)], len(ours)))
        high, low = (1, 0) if gap > 0 else (0, 1)
        if abs(gap) > best and max(parts, 1 - parts) >= _PARTS_A_CONTRAST:
            shown = np.median(ours[:, high]) > FAINT, np.median(others[:, low]) > FAINT
            best, words = (
                abs(gap),
                (lexicon.names[pair[high]] * shown[0].item(), lexicon.names[pair[low]] * shown[1].item()),
            )
    return [words[0]] if words[0] else [], [words[1]] if words[1] else []


def _comparable(classes: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> list[np.ndarray]:
    """Some rows from each mask, of the classes that have both. Otherwise a word would only tell the classes apart."""
    both = (np.bincount(classes, inside) > 0) & (np.bincount(classes, outside) >= _FEWEST)
    return [some(np.flatnonzero(side & both[classes])) for side in (inside, outside)]


class _Contrast(NamedTuple):
    """For each word."""

    gaps: np.ndarray  # by how much it fits the slice better than the rest
    shown: np.ndarray  # whether most of the slice shows it, and no quarter plainly lacks it
    parts: np.ndarray  # the chance that it fits an item of the slice better than one of the rest


def _contrast(descriptions: Descriptions, classes: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> _Contrast:
    rows, count = np.concatenate([inside, outside]), len(inside)
    scores = descriptions.scores(rows)
    low, middle = np.quantile(scores[:count], [0.25, 0.5], axis=0)
    shown = (middle >= SHOWN) & (low >= np.minimum(SHOWN, _HELD * middle))
    gaps, parts = np.zeros((2, len(shown)))
    gaps[shown], parts[shown] = _against_others(scores[:, shown], classes[rows], count)
    return _Contrast(gaps, shown, parts)


def _against_others(scores: np.ndarray, classes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean lead of the first `count` rows over the later ones of their own classes, and the chance of a lead."""
    leads = scores - scores[count:].mean(axis=0)
    for label in np.unique(classes[count:]):
        leads[classes == label] -= leads[count:][classes[count:] == label].mean(axis=0)
    ranks = rankdata(leads, axis=0)[:count].mean(axis=0)
    return leads[:count].mean(axis=0), (ranks - (count + 1) / 2) / (len(scores) - count)
