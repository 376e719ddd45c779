"""Fitting a last layer by a recipe, at any penalty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from pcbm.core.bottleneck import Linear
from pcbm.core.scaling import mean_and_deviation, principal_axes, spread
from pcbm.core.tasks import Task
from pcbm.repairing.problems import Problem, balancing_weights
from pcbm.repairing.trials import Bench
from pcbm.solvers import Fit, ridge_path

_WIDEST = 512  # principal axes, or two a class. The penalty would all but silence the others
_MOST_TRIED, _OF_A_CLASS = 12_000, 100  # items that a fit on trial learns from
_TOL = 2e-3
_MORE_AT_LAST = 10  # times as many for the layer that is saved


@dataclass(frozen=True)
class Recipe:
    name: str
    power: float  # a cell of n items, of one class and the same attributes, gives each a weight of n ** -power
    offset: bool  # what the attributes say of the class is added to the logits in training
    targeted: bool = True  # false to look at the classes alone
    anchored: bool = False  # it adds to the subject's own layer, and learns from unseen items only

    def guidance(self, problem: Problem, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the offsets of the items under a mask."""
        problem = problem if self.targeted else problem.without_targets()
        weights = problem.weights(rows, self.power)
        if self.offset:
            return weights, problem.offsets(rows, weights)
        return weights, np.zeros((len(weights), len(problem.outputs)), np.float32)


class Features:
    """The items' vectors as every fit reads them: centred, of unit variance, and on fewer axes if they are wide."""

    def __init__(self, vectors: np.ndarray, subject: Linear) -> None:
        sample, count = vectors[spread(len(vectors))], max(_WIDEST, 2 * len(subject.bias))
        self.subject, (self._mean, self._deviation), self._axes = subject, mean_and_deviation(sample), None
        self._points = vectors
        if vectors.shape[1] > count:
            self._axes = principal_axes(sample - self._mean, count)[1]
            self._points, self._mean = vectors @ self._axes, self._mean @ self._axes

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return (self._points[rows] - self._mean) / self._deviation

    def on_vectors(self, fit: Fit) -> np.ndarray:
        """A fit's weights for the vectors themselves, with its bias as the last column."""
        weights = fit.weights / self._deviation
        bias = fit.bias - weights @ self._mean
        return np.column_stack([weights if self._axes is None else weights @ self._axes.T, bias])


class Fitter:
    """One recipe on one bench."""

    def __init__(self, bench: Bench, features: Features, recipe: Recipe) -> None:
        self.bench, self.features, self.recipe = bench, features, recipe
        self._used = used = ~bench.seen if recipe.anchored else np.ones_like(bench.seen)
        own = features.subject.logits(bench.vectors)[used] if recipe.anchored else None
        self._guides = []
        for problem in bench.problems:
            (weights, offsets), trust = recipe.guidance(problem, used), 0.0
            if own is not None:
                logits = softmax_logits(bench.task, own, problem)
                trust = temperature(logits, offsets, problem.classes[used], weights)
            self._guides.append((problem, weights, offsets, trust))
        self._own, self._rarity = own, balancing_weights(bench.problems, used)

    def path(self, fitted: np.ndarray, *, final: bool = False) -> Callable[[float], Linear]:
        """The layer from the items under a mask, as a function of the penalty.

        Among very many items, those of large cells are thinned, and the ones that stay weigh more.
        """
        task, places = self.bench.task, np.flatnonzero(fitted[self._used])
        most, chances = max(_MOST_TRIED, _OF_A_CLASS * task.rows) * (_MORE_AT_LAST if final else 1), np.float32(1)
        if len(places) > most:
            lots = np.random.default_rng(0).random(len(places)) / self._rarity[places]
            bar = np.partition(lots, most)[most]
            places = places[lots < bar]
            chances = np.minimum(bar * self._rarity[places], 1)
        rows = np.flatnonzero(self._used)[places]
        points, solvers = self.features[rows], []
        for problem, weights, offsets, trust in self._guides:
            truth, offsets = problem.one_hot(rows), offsets[places]
            if self._own is not None:
                offsets = offsets + trust * softmax_logits(task, self._own[places], problem)
            if task.loss == "sigmoid":
                truth, offsets = truth[:, 1:], np.diff(offsets)
            shares = weights[places] / chances
            solvers.append(ridge_path(points, truth, loss=task.loss, offset=offsets, sample_weight=shares, tol=_TOL))

        def rows_at(penalty: float) -> Linear:
            table = np.column_stack([self.features.subject.weights, self.features.subject.bias])
            for (problem, *_, trust), solve in zip(self._guides, solvers, strict=True):
                outputs = problem.outputs if task.loss == "softmax" else [problem.label or 0]
                table[outputs] = self.features.on_vectors(solve(penalty)) + trust * table[outputs]
            return Linear(table[:, :-1], table[:, -1])

        return rows_at

    def losses(self, logits: np.ndarray) -> np.ndarray:
        """What each item adds to the loss that the recipe minimises."""
        losses, logits = np.zeros(len(logits)), logits[self._used]
        for problem, weights, offsets, _ in self._guides:
            chances = log_softmax(softmax_logits(self.bench.task, logits, problem) + offsets, axis=1)
            losses[self._used] -= weights * chances[np.arange(len(chances)), problem.classes[self._used]]
        return losses

    def whole(self, layer: Linear) -> Linear:
        """The new rows, shifted and scaled to compete as the old ones did with those of classes that have no items."""
        subject, outputs = self.features.subject, np.flatnonzero(self.bench.truth.any(axis=0))
        if self.bench.task.loss != "softmax" or not 1 < len(outputs) < len(subject.bias):
            return layer
        old, table = (np.column_stack([one.weights, one.bias]) for one in (subject, layer))
        shared, new = old[outputs].mean(axis=0), table[outputs] - table[outputs].mean(axis=0)
        sample = self.bench.vectors[spread(len(self._used))]
        leads = [(sample @ rows[:, :-1].T + rows[:, -1]).max(axis=1).mean() for rows in (old[outputs] - shared, new)]
        table[outputs] = shared + new * leads[0] / max(leads[1], 1e-12)
        return Linear(table[:, :-1], table[:, -1])


def softmax_logits(task: Task, logits: np.ndarray, problem: Problem | None = None) -> np.ndarray:
    """With a column for each class, or for each of a problem's."""
    if task.kind == "multiclass":
        return logits if problem is None else logits[:, problem.outputs]
    return logits[:, [(problem and problem.label) or 0]] * np.array([-0.5, 0.5], np.float32)


def temperature(logits: np.ndarray, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """The factor for these logits that makes the classes likeliest."""
    sample = spread(logits.size, 200_000)

    def loss(log_factor: float) -> float:
        chances = log_softmax(np.exp(log_factor) * logits[sample] + offsets[sample], axis=1)
        return float(-weights[sample] @ chances[np.arange(len(chances)), classes[sample]])

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 3), method="bounded", options={"xatol": 0.02}).x))
