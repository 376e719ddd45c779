"""Remedies for a backbone's own head: ways to fit its last layer again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from embedstore.feedback import track
from pcbm.core.bottleneck import Linear
from pcbm.repairing.trials import CONTROL, Bench, Trial
from pcbm.solvers import ridge_path
from pcbm.stats.cells import Region, balancing_weights

_PENALTIES = 2.0 / 4 ** np.arange(8)  # on vectors of unit variance, the strongest first
_SHIFTS = np.linspace(-1.5, 1.5, 31)  # of a class's logit, once the logits are calibrated
_MOST_SHIFTED = 10  # classes; with more, the shifts would fit the judging items' noise


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    balanced: bool = False  # each slice of a class weighs as much as the rest of it
    projected: bool = False  # the layer cannot see the directions that tell the slices from the rest
    val_only: bool = False
    anchored: bool = False  # it learns a correction to the subject's own layer


RECIPES = [
    Recipe(CONTROL, "Fits the last layer again as it is. This is the control."),
    Recipe("project", "Removes what tells the slices apart from the vectors, and fits again.", projected=True),
    Recipe("balance", "Fits again, with each slice weighing as much as the rest of its class.", balanced=True),
    Recipe("balance+project", "Balances the slices, and removes what tells them apart.", balanced=True, projected=True),
    Recipe("balance-val", "Balances the slices, and fits on the val split alone.", balanced=True, val_only=True),
    Recipe(
        "correct",
        "Keeps the last layer, and adds a correction that is fitted on the balanced val split.",
        balanced=True,
        val_only=True,
        anchored=True,
    ),
]


def layer_trials(bench: Bench, subject: Linear, regions: Sequence[Region]) -> Iterator[Trial]:
    """Each recipe that the items allow, at the penalty that does best on held-out items."""
    for recipe in track(RECIPES, "Trying remedies"):
        needs_more = recipe.val_only and not bench.unseen
        if not (needs_more or (recipe.name == "balance-val" and not bench.in_training.any())):
            yield _trial(bench, recipe, subject, regions)


def _trial(bench: Bench, recipe: Recipe, subject: Linear, regions: Sequence[Region]) -> Trial:
    paths = [_path(bench, recipe, subject, regions, fitted) for fitted in bench.splits()]
    tried: list[tuple[float, float, np.ndarray, float, np.ndarray]] = []
    for penalty in _PENALTIES:
        logits = bench.held_out_logits([path(penalty) for path in paths])
        scale, shifts = _calibration(bench, recipe, logits)
        logits = scale * logits + shifts
        cost = -bench.accuracies(logits)[0] if recipe.name == CONTROL else bench.cost(logits)
        tried.append((cost, penalty, logits, scale, shifts))
        if len(tried) > 2 and min(entry[0] for entry in tried[:-2]) < min(entry[0] for entry in tried[-2:]):
            break
    _, penalty, logits, scale, shifts = min(tried, key=lambda entry: entry[0])

    def finish() -> Linear:
        layer = _path(bench, recipe, subject, regions, np.ones(len(logits), bool))(penalty)
        return _spliced(bench, Linear(scale * layer.weights, scale * layer.bias + shifts), subject)

    return Trial(recipe.name, logits, finish)


def _path(
    bench: Bench, recipe: Recipe, subject: Linear, regions: Sequence[Region], fitted: np.ndarray
) -> Callable[[float], Linear]:
    """The recipe's layer on the items under a mask, as a function of the penalty."""
    task, used = bench.task, fitted & ~bench.in_training if recipe.val_only else fitted
    vectors, truth = bench.vectors[used], bench.truth[used]
    weights = bench.balancing_weights(used) if recipe.balanced else None
    mean, deviation = vectors.mean(axis=0), max(float(np.sqrt(vectors.var(axis=0).mean())), 1e-12)
    features = (vectors - mean) / deviation
    hidden = _directions(bench, features, regions, used) if recipe.projected else np.zeros((0, len(mean)), np.float32)
    features -= (features @ hidden.T) @ hidden
    own = subject.logits(vectors) if recipe.anchored else None
    trust = 0.0 if own is None else _temperature(bench, own, truth, weights)
    offset = None if own is None else trust * own
    solve = ridge_path(features, task.by_row(truth), loss=task.loss, offset=offset, sample_weight=weights, tol=1e-4)

    def layer(penalty: float) -> Linear:
        fit = solve(penalty)
        raw = (fit.weights - (fit.weights @ hidden.T) @ hidden) / deviation
        return Linear(raw + trust * subject.weights, fit.bias - raw @ mean + trust * subject.bias)

    return layer


def _directions(bench: Bench, features: np.ndarray, regions: Sequence[Region], used: np.ndarray) -> np.ndarray:
    """An orthonormal basis of how items in the regions differ from others of the same class."""
    labels = np.column_stack([bench.truth[used], np.ones(len(features))]).astype(np.float32)
    marks = np.column_stack([region.inside[used] for region in regions]).astype(np.float32)
    marks -= labels @ np.linalg.lstsq(labels, marks, rcond=None)[0]
    _, sizes, basis = np.linalg.svd(marks.T @ features, full_matrices=False)
    return basis[sizes > 0.25 * sizes[0]]  # regions that are each other's opposite share one direction


def _temperature(bench: Bench, logits: np.ndarray, truth: np.ndarray, weights: np.ndarray | None) -> float:
    """The factor that makes these logits' probabilities fit the labels best."""
    step = 1 + logits.size // 200_000
    logits, targets, weights = (
        logits[::step],
        truth[::step].astype(np.float32),
        None if weights is None else weights[::step],
    )

    def loss(log_factor: float) -> float:
        return float(np.average(bench.task.losses(targets, np.exp(log_factor) * logits), weights=weights))

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 0.02}).x))


def _calibration(bench: Bench, recipe: Recipe, logits: np.ndarray) -> tuple[float, np.ndarray]:
    """A strong penalty leaves logits too small, and a small slice is fitted better than it is predicted.

    So the held-out logits set a factor for all of them, and a shift for each class that has a slice.
    """
    task, judging = bench.task, bench.judging
    shifts = np.zeros(task.rows, np.float32)
    if task.kind == "multilabel":
        return 1.0, shifts
    weights = balancing_weights(bench.parts, judging) if recipe.balanced else None
    scale = _temperature(bench, logits[judging], bench.truth[judging], weights)
    sliced = sorted({task.row(part.label)[0] for part in bench.parts if part.value != "all"})
    for row in sliced if recipe.name != CONTROL and len(sliced) <= _MOST_SHIFTED and logits.size < 10**6 else ():
        steps = _SHIFTS[:, None] * (np.arange(task.rows) == row)
        shifts += min(steps, key=lambda step: bench.cost(scale * logits + shifts + step)).astype(np.float32)
    return scale, shifts


def _spliced(bench: Bench, layer: Linear, subject: Linear) -> Linear:
    """In multi-label data, labels that have no slice keep the subject's rows."""
    refitted = np.isin(bench.task.classes, [part.label for part in bench.parts])
    if bench.task.kind != "multilabel":
        return layer
    return Linear(
        np.where(refitted[:, None], layer.weights, subject.weights), np.where(refitted, layer.bias, subject.bias)
    )
