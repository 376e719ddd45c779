"""How well each word fits each described item."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from embedstore.core import unit
from pcbm.audit.lexicon import Lexicon

# An item shows the words that rank this high for it. Some hundred words fit a bird better than its background does.
_SHOWN_WORDS, _SHOWN_SETTINGS = 50, 500


@dataclass(frozen=True, eq=False)
class Descriptions:
    lexicon: Lexicon
    positions: np.ndarray  # each audited item's row here, or -1
    scores: np.ndarray  # described items × words
    floors: np.ndarray  # described items × 2: the lowest score of a word that it shows, and of a setting
    looks: np.ndarray  # described items × classes: how well the best few of each class's own names fit
    small: bool = False  # the pictures are so small that the describer often names what is not there

    @classmethod
    def of(cls, lexicon: Lexicon, described: np.ndarray, vectors: np.ndarray) -> Self:
        """`vectors` are those of the items under the mask `described`."""
        lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        scores = unit(vectors) @ lexicon.vectors.T + lexicon.intercepts / lengths
        floors = np.column_stack([_floor(scores, _SHOWN_WORDS), _floor(scores, _SHOWN_SETTINGS)])
        looks, columns = (
            np.zeros((len(scores), len(lexicon.naming))),
            {name: at for at, name in enumerate(lexicon.names)},
        )
        for at, names in enumerate(lexicon.naming.values()):
            own = [columns[name] for name in names if name in columns]
            if own:
                looks[:, at] = np.sort(scores[:, own], axis=1)[:, -3:].mean(axis=1)
        return cls(lexicon, np.where(described, np.cumsum(described) - 1, -1), scores, floors, looks)

    @property
    def described(self) -> np.ndarray:
        return self.positions >= 0

    def heights(self, rows: np.ndarray) -> np.ndarray:
        """Items × words: by how much each score passes the floor. An item shows the words where it is zero or more."""
        positions = self.positions[rows]
        return self.scores[positions] - self.floors[positions][:, self.lexicon.setting.astype(np.intp)]

    def of_words(self, rows: np.ndarray, words: np.ndarray | list[int]) -> np.ndarray:
        return self.scores[np.ix_(self.positions[rows], words)]


def _floor(scores: np.ndarray, shown: int) -> np.ndarray:
    rank = -min(shown, max(1, scores.shape[1] // 4))
    return np.partition(scores, rank, axis=1)[:, rank]
