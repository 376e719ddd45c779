"""The items' metadata, which is stored as JSON, read as columns."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.queries import as_texts
from embedstore.errors import not_found


class Metadata:
    """Each distinct JSON object is parsed once. A list counts as each of its values, and null as none."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        encoded = pc.dictionary_encode(column.fill_null("{}").combine_chunks())
        self._objects: list[dict[str, Any]] = json.loads(f"[{','.join(encoded.dictionary.to_pylist())}]")
        self._object_of_row = encoded.indices.to_numpy()
        self._indexes: dict[str, dict[str, list[int]]] = {}

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for found in self._objects for name in found))

    def values(self, name: str, rows: np.ndarray) -> list[Any]:
        """The value of each of these rows, or None."""
        return [self._objects[number].get(name) for number in self._object_of_row[rows].tolist()]

    def counts(self, name: str, most: int) -> dict[str, int]:
        sizes = np.bincount(self._object_of_row).tolist()
        counts = Counter({value: sum(sizes[one] for one in objects) for value, objects in self._index(name).items()})
        return dict(counts.most_common(most))

    def mask(self, name: str, wanted: Sequence[str]) -> np.ndarray:
        """The rows that have one of these values. A value that no row has is refused, as it is likely a typing slip."""
        index, chosen = self._index(name), np.zeros(len(self._objects), bool)
        for value in wanted:
            if value not in index:
                raise not_found(f"{name!r} value", value, index)
            chosen[index[value]] = True
        return chosen[self._object_of_row]

    def _index(self, name: str) -> dict[str, list[int]]:
        """For each value of a column, the objects that have it."""
        if name not in self.names:
            raise not_found("metadata column", name, self.names)
        if name not in self._indexes:
            index: dict[str, list[int]] = {}
            for number, found in enumerate(self._objects):
                for value in () if found.get(name) is None else dict.fromkeys(as_texts(found[name])):
                    index.setdefault(value, []).append(number)
            self._indexes[name] = index
        return self._indexes[name]
