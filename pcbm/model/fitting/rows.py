"""Training rows, and how they are held out to choose settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedstore.core import folds, holdout
from pcbm.core.tasks import Task
from pcbm.solvers.problem import deviations
from pcbm.stats import metrics

_FOLDS = 5
_ENOUGH_HELD_OUT = 1500  # once this many rows have been held out, further folds cost more than they tell
SEARCH_TOL = 1e-3  # fits that are only ranked need not be exact
CHOOSING_ROWS = 25_000  # settings are chosen on a stratified sample of about this size
CHOOSING_CLASSES = 200  # and penalties on this many classes, since the work grows with classes × rows


@dataclass(frozen=True, eq=False)
class Rows:
    """All that fitting needs, row for row. `dataclasses.replace` changes the features or the weights."""

    task: Task
    features: np.ndarray  # items × concepts, not standardised
    targets: np.ndarray  # items × classes: ones and zeros, or probabilities
    vectors: np.ndarray | None = None  # the embeddings, for a residual or the probe
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # of int; a group is held out together
    validation: np.ndarray | None = None  # true for the rows of a `val` split, which choose and are never fitted
    # From held-out embeddings to all rows' features under concepts that never saw those. Only choosing reads it.
    blind: Callable[[np.ndarray], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: np.ndarray) -> "Rows":
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays, blind=None)

    def training(self) -> "Rows":
        return self if self.validation is None else replace(self.take(~self.validation), validation=None)

    def of_fewer_classes(self, seed: int) -> "Rows":
        """The rows of a sample of the classes, where there are very many. Otherwise these rows themselves."""
        if self.task.kind != "multiclass" or self.task.rows < 1.5 * CHOOSING_CLASSES or self.blind is not None:
            return self
        labels = self.targets.argmax(axis=1)
        present = np.unique(labels if self.validation is None else labels[~self.validation])
        kept = np.sort(np.random.default_rng(seed).permutation(present)[:CHOOSING_CLASSES])
        rows = self.take(np.isin(labels, kept))
        if len(kept) < CHOOSING_CLASSES or (rows.validation is not None and not rows.validation.any()):
            return self
        targets = rows.targets[:, kept]
        task = Task.of([self.task.classes[at] for at in kept])
        return replace(rows, task=task, targets=targets / targets.sum(axis=1, keepdims=True))

    def problem(self) -> dict[str, Any]:
        """What every solver takes beside the features."""
        return {"targets": self.task.by_row(self.targets), "loss": self.task.loss, "sample_weight": self.weights}

    def shares(self) -> np.ndarray:
        """Each row's weight, scaled to add up to one."""
        weights = np.ones(len(self)) if self.weights is None else self.weights.astype(np.float64)
        return weights / weights.sum()

    def scaling(self, standardize: bool) -> tuple[np.ndarray, np.ndarray]:
        """The mean and scale of a model fitted on these rows."""
        width = self.features.shape[1]
        return self.moments(self.features) if standardize else (np.zeros(width, "f4"), np.ones(width, "f4"))

    def scaled(self, mean: np.ndarray, scale: np.ndarray) -> "Rows":
        """With standardised features, and without the embeddings."""
        features = (self.features - mean).astype(np.float32, copy=False)
        features /= scale
        return replace(self, features=features, vectors=None)

    def variance(self) -> float:
        """Of a typical feature: the unit of a ridge."""
        return float(np.mean(self.moments(self.features)[1] ** 2))

    def moments(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted mean and standard deviation of each column. A constant column has a deviation of one."""
        share = self.shares()
        blocks = [slice(start, start + 1024) for start in range(0, len(self), 1024)]  # float64 without a full copy
        mean = np.sum([share[block] @ values[block] for block in blocks], axis=0)
        variance = np.sum([share[block] @ (values[block] - mean) ** 2 for block in blocks], axis=0)
        return mean.astype(np.float32), deviations(mean, variance)


class Validation:
    """The `val` split where there is one; otherwise seeded, stratified, group-aware folds."""

    def __init__(self, rows: Rows, seed: int) -> None:
        masks = [rows.validation] if rows.validation is not None else _held_out(rows, seed)
        # With too few rows to hold any out, the training rows are all there is to judge by.
        everything = np.ones(len(rows), bool)
        self.splits = [(~held, held) for held in masks] or [(everything, everything)]
        if len(rows) > CHOOSING_ROWS:
            labels = rows.task.decode(rows.task.harden(rows.targets))
            sampled = holdout(labels, np.arange(len(rows)), CHOOSING_ROWS / len(rows), seed)
            self.splits = [(fitted & sampled, _thinned(held, sampled)) for fitted, held in self.splits]
        order = np.concatenate([np.flatnonzero(held) for _, held in self.splits])
        self._task, self._targets = rows.task, rows.targets[order]
        self._weights = None if rows.weights is None else rows.weights[order]
        self._blind, self._vectors = rows.blind if masks else None, rows.vectors

    def seen_by(self, rows: Rows) -> Iterator[tuple[Rows, np.ndarray, np.ndarray]]:
        """Each split after `rows` as it must see them: with features of concepts that never saw its held-out rows."""
        for fitted, held in self.splits:
            if self._blind is not None and self._vectors is not None:
                rows = replace(rows, features=self._blind(self._vectors[held]))
            yield rows, fitted, held

    def judge(self, logits: list[np.ndarray]) -> tuple[float, float]:
        """The score and the mean loss of each split's held-out logits, pooled. Soft targets score by agreement."""
        task, pooled, truth = self._task, np.concatenate(logits), self._task.harden(self._targets)
        loss = float(np.average(task.losses(self._targets, pooled), weights=self._weights))
        score = metrics.score(task, truth, pooled, self._weights)
        if np.isnan(score) or not np.array_equal(truth, self._targets):
            score = float(np.average(metrics.correct(task, truth, pooled), weights=self._weights))
        return score, loss


def _thinned(held: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    return held & sampled if np.count_nonzero(held & sampled) >= _ENOUGH_HELD_OUT else held


def _held_out(rows: Rows, seed: int) -> list[np.ndarray]:
    truth = rows.task.harden(rows.targets)
    groups = np.arange(len(rows)) if rows.groups is None else rows.groups
    count = min(_FOLDS, len(np.unique(groups)))
    if count < 2:
        return []
    assigned = folds(rows.task.decode(truth), groups, count, seed)
    masks: list[np.ndarray] = []
    for fold in range(count):
        held = assigned == fold
        # A class cannot be learnt from none of its rows, so its only groups stay in training.
        stranded = truth[:, ~truth[~held].any(axis=0)].any(axis=1)
        held &= ~np.isin(groups, groups[stranded])
        if held.any():
            masks.append(held)
        if sum(map(np.count_nonzero, masks)) >= _ENOUGH_HELD_OUT:
            break
    return masks
