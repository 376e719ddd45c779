"""The one test: whether a model fails more often on one side of an attribute than chance would have it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr
from scipy.stats import binom

from pcbm.audit.attributes import FEWEST_IN_SLICE, Attribute
from pcbm.audit.cases import Cases, summing

FALSE_ALARMS = 0.02  # the chance that an audit of a model whose mistakes are random confirms anything
WORSE = 1.5  # how many times as often a slice must fail; among many items any trifle is significant
KINDS_OF_SLICE = 5  # that `weigh` tries for each attribute
_SIZE = 4  # its place among the figures of `_strengths`
LARGEST = 0.75  # of a class; a larger slice is the rule, and not an exception


@dataclass(frozen=True, eq=False)
class Evidence:
    """A slice that an attribute marks. `sides` has 1 for a class that fails with it, -1 without it, and else 0."""

    attribute: Attribute
    sides: np.ndarray
    strength: float  # about -log(p_value), but it does not run out of digits
    p_value: float
    among: int  # how many slices like it were tried: 1, or the number of classes for a slice of one
    excess: float  # by how much the slice's rate of failures exceeds what its strata would give

    @property
    def weight(self) -> float:
        """How much it matters. Of two slices that are as certain, the smaller and worse one matters more."""
        return self.strength * self.excess**0.75

    def holds(self, cases: Cases) -> np.ndarray:
        return _holds(cases, self.attribute, self.sides)

    def is_worse(self, cases: Cases) -> bool:
        """Whether, on either side, the slice's plain rate of failures is much higher than the rest of its classes'."""
        inside, sides = self.holds(cases), np.where(self.attribute.known, self.sides[cases.classes], 0)
        pairs = [(cases.hard[inside & (sides == sign)], cases.hard[~inside & (sides == sign)]) for sign in (1, -1)]
        return any(len(ours) and len(others) and ours.mean() > WORSE * others.mean() for ours, others in pairs)


def _holds(cases: Cases, attribute: Attribute, sides: np.ndarray) -> np.ndarray:
    own = sides[cases.classes]
    return (own > 0) & (attribute.depths >= 0) | (own < 0) & (attribute.depths < 0)


def weigh(cases: Cases, attributes: Sequence[Attribute], among: np.ndarray) -> list[Evidence]:
    """Each attribute's worst slice among the items under a mask, where it has one. The strongest come first.

    A slice is one side in every class, or in one class, or as for a shortcut, in each class the side that is rarer
    there than in the others. So no mistake has a part in drawing it.
    """
    if not attributes or not among.any():
        return []
    depths, count = np.column_stack([one.depths[among] for one in attributes]), len(cases.names)
    table, rare = _tally(cases.take(among), depths), rare_sides(cases.take(among), depths)
    pooled = np.stack([table[:, 0], table[:, 1], np.where(rare > 0, table[:, 0], table[:, 1])], axis=1).sum(axis=2)
    slices = np.concatenate([pooled, table[:, 0], table[:, 1]], axis=1)
    strengths, found = _strengths(slices), []
    strengths[3:, [one.source == "cluster" for one in attributes]] = 0  # a small group's part of one class is luck
    for at, best in enumerate(strengths.argmax(axis=0)):
        if strengths[best, at] > 0:
            if best < 3:
                sides = (1, -1, rare[:, at])[best] * np.ones(count, int)
                sides *= np.where(sides > 0, table[_SIZE, 0, :, at], table[_SIZE, 1, :, at]) > 0
            else:
                sides = (np.arange(count) == (best - 3) % count) * (1 if best - 3 < count else -1)
            effect = _design_effect(cases, attributes[at], sides, among)
            failed, expected, most = slices[:3, best, at] / effect
            # A binomial count varies more than the strata's draws without replacement, so this errs towards silence.
            p_value = binom.sf(np.floor(failed) - 1, np.ceil(most), min(expected / most, 1))
            like_it = 1 if best < 3 else int(np.count_nonzero(cases.sizes))
            excess = (failed - expected) * effect / slices[_SIZE, best, at]
            found.append(Evidence(attributes[at], sides, strengths[best, at] / effect, float(p_value), like_it, excess))
    return sorted(found, key=lambda one: -one.strength)


def rare_sides(cases: Cases, depths: np.ndarray) -> np.ndarray:
    """Classes × attributes: 1 where having it is rarer than in other classes, -1 where lacking it is, 0 without items.

    A shortcut is learnt from the training items, so those decide where there are any.
    """
    counted = (cases.seen | (np.bincount(cases.classes, cases.seen) == 0)[cases.classes])[:, None]
    known = cases.by_class @ (~np.isnan(depths) & counted)
    rates = cases.by_class @ ((depths >= 0) & counted) / np.maximum(known, 1)
    midway = (rates.max(axis=0) + np.where(known > 0, rates, 1).min(axis=0)) / 2
    return np.where(rates < midway, 1, -1) * (known > 0)


def _tally(cases: Cases, depths: np.ndarray) -> np.ndarray:
    """The figures of `_strengths` × sides × classes × attributes."""
    strata, count = summing(cases.strata, 2 * len(cases.names)), len(cases.names)
    sides = depths >= 0, depths < 0
    sizes = np.array([strata @ side for side in sides], float)
    failed = np.array([strata @ (side & cases.hard[:, None]) for side in sides], float)
    items, all_failed = sizes.sum(axis=0), failed.sum(axis=0)
    # Some failures must fall in a slice that is large or whose stratum mostly fails. Only the others are up to chance.
    certain, expected = np.maximum(sizes + all_failed - items, 0), sizes * all_failed / np.maximum(items, 1)
    chance = failed - certain, expected - certain, np.minimum(sizes, all_failed) - certain
    figures = *chance, certain, sizes, all_failed, items
    table = np.stack(np.broadcast_arrays(*figures)) * (sizes > 0).all(axis=0)
    shares = sizes.reshape(2, count, 2, -1).sum(axis=2) / np.maximum(items.reshape(count, 2, -1).sum(axis=1), 1)
    return table.reshape(len(figures), 2, count, 2, -1).sum(axis=3) * (shares <= LARGEST)


def _strengths(figures: np.ndarray) -> np.ndarray:
    """Chernoff's exponent, for the slices that are large enough and much worse."""
    failed, expected, most, certain, size, all_failed, items = figures
    inside, usual = failed + certain, expected + certain
    worse = inside * (all_failed - usual) > WORSE * usual * (all_failed - inside)
    allowed = worse & (np.minimum(size, items - size) >= FEWEST_IN_SLICE)
    return np.where(allowed, rel_entr(failed, expected) + rel_entr(most - failed, most - expected), 0)


def _design_effect(cases: Cases, attribute: Attribute, sides: np.ndarray, among: np.ndarray) -> float:
    """How many items tell as much as one independent item would, where those of a group fail together."""
    if attribute.names_group or not cases.grouped:
        return 1.0
    rows = among & (sides[cases.classes] != 0) & attribute.known
    inside, part = _holds(cases, attribute, sides)[rows], cases.take(rows)

    def together(values: np.ndarray, cells: np.ndarray) -> float:
        centred = values - (np.bincount(cells, values) / np.maximum(np.bincount(cells), 1))[cells]
        return max(float(np.sum(np.bincount(part.groups, centred) ** 2) / max(centred @ centred, 1e-12)) - 1, 0)

    # Failures are centred on each side apart, so that the slice's own effect is not taken for that of its groups.
    partners = np.sum(np.bincount(part.groups) ** 2) / len(part) - 1
    return 1 + together(part.hard, 2 * part.strata + inside) * together(inside, part.strata) / max(partners, 1e-12)


def failing_classes(cases: Cases) -> tuple[np.ndarray, float]:
    """Marks the classes that are clearly wrong more often than right, on unseen items if they have any.

    Also gives the p-value of the clearest, allowing for the number of classes.
    """
    count = len(cases.names)
    judged = ~cases.seen | (np.bincount(cases.classes, ~cases.seen, count) < FEWEST_IN_SLICE)[cases.classes]
    items, wrong = (np.bincount(cases.classes, rows, count) for rows in (judged, judged & cases.wrong))
    p_values = binom.sf(wrong - 1, items, 0.5) * np.count_nonzero(items)
    return (p_values <= FALSE_ALARMS) & (items > 0), float(p_values[items > 0].min())
