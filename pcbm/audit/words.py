"""Finding the few words that go with a class's mistakes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from embedstore.core import unit
from pcbm.audit.cases import Cases, standardized

_SHOWN_SHARE = 0.03  # a picture shows the words that rank in this top share of the vocabulary for it
_SHOWN_BY = 0.15  # of the items that a word is said to describe
_CANDIDATES = 40
_AGREEING = 0.5  # words whose scores correlate this much mean one thing
_WORDS_A_SIDE = 4


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The words that an audit may use, as directions in the describer's space."""

    names: tuple[str, ...]
    vectors: np.ndarray  # words × dim
    intercepts: np.ndarray
    topics: tuple[str, ...]
    synonyms: tuple[frozenset[str], ...]
    naming: Mapping[str, frozenset[str]] = field(default_factory=dict)  # the words that only name each class
    own: frozenset[str] = frozenset()  # the user's words


@dataclass(frozen=True, eq=False)
class Descriptions:
    """How well each word fits each described item."""

    lexicon: Lexicon
    positions: np.ndarray  # each audited item's row here, or -1
    scores: np.ndarray  # described items × words
    floors: np.ndarray  # each described item's lowest score of a word that it shows

    @classmethod
    def of(cls, lexicon: Lexicon, described: np.ndarray, vectors: np.ndarray) -> "Descriptions":
        """`vectors` are those of the items under the mask `described`."""
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        scores = unit(vectors) @ lexicon.vectors.T + lexicon.intercepts / lengths
        rank = int((1 - _SHOWN_SHARE) * (scores.shape[1] - 1))
        floors = np.partition(scores, rank, axis=1)[:, rank]
        return cls(lexicon, np.where(described, np.cumsum(described) - 1, -1), scores, floors)

    @property
    def described(self) -> np.ndarray:
        return self.positions >= 0

    def shown(self, rows: np.ndarray) -> np.ndarray:
        """Items × words, true where the item shows the word."""
        return self.scores[self.positions[rows]] >= self.floors[self.positions[rows], None]

    def along(self, theme: "Theme", rows: np.ndarray) -> np.ndarray:
        return self.scores[np.ix_(self.positions[rows], theme.columns)] @ theme.weights


@dataclass(frozen=True, eq=False)
class Theme:
    """Words that mean one thing, and words for its opposite. The higher an item scores, the likelier a mistake."""

    fails_with: tuple[int, ...]  # positions in the lexicon, the most telling first
    needs: tuple[int, ...]
    weights: np.ndarray  # of `columns`
    by_absence: bool  # what the difficult items lack says more than what they show

    @property
    def columns(self) -> list[int]:
        return [*self.fails_with, *self.needs]


def find_themes(cases: Cases, descriptions: Descriptions, most: int) -> Iterator[Theme]:
    """Up to `most` themes, each the strongest in what the earlier ones leave unexplained."""
    if cases.hard.all() or not cases.hard.any():
        return
    lexicon, difficulty, shown = descriptions.lexicon, cases.difficulty(), descriptions.shown(cases.rows)
    difficult = cases.hard | (difficulty >= np.quantile(difficulty, 0.9))
    in_difficult, in_easy = shown[difficult].mean(axis=0), shown[~difficult].mean(axis=0)
    usable = (np.maximum(in_difficult, in_easy) >= _SHOWN_BY) & (shown.sum(axis=0) >= 3)
    if cases.label is not None and not cases.absent:  # "fails when it looks less like a cat" explains nothing
        usable &= ~np.isin(lexicon.names, list(lexicon.naming.get(cases.label, ())))
    columns = np.flatnonzero(usable)
    positions = descriptions.positions[cases.rows]
    raw = descriptions.scores[np.ix_(positions, columns)]
    centred = cases.centred(raw)
    deviations, scores = centred.std(axis=0), standardized(centred)
    # A score also moves among pictures that never show the word. Presence moves only where they do.
    presence = standardized(cases.centred(np.maximum(raw - descriptions.floors[positions, None], 0)))
    signs = np.sign(in_difficult - in_easy)[columns]
    for _ in range(most):
        strength = signs * (difficulty @ (scores + presence)) / (2 * len(cases))
        members = _agreeing_words(scores, signs, strength, columns, lexicon)
        if not members:
            return
        shows, lacks = ([at for at in members if signs[at] == sign] for sign in (1, -1))
        weights = np.concatenate([signs[side] / deviations[side] / len(side) for side in (shows, lacks) if side])
        by_absence = not shows or (bool(lacks) and strength[lacks[0]] > 1.5 * strength[shows[0]])
        yield Theme(tuple(columns[shows].tolist()), tuple(columns[lacks].tolist()), weights, by_absence)
        axis = standardized(centred[:, shows + lacks] @ weights)
        difficulty = difficulty - axis * (axis @ difficulty) / len(cases)
        signs = np.where(np.abs(axis @ scores) / len(cases) >= _AGREEING, 0, signs)


def _agreeing_words(
    scores: np.ndarray, signs: np.ndarray, strength: np.ndarray, columns: np.ndarray, lexicon: Lexicon
) -> list[int]:
    """The strongest word that others bear out, and those others. A lone word may match by its spelling only."""
    candidates = np.argsort(-strength, kind="stable")[:_CANDIDATES]
    candidates = candidates[strength[candidates] > 0]
    signed = scores[:, candidates] * signs[candidates]
    agreement = signed.T @ signed / len(scores)
    best, best_support = list[int](), 0.0
    for seed, word in enumerate(candidates):
        # Opposites, such as sea and forest, mirror each other less closely than synonyms follow each other.
        needed = np.where(signs[candidates] == signs[word], _AGREEING, _AGREEING / 2)
        others = candidates[(agreement[seed] >= needed) & (candidates != word)]
        alike = others[signs[others] == signs[word]]
        support = strength[word] + strength[alike[:2]].sum()
        if lexicon.names[columns[word]] in lexicon.own:  # the vocabulary may have nothing like it
            support = 3 * strength[word]
        elif not len(alike):
            continue
        if support > best_support:
            best, best_support = sorted([word, *others], key=lambda at: -strength[at]), support
    return _distinct(best, signs, columns, lexicon)


def _distinct(members: list[int], signs: np.ndarray, columns: np.ndarray, lexicon: Lexicon) -> list[int]:
    """The first few on each side, without synonyms."""
    kept: list[int] = []
    for at in members:
        same_side = [columns[other] for other in kept if signs[other] == signs[at]]
        repeats = any(lexicon.names[columns[at]] in lexicon.synonyms[other] for other in same_side)
        if len(same_side) < _WORDS_A_SIDE and not repeats:
            kept.append(at)
    return kept
