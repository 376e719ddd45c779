"""Recognising the items that a CAV was fitted on, wherever they turn up again.

A content hash is not enough. An item has one hash as a file, another as an imported vector, and a third once that
vector has been rounded. In one space its vector stays all but the same, so a CAV keeps a short sketch of that too.
"""

import base64
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from embedstore.bank import ConceptBank
from embedstore.records import Embeddings

# Banks hold sketches: never change how they are made.
_WIDTH = 8
_STEPS = 4096  # to the standard deviation of a projection
_TOLERANCE = 0.01 * _STEPS  # passes a cosine of about 0.99999: float16 or another machine, but not another photo


def record_of(data: Embeddings) -> dict[str, Any]:
    """What a concept's details keep of the items that shaped it."""
    sketches = base64.b64encode(_sketches(data.vectors).tobytes()).decode()
    return {"fitted_on": sorted(set(data.hashes.tolist())), "sketches": sketches}


class Recognizer:
    """Finds, among the rows of `data`, items that are known from elsewhere in the same space. Answers are masks.

    `data` may come in batches, whose vectors are not kept.
    """

    def __init__(self, data: Embeddings | Iterable[Embeddings]) -> None:
        self._ids: list[str] = []
        self._rows_of_content: dict[str, list[int]] = defaultdict(list)
        self._sketches = [np.zeros((0, _WIDTH), "<i2")]
        self._dataset, self._version, self._dim = "", 0, 0
        for batch in [data] if isinstance(data, Embeddings) else data:
            for row, content in enumerate(batch.hashes.tolist(), len(self._ids)):
                self._rows_of_content[content].append(row)
            self._ids += batch.ids.tolist()
            self._sketches.append(_sketches(batch.vectors))
            self._dataset, self._version, self._dim = batch.dataset, batch.version, batch.space.dim

    def fitted(self, bank: ConceptBank, concepts: Iterable[str] | None = None) -> np.ndarray:
        """The rows that shaped any of these concepts, by default any of the bank's."""
        details = [bank.details.get(name, {}) for name in (bank.names if concepts is None else concepts)]
        packed = b"".join(base64.b64decode(facts.get("sketches", "")) for facts in details)
        hashes = {content for facts in details for content in facts.get("fitted_on", ())}
        found = self._find(hashes, np.frombuffer(packed, "<i2").reshape(-1, _WIDTH))
        if bank.origin.get("dataset") == self._dataset and bank.origin.get("version") != self._version:
            # Its file may since have been replaced by a resized or re-encoded copy.
            ids = {id for facts in details for side in ("positives", "negatives") for id in facts.get(side, ())}
            found |= np.fromiter(map(ids.__contains__, self._ids), bool, len(found))
        return found

    def shared(self, other: Embeddings) -> np.ndarray:
        """The rows that `other` holds too."""
        return self._find(other.hashes.tolist(), _sketches(other.vectors))

    def _find(self, hashes: Iterable[str], sketches: np.ndarray) -> np.ndarray:
        found = np.zeros(len(self._ids), bool)
        found[[row for content in hashes for row in self._rows_of_content.get(content, ())]] = True
        if len(sketches) and self._dim >= _WIDTH:  # in a narrower space, different items lie as close
            for rows in self._tree.query_ball_point(np.unique(sketches, axis=0), _TOLERANCE, p=np.inf):
                found[rows] = True
        return found

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(np.concatenate(self._sketches))


def _sketches(vectors: np.ndarray) -> np.ndarray:
    """Each vector's direction, projected on a few fixed random ones."""
    # Unlike a Generator's, this stream is promised never to change.
    directions = np.random.RandomState(0).standard_normal((vectors.shape[1], _WIDTH)).astype(np.float32)
    lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)
    return np.rint(vectors @ directions * (_STEPS / lengths[:, None])).clip(-32767, 32767).astype("<i2")
