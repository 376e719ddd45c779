"""The edits that set weights to zero and fit nothing."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from embedstore.errors import listing
from pcbm.model.edits.method import Method, Outcome, Request, Step
from pcbm.model.edits.methods.erasing import PROJECT
from pcbm.model.fitted import FittedModel


def _prune(request: Request) -> Outcome:
    """Raw features are not centred, so this also shifts the logit of every item, with the concept or without."""
    before = request.model.bottleneck_
    return Outcome(before.with_raw(_kept(request), before.raw_bias))


def _prune_normalize(request: Request) -> Outcome:
    before, kept = request.model.bottleneck_, _kept(request)
    old, new = (np.abs(values).sum(axis=1, keepdims=True) for values in (before.raw_weights, kept))
    return Outcome(before.with_raw(kept * old / np.where(new > 0, new, 1), before.raw_bias))


def _neutralize(request: Request) -> Outcome:
    """Every item counts as showing the concepts as much as the average training item does."""
    before, kept = request.model.bottleneck_, _kept(request)
    means = before.mean if before.rule.standardize else request.training.training().scaling(True)[0]
    return Outcome(before.with_raw(kept, before.raw_bias + (before.raw_weights - kept) @ means))


def _kept(request: Request) -> np.ndarray:
    before = request.model.bottleneck_
    return np.where(request.step.mask(before), 0, before.raw_weights)


def _emptied_classes(model: FittedModel, step: Step) -> Iterator[str]:
    has_weight, task = model.bottleneck_.weights != 0, model.task_
    emptied = has_weight.any(axis=1) & ~(has_weight & ~step.mask(model.bottleneck_)).any(axis=1)
    if emptied.any():
        names = task.classes if task.kind == "binary" else np.array(task.classes)[emptied]
        yield f"No concept is left for {listing(names)}. The method {PROJECT.name!r} finds others."


_zeroing = partial(Method, fits=False, needs_training=lambda _: False, cautions=_emptied_classes)

NEUTRALIZE = _zeroing(
    name="neutralize",
    summary="Sets the weight to zero, and moves its average contribution into the bias.",
    apply=_neutralize,
    needs_training=lambda bottleneck: not bottleneck.rule.standardize,  # or the model holds the means itself
)
PRUNE = _zeroing(
    name="prune", summary="Sets the weight to zero in raw feature units, and leaves the bias.", apply=_prune
)
PRUNE_NORMALIZE = _zeroing(
    name="prune-normalize",
    summary="Prunes, then scales the class's other weights back to their former L1 norm.",
    apply=_prune_normalize,
)
