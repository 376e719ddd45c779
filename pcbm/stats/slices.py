"""Slices: parts of a class that are scored apart, such as the waterbirds on land.

A slice's score is the share of its items on which the prediction is right about the slice's label. Predictions are
items × classes and boolean, as from `Task.decide` or `Task.encode`, so they may come from any system.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcbm.core.brief import brief
from pcbm.core.tasks import Task
from pcbm.stats.metrics import proportion
from pcbm.stats.paired import UNDEFINED, Change, group_effect, hits_change, tally, worst_change

MISSING = "(none)"  # the value of items that have none
EVERY_CLASS = "(every class)"  # the label of a total, whose items count as right if all their labels are


@dataclass(frozen=True, eq=False)
class Slice:
    """The items of one label that share a value."""

    label: str
    value: str
    rows: np.ndarray  # a boolean mask or row indexes; always indexes once made
    has_label: bool = True  # false for items of multi-label data that lack the label, and must not be given it

    def __post_init__(self) -> None:
        rows = np.asarray(self.rows)
        object.__setattr__(self, "rows", np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Slice({'' if self.has_label else 'not '}{self.label!r}, {self.value!r}, {len(self):,} items)"


@dataclass(frozen=True)
class _Named:
    label: str
    value: str
    has_label: bool
    items: int

    @property
    def subject(self) -> str:
        """The label, or "not" and the label."""
        return self.label if self.has_label else f"not {self.label}"

    @property
    def name(self) -> str:
        """Such as "waterbird, land"."""
        return f"{self.subject}, {self.value}"


@dataclass(frozen=True)
class SliceScore(_Named):
    """The share of a slice's items that are predicted right, with its 95% interval."""

    score: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class SliceChange(_Named):
    """A slice's score under two sets of predictions, and the paired 95% interval of the change."""

    before: float
    after: float
    change: float
    low: float
    high: float


@brief
@dataclass(frozen=True)
class SliceChanges:
    """Every slice's change, the worst before first, and the change in the lowest score of any slice."""

    slices: list[SliceChange]
    worst: Change


class Slices:
    """Slices of the same items. They may overlap, and empty ones are left out."""

    def __init__(self, task: Task, slices: Iterable[Slice], truth: np.ndarray | None = None) -> None:
        self.task, self._slices = task, [one for one in slices if len(one)]
        self._truth = truth  # which only totals need

    @classmethod
    def by_value(
        cls, task: Task, truth: np.ndarray, values: Sequence[object] | np.ndarray, *, absent: bool = False
    ) -> "Slices":
        """A slice for each label and each value that occurs with it.

        Args:
            task: names the columns of `truth`.
            truth: items × classes, as from `Task.encode`.
            values: one for each item, such as a metadata column. None and "" count as `MISSING`.
            absent: in multi-label data, also slice the items that lack each label, to show false alarms.
        """
        (names, codes), slices = _numbered(values), []
        for has_label in (True, False) if absent and task.kind == "multilabel" else (True,):
            for label, column in zip(task.classes, np.ascontiguousarray(truth.T), strict=True):
                parts = _by_code(np.flatnonzero(column == has_label), codes)
                slices += [Slice(label, names[code], rows, has_label) for code, rows in parts]
        return cls(task, slices)

    @classmethod
    def totals(cls, task: Task, truth: np.ndarray, values: Sequence[object] | np.ndarray) -> "Slices":
        """A slice for each value, with its items of every class."""
        names, codes = _numbered(values)
        parts = _by_code(np.arange(len(codes)), codes)
        return cls(task, [Slice(EVERY_CLASS, names[code], rows) for code, rows in parts], truth)

    def of_at_least(self, items: int) -> "Slices":
        """Without the slices that have fewer items."""
        return Slices(self.task, [one for one in self if len(one) >= items], self._truth)

    def noting(self, remark: str) -> "Slices":
        """With a remark in brackets after each value."""
        return Slices(self.task, [replace(one, value=f"{one.value} ({remark})") for one in self], self._truth)

    def __iter__(self) -> Iterator[Slice]:
        return iter(self._slices)

    def __len__(self) -> int:
        return len(self._slices)

    def __add__(self, other: "Slices") -> "Slices":
        return Slices(self.task, [*self, *other], other._truth if self._truth is None else self._truth)

    def __repr__(self) -> str:
        return f"Slices({len(self):,} slices of {len({one.label for one in self}):,} labels)"

    def hits(self, predicted: np.ndarray) -> list[np.ndarray]:
        """For each slice, which of its items are predicted right."""
        columns = {label: at for at, label in enumerate(self.task.classes)}
        right = None if self._truth is None else (predicted == self._truth).all(axis=1)
        return [
            right[one.rows]
            if right is not None and one.label == EVERY_CLASS
            else predicted[one.rows, columns[one.label]] == one.has_label
            for one in self
        ]

    def scores(self, predicted: np.ndarray, groups: np.ndarray | None = None) -> list[SliceScore]:
        """Each slice's score, in the order of the slices. Given the items' `groups`, intervals allow for them."""
        members = self._members(groups)
        estimates = map(proportion, self.hits(predicted), members)
        return [
            SliceScore(one.label, one.value, one.has_label, len(one), found.value, (found.low, found.high))
            for one, found in zip(self, estimates, strict=True)
        ]

    def tested(
        self, before: np.ndarray, after: np.ndarray, groups: np.ndarray | None = None
    ) -> Iterator[tuple[SliceChange, float]]:
        """Each slice's change with its p-value, in the order of the slices."""
        groups = None if groups is None or len(np.unique(groups)) == len(groups) else groups  # each is alone
        for one, old, new in zip(self, self.hits(before), self.hits(after), strict=True):
            change, p_value = hits_change(old, new, None if groups is None else groups[one.rows])
            yield SliceChange(one.label, one.value, one.has_label, **vars(change)), p_value

    def changes(
        self, before: np.ndarray, after: np.ndarray, *, fewest: int = 1, seed: int = 0, groups: np.ndarray | None = None
    ) -> SliceChanges:
        """What each slice gains or loses. One of under `fewest` items is listed, but cannot be the worst."""
        if not len(self):
            return SliceChanges([], UNDEFINED)
        hits = list(zip(self.hits(before), self.hits(after), self._members(groups), strict=True))
        counts = np.concatenate([tally(old, new) for old, new, _ in hits])
        changes = [change for change, _ in self.tested(before, after, groups)]
        sizes, effects = counts.sum(axis=1), np.array([group_effect(*one) for one in hits])
        large = sizes >= min(fewest, sizes.max())
        lowest = worst_change(counts[large], effects[large], seed)
        return SliceChanges(sorted(changes, key=lambda change: change.before), lowest)

    def _members(self, groups: np.ndarray | None) -> list[np.ndarray | None]:
        return [None if groups is None else groups[one.rows] for one in self]


def _numbered(values: Sequence[object] | np.ndarray) -> tuple[list[str], np.ndarray]:
    """The values' distinct names in order, and the position of each value's."""
    names = list(map(value_name, values))
    codes = {name: code for code, name in enumerate(sorted(set(names)))}
    return list(codes), np.fromiter(map(codes.__getitem__, names), np.intp, len(names))


def _by_code(rows: np.ndarray, codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each code that these rows have, with its rows."""
    rows = rows[np.argsort(codes[rows], kind="stable")]
    present, starts = np.unique(codes[rows], return_index=True)
    return zip(present.tolist(), np.split(rows, starts)[1:], strict=True)


def worst(scores: Sequence[SliceScore], fewest: int = 1) -> SliceScore | None:
    """The lowest score among slices of at least `fewest` items, or among the largest if none has that many."""
    fewest = min(fewest, max((one.items for one in scores), default=0))
    return min((one for one in scores if one.items >= fewest), key=lambda one: (one.score, -one.items), default=None)


def value_name(value: object) -> str:
    """A metadata value as text. 1 and 1.0 are one value, as tables store either."""
    if type(value) is str:  # nearly always, and there may be millions
        return value or MISSING
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if type(value) is float and math.isfinite(value):
        return repr(value)  # as JSON spells it
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)
