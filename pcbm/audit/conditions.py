"""Slices that need no words: plain properties of the file, and the values of metadata columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pcbm.audit.evidence import FEWEST_IN_SLICE
from pcbm.stats.slices import value_name

_TAILS = (0.05, 0.15, 0.35)  # the shares of items at either end of a scale that are tried as slices
_MOST_VALUES = 200  # of a column, the commonest first
_FEW_NUMBERS = 12  # a column with no more distinct numbers than this holds codes

# What the low and the high end of each measure are called. None is not worth trying.
_ENDS: dict[str, tuple[str | None, str | None]] = {
    "brightness": ("dark", "bright"),
    "sharpness": ("blurred", None),
    "size": ("small", None),
    "greyscale": ("in colour", "greyscale"),
    "loudness": ("quiet", "loud"),
    "length": ("short", "long"),
    "pitch": ("low-pitched", "high-pitched"),
    "tone": ("no steady tone sounds", "a steady tone sounds"),
}


@dataclass(frozen=True)
class Condition:
    """A measure or column that equals `value`, or lies beyond a bound."""

    source: Literal["measure", "metadata"]
    name: str
    value: str | None = None
    at_most: float | None = None
    at_least: float | None = None

    @property
    def phrase(self) -> str:
        if self.source == "measure":
            return str(_ENDS[self.name][self.at_most is None])
        if self.value is not None:
            return f"{self.name} = {self.value}"
        return f"{self.name} ≥ {self.at_least:g}" if self.at_most is None else f"{self.name} ≤ {self.at_most:g}"

    def depth(self, values: Iterable[Any]) -> np.ndarray:
        """How far inside the slice each value lies: zero or more inside it, and NaN where a number is missing."""
        if self.value is not None:
            return np.array([0.0 if value_name(value) == self.value else -1.0 for value in values])
        numbers = np.array([value if _is_number(value) else np.nan for value in values], float)
        return numbers - self.at_least if self.at_most is None else self.at_most - numbers

    def holds(self, values: Iterable[Any]) -> np.ndarray:
        return self.depth(values) >= 0


def measure_conditions(measures: Mapping[str, np.ndarray]) -> Iterator[Condition]:
    for name, values in measures.items():
        low, high = _ENDS[name]
        known = values[~np.isnan(values)]
        both_answers = Condition("measure", name, at_most=0), Condition("measure", name, at_least=1)
        for condition in both_answers if set(known.tolist()) == {0, 1} else _tails("measure", name, known):
            if (high if condition.at_most is None else low) is not None:
                yield condition


def column_conditions(columns: Mapping[str, Sequence[Any]]) -> Iterator[Condition]:
    for name, values in columns.items():
        given = [value for value in values if value not in (None, "")]
        counts = Counter(map(value_name, given))
        if len(counts) > _FEW_NUMBERS and all(map(_is_number, given)):
            numbers = np.array(given, float)
            numbers_items = len(counts) == len(given) and (numbers == numbers.round()).all()  # a running id
            if not numbers_items:
                yield from _tails("metadata", name, numbers)
            continue
        for value, count in counts.most_common(_MOST_VALUES):
            if FEWEST_IN_SLICE <= count < len(values):
                yield Condition("metadata", name, value)


def _tails(source: Literal["measure", "metadata"], name: str, numbers: np.ndarray) -> Iterator[Condition]:
    """Ties never stretch a tail: where most pictures have one size, only the smaller ones count as small."""
    for sign in (1, -1) if len(numbers) else ():
        ordered = np.sort(sign * numbers)
        ends = np.searchsorted(ordered, [ordered[int(share * len(ordered))] for share in _TAILS])
        for bound in sorted({sign * float(ordered[end - 1]) for end in ends if end >= FEWEST_IN_SLICE}):
            yield Condition(source, name, at_most=bound) if sign == 1 else Condition(source, name, at_least=bound)


def _is_number(value: Any) -> bool:
    """Tables give their cells as text, so "42" counts."""
    try:
        return not isinstance(value, bool) and bool(np.isfinite(float(value)))
    except (TypeError, ValueError):
        return False
