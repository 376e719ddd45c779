"""An attribute: one number for each item, which may mark a slice on either of its sides."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit

from pcbm.audit.cases import Cases
from pcbm.audit.findings import Condition

Source = Literal["metadata", "words", "measure", "mode", "cluster"]  # the plainest first
FEWEST_IN_SLICE = 5
CERTAIN = 10.0  # the log-odds of what a rule says


@dataclass(frozen=True, eq=False)
class Attribute:
    source: Source
    depths: np.ndarray  # the log-odds that each item has it, or NaN where that is unknown
    rules: tuple[Condition, Condition] | None = None  # for a column or a measure: what each side satisfies
    words: tuple[str, str] = ("", "")  # for a contrast: what each side shows, where that has a name
    clarity: float = np.inf  # for a mode: by how much two clusters fit an item better than one, in log-likelihood
    names_group: bool = False  # it is a value of the column that groups the items, such as one speaker

    @cached_property
    def shares(self) -> np.ndarray:
        return expit(self.depths)

    @cached_property
    def known(self) -> np.ndarray:
        return ~np.isnan(self.depths)


def likeness(cases: Cases, first: Attribute, second: Attribute) -> float:
    """How nearly two attributes mark the same items or the opposite ones: their correlation within classes."""
    both = first.known & second.known
    if not both.any():
        return 0.0
    part, rows = (cases, slice(None)) if both.all() else (cases.take(both), both)
    ours, theirs = (part.centred(one.shares[rows]) for one in (first, second))
    return float(abs(ours @ theirs) / max(np.sqrt((ours @ ours) * (theirs @ theirs)), 1e-9))


def orientation(first: Attribute, second: Attribute) -> int:
    """1 if two alike attributes mark the same items, and -1 if they mark the opposite ones."""
    both = first.known & second.known
    return 1 if np.cov(first.depths[both] >= 0, second.depths[both] >= 0)[0, 1] >= 0 else -1


def is_shared(classes: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> bool:
    """Whether several classes have real members on both sides. Otherwise the attribute is a variety of one class."""
    counts = [np.bincount(classes, side) for side in (inside, outside)]
    return bool(np.count_nonzero(np.minimum(*counts) >= FEWEST_IN_SLICE) >= 2)


def goes_with_the_label(cases: Cases, attribute: Attribute) -> bool:
    """Whether it is shared, and yet one class has it far more often than another."""
    inside, known = attribute.depths >= 0, cases.by_class @ attribute.known
    rates = (cases.by_class @ inside)[known > 0] / known[known > 0]
    return is_shared(cases.classes, inside, attribute.depths < 0) and bool(np.ptp(rates) > 0.5)
