"""Modes: two clusters that lie the same way apart in every class, though each class has its own share of them.

An item is modelled as its class's mean, plus a shift if it has the attribute, plus Gaussian noise. Sharing the shift
is what makes a dozen counterexamples enough. EM fits many such models at once, each from another guess.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit

from embedstore.core import unit
from pcbm.audit.attributes import Attribute
from pcbm.audit.cases import NEAR_SHARE, Cases, standardized
from pcbm.audit.sources.clusters import recurring_clusters
from pcbm.audit.sources.contrasts import natural_cut
from pcbm.core.scaling import principal_axes, spread

_COMPONENTS = 48  # principal axes
_LEADING = 8  # components that are guesses themselves
_FEW_STEPS, _MANY_STEPS = 3, 25  # a matter of degree, such as age, is lost if EM runs until it has two clusters
_SHORTCUTS = 2  # that are sought in the difference between one class and the others
CLEAR_SHORTCUT = 0.3  # a fainter mode along that difference is only how much an item looks like its class
_RATE_STEPS = 10
_MOST_CLASSES = 20  # whose mistakes are guesses
_REPLICATES = 0.7  # the correlation from which two halves of the mistakes have led to one mode


@dataclass(frozen=True, eq=False)
class View:
    """Some of the items as points, less their classes' means."""

    known: np.ndarray  # marks those items
    cases: Cases
    points: np.ndarray
    towards: np.ndarray  # how far each item lies towards the mean of each of some classes
    independent: bool  # of the subject, in whose own vectors the mistakes are trivially a direction

    @classmethod
    def of(cls, cases: Cases, known: np.ndarray, vectors: np.ndarray, *, independent: bool) -> Self:
        """Whitening stops short, or EM would settle on small tight clusters."""
        cases = cases.sample(known)
        directions, some = unit(vectors), spread(len(cases))
        means, weights = cases.by_class @ directions / np.maximum(cases.sizes, 1)[:, None], cases.counts[some, None]
        sample = (directions[some] - means[cases.classes[some]]) * np.sqrt(weights / weights.mean())
        variances, axes = principal_axes(sample, _COMPONENTS)
        points = cases.centred(directions @ (axes / np.sqrt(variances + variances.mean() / 3 + 1e-12)))
        towards = directions @ (means[_troubled(cases, cases.near)] - directions[some].mean(axis=0)).T
        return cls(known, cases, points, towards, independent)

    def natural_modes(self) -> Iterator[Attribute]:
        """From guesses that no item's mistake has a part in: the leading components, the classes, the unseen items."""
        leading, cases = self.points[:, -_LEADING:], self.cases
        low, high = np.quantile(leading, [NEAR_SHARE, 1 - NEAR_SHARE], axis=0)
        yield from self._attributes(*self._settle(np.hstack([leading > 0, leading < low, leading > high]), _MANY_STEPS))
        # A strong shortcut hardly varies within a class, but it makes up much of the difference between the classes.
        towards = self.towards
        for _ in range(_SHORTCUTS if self.independent and towards.size else 0):
            guesses = np.column_stack([one >= natural_cut(one) for one in towards.T])
            depths, clarities = self._settle(guesses, _MANY_STEPS)
            yield from (one for one in self._attributes(depths, clarities) if one.clarity >= CLEAR_SHORTCUT)
            within = cases.centred(shares := _shares(depths)) * cases.counts[:, None]
            towards = towards - shares * (within * towards).sum(axis=0) / ((within * shares).sum(axis=0) + 1e-6)
        if cases.seen.any() and not cases.seen.all():
            unseen = (cases.classes[:, None] == _troubled(cases, cases.near)) & ~cases.seen[:, None]
            yield from self._attributes(*self._settle(unseen, _FEW_STEPS))

    def clusters(self) -> Iterator[Attribute]:
        """Each against all the others. The subject's own vectors have none: there its hard items would be one."""
        if not self.independent:
            return
        shares = recurring_clusters(self.points, self.cases.counts)
        for one in self._attributes(logit(shares.clip(1e-6, 1 - 1e-6)), self._settle(shares, 1)[1]):
            yield replace(one, source="cluster")

    def modes_of_mistakes(self, unexplained: np.ndarray, half: np.ndarray) -> Iterator[Attribute]:
        """From the near misses under a mask. Each half of the items gets its values from the other half's mistakes."""
        cases, half = self.cases, half[self.known]
        near = cases.near & unexplained[self.known]
        if not near.any() or half.all() or not half.any():
            return
        troubled = _troubled(cases, near)
        own = cases.classes[:, None] == troubled
        taken_for = np.where(near[:, None], cases.rivals[:, None] == troubled, own)
        guesses = np.column_stack([near, own & near[:, None], taken_for])
        for steps in (_FEW_STEPS, _MANY_STEPS) if self.independent else (_MANY_STEPS,):
            (first, clear), (second, also_clear) = (self._settle(guesses, steps, rows) for rows in (half, ~half))
            agreement = (standardized(cases.centred(expit(first))) * standardized(cases.centred(expit(second)))).mean(0)
            kept = agreement >= _REPLICATES
            yield from self._attributes(np.where(half[:, None], second, first)[:, kept], (clear + also_clear)[kept] / 2)

    def _settle(self, guesses: np.ndarray, steps: int, told: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each item's log-odds and each mode's clarity. Only the guesses for the items under `told` are read."""
        shares, classes = guesses.astype(np.float32), self.cases.classes
        for step in range(steps):
            cases, points = self.cases, self._weighted
            if step == 0 and told is not None:
                cases, shares = cases.take(told), shares[told]
                points = cases.centred(self.points[told]) * cases.counts[:, None]
            rates = class_rates(cases, shares)
            shifts = points.T @ shares / (variation := cases.sizes @ (rates * (1 - rates)))
            variance = variation / cases.sizes.sum()
            lengths, width = (shifts**2).sum(axis=0), (shifts * (self._covariance @ shifts)).sum(axis=0) + 1e-12
            slopes = lengths / np.maximum(width - variance * lengths**2, width / 50)
            depths = self.points @ (shifts * slopes)
            depths += (slopes * (rates - 0.5) * lengths + logit(rates))[classes]
            shares = _shares(depths)
        along, parts = self.points @ shifts, self.cases.counts / self.cases.counts.sum()
        # How far the shares lie from their classes' rates, as a Kullback-Leibler divergence.
        surprise = shares * (depths - logit(rates)[classes]) - np.log1p(-rates)[classes]
        doubt = parts @ (surprise - np.maximum(depths, 0) - np.log1p(np.exp(-np.abs(depths).clip(max=30))))
        misfit = (along - (shares - rates[classes]) * lengths) ** 2
        residual = parts @ (misfit + shares * (1 - shares) * lengths**2)
        return depths, np.log(width / np.maximum(residual, width / 50)) / 2 - doubt

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self._weighted.T @ self.points / self.cases.counts.sum()

    @cached_property
    def _weighted(self) -> np.ndarray:
        return self.points * self.cases.counts[:, None]

    def _attributes(self, depths: np.ndarray, clarities: np.ndarray) -> Iterator[Attribute]:
        for values, clarity in zip(depths.T, clarities, strict=True):
            everyone = np.full(len(self.known), np.nan, np.float32)
            everyone[self.known] = values
            # In the subject's own vectors, a cluster is often no more than its hard items.
            yield Attribute("mode", everyone, clarity=float(clarity) / (1 if self.independent else 2))


def _shares(depths: np.ndarray) -> np.ndarray:
    """`expit`, through a function that NumPy computes several times as fast."""
    shares = depths * 0.5
    np.tanh(shares, out=shares)
    shares += 1
    shares *= 0.5
    return shares


def class_rates(cases: Cases, shares: np.ndarray) -> np.ndarray:
    """The share of each class that has an attribute, which is never quite none or all."""
    return ((cases.by_class @ shares + 0.5).T / (cases.sizes + 1)).T


def with_class_rates(cases: Cases, evidence: np.ndarray) -> np.ndarray:
    """Log-odds that allow for how common the attribute is in each class, from ones that take no class into account."""
    known, depths = ~np.isnan(evidence), evidence.copy()
    part = cases.take(known)
    for _ in range(_RATE_STEPS):
        depths[known] = evidence[known] + logit(class_rates(part, expit(depths[known])))[part.classes]
    return depths


def _troubled(cases: Cases, near: np.ndarray) -> np.ndarray:
    """The classes that most mistakes are of, or are taken for."""
    counted = cases.classes[near], cases.classes[near & cases.wrong], cases.rivals[near & cases.wrong]
    counts = np.bincount(np.concatenate(counted), minlength=len(cases.names)) * (cases.sizes > 0)
    return np.argsort(-counts, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(counts))]
