"""Attributes that need no vectors: the values of metadata columns, and plain measures of the files."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcbm.audit.attributes import CERTAIN, FEWEST_IN_SLICE, Attribute
from pcbm.audit.cases import Cases
from pcbm.audit.findings import ENDS, Condition
from pcbm.stats.slices import MISSING, value_name

_TAILS = (0.05, 0.15, 0.35)  # the shares of items at either end of a scale that are tried as slices
_FEW_VALUES = 12  # a column with no more distinct numbers holds codes; of more names, only so many are tested in full


def depths_of(condition: Condition, values: Sequence[Any] | np.ndarray) -> np.ndarray:
    """A rule is certain, but a number lies deeper the farther it is from the bound. A missing number gives NaN."""
    if condition.value is not None:
        names, codes = _coded(values)
        depths = np.where(names == condition.value, CERTAIN, -CERTAIN)[codes]
    else:
        numbers = _numbers(values)
        beyond = numbers - condition.at_least if condition.at_most is None else condition.at_most - numbers
        depths = np.where(beyond >= 0, CERTAIN, -CERTAIN) + beyond / np.nanmax(np.abs(beyond), initial=1e-12)
    return (-depths if condition.negated else depths).astype(np.float32)


def measure_attributes(measures: Mapping[str, np.ndarray]) -> Iterator[Attribute]:
    for name, values in measures.items():
        low, high = Condition("measure", name, at_most=0), Condition("measure", name, at_least=1)
        if set(values[~np.isnan(values)].tolist()) == {0, 1}:
            yield Attribute("measure", depths_of(high, values), (high, low))
        else:
            tails = (one for one in _tails(low, values) if ENDS[name][one.at_most is None])
            yield from (_beyond(one, values) for one in tails)


def column_attributes(cases: Cases, columns: Mapping[str, Sequence[Any]]) -> tuple[list[Attribute], int]:
    """The attributes worth a full test, and how many they were picked from."""
    attributes, tried = [], 0
    for name, values in columns.items():
        if _are_measurements(values) and not cases.grouped:  # spelling them all would take longer than the search
            attributes += (ends := _ends(name, _numbers(values)))
            tried += len(ends)
            continue
        names, codes = _coded(values)
        numbers, counts = _numbers(names), np.bincount(codes)
        groups = cases.grouped and len(np.unique(cases.groups * len(names) + codes)) == len(names)
        groups = groups and len(names) == len(np.unique(cases.groups))
        if len(names) > _FEW_VALUES and not groups and np.all(~np.isnan(numbers) | (names == MISSING)):
            running_id = counts[names != MISSING].max() == 1 and not np.nansum(numbers % 1)
            attributes += (ends := [] if running_id else _ends(name, numbers[codes]))
            tried += len(ends)
            continue
        usable = np.flatnonzero((counts >= FEWEST_IN_SLICE) & (counts < len(codes)) & (names != MISSING))
        tried += len(usable)
        if len(usable) > _FEW_VALUES:  # the worst of many is surprising by chance, up to about this
            surprise = _surprise(cases, codes)[usable]
            kept = min(_FEW_VALUES, np.sum(surprise > np.sqrt(2 * np.log(len(usable)))))
            usable = usable[np.argsort(-surprise)[:kept]]
        for code in usable:
            rule = Condition("metadata", name, names[code])
            other = replace(rule, value=names[1 - code]) if len(names) == 2 else replace(rule, negated=True)
            depths = np.where(codes == code, CERTAIN, -CERTAIN).astype(np.float32)
            attributes.append(Attribute("metadata", depths, (rule, other), names_group=groups))
    return attributes, tried


def _are_measurements(values: Sequence[Any]) -> bool:
    """Floats, among which many differ and are not whole."""
    return set(map(type, values)) <= {float} and len({value for value in values if value % 1 > 0}) > _FEW_VALUES


def _ends(name: str, numbers: np.ndarray) -> list[Attribute]:
    return [_beyond(one, numbers) for one in _tails(Condition("metadata", name), numbers)]


def _surprise(cases: Cases, codes: np.ndarray) -> np.ndarray:
    """How far each value's failures exceed what their strata would give, in all classes or in the worst one."""
    rates = (np.bincount(cases.strata, cases.hard) / np.maximum(np.bincount(cases.strata), 1))[cases.strata]

    def excess(cells: np.ndarray) -> np.ndarray:
        return np.bincount(cells, cases.hard - rates) / np.sqrt(np.bincount(cells, rates * (1 - rates)) + 1)

    pairs, cells = np.unique(codes * len(cases.names) + cases.classes, return_inverse=True)
    surprise = excess(codes)
    np.maximum.at(surprise, pairs // len(cases.names), excess(cells))
    return surprise


def _beyond(rule: Condition, numbers: np.ndarray) -> Attribute:
    return Attribute(rule.source, depths_of(rule, numbers), (rule, replace(rule, negated=True)))


def _tails(like: Condition, numbers: np.ndarray) -> Iterator[Condition]:
    """Ties never stretch a tail: where most pictures have one size, only the smaller ones count as small."""
    numbers = numbers[~np.isnan(numbers)]
    for sign in (1, -1) if len(numbers) else ():
        ordered = np.sort(sign * numbers)
        ends = np.searchsorted(ordered, [ordered[int(share * len(ordered))] for share in _TAILS])
        for bound in sorted({sign * float(ordered[end - 1]) for end in ends if end >= FEWEST_IN_SLICE}):
            yield Condition(like.source, like.name, **{"at_most" if sign == 1 else "at_least": bound})  # type: ignore[arg-type]


def _coded(values: Sequence[Any] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values as text, and each item's place among them."""
    texts = list(map(value_name, values))
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return np.array(list(places), object), np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))


def _numbers(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return values
    return np.fromiter(map(_number, values), float, len(values))


def _number(value: Any) -> float:
    """Tables give their cells as text, so "42" counts."""
    try:
        return np.nan if isinstance(value, bool) or math.isinf(float(value)) else float(value)
    except (TypeError, ValueError):
        return np.nan
