"""Whatever chooses on target data uses one half of it, and is scored on the other."""

from embedstore.core import Embeddings, holdout
from embedstore.errors import InputError


def halves(data: Embeddings, seed: int = 0) -> tuple[Embeddings, Embeddings]:
    """The half to choose on and the half to score on, stratified, with each group whole."""
    held = holdout(data.labels, data.groups, 0.5, seed)
    if held.all() or not held.any():
        raise InputError(f"{len(data):,} items of {data.dataset!r} are too few to hold half of them out. Add more.")
    return data.take(~held), data.take(held)
