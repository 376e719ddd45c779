"""Finding the few words that go with a class's mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from embedstore.core import unit
from pcbm.audit.cases import Cases, standardized
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.evidence import best_threshold

_WORTH_TRYING = 0.1  # the share of the difficult items, or of the others, that must show a word
SHOWN_BY = 0.4  # the share of a slice, or of the rest, that must show a word that is said to describe it
_CANDIDATES = 30
_AGREEING = 0.5  # words whose scores correlate this much answer to one thing...
CLOSE = 0.25  # ...and they name one thing if their vectors have this cosine too
WORDS_A_SIDE = 4
_SETTING_FIRST = 0.6  # a clear setting is named before another theme if it explains this share as much
_SPREAD, _SPREAD_IF_SMALL = 1.5, 2.0  # against the median word's
_CLEAR = 4.5  # a z-score that the best of some thousand words rarely reaches by chance


@dataclass(frozen=True, eq=False)
class Theme:
    """Words that mean one thing, and words for its opposite. The higher an item scores, the likelier a mistake."""

    fails_with: tuple[int, ...]  # positions in the lexicon, the most telling first
    needs: tuple[int, ...]
    weights: np.ndarray  # of those words, in that order
    rival: str | None = None  # the class that the words name, if they name one
    shifted: bool = False  # the words tell the class's unseen items from its training items

    def true_words(self, cases: Cases, descriptions: Descriptions) -> tuple[list[str], list[str]]:
        """The names of those of `fails_with` and of `needs` that can be trusted. There may be none.

        Some word fits any slice best. But a word that is really in some pictures and not in others varies far more
        than most do. A shift's words were chosen by the splits, and not by the slice that they draw.
        """
        spreads = cases.centred(descriptions.scores[descriptions.positions[cases.rows]]).std(axis=0)
        least = 0 if self.shifted else np.median(spreads) * (_SPREAD_IF_SMALL if descriptions.small else _SPREAD)
        names = descriptions.lexicon.names
        shows, lacks = ([names[at] for at in side if spreads[at] >= least] for side in (self.fails_with, self.needs))
        return shows, lacks

    def is_setting(self, descriptions: Descriptions) -> bool:
        return bool(descriptions.lexicon.setting[(*self.fails_with, *self.needs)[0]])

    def meaning(self, descriptions: Descriptions) -> np.ndarray:
        """A unit vector for what the words say."""
        return unit(self.weights @ descriptions.lexicon.vectors[[*self.fails_with, *self.needs]])

    def scores(self, descriptions: Descriptions, rows: np.ndarray) -> np.ndarray:
        return descriptions.of_words(rows, [*self.fails_with, *self.needs]) @ self.weights


def find_themes(cases: Cases, descriptions: Descriptions, most: int, known: Theme | None = None) -> Iterator[Theme]:
    """Up to `most` themes, each the strongest in what the earlier ones leave unexplained, and last a rival class.

    A describer hears "airport" in any clear picture of a plane, and takes any bird on water for a gull. So a theme
    has to explain mistakes among items that look equally like their own class and like others.
    """
    if cases.hard.all() or not cases.hard.any():
        return
    lexicon = descriptions.lexicon
    search = _Search(cases, descriptions)
    looks = descriptions.looks[descriptions.positions[cases.rows]]
    own = np.arange(looks.shape[1]) == cases.classes[:, None]
    names_rival, resemblance = np.zeros(len(lexicon.names), bool), None
    if cases.exclusive:
        names_rival = lexicon.names_a_class
        resemblance = search.strongest(names_rival, opposites=False) if cases.label is not None else None
        search.control_for(np.where(own, -np.inf, looks).max(axis=1))
    search.control_for(looks[own])
    if known is not None:
        search.explain_away(known)
    for _ in range(most):
        setting, other = search.strongest(lexicon.setting), search.strongest(~lexicon.setting & ~names_rival)
        theme = setting or other
        if setting and other:
            ours, theirs = search.effect(setting), search.effect(other)
            theme = setting if ours >= (_SETTING_FIRST if ours >= _CLEAR else 1) * theirs else other
        if theme is None:
            break
        yield theme
        search.explain_away(theme)
    if resemblance is not None:
        word = lexicon.names[resemblance.fails_with[0]]
        yield replace(resemblance, rival=next(label for label, names in lexicon.naming.items() if word in names))


def agreement(scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Words × words: whether the two mean one thing, by their standardised `scores` and by their vectors."""
    return (scores.T @ scores >= len(scores) * _AGREEING) & (unit(vectors) @ unit(vectors).T >= CLOSE)


class _Search:
    """One class's items against the words that some of them show."""

    def __init__(self, cases: Cases, descriptions: Descriptions) -> None:
        self._cases, self._descriptions, self._lexicon = cases, descriptions, descriptions.lexicon
        self._difficulty, heights = cases.difficulty(), descriptions.heights(cases.rows)
        shown, difficult = heights >= 0, cases.hard | (self._difficulty > np.quantile(self._difficulty, 0.9))
        if difficult.all():
            difficult = cases.hard
        in_difficult, in_easy = shown[difficult].mean(axis=0), shown[~difficult].mean(axis=0)
        usable = (np.maximum(in_difficult, in_easy) >= _WORTH_TRYING) & (shown.sum(axis=0) >= 3)
        if cases.label is not None and not cases.absent:  # "fails when it looks less like a cat" explains nothing
            usable &= ~np.isin(self._lexicon.names, list(self._lexicon.naming.get(cases.label, ())))
        self._words = np.flatnonzero(usable)
        centred = cases.centred(descriptions.of_words(cases.rows, self._words))
        self._deviations, self._scores = np.maximum(centred.std(axis=0), 1e-9), standardized(centred)
        # A score also moves among items that never show the word. Presence moves only where they do.
        self._presence = standardized(cases.centred(np.maximum(heights[:, self._words], 0)))
        self._controls: list[np.ndarray] = []
        self._shown = shown[:, self._words]
        self._signs = np.sign(in_difficult - in_easy)[self._words]

    def strongest(self, allowed: np.ndarray, *, opposites: bool = True) -> Theme | None:
        """The best theme among the words under a mask."""
        signs = self._signs * allowed[self._words] * (opposites | (self._signs > 0))
        # Covariance, not correlation: a word that is really in some pictures moves further than one that echoes it.
        strength = signs * self._deviations * (self._difficulty @ self._scores + self._difficulty @ self._presence)
        for _ in range(5):
            sides = [self._agreeing(strength * (signs == sign)) for sign in (1, -1)]
            leading = max(sides, key=lambda side: strength[side[:3]].sum())
            if not leading:
                break
            axis = standardized(self._scores[:, leading] @ signs[leading].astype(np.float32))
            # Opposites, such as sea and forest, mirror each other less closely than synonyms follow each other.
            mirrored = (signs != signs[leading[0]]) & (signs * (axis @ self._scores) >= len(axis) * _AGREEING / 2)
            members = leading + self._agreeing(strength * mirrored)
            true = self._true_of_slice(members)
            if set(true) & set(leading):
                return self._theme(true)
            strength[leading] = 0
        return None

    def _theme(self, members: list[int]) -> Theme:
        shows, lacks = ([at for at in members if self._signs[at] == sign] for sign in (1, -1))
        weights = [self._signs[side] / self._deviations[side] / len(side) for side in (shows, lacks) if side]
        return Theme(tuple(self._words[shows].tolist()), tuple(self._words[lacks].tolist()), np.concatenate(weights))

    def _true_of_slice(self, members: list[int]) -> list[int]:
        """Those of the words that the slice which they mark really shows, or that the rest of the class does."""
        scores = self._theme(members).scores(self._descriptions, self._cases.rows)
        inside = scores >= best_threshold(self._cases, scores)[0]
        if not inside.any():
            return []
        core = scores >= np.median(scores[inside])  # the edge of a slice holds doubtful items
        true = [at for at in members if self._shown[core if self._signs[at] > 0 else ~inside, at].mean() >= SHOWN_BY]
        signs = self._signs[true].tolist()
        return [at for at in true if signs.count(self._signs[at]) > 1 or self._lexicon.own[self._words[at]]]

    def effect(self, theme: Theme) -> float:
        """How far the theme goes with difficulty, as a z-score."""
        return float(standardized(self._difficulty) @ self._unexplained(self._axis(theme)) / np.sqrt(len(self._cases)))

    def control_for(self, values: np.ndarray) -> None:
        control = self._unexplained(self._cases.centred(values))
        self._difficulty = self._difficulty - control * (control @ self._difficulty) / len(control)
        self._controls.append(control)

    def explain_away(self, theme: Theme) -> None:
        axis = self._axis(theme)
        self.control_for(axis)
        self._signs = np.where(np.abs(axis @ self._scores) / len(axis) >= _AGREEING, 0, self._signs)

    def _unexplained(self, centred: np.ndarray) -> np.ndarray:
        for control in self._controls:
            centred = centred - control * (control @ centred) / len(control)
        return standardized(centred)

    def _axis(self, theme: Theme) -> np.ndarray:
        return standardized(self._cases.centred(theme.scores(self._descriptions, self._cases.rows)))

    def _agreeing(self, strength: np.ndarray) -> list[int]:
        """The strongest word that others bear out, and those others. A lone word may match by its spelling only."""
        candidates = np.argsort(-strength, kind="stable")[:_CANDIDATES]
        candidates = candidates[strength[candidates] > 0]
        agrees = agreement(self._scores[:, candidates], self._lexicon.vectors[self._words[candidates]])
        best, best_support = list[int](), 0.0
        for seed, word in enumerate(candidates):
            alike = candidates[agrees[seed] & (candidates != word)]
            support = strength[word] + strength[alike[:2]].sum()
            if self._lexicon.own[self._words[word]]:  # the vocabulary may have nothing like it
                support = 3 * strength[word]
            elif not len(alike):
                continue
            if support > best_support:
                best, best_support = candidates[agrees[seed]].tolist(), support
        return best[:WORDS_A_SIDE]
