"""Recognise scores that only a wrong order of a head's class names explains."""

from collections.abc import Sequence

import numpy as np

from embedstore.core import Embeddings, Head, output_named
from embedstore.errors import InputError, listing, quoted
from embedstore.spelling import option

_CHANCE = 0.001  # of a false stop for one set of classes, at most


def check_class_order(head: Head, data: Embeddings) -> None:
    """See `require_right_order`. Unnamed outputs are checked as they are matched to the labels."""
    if not head.classes or head.imagenet or len(head.classes) < 2:
        return
    outputs = {label: at for label in data.classes if (at := output_named(label, head.classes)) is not None}
    truth = np.array([outputs.get(labels[0], -1) if len(labels) == 1 else -1 for labels in data.labels], np.int64)
    require_right_order(head.classes, truth[truth >= 0], head.logits(data.vectors[truth >= 0]).argmax(axis=1))


def require_right_order(classes: Sequence[str], truth: np.ndarray, decided: np.ndarray) -> None:
    """Stop where some classes take one another's places, each for most of its items.

    A model that is weak, or that merges two classes, passes: one output then leads for both, or for neither.

    Args:
        classes: the name of each output.
        truth, decided: each item's right output, and the one that the model chose.
    """
    from scipy.sparse import csr_array  # slow to import
    from scipy.stats import binom

    count = len(classes)
    confusion = csr_array((np.ones(len(truth), int), (truth, decided)), shape=(count, count))
    sizes, usual = confusion.sum(axis=1), np.ravel(confusion.argmax(axis=1))
    leading = confusion[np.arange(count), usual]
    steady = 2 * leading > sizes
    # A class whose usual output is also another's has been merged with it.
    own = steady & (np.bincount(usual[steady], minlength=count)[usual] == 1)
    moved = np.flatnonzero(own & (usual != np.arange(count)))
    # Its own output must be in use for another class too, or the model may simply not know it.
    moved = moved[np.isin(moved, usual[moved])]
    if len(moved) and binom.sf(leading[moved].sum() - 1, sizes[moved].sum(), 0.5) < _CHANCE:
        swaps = ", ".join(f"{quoted(classes[row])} is called {quoted(classes[usual[row]])}" for row in moved[:4])
        raise InputError(
            f"The names of the model's outputs seem to be in the wrong order: mostly, {swaps}. They were read "
            f"as {listing(classes)}. Give them in the order that the model was trained with, through "
            f"{option('classes')}."
        )
