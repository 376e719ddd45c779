"""Results as data frames. Neither pandas nor Polars has to be installed."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, get_args

from embedstore.errors import InputError, not_found

Library = Literal["pandas", "polars", "pyarrow"]
Columns = Mapping[str, Any]  # each a list or an array


def frame(columns: Columns, library: Library | None = None) -> Any:
    """The columns in that library's table. By default in pandas', or else in the first that is installed."""
    name = library or next(one for one in get_args(Library) if find_spec(one))
    if name not in get_args(Library):
        raise not_found("library", name, get_args(Library))
    if find_spec(name) is None:
        raise InputError(f"{name} is not installed. Install it, or leave the library out.")
    module = import_module(name)
    return module.table(dict(columns)) if name == "pyarrow" else module.DataFrame(dict(columns))


def columns_of(rows: Iterable[Any], names: Sequence[str]) -> dict[str, list[Any]]:
    """These attributes of each row."""
    rows = list(rows)
    return {name: [getattr(row, name) for row in rows] for name in names}
