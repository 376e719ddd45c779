"""Score against sparsity, along one path of penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcbm.concepts.separation import Spread
from pcbm.core.bottleneck import Bottleneck, Rule
from pcbm.model.fitting import Rows, paper
from pcbm.model.fitting.convergence import checked
from pcbm.solvers import elastic_net_path, max_penalty
from pcbm.stats import metrics

_SMALLEST_SHARE = 1e-3  # of the penalty that leaves no weight
_TOL = 1e-4


@dataclass(frozen=True)
class Point:
    """One penalty, over the seeds."""

    lam: float  # the paper's λ
    lam_raw: float
    score: Spread
    nonzero: Spread  # weights in all
    nec: Spread
    weight_sum: Spread  # of absolute values


def default_penalties(rows: Rows, rule: Rule, steps: int) -> np.ndarray:
    """From just under the penalty that leaves no weight, down to a thousandth of it."""
    scaled = rows.scaled(*rows.scaling(rule.standardize))
    targets = rows.task.by_row(rows.targets)
    largest = max_penalty(scaled.features, targets, loss=rows.task.loss, l1_ratio=rule.l1_ratio)
    return max(largest, 1e-12) * np.geomspace(0.8, _SMALLEST_SHARE, steps)


def path(rows: Rows, concepts: tuple[str, ...], rule: Rule, penalties: Sequence[float]) -> Iterator[Bottleneck]:
    """A model for each of the descending penalties, each started from the last. The paper's SGD starts afresh."""
    task, (mean, scale) = rows.task, rows.scaling(rule.standardize)
    scaled = rows.scaled(mean, scale)
    layers: Iterator[tuple[np.ndarray, np.ndarray]]
    if rule.recipe == "paper":
        layers = (paper.fit_sgd(scaled, replace(rule, penalty=penalty)) for penalty in penalties)
    else:
        fits = elastic_net_path(
            scaled.features, l1_ratio=rule.l1_ratio, penalties=penalties, tol=_TOL, **scaled.problem()
        )
        fits = (checked(fit, f"the weights at the penalty {fit.penalty:.3g}", "That point may be off.") for fit in fits)
        layers = ((fit.weights, fit.bias) for fit in fits)
    for penalty, layer in zip(penalties, layers, strict=True):
        yield Bottleneck(task, concepts, mean, scale, *layer, replace(rule, nec=None, penalty=penalty))


def point(models: Sequence[Bottleneck], features: Sequence[np.ndarray], truth: np.ndarray) -> Point:
    """Score one penalty's models, one a seed, each on its own features of the same items."""
    task, penalty = models[0].task, float(models[0].rule.penalty or 0)
    scores = [metrics.score(task, truth, one.logits(values)) for one, values in zip(models, features, strict=True)]
    return Point(
        lam=penalty / task.penalty(1, len(models[0].concepts)),
        lam_raw=penalty,
        score=Spread.of(scores),
        nonzero=Spread.of([int(np.count_nonzero(one.weights)) for one in models]),
        nec=Spread.of([one.nec for one in models]),
        weight_sum=Spread.of([float(np.abs(one.weights).sum()) for one in models]),
    )
