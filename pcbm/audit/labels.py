"""Labels that are probably wrong: those that the other items, and the class's own name, speak against."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from embedstore.core import folds, unit
from embedstore.feedback import progress
from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge

_FOLDS = 5
_COMPONENTS = 512
_NEIGHBOURS = 20
_KNOWN_MOST = 20_000  # items that neighbours are sought among
_PENALTY = 100.0  # against the summed loss, on components of unit mean variance
_FEWEST_OF_A_CLASS = 5  # fewer cannot teach what the class looks like
_LISTED_FROM = 0.15


@dataclass(frozen=True)
class LabelIssue:
    """An item whose label is in doubt.

    In multi-label data `label` is None where `suggested` seems to be missing, and `suggested` is None where `label`
    seems not to apply. `doubt` is the estimated chance that the label is wrong.
    """

    id: str
    label: str | None
    suggested: str | None
    doubt: float


def find_label_issues(
    task: Task,
    ids: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    views: Sequence[np.ndarray],
    by_name: np.ndarray | None = None,
    seed: int = 0,
) -> list[LabelIssue]:
    """The doubtful labels, the most doubtful first. No item's own label has a say in what it is taken for.

    Args:
        task: what is predicted.
        ids, truth, groups: of the items; `truth` is items × classes.
        views: the items' vectors in one or more spaces.
        by_name: items × classes, how well each class's name describes each item.
        seed: fixes the folds.
    """
    if len(ids) < 10 * _FOLDS:
        return []
    fold = folds(task.decode(truth), groups, _FOLDS, seed)
    if len(np.unique(fold)) < 2:
        return []
    opinions = [] if by_name is None else [(by_name - by_name.mean(axis=0)) / by_name.std()]
    with progress("Checking labels", len(views) * _FOLDS) as advance:
        for vectors in views:
            components = _components(vectors)
            probe, votes = np.zeros((2, *truth.shape), np.float32)
            for held in (fold == number for number in np.unique(fold)):
                probe[held] = _probe(task, components[~held], truth[~held], components[held])
                votes[held] = _votes(task, components[~held], truth[~held], components[held], seed)
                advance(1)
            opinions += [probe, votes]
    beliefs, doubts = _weighed(task, np.stack(opinions), truth)
    taught = truth.sum(axis=0) >= _FEWEST_OF_A_CLASS
    issues = []
    for row, at in zip(*np.nonzero((doubts >= _LISTED_FROM) & taught), strict=True):
        label, suggested = (task.classes[at], None) if truth[row, at] else (None, task.classes[at])
        if task.kind != "multilabel":
            suggested = task.classes[int(np.where(truth[row], -1, beliefs[row]).argmax())]
        issues.append(LabelIssue(str(ids[row]), label, suggested, float(doubts[row, at])))
    return sorted(issues, key=lambda issue: -issue.doubt)


def _components(vectors: np.ndarray) -> np.ndarray:
    """The main directions of the vectors, with the largest ones damped so that they do not decide alone."""
    centred = unit(vectors) - unit(vectors).mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = slice(-min(_COMPONENTS, len(vectors) - 1), None)
    components = centred @ (axes[:, kept] / np.maximum(variances[kept], 1e-6 * variances[-1] + 1e-12) ** 0.125)
    return (components / max(components.std(), 1e-12)).astype(np.float32)


def _probe(task: Task, known: np.ndarray, truth: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """Fitted twice, the second time without the labels that the first fit found least believable."""
    solve = partial(fit_ridge, known, task.by_row(truth), loss=task.loss, penalty=_PENALTY / len(known), tol=1e-3)
    fit = solve()
    if task.kind != "multilabel":
        believed = (task.probabilities(known @ fit.weights.T + fit.bias) * truth).sum(axis=1)
        trust = believed / (believed + 0.1 / len(task.classes))
        fit = solve(sample_weight=trust, start=fit)
    logits = asked @ fit.weights.T + fit.bias
    return task.by_class(logits) / (2 if task.kind == "binary" else 1)


def _votes(task: Task, known: np.ndarray, truth: np.ndarray, asked: np.ndarray, seed: int) -> np.ndarray:
    """The logarithm of each class's count among the nearest items."""
    drawn = np.random.default_rng(seed).permutation(len(known))[:_KNOWN_MOST]
    known, truth, count = unit(known[drawn]), truth[drawn], min(_NEIGHBOURS, max(1, len(drawn) // 10))
    votes = np.concatenate(
        [
            truth[np.argpartition(-(asked[start : start + 1024] @ known.T), count - 1)[:, :count]].sum(axis=1)
            for start in range(0, len(asked), 1024)
        ]
    )
    return np.log(votes + 0.5) - (np.log(count - votes + 0.5) if task.kind == "multilabel" else 0)


def _weighed(task: Task, opinions: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each item's believed classes, and the chance that each given answer is wrong.

    The weight of each opinion and the share of wrong labels are those that make the given labels likeliest.
    """
    alternatives = 1 if task.kind == "multilabel" else len(task.classes) - 1

    def explain(parameters: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        logits, noise = np.tensordot(parameters[1:], opinions[:, rows], 1), expit(parameters[0])
        if task.kind == "multilabel":
            beliefs = expit(logits)
            given = np.where(truth[rows], beliefs, 1 - beliefs)
        else:
            beliefs = softmax(logits, axis=1)
            given = beliefs[truth[rows]][:, None]
        return beliefs, given * (1 - noise), (1 - given) * noise / alternatives

    sample = slice(None, None, max(1, truth.size // 200_000))
    fitted = np.array([-3.0, *[1 / len(opinions)] * len(opinions)])
    for noise in ((-3, -3), (-7, -1)):  # held at 5% first: timid weights would explain every wrong label away
        bounds = [noise, *[(0, 20)] * len(opinions)]
        fitted = minimize(lambda guess: -np.log(np.add(*explain(guess, sample)[1:])).mean(), fitted, bounds=bounds).x
    beliefs, if_right, if_wrong = explain(fitted, slice(None))
    doubts = if_wrong / (if_right + if_wrong)
    return beliefs, doubts if task.kind == "multilabel" else doubts * truth
