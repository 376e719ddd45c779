"""Training on more items than memory holds: a sample selects the concepts, and then every item weighs them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from embedstore.core import Embeddings
from embedstore.feedback import note, progress
from pcbm.core.bottleneck import Bottleneck
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import Rows, add_residual, refit
from pcbm.model.saving import bank_of
from pcbm.subjects.targets import Targets

SAMPLED_FEATURES = 250_000_000  # values in the sample that selects the concepts, of which a fit holds two copies
HELD_FEATURES = 800_000_000  # values in the refit, which holds two copies of each feature and five of each logit
_MOST_PARTS = 8  # each takes a pass over the items, and more would change next to nothing
_IN_EVERY_PART = 3  # items of each class, so that no part lacks one


def sample_limit(concepts: int) -> int:
    """The most items whose features for this many concepts can be held at once."""
    return SAMPLED_FEATURES // concepts


def refit_on_all(model: PCBM, read: Callable[[], Iterable[Embeddings]], total: int, targets: Targets) -> PCBM:
    """Project at most `total` items on the concepts that the model uses, and fit their weights again.

    Where memory cannot hold them, random parts of the items are fitted in turn, and their weights are averaged.
    """
    whole, used = model.bottleneck_, model.bottleneck_.used
    if not len(used):
        return model
    needed = math.ceil(total * (2 * len(used) + 5 * len(whole.task.classes)) / HELD_FEATURES)
    parts = min(needed, _MOST_PARTS)
    if needed > 1:
        items = f"all {total:,} items" if parts == needed else f"{parts / needed:.0%} of the items"
        note(f"To stay within memory, the weights are the mean of {parts} fits, which share {items} between them.")
    start, fits = whole.concepts_only().narrowed(), []
    keep_support = whole.rule.nec is not None or whole.rule.positive
    with progress("Fitting the weights on more items", parts) as advance:
        for part in range(parts):
            rows = _project(model, start.concepts, read(), targets, part, needed)
            fits.append(refit(start, rows, keep_support=keep_support))
            del rows
            if not keep_support:  # a mean of different selections would be less sparse than any of them
                start, keep_support = fits[0], True
            advance(1)
    narrow = _averaged(fits)
    mean, scale, weights = whole.mean.copy(), whole.scale.copy(), np.zeros_like(whole.weights)
    mean[used], scale[used], weights[:, used] = narrow.mean, narrow.scale, narrow.weights
    refitted = replace(whole, mean=mean, scale=scale, weights=weights, bias=narrow.bias)
    return model.successor(refitted if whole.residual is None else add_residual(refitted, model.rows()))


def _averaged(fits: list[Bottleneck]) -> Bottleneck:
    def mean(array: str) -> np.ndarray:
        return np.mean([getattr(fit, array) for fit in fits], axis=0)

    return replace(fits[0], mean=mean("mean"), scale=mean("scale")).with_raw(mean("raw_weights"), mean("raw_bias"))


def _project(
    model: PCBM, names: tuple[str, ...], source: Iterable[Embeddings], targets: Targets, part: int, parts: int
) -> Rows:
    """One of `parts` random parts of the items. Those that are in every part count that much less in each."""
    task, bank, generator = targets.task, bank_of(model).select(names), np.random.default_rng(model.seed)
    features, answers, weights = [], [], []
    seen = np.zeros(len(task.classes), int)
    for batch in source:
        soft = targets.probabilities(batch)
        wanted = task.encode(batch.labels) if soft is None else soft
        labelled = np.logical_or(wanted.any(axis=1), task.kind == "multilabel")
        shown = task.harden(wanted) & labelled[:, None]
        shared = np.zeros(len(batch), bool)
        for label in np.flatnonzero(seen < _IN_EVERY_PART):
            first = np.flatnonzero(shown[:, label])[: _IN_EVERY_PART - seen[label]]
            shared[first] = True
            seen[label] += len(first)
        keep = labelled & (shared | (generator.integers(parts, size=len(batch)) == part))
        features.append(bank.project(batch.vectors[keep], model.projection))
        answers.append(wanted[keep])
        weights.append(np.where(shared[keep], 1 / parts, 1))
    return Rows(task, np.concatenate(features), np.concatenate(answers, dtype=np.float32), weights=np.hstack(weights))
