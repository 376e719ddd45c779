"""Answers queries on one view: from vectors held in memory, or through a saved index where the dataset is large."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from embedstore.core.records import Artifact
from embedstore.errors import StoreError
from embedstore.feedback import note, warn
from embedstore.index.approximate import MIN_RECALL, TARGET_RECALL, Compressed, compress
from embedstore.index.exact import FAISS_IS_SAFE, Query, RunningBest, best
from embedstore.index.memory import Held, Memory
from embedstore.spelling import advice, option
from embedstore.storage.artifacts import Artifacts
from embedstore.storage.tables import View

INDEX_FROM_ROWS = 500_000
# Fetching candidates from disk costs more than the index's scan, so a process that keeps searching loads the vectors.
WARM_AFTER_QUERIES, _WARM_UP_TO_BYTES = 50, 3 * 2**30
_BLOCK_ROWS = 32_768
Calibration = Callable[[Query], list[Query]]  # real queries of the same kind as the one given


@dataclass(frozen=True)
class IndexReport:
    kind: str
    rows: int
    queries: int
    candidates: int
    recall: float
    used: bool


class Searcher:
    """Tied to one view, so it cannot go stale: a new version of the data gets a new one, on the same memory."""

    def __init__(self, view: View, artifacts: Artifacts, earlier: "Searcher | None" = None) -> None:
        self.view, self._artifacts = view, artifacts
        self.rows = view.embedded(np.arange(len(view.items)))
        self._memory: Memory = earlier._memory if earlier else Memory(view.space.dim)
        self._held: Held | None = None
        self._indexes: dict[str, tuple[int, Compressed | None]] = {}
        self._guard = threading.RLock()
        self._scanned: bool = earlier._scanned if earlier else False
        self._fetches: int = earlier._fetches if earlier else 0
        if earlier and earlier.view.items is view.items and np.array_equal(earlier.rows, self.rows):
            self._indexes = earlier._indexes  # only other content was added to the space

    @property
    def held(self) -> Held:
        with self._guard:
            if self._held is None:
                self._held = self._memory.hold(self.view.vectors, self.view.positions[self.rows])
            return self._held

    def read(self, positions: np.ndarray) -> np.ndarray:
        return self.held.read(positions) if self._memory.loaded else self.view.read(self.rows[positions])

    def sample(self, size: int = 2048) -> np.ndarray:
        return self.read(np.arange(0, len(self.rows), len(self.rows) // size + 1))

    def within(self, rows: np.ndarray) -> np.ndarray:
        """Where these items lie among the embedded rows."""
        return np.searchsorted(self.rows, self.view.embedded(rows))

    def search(
        self, query: Query, k: int, rows: np.ndarray | None, calibration: Calibration | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best items and their scores, among `rows` where given. Without `calibration` the search is exact."""
        allowed = None if rows is None else self.within(rows)
        index = self._index(query, calibration) if calibration else None
        if found := self._through(index, [query], k, allowed):
            return found[0][0], found[1][0]
        scores = self._scores(query, allowed)
        top = best(scores, k)
        return self.rows[top if allowed is None else allowed[top]], scores[top]

    def top(
        self, directions: np.ndarray, k: int, rows: np.ndarray | None, exact: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each direction, the best items and their inner products, among `rows` where given. It builds no index."""
        allowed, queries = None if rows is None else self.within(rows), list(map(Query, directions))
        if indexed := self._through(None if exact else self._index(queries[0], None), queries, k, allowed):
            return indexed
        among, found = self.rows if allowed is None else self.rows[allowed], RunningBest(directions, k)
        for start in range(0, len(among), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            found.add(self.held.read(block if allowed is None else allowed[block]))
        return among[found.positions], found.products

    def _through(
        self, index: Compressed | None, queries: list[Query], k: int, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Each query's best items among an index's candidates, with exact scores. None where it has too few."""
        if index is None:
            return None
        mask = None if allowed is None else np.isin(np.arange(len(self.rows)), allowed, kind="table")
        if (shortlists := index.search(np.stack([query.direction for query in queries]), k, mask)) is None:
            return None
        scores = np.stack([one.scores(self._read_candidates(at)) for one, at in zip(queries, shortlists, strict=True)])
        top = np.argsort(-scores, kind="stable")[:, :k]
        return self.rows[np.take_along_axis(np.stack(shortlists), top, 1)], np.take_along_axis(scores, top, 1)

    def _read_candidates(self, positions: np.ndarray) -> np.ndarray:
        self._fetches += 1
        fits = 4 * len(self.rows) * self.view.space.dim <= _WARM_UP_TO_BYTES
        return self.held.read(positions) if fits and self._fetches > WARM_AFTER_QUERIES else self.read(positions)

    def _scores(self, query: Query, allowed: np.ndarray | None) -> np.ndarray:
        if allowed is not None and len(allowed) < len(self.rows) // 8:
            return query.scores(self._read_candidates(allowed))
        if self._scanned or self._memory.loaded:
            return self.held.scores(query)[slice(None) if allowed is None else allowed]
        # A command searches once, and making room for all the vectors would take longer than reading them.
        self._scanned = True
        positions = self.view.positions[self.rows if allowed is None else self.rows[allowed]]
        scores = np.empty(len(positions), np.float32)
        self.view.vectors.stream(positions, self.view.space.dim, lambda at, found: scores.put(at, query.scores(found)))
        return scores

    def _name(self, kind: str) -> str:
        owner = f"{self.view.dataset.name}\n{self.view.record.table}"
        return f"{hashlib.sha256(owner.encode()).hexdigest()[:12]}-{kind}"

    @property
    def _state(self) -> dict[str, object]:
        """What an index must have been built on. A key's vector never changes, so this fixes every vector."""
        rows = hashlib.sha256(self.rows.tobytes()).hexdigest()[:32]
        return {"dataset": self.view.dataset.name, "digest": self.view.items.digest, "rows": rows}

    def _index(self, query: Query, calibration: Calibration | None) -> Compressed | None:
        """The index for this kind of query, if a fresh and good one exists. A large dataset gets its first one here."""
        if not FAISS_IS_SAFE:
            return None
        with self._guard:
            version = self._artifacts.version("index")
            if calibration is None and self._name(query.kind) not in self._artifacts.names("index"):
                return None
            if self._indexes.get(query.kind, (-1,))[0] != version:
                index = self._saved_index(query, calibration)
                usable = index if index and index.recall >= MIN_RECALL else None
                self._indexes[query.kind] = self._artifacts.version("index"), usable
            return self._indexes[query.kind][1]

    def _saved_index(self, query: Query, calibration: Calibration | None) -> Compressed | None:
        name, dataset = self._name(query.kind), self.view.dataset.name
        try:
            if name not in self._artifacts.names("index"):
                if not calibration or len(self.rows) < INDEX_FROM_ROWS or not self.view.vectors.database.writable:
                    return None
                note(f"Building an index of {dataset!r}, once. {option('exact', True)} searches without one.")
                self.build(calibration(query))
            saved = self._artifacts.load("index", name)
        except StoreError as error:
            warn(f"Searching without an index. {error}")
            return None
        if saved.meta["built_on"] != self._state:
            again = advice(cli=" Run `embedstore index`.", python=" Call `Store.index` again.")
            note(f"{dataset!r} has changed since it was indexed, so the search is exact.{again}")
            return None
        return Compressed(**saved.arrays, candidates=saved.meta["candidates"], recall=saved.meta["recall"])

    def build(self, queries: list[Query], recall: float = TARGET_RECALL) -> IndexReport:
        """Build and save the index for queries of this kind."""
        index, kind = compress(self.view, self.rows, queries, recall), queries[0].kind
        meta = {"built_on": self._state, "candidates": index.candidates, "recall": index.recall}
        arrays = {name: getattr(index, name) for name in ("centroids", "codes", "axes")}
        self._artifacts.save("index", Artifact(self._name(kind), self.view.space, meta, arrays), replace=True)
        used = index.recall >= MIN_RECALL
        (note if used else warn)(
            f"The index finds {index.recall:.1%} of the exact top ten on {len(queries)} queries"
            + ("." if used else ", which is too few, so searches stay exact.")
        )
        return IndexReport(kind.partition("-")[0], len(self.rows), len(queries), index.candidates, index.recall, used)
