"""Slices of stored items, by the values of their metadata."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.core import Item
from embedstore.errors import InputError, not_found, quoted
from embedstore.feedback import warn
from pcbm.core.tasks import Task
from pcbm.stats.slices import MISSING, Slices, value_name

if TYPE_CHECKING:
    from embedstore import StoreLike


Columns = str | Sequence[str] | None
_IN_PARTS = re.compile(r"(.+):([1-9]\d{0,2})", re.DOTALL)  # "age:4"
_SAMPLE, _BATCH = 200, 20_000  # items
FEW_VALUES = 10
FEW_ITEMS = 5  # items in a slice


def column_names(by: Columns) -> list[str]:
    return list(dict.fromkeys([by] if isinstance(by, str) else by or ()))


def categorical_columns(store: "StoreLike", dataset: str) -> list[str]:
    """The first few metadata columns that have only a few values, and so make slices worth scoring."""
    columns = store.columns(dataset, most=FEW_VALUES + 1)
    return [name for name, values in columns.items() if 2 <= len(values) <= FEW_VALUES][:3]


def group_column(store: "StoreLike", dataset: str) -> str | None:
    """The column that holds the items' groups, such as "speaker". None where they have no groups."""
    items = [item for item in store.items(dataset, limit=_SAMPLE) if item.group]
    for name in items[0].metadata if items else ():
        if column_values(items, name) == [item.group for item in items]:
            return name
    return "group" if items else None


def slices_by(store: "StoreLike", dataset: str, ids: np.ndarray, task: Task, truth: np.ndarray, by: Columns) -> Slices:
    """Each label × each value of each column. With several columns, a value reads "column=value".

    In multi-label data the items that lack a label are sliced too.
    """
    columns, slices = column_names(by), Slices(task, [])
    items = store.items(dataset, ids=ids.tolist()) if columns else []
    for column in columns:
        values = column_values(items, column)
        found = Slices.by_value(
            task, truth, [f"{column}={one}" for one in values] if columns[1:] else values, absent=True
        )
        if len(set(values)) > FEW_VALUES and np.median([len(one) for one in found]) < FEW_ITEMS:
            warn(
                f"The column {quoted(column)} has {len(set(values)):,} values, so most slices are too small to judge. "
                f"If they are numbers, {quoted(f'{column}:4')} cuts them into four parts of equal size."
            )
        slices += found
    return slices


def read_column(store: "StoreLike", dataset: str, ids: Sequence[str], column: str) -> list[str]:
    """`column_values` of stored items, which are not all held at once."""
    parts = [ids[start : start + _BATCH] for start in range(0, len(ids), _BATCH)]
    values = [value for part in parts for value in store.column(column, part, dataset)]
    if any(value is not None for value in values):
        return list(map(value_name, values))
    return column_values((item for part in parts for item in store.items(dataset, ids=part)), column)


def column_values(items: Iterable[Item], column: str) -> list[str]:
    """Each item's value as text. `column` is a metadata key, "split" or "group", or "age:4" for quartiles of age.

    Raises:
        NotFoundError: no item has the column.
        InputError: parts are asked of a column that does not hold numbers.
    """
    in_parts, own = _IN_PARTS.fullmatch(column), ("split", "group")
    known, names = set[str](), [column, in_parts[1]] if in_parts else [column]
    found: dict[str, list[Any]] = {name: [] for name in names}
    fields: dict[str, list[Any]] = {name: [] for name in own}
    for item in items:
        if column not in known:
            known.update(item.metadata)
        fields["split"].append(item.split)
        fields["group"].append(item.group)
        for name in names:
            found[name].append(item.metadata.get(name))
    if not any(fields["group"]):
        del fields["group"]
    for name in names:
        if name in known or name in fields:
            values = list(map(value_name, (found if name in known else fields)[name]))
            return _parts(values, name, int(in_parts[2])) if in_parts and name != column else values
    raise not_found("metadata column", names[-1], known | set(fields))


def _parts(values: list[str], column: str, count: int) -> list[str]:
    """Ranges that hold about as many items each. Equal numbers stay together."""
    numbers = np.array([_number(value, column) for value in values])
    known = np.isfinite(numbers)
    names: Any = np.full(len(values), MISSING, object)
    if known.any():
        parts = np.searchsorted(np.quantile(numbers[known], np.arange(1, count) / count), numbers)
        for part in np.unique(parts[known]):
            members = known & (parts == part)
            names[members] = f"{numbers[members].min():g} to {numbers[members].max():g}"
    return names.tolist()


def _number(value: str, column: str) -> float:
    try:
        return np.nan if value == MISSING else float(value)
    except ValueError:
        raise InputError(
            f"The column {quoted(column)} holds {quoted(value)}, which is not a number, so it cannot be cut into "
            "parts. Name the column alone."
        ) from None
