"""A dataset's vectors held in memory for repeated queries."""

from dataclasses import dataclass

import numpy as np

from embedstore.index.exact import best
from embedstore.storage.tables import View


@dataclass(frozen=True, eq=False)
class Query:
    """Scores a vector x as `<x, direction> + offset`, divided by `|x - center|` for a cosine."""

    direction: np.ndarray
    offset: float = 0.0
    cosine: bool = False
    center: np.ndarray | None = None


class Resident:
    """Tied to one view, so it cannot go stale: a new version of the data gets a new one."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.rows = view.embedded(np.arange(len(view.items)))
        self.vectors = view.read(self.rows)
        self._lengths: dict[bytes, np.ndarray] = {}

    def lengths(self, center: np.ndarray | None) -> np.ndarray:
        key = b"" if center is None else center.tobytes()
        if key not in self._lengths:
            blocks = np.array_split(self.vectors, len(self.vectors) // 4096 + 1)
            lengths = [np.linalg.norm(block if center is None else block - center, axis=1) for block in blocks]
            self._lengths[key] = np.maximum(np.concatenate(lengths), 1e-12)
        return self._lengths[key]

    def scores(self, query: Query, step: int = 1) -> np.ndarray:
        scores = self.vectors[::step] @ query.direction.astype(np.float32)
        scores += query.offset
        if query.cosine:
            scores /= self.lengths(query.center)[::step]
        return scores

    def within(self, rows: np.ndarray) -> np.ndarray:
        """Where these items lie among the resident vectors."""
        return np.searchsorted(self.rows, self.view.embedded(rows))

    def search(self, query: Query, k: int, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The best items and their scores, among `rows` where given."""
        scores = self.scores(query)
        if rows is None:
            found = best(scores, k)
        else:
            allowed = self.within(rows)
            found = allowed[best(scores[allowed], k)]
        return self.rows[found], scores[found]
