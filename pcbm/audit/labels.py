"""Labels that are probably wrong: those that a probe fitted on the other items speaks against."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from embedstore.core import folds, unit
from embedstore.feedback import track
from pcbm.core.scaling import mean_and_deviation, principal_axes
from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge

_FOLDS = 5
_MOST_FITTED = 20_000  # items; more add little to a probe
_COMPONENTS, _SAMPLE = 256, 4000  # principal axes, and the items that they are found from
_LARGE = 1_000_000  # items × classes. From there half of the axes serve, which finds about 1% fewer wrong labels
_PENALTY = 300.0  # against the summed loss, on vectors of unit variance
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
    vectors: np.ndarray,
    seed: int = 0,
    other_view: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[LabelIssue]:
    """The doubtful labels, the most doubtful first. No item's own label has a say in what it is taken for."""
    # A model that was trained on a wrong label has learnt it, so another model's vectors tell more.
    vectors = other_view[1] if other_view and other_view[0].all() else vectors
    if task.kind != "multilabel":
        present = truth.any(axis=0)
        if present.sum() < 2:
            return []
        task, truth = Task("multiclass", tuple(np.array(task.classes)[present].tolist())), truth[:, present]
    fold = folds([(stratum,) for stratum in _rarest(truth).astype(str).tolist()], groups, _FOLDS, seed)
    if len(ids) < 10 * _FOLDS or len(np.unique(fold)) < 2:
        return []
    logits, drawn = np.zeros(truth.shape, np.float32), np.random.default_rng(seed).permutation(len(ids))
    points = _components(vectors, drawn[:_SAMPLE], max(_COMPONENTS // (1 + (truth.size >= _LARGE)), truth.shape[1]))
    for number in track(np.unique(fold), "Checking labels"):
        known = drawn[fold[drawn] != number][:_MOST_FITTED]
        penalty = _PENALTY / len(known)
        fit = fit_ridge(points[known], task.by_row(truth[known]), loss=task.loss, penalty=penalty, tol=0.02)
        logits[fold == number] = points[fold == number] @ fit.weights.T.astype(np.float32) + fit.bias
    doubts, taught = _doubts(task, logits, truth), truth.sum(axis=0) >= _FEWEST_OF_A_CLASS
    issues = []
    for row, at in zip(*np.nonzero((doubts >= _LISTED_FROM) & taught), strict=True):
        label, suggested = (task.classes[at], None) if truth[row, at] else (None, task.classes[at])
        if task.kind != "multilabel":
            suggested = task.classes[int(np.where(truth[row], -np.inf, logits[row]).argmax())]
        issues.append(LabelIssue(str(ids[row]), label, suggested, float(doubts[row, at])))
    return sorted(issues, key=lambda issue: -issue.doubt)


def _rarest(truth: np.ndarray) -> np.ndarray:
    """Each item's rarest label, by its place among the labels from the rarest on."""
    return truth[:, np.argsort(truth.sum(axis=0), kind="stable")].argmax(axis=1)


def _components(vectors: np.ndarray, sample: np.ndarray, count: int) -> np.ndarray:
    """The items' directions along the leading axes of a sample. The penalty would all but silence the other axes."""
    points = unit(vectors[sample])
    mean, deviation = mean_and_deviation(points)
    axes = principal_axes(points - mean, count)[1] / deviation
    components = vectors @ axes
    components /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-12)[:, None]
    components -= mean @ axes
    return components


def with_conflicts(
    issues: list[LabelIssue], ids: np.ndarray, hashes: np.ndarray, labels: Sequence[tuple[str, ...]]
) -> list[LabelIssue]:
    """Adds the identical files that have different labels. At least one of each pair is wrong."""
    counts, copies = Counter(hashes.tolist()), dict[str, list[int]]()
    for row, content in enumerate(hashes.tolist() if len(counts) < len(hashes) else ()):
        if counts[content] > 1:
            copies.setdefault(content, []).append(row)
    listed = {issue.id: issue for issue in issues}
    added = []
    for rows in copies.values():
        given = {label for row in rows for label in labels[row]}
        for row in rows:
            id, others = str(ids[row]), sorted(given - set(labels[row]))
            if others and (id not in listed or listed[id].doubt < 0.5):
                added.append(LabelIssue(id, labels[row][0] if len(labels[row]) == 1 else None, others[0], 0.5))
    replaced = {issue.id for issue in added}
    return sorted([*(one for one in issues if one.id not in replaced), *added], key=lambda issue: -issue.doubt)


def _doubts(task: Task, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The chance that each given answer is wrong, under the noise and the scale that make the labels likeliest."""
    alternatives = 1 if task.kind == "multilabel" else len(task.classes) - 1

    def explain(parameters: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        noise, scaled = expit(parameters[0]), parameters[1] * logits[rows]
        if task.kind == "multilabel":
            given = expit(np.where(truth[rows], scaled, -scaled))
        else:
            given = softmax(scaled, axis=1)[truth[rows]][:, None]
        return given * (1 - noise), (1 - given) * noise / alternatives

    sample, fitted = slice(None, None, max(1, truth.size // 200_000)), np.array([-3.0, 1.0])
    for noise in ((-3, -3), (-7, -1)):  # held at 5% first: a timid scale would explain every wrong label away
        bounds = [noise, (0, 20)]
        fitted = minimize(lambda guess: -np.log(np.add(*explain(guess, sample))).mean(), fitted, bounds=bounds).x
    if_right, if_wrong = explain(fitted, slice(None))
    doubts = if_wrong / (if_right + if_wrong)
    return doubts if task.kind == "multilabel" else doubts * truth
