"""What a repair learns from: each item's class and attributes, and the weights and offsets that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge
from pcbm.stats.cells import Region

_PRIOR = 0.1  # a ridge against the summed loss, which keeps the offset of an empty cell finite


@dataclass(frozen=True, eq=False)
class Target:
    """An attribute that the model should stop leaning on."""

    shares: np.ndarray  # items × its values: the chance that each item has each
    regions: list[Region]  # its slices, by which a remedy is judged
    shared: bool = True  # several classes have items of several values, so that it says nothing of the class itself
    label: int | None = None  # in multi-label data, the one label that it concerns
    finding: int | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """Items of one class each. Multi-label data makes one problem for each label that has a target."""

    label: int | None
    outputs: np.ndarray  # the task's classes that have items
    classes: np.ndarray  # each item's place among those
    targets: Sequence[Target]
    apart: np.ndarray  # marks items whose vectors are of another sort than the others', and so make cells of their own

    def without_targets(self) -> "Problem":
        return replace(self, targets=())

    def one_hot(self, rows: np.ndarray) -> np.ndarray:
        return (self.classes[rows, None] == np.arange(len(self.outputs))).astype(np.float32)

    def weights(self, rows: np.ndarray, power: float) -> np.ndarray:
        """For the items under a mask: the size of each one's cell, of a class and attributes, to a negative power."""
        cells = 2 * self.classes[rows] + self.apart[rows]
        for target in self.targets:
            cells = cells * target.shares.shape[1] + target.shares[rows].argmax(axis=1)
            cells = np.unique(cells, return_inverse=True)[1]
        weights = (np.bincount(cells)[cells] + 1.0) ** -power
        if self.label is not None:  # a rare label must stay rare, or its false alarms would multiply
            classes = self.classes[rows]
            weights *= (np.bincount(classes) / np.maximum(np.bincount(classes, weights), 1e-12))[classes]
        return (weights / weights.mean()).astype(np.float32)

    def offsets(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Items × classes: log p(class | attributes). With it added in training, the logits need not learn it."""
        truth = self.one_hot(rows)
        prior = np.log((weights @ truth + 0.5) / (weights.sum() + 0.5 * truth.shape[1]))
        offsets = np.broadcast_to(prior, truth.shape)
        if shared := [target.shares[rows] for target in self.targets if target.shared]:
            features = np.hstack(shared).astype(np.float32)
            penalty = _PRIOR / len(features)
            fit = fit_ridge(features, truth, loss="softmax", penalty=penalty, sample_weight=weights, tol=1e-4)
            offsets = features @ fit.weights.T + fit.bias
        offsets = offsets if self.label is None else offsets - prior
        return (offsets - offsets.mean(axis=1, keepdims=True)).astype(np.float32)


def problems_of(task: Task, truth: np.ndarray, targets: Sequence[Target], apart: np.ndarray) -> list[Problem]:
    if task.kind != "multilabel":
        outputs, classes = np.unique(truth.argmax(axis=1), return_inverse=True)
        return [Problem(None, outputs, classes, targets, apart)]
    concerned = {at: [one for one in targets if one.label in (None, at)] for at in range(len(task.classes))}
    mixed = np.ptp(truth.astype(np.int8), axis=0) > 0
    return [
        Problem(at, np.arange(2), truth[:, at].astype(np.intp), own, apart)
        for at, own in concerned.items()
        if own and mixed[at]
    ]


def balancing_weights(problems: Sequence[Problem], rows: np.ndarray) -> np.ndarray:
    """For a fit that takes one weight an item and no offsets, so that the weights must do all the work."""
    return np.mean([problem.weights(rows, 1) for problem in problems] or [np.ones(rows.sum(), np.float32)], axis=0)
