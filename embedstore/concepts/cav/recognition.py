"""Recognising the items that a CAV was fitted on, wherever they turn up again.

A content hash is not enough. An item has one hash as a file, another as an imported vector, and a third once that
vector has been rounded. In one space its vector stays all but the same, so a CAV keeps a short sketch of that too.
"""

import base64
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from embedstore.core.bank import ConceptBank, ConceptDetails
from embedstore.core.records import Embeddings

# Banks hold sketches: never change how they are made.
_WIDTH = 8
_STEPS = 4096  # to the standard deviation of a projection
_TOLERANCE = 0.01 * _STEPS  # passes a cosine of about 0.99999: float16 or another machine, but not another photo


def record_of(data: Embeddings, earlier: ConceptDetails | None = None) -> ConceptDetails:
    """What a concept's details keep of the items that shaped it, with those that had shaped it `earlier`."""
    earlier = earlier or {}
    sketches = base64.b64decode(earlier.get("sketches", "")) + sketches_of(data.vectors).tobytes()
    hashes = {*earlier.get("fitted_on", ()), *data.hashes.tolist()}
    return {"fitted_on": sorted(hashes), "sketches": base64.b64encode(sketches).decode()}


class Recognizer:
    """Finds, among the rows of `data`, items that are known from elsewhere in the same space. Answers are masks.

    `data` may come in batches, whose vectors are not kept.
    """

    def __init__(self, data: Embeddings | Iterable[Embeddings]) -> None:
        self._whole = data if isinstance(data, Embeddings) else None  # is sketched only if that is needed
        self._ids: list[str] = []
        self._sketches = [np.zeros((0, _WIDTH), "<i2")]
        self._dataset, self._version, self._dim = "", 0, 0
        hashes: list[str] = []
        for batch in [data] if isinstance(data, Embeddings) else data:
            hashes += batch.hashes.tolist()
            self._ids += batch.ids.tolist()
            if self._whole is None:
                self._sketches.append(sketches_of(batch.vectors))
            self._dataset, self._version, self._dim = batch.dataset, batch.version, batch.space.dim
        # Copies of one content all point to its last row.
        self._row_of_content = dict(zip(hashes, range(len(hashes)), strict=True))
        self._content_rows = np.fromiter(map(self._row_of_content.__getitem__, hashes), np.intp, len(hashes))

    def __repr__(self) -> str:
        return f"Recognizer({len(self._ids):,} items of {self._dataset!r})"

    def fitted(self, bank: ConceptBank, concepts: Iterable[str] | None = None) -> np.ndarray:
        """The rows that shaped any of these concepts, by default any of the bank's."""
        details = [bank.details.get(name, {}) for name in (bank.names if concepts is None else concepts)]
        rows, packed = [], []
        for facts in details:
            known = list(map(self._row_of_content.get, facts.get("fitted_on", ())))
            rows += known
            if not known or None in known:  # sketches are slow to look up, and needless where every hash is known
                packed.append(base64.b64decode(facts.get("sketches", "")))
        found = self._find(rows, np.frombuffer(b"".join(packed), "<i2").reshape(-1, _WIDTH))
        if bank.origin.get("dataset") == self._dataset and bank.origin.get("version") != self._version:
            # Its file may since have been replaced by a resized or re-encoded copy.
            ids = {id for facts in details for side in ("positives", "negatives") for id in facts.get(side, ())}
            found |= np.fromiter(map(ids.__contains__, self._ids), bool, len(found))
        return found

    def shared(self, other: Embeddings) -> np.ndarray:
        """The rows that `other` holds too."""
        return self._find(map(self._row_of_content.get, other.hashes.tolist()), sketches_of(other.vectors))

    def sketched(self, sketches: np.ndarray) -> np.ndarray:
        """The rows whose vectors have these sketches, of which there may be as many as rows."""
        from scipy.spatial import KDTree

        if not len(sketches) or self._dim < _WIDTH:
            return np.zeros(len(self._ids), bool)
        tree = KDTree(sketches, balanced_tree=False, compact_nodes=False)
        return np.isfinite(tree.query(self._own_sketches, p=np.inf, distance_upper_bound=_TOLERANCE)[0])

    def _find(self, rows: Iterable[int | None], sketches: np.ndarray) -> np.ndarray:
        found = np.zeros(len(self._ids), bool)
        found[[row for row in rows if row is not None]] = True
        found = found[self._content_rows]
        if len(sketches) and self._dim >= _WIDTH:  # in a narrower space, different items lie as close
            for near in self._tree.query_ball_point(np.unique(sketches, axis=0), _TOLERANCE, p=np.inf):
                found[near] = True
        return found

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._own_sketches)

    @cached_property
    def _own_sketches(self) -> np.ndarray:
        return np.concatenate(self._sketches) if self._whole is None else sketches_of(self._whole.vectors)


def sketches_of(vectors: np.ndarray) -> np.ndarray:
    """Each vector's direction, projected on a few fixed random ones."""
    # Unlike a Generator's, this stream is promised never to change.
    directions = np.random.RandomState(0).standard_normal((vectors.shape[1], _WIDTH)).astype(np.float32)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)
    return np.rint(vectors @ directions * (_STEPS / lengths[:, None])).clip(-32767, 32767).astype("<i2")
