"""What a concept resembles: a class, a class's name, or another concept. None of it needs the concept labelled.

Likeness is the correlation of two features over items. Cosines depend on the encoder: SigLIP's texts are all close.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from embedstore.concepts import name_key, stems
from embedstore.core import unit
from pcbm.concepts.separation import FEWEST

_NEARLY_AS_HIGH = 0.75


@dataclass(frozen=True)
class Neighbour:
    name: str
    correlation: float
    cosine: float


@dataclass(frozen=True)
class FollowedClass:
    """The class that a feature picks out best."""

    label: str
    auroc: float  # of the feature, taken as a detector of that class
    correlation: float  # with the direction from the other items' mean to the class's
    alike: tuple[str, ...] = ()  # the other classes that it scores nearly as high, so that it spans them


@dataclass(frozen=True)
class ClassName:
    label: str
    spelling: float  # 1 for the same name
    contained: bool  # as in "police car" and "car"


class Population:
    """Items over which directions are compared."""

    def __init__(self, vectors: np.ndarray, truth: np.ndarray, classes: Sequence[str]) -> None:
        self._centred = vectors - vectors.mean(axis=0)
        counts = truth.sum(axis=0)
        usable = np.minimum(counts, len(truth) - counts) >= FEWEST
        self._truth = truth[:, usable].astype(np.float32)
        self._classes = [label for label, enough in zip(classes, usable, strict=True) if enough]

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self._centred.T @ self._centred

    def correlations(self, directions: np.ndarray, others: np.ndarray) -> np.ndarray:
        first, second = directions @ self._covariance, others @ self._covariance
        variances = np.outer((first * directions).sum(axis=1, dtype=float), (second * others).sum(axis=1, dtype=float))
        return np.clip(first @ others.T / np.sqrt(np.maximum(variances, 1e-60)), -1, 1)

    def neighbours(
        self, directions: np.ndarray, others: np.ndarray, names: Sequence[str], most: int
    ) -> list[list[Neighbour]]:
        """For each direction, the `others` that correlate with it best."""
        correlations, cosines = self.correlations(directions, others), unit(directions) @ unit(others).T
        return [
            [Neighbour(names[at], float(row[at]), float(cosine[at])) for at in np.argsort(-row, kind="stable")[:most]]
            for row, cosine in zip(correlations, cosines, strict=True)
        ]

    def followed_classes(self, directions: np.ndarray) -> list[FollowedClass | None]:
        if not self._classes:
            return [None] * len(directions)
        members = self._truth.sum(axis=0, dtype=float)
        rank_sums = rankdata(directions @ self._centred.T, axis=1).astype(float) @ self._truth
        areas = (rank_sums - members * (members + 1) / 2) / (members * (len(self._truth) - members))
        correlations = self.correlations(directions, unit(self._truth.T @ self._centred))
        levels = directions @ (self._truth.T @ self._centred).T / members
        return [
            FollowedClass(
                self._classes[best],
                float(areas[row, best]),
                float(correlations[row, best]),
                self._alike(levels[row], best),
            )
            for row, best in enumerate(areas.argmax(axis=1))
        ]

    def _alike(self, levels: np.ndarray, best: int) -> tuple[str, ...]:
        """A class's own direction lifts similar classes too, but not this far above the classes that score low."""
        low = levels[levels <= np.median(levels)].mean()
        high = (levels - low >= _NEARLY_AS_HIGH * (levels[best] - low)) & (levels > low)
        return tuple(self._classes[at] for at in np.flatnonzero(high) if at != best)


class ClassNames:
    """Finds the class whose name is spelt most like a concept's."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = [(label, SequenceMatcher(b=name_key(label)), set(stems(label))) for label in classes]

    def closest(self, concept: str) -> ClassName | None:
        key, words, best = name_key(concept), set(stems(concept)), None
        for label, matcher, parts in self._classes:
            matcher.set_seq1(key)
            contained = bool(parts) and parts <= words
            if best is None or (contained, matcher.quick_ratio()) > (best.contained, best.spelling):
                found = ClassName(label, matcher.ratio(), contained)
                best = max(best or found, found, key=lambda one: (one.contained, one.spelling))
        return best
