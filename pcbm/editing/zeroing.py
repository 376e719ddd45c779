"""The edits that set weights to zero and fit nothing."""

import numpy as np

from pcbm.core.bottleneck import Bottleneck


def prune(bottleneck: Bottleneck, mask: np.ndarray) -> Bottleneck:
    """Raw features are not centred, so this also shifts the logit of every item, with the concept or without."""
    return bottleneck.with_raw(np.where(mask, 0, bottleneck.raw_weights), bottleneck.raw_bias)


def prune_normalize(bottleneck: Bottleneck, mask: np.ndarray) -> Bottleneck:
    weights = bottleneck.raw_weights
    kept = np.where(mask, 0, weights)
    before, after = (np.abs(values).sum(axis=1, keepdims=True) for values in (weights, kept))
    return bottleneck.with_raw(kept * before / np.where(after > 0, after, 1), bottleneck.raw_bias)


def neutralize(bottleneck: Bottleneck, mask: np.ndarray, means: np.ndarray) -> Bottleneck:
    """Every item counts as showing the concepts as much as `means`, the average training item, does."""
    weights = bottleneck.raw_weights
    return bottleneck.with_raw(np.where(mask, 0, weights), bottleneck.raw_bias + (weights * mask) @ means)
