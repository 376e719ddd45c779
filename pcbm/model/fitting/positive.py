"""Which concepts may speak for a class in a positive fit: those that its items really show.

Left alone, a sparse fit picks concepts that merely cancel the errors of others, such as "tentacles" for a waterbird.
"""

import numpy as np
from scipy.sparse import csc_array

from pcbm.model.fitting.rows import Rows

TOP_SHARE = 0.2  # an item shows the concepts that it scores highest: this share of the bank,
FEWEST_SHOWN = 100  # or this many, since a small bank is chosen for the task and most of it can apply at once
SHOWING_ITEMS = 0.25  # a class shows the concepts that this share of its items show
_BLOCK = 256
_RANKED_CONCEPTS = 1000  # an even sample of this many places an item's top share well enough


def shown_concepts(rows: Rows, fitted: np.ndarray) -> np.ndarray:
    """Rows of weights × concepts: how far a class's mean feature exceeds the overall mean, or 0 if it is not shown.

    Only the rows listed in `fitted` count. A binary task has one row, which is negative for the first class.
    """
    concepts = rows.features.shape[1]
    ranked = np.arange(concepts)
    if concepts > 2 * _RANKED_CONCEPTS:
        ranked = np.linspace(0, concepts - 1, _RANKED_CONCEPTS).astype(int)
    top = max(FEWEST_SHOWN, int(TOP_SHARE * len(ranked)))
    shares = rows.shares()[fitted] / rows.shares()[fitted].sum()
    members = csc_array(rows.task.harden(rows.targets)[fitted].T) * shares
    members = csc_array(members / np.maximum(members.sum(axis=1), 1e-30)[:, None], dtype=np.float32)
    origin = rows.features[fitted[0]]  # so that a constant feature is exactly level
    showing, level = np.zeros((2, members.shape[0], concepts), np.float32)
    overall = np.zeros(concepts, np.float32)
    step = max(_BLOCK, 2 * members.shape[0])
    for start in range(0, len(fitted), step):
        block = slice(start, start + step)
        features = rows.features[fitted[block]]
        if top < concepts:
            lowest_shown = np.partition(features.take(ranked, axis=1), -top, axis=1)[:, -top, None]
            showing += members[:, block] @ (features >= lowest_shown)
        features -= origin
        level += members[:, block] @ features
        overall += shares[block].astype(np.float32) @ features
    often = showing >= SHOWING_ITEMS - 1e-6 if top < concepts else members.sum(axis=1)[:, None] > 0
    excess = np.maximum(level - overall, 0) * often
    if rows.task.kind != "binary":
        return excess
    return excess[1:] - excess[:1]


def most_shown(excess: np.ndarray, count: int) -> np.ndarray:
    """Marks each class's `count` concepts of the largest excess. The two signs of a row are two classes."""
    marked = np.zeros(excess.shape, bool)
    for side in (excess, -excess):
        least = np.partition(side, -count, axis=1)[:, -count, None] if count < side.shape[1] else 0
        marked |= (side >= least) & (side > 0)
    return marked
