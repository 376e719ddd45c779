"""Training on more items than memory holds: a sample selects the concepts, and then every item weighs them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from embedstore.core import Embeddings
from embedstore.feedback import note, progress
from pcbm.fitting import Rows, add_residual, refit
from pcbm.model import PCBM
from pcbm.stored.saving import bank_of
from pcbm.stored.targets import Targets

__all__ = ["refit_on_all", "sample_limit"]

SAMPLED_FEATURES = 250_000_000  # values in the sample that selects the concepts, of which a fit holds two copies
HELD_FEATURES = 800_000_000  # values in the refit, which holds two copies of each feature and five of each logit


def sample_limit(concepts: int) -> int:
    """The most items whose features for this many concepts can be held at once."""
    return SAMPLED_FEATURES // concepts


def refit_on_all(model: PCBM, source: Iterable[Embeddings], total: int, targets: Targets) -> PCBM:
    """Project at most `total` items on the concepts that the model uses, and fit their weights again."""
    whole, used = model.bottleneck_, model.bottleneck_.used
    if not len(used):
        return model
    share = min(1.0, HELD_FEATURES / (total * (2 * len(used) + 5 * len(whole.task.classes))))
    if share < 1 and share * total <= len(model.rows()):
        return model
    if share < 1:
        note(f"Memory allows {share:.0%} of the items to fit the weights of these {len(used):,} concepts.")
    names = tuple(whole.concepts[at] for at in used)
    arrays = {"mean": whole.mean[used], "scale": whole.scale[used], "weights": whole.weights[:, used]}
    narrow = replace(whole.concepts_only(), concepts=names, **arrays)
    rows = _project(model, names, source, total, share, targets)
    with progress("Fitting the weights on more items"):
        narrow = refit(narrow, rows, keep_support=whole.rule.nec is not None or whole.rule.positive)
    mean, scale, weights = whole.mean.copy(), whole.scale.copy(), np.zeros_like(whole.weights)
    mean[used], scale[used], weights[:, used] = narrow.mean, narrow.scale, narrow.weights
    refitted = replace(whole, mean=mean, scale=scale, weights=weights, bias=narrow.bias)
    return model.successor(refitted if whole.residual is None else add_residual(refitted, model.rows()))


def _project(
    model: PCBM, names: tuple[str, ...], source: Iterable[Embeddings], total: int, share: float, targets: Targets
) -> Rows:
    task, bank, generator = targets.task, bank_of(model).select(names), np.random.default_rng(model.seed)
    features, answers = [], []
    with progress("Projecting", total) as advance:
        for batch in source:
            soft = targets.probabilities(batch)
            wanted = task.encode(batch.labels) if soft is None else soft
            keep = (generator.random(len(batch)) < share) & (wanted.any(axis=1) | (task.kind == "multilabel"))
            features.append(bank.project(batch, model.projection)[keep])
            answers.append(wanted[keep].astype(np.float32))
            advance(len(batch))
    return Rows(task, np.concatenate(features), np.concatenate(answers))
