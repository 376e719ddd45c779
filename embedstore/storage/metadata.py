"""The items' metadata, which is stored as one JSON object for each, as columns to count and filter by."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from embedstore.core.queries import as_texts
from embedstore.errors import not_found

PARSED_ROWS = 2048  # at a time, since their objects take many times the memory of their columns


class _Column:
    """One key of the metadata: its distinct values, and the number of each row's. The first value is None."""

    def __init__(self, rows: int) -> None:
        self.numbers = np.zeros(rows, np.int32)
        self.values: list[Any] = [None]

    def put(self, start: int, values: list[Any], known: dict[str, int]) -> None:
        """`known` numbers the values so far, by their repr, which also tells 1 from True and serves for lists."""
        keys = list(map(repr, values))
        for key, value in dict(zip(keys, values, strict=True)).items():
            if key not in known:
                known[key] = len(self.values)
                self.values.append(value)
        self.numbers[start : start + len(keys)] = list(map(known.__getitem__, keys))

    @cached_property
    def texts(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The distinct texts that filters compare. Then, for each text of each value, its number and the value's."""
        known: dict[str, int] = {}
        pairs = (
            (known.setdefault(text, len(known)), number)
            for number, value in enumerate(self.values[1:], 1)
            for text in dict.fromkeys(as_texts(value))
        )
        codes, owners = np.fromiter(pairs, np.dtype((np.int32, 2))).T
        return list(known), codes, owners


class Metadata:
    """The items' JSON objects as columns. A list counts as each of its values, and null as none."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._columns: dict[str, _Column] = defaultdict(lambda: _Column(len(column)))
        known: dict[str, dict[str, int]] = defaultdict(lambda: {repr(None): 0})
        for start in range(0, len(column), PARSED_ROWS):
            objects = parsed(column[start : start + PARSED_ROWS])
            for name in dict.fromkeys(chain.from_iterable(objects)):
                self._columns[name].put(start, [found.get(name) for found in objects], known[name])
        self.names = list(self._columns)

    def values(self, name: str, rows: np.ndarray) -> list[Any]:
        """The value of each of these rows, or None."""
        column = self._column(name)
        return [column.values[number] for number in column.numbers[rows].tolist()]

    def counts(self, name: str, most: int) -> dict[str, int]:
        column = self._column(name)
        names, codes, owners = column.texts
        sizes = np.bincount(codes, np.bincount(column.numbers)[owners])
        return {names[code]: int(sizes[code]) for code in np.argsort(-sizes, kind="stable")[:most].tolist()}

    def mask(self, name: str, wanted: Sequence[str]) -> np.ndarray:
        """The rows that have one of these values. A value that no row has is refused, as it is likely a typing slip."""
        column = self._column(name)
        names, codes, owners = column.texts
        if unknown := set(wanted).difference(names):
            raise not_found(f"{name!r} value", min(unknown, key=wanted.index), names)
        chosen = np.fromiter(map(set(wanted).__contains__, names), bool, len(names))
        return np.isin(column.numbers, owners[chosen[codes]])

    def _column(self, name: str) -> _Column:
        if name not in self._columns:
            raise not_found("metadata column", name, self.names)
        return self._columns[name]


def parsed(cells: pa.ChunkedArray) -> list[dict[str, Any]]:
    return json.loads(f"[{','.join(cells.fill_null('{}').to_pylist())}]")
