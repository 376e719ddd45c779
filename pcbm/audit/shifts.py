"""What a class's training items show and its unseen items lack, or the reverse.

Every item bears on that, so it can be named from far fewer items than a search of the mistakes needs.
"""

import numpy as np
from scipy.stats import binom

from pcbm.audit.cases import Cases, standardized
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.lexicon import Lexicon
from pcbm.audit.words import SHOWN_BY, WORDS_A_SIDE, Theme, agreement

_FEWEST = 8  # items on each side
_CLEAR, _CLEAR_IF_BROAD = 4.0, 3.0  # z-scores; the broad words are far fewer, so chance lifts their best less
_CANDIDATES = 80
_BROAD = 30  # kinds that a word needs to count as broad, as "person", "furniture" and "food" do
_BORNE_OUT = 0.001  # the chance of so many of a broad word's kinds being among the candidates
_COMPARABLE = 0.6  # words that move by this share as much as the first are named with it


def find_shift(cases: Cases, descriptions: Descriptions) -> Theme | None:
    """The words that differ most between the splits, if the difference is clear and the items do show them."""
    if cases.label is None or min(cases.unseen.sum(), (~cases.unseen).sum()) < _FEWEST:
        return None
    lexicon, scores = descriptions.lexicon, descriptions.scores[descriptions.positions[cases.rows]]
    gains, z_scores = _gains(cases, scores)
    # Only exact names of classes go: a chair is close to a sofa, yet may be what comes with it.
    labels = lexicon.exact if cases.exclusive else [cases.label]
    gains[np.isin(lexicon.names, [name for label in labels for name in lexicon.exact[label]])] = 0

    def side(sign: int, allowed: np.ndarray | bool = True) -> tuple[list[int], float]:
        rows = cases.rows[cases.unseen == (sign > 0)]
        words = _words(descriptions, rows, scores, sign * gains * allowed, sign * z_scores)
        return words, float(np.abs(gains[words]).max(initial=0))

    (shows, gained), (lacks, lost) = side(1), side(-1)
    if lost < _COMPARABLE * gained:
        lacks = []
    elif lacks:  # where a thing has gone, a describer only hears more of the rest; but a setting gives way to another
        shows, gained = side(1, lexicon.setting)
        shows = shows if gained >= _COMPARABLE * lost and lexicon.setting[lacks[0]] else []
    if not shows and not lacks:
        return None
    weights = [np.sign(gains[side]) / scores[:, side].std(axis=0) / len(side) for side in (shows, lacks) if side]
    return Theme(tuple(shows), tuple(lacks), np.concatenate(weights), shifted=True)


def _gains(cases: Cases, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How much higher each word scores on the unseen items, and that in standard errors."""
    shares = [cases.weights * rows / cases.weights[rows].sum() for rows in (cases.unseen, ~cases.unseen)]
    unseen, trained = (share @ scores for share in shares)
    variances = ((scores - np.where(cases.unseen[:, None], unseen, trained)) ** 2).sum(axis=0) / (len(cases) - 2)
    return unseen - trained, (unseen - trained) / np.sqrt(variances * np.square(shares).sum() + 1e-12)


def _words(
    descriptions: Descriptions, rows: np.ndarray, scores: np.ndarray, gains: np.ndarray, z_scores: np.ndarray
) -> list[int]:
    """A few words for one thing that the items at `rows` have more of. `scores` are the whole class's."""
    lexicon = descriptions.lexicon
    ranked = np.argsort(-gains, kind="stable")[: min(_CANDIDATES, np.count_nonzero(gains > 0))]
    agrees = agreement(standardized(scores[:, ranked] - scores[:, ranked].mean(axis=0)), lexicon.vectors[ranked])
    # Half of the items may be as before, so a word need only be true of the other half.
    shown = (descriptions.heights(rows)[:, ranked] >= 0).mean(axis=0) >= SHOWN_BY / 2
    true = shown & (z_scores[ranked] >= _CLEAR)
    is_setting = lexicon.setting[ranked]
    comparable = gains[ranked] >= _COMPARABLE * gains[ranked, None]
    companions = agrees & comparable & true & (is_setting[:, None] | ~is_setting)  # a thing is not named by a setting
    broad = _broad_word(lexicon, ranked, z_scores, ranked[~np.logical_or.accumulate(true & is_setting)])

    clearest = np.argsort(-z_scores[ranked], kind="stable")
    for first in [*([] if broad is None else [broad]), *np.flatnonzero(true)]:
        others = [place for place in clearest if companions[first, place] and place != first]
        if others or first == broad or lexicon.own[ranked[first]]:  # any other lone word may match by its spelling
            return ranked[[first, *others]][:WORDS_A_SIDE].tolist()
    return []


def _broad_word(lexicon: Lexicon, ranked: np.ndarray, z_scores: np.ndarray, leading: np.ndarray) -> int | None:
    """The place in `ranked` of a broad word whose kinds crowd it, with one of them among the `leading` words.

    With a person beside a car, a describer hears "soldier" or "tourist", and ranks them all below the car's own words.
    None of them is true of most of the pictures, but "person" is.
    """
    chances = {}
    for place, word in enumerate(ranked):
        kinds = lexicon.kinds.get(word, frozenset())
        if len(kinds) >= _BROAD and z_scores[word] >= _CLEAR_IF_BROAD and kinds.intersection(leading):
            chances[place] = binom.sf(len(kinds.intersection(ranked)) - 1, len(ranked), len(kinds) / len(z_scores))
    return min((place for place in chances if chances[place] <= _BORNE_OUT), key=chances.__getitem__, default=None)
