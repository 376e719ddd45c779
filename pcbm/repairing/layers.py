"""Remedies for a backbone's own head: ways to fit its last layer again."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from embedstore.feedback import track
from pcbm.core.bottleneck import Linear
from pcbm.core.scaling import mean_and_deviation
from pcbm.core.tasks import Task
from pcbm.repairing.problems import Problem, Target
from pcbm.repairing.trials import Bench, Trial
from pcbm.solvers import ridge_path

# Against the mean loss, on vectors of unit variance. The search starts from the strongest.
_PENALTIES = 1 / 3.0 ** np.arange(8)
USUAL_PENALTY = 0.1
_WORTH_IT = 0.01  # in cost. A stronger penalty or a shorter list of targets serves better the groups that nobody found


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


REFIT = Recipe("refit", 0, offset=False, targeted=False)
CONTROL = Recipe("balance-classes", 0.5, offset=True, targeted=False)
USUAL = Recipe("balance", 0.5, offset=True)
OFFSET = Recipe("offset", 0, offset=True)
RECIPES = [CONTROL, USUAL, OFFSET, Recipe("correct", 0.5, offset=True, anchored=True)]


def layer_trials(bench: Bench, subject: Linear) -> Iterator[Trial]:
    """Each recipe that the items allow."""
    unseen = not bench.seen[bench.judging].any()  # on its training items, the subject would flatter what builds on it
    for recipe in track(RECIPES, "Trying remedies"):
        if (unseen or not recipe.anchored) and (bench.targets or recipe.anchored or not recipe.targeted):
            yield bench.best(_along_penalties(bench, recipe, subject, bench.cost), _WORTH_IT)


def plain_refit(bench: Bench, subject: Linear) -> np.ndarray:
    """The held-out logits of the most accurate layer that ignores the attributes."""

    def error(logits: np.ndarray) -> float:
        return -bench.accuracies(logits)[0]

    return min((trial.logits for trial in _along_penalties(bench, REFIT, subject, error)), key=error)


def useful_targets(bench: Bench, subject: Linear, kept: Sequence[Target]) -> list[Target]:
    """Those beyond `kept` that lift the mean of the slices, and do not harm those of the earlier ones.

    An attribute that is part of what makes a class does not.
    """

    def logits(targets: Sequence[Target], recipe: Recipe = USUAL) -> np.ndarray:
        trying = replace(bench, targets=targets)
        return trying.held_out_logits([_path(trying, recipe, subject, rows)(USUAL_PENALTY) for rows in bench.splits()])

    useful, candidates = list(kept), [target for target in bench.targets if target not in kept]
    if len(bench.targets) == 1 or not candidates:
        return list(bench.targets)
    best = logits(useful) if useful else logits(bench.targets, CONTROL)
    for target in track(candidates, "Trying attributes"):
        tried, judge = logits([*useful, target]), replace(bench, targets=[*useful, target])
        earlier = replace(bench, targets=useful)
        harms = bool(useful) and earlier.cost(tried) > earlier.cost(best) + _WORTH_IT
        if judge.mean_error(tried) < judge.mean_error(best) - _WORTH_IT * bool(useful) and not harms:
            useful, best = [*useful, target], tried
    return useful or candidates[:1]


def cautious_layer(bench: Bench, subject: Linear, rows: np.ndarray) -> Linear:
    """The offset's layer under the strongest penalty, from the items under a mask."""
    return _path(bench, OFFSET, subject, rows)(_PENALTIES[0])


def _along_penalties(bench: Bench, recipe: Recipe, subject: Linear, cost: Callable[[np.ndarray], float]) -> list[Trial]:
    paths, trials, costs = (
        [_path(bench, recipe, subject, rows) for rows in bench.splits()],
        list[Trial](),
        list[float](),
    )
    for penalty in _PENALTIES:
        logits = bench.held_out_logits([path(penalty) for path in paths])
        trials.append(Trial(recipe.name, logits, partial(_finish, bench, recipe, subject, penalty, logits)))
        costs.append(cost(logits))
        if np.argmin(costs) < len(costs) - 2:
            break
    return trials


def _finish(bench: Bench, recipe: Recipe, subject: Linear, penalty: float, held_out: np.ndarray) -> Linear:
    """A penalty leaves logits too small, so the held-out ones set their scale. That changes no decision."""
    layer = _path(bench, recipe, subject, np.ones(len(held_out), bool))(penalty)
    if bench.task.kind == "multilabel":
        return layer
    classes = bench.truth[bench.judging].argmax(axis=1)
    logits = _softmax_logits(bench.task, held_out[bench.judging])
    scale = temperature(logits, np.zeros_like(logits), classes, np.ones(len(classes)))
    return Linear(scale * layer.weights, scale * layer.bias)


def _path(bench: Bench, recipe: Recipe, subject: Linear, fitted: np.ndarray) -> Callable[[float], Linear]:
    """The recipe's whole layer from the items under a mask, as a function of the penalty."""
    rows = fitted & ~bench.seen if recipe.anchored else fitted
    vectors, own = bench.vectors[rows], np.column_stack([subject.weights, subject.bias])
    mean, deviation = mean_and_deviation(vectors)
    features, task = (vectors - mean) / deviation, bench.task
    solvers = []
    for problem in bench.problems:
        (weights, offsets), trust = recipe.guidance(problem, rows), 0.0
        if recipe.anchored:
            logits = _softmax_logits(task, subject.logits(vectors), problem)
            trust = temperature(logits, offsets, problem.classes[rows], weights)
            offsets = offsets + trust * logits
        truth, loss = problem.one_hot(rows), task.loss
        if loss == "sigmoid":
            truth, offsets = truth[:, 1:], np.diff(offsets)
        solve = ridge_path(features, truth, loss=loss, offset=offsets, sample_weight=weights, tol=1e-3)
        solvers.append((problem.outputs if loss == "softmax" else [problem.label or 0], solve, trust))

    def layer(penalty: float) -> Linear:
        table = own.copy()
        for outputs, solve, trust in solvers:
            fit = solve(penalty)
            new = np.column_stack([fit.weights / deviation, fit.bias - fit.weights @ mean / deviation])
            new += trust * own[outputs]
            table[outputs] = _in_place_of(own[outputs], new, vectors) if 1 < len(outputs) < len(own) else new
        return Linear(table[:, :-1], table[:, -1])

    return layer


def _in_place_of(old: np.ndarray, new: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The new rows, shifted and scaled to compete as the old ones did with those of the classes that have no items."""
    shared, new = old.mean(axis=0), new - new.mean(axis=0)
    leads = [(vectors @ rows[:, :-1].T + rows[:, -1]).max(axis=1).mean() for rows in (old - shared, new)]
    return shared + new * leads[0] / max(leads[1], 1e-12)


def _softmax_logits(task: Task, logits: np.ndarray, problem: Problem | None = None) -> np.ndarray:
    """With a column for each class, or for each of a problem's."""
    if task.kind == "multiclass":
        return logits if problem is None else logits[:, problem.outputs]
    return logits[:, [(problem and problem.label) or 0]] * np.array([-0.5, 0.5], np.float32)


def temperature(logits: np.ndarray, offsets: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """The factor for these logits that makes the classes likeliest."""
    sample = slice(None, None, 1 + logits.size // 200_000)

    def loss(log_factor: float) -> float:
        scaled = np.exp(log_factor) * logits[sample] + offsets[sample]
        return float(weights[sample] @ (logsumexp(scaled, axis=1) - scaled[np.arange(len(scaled)), classes[sample]]))

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 3), method="bounded", options={"xatol": 0.02}).x))
