"""Which unlabelled items a model is likely to get wrong, by a second opinion that does not share its shortcuts."""

from collections.abc import Sequence

import numpy as np

from embedstore.core import unit
from pcbm.audit.findings import Finding
from pcbm.core.scaling import USUAL_PENALTY, mean_and_deviation
from pcbm.core.tasks import Task
from pcbm.repairing.fitting import temperature
from pcbm.repairing.layers import USUAL
from pcbm.repairing.problems import Target, balancing_weights, problems_of
from pcbm.solvers import fit_ridge

_CLOSENESS = 8  # the power of a cosine: only an item that is very like a chosen one loses much


def probe_opinion(
    task: Task, truth: np.ndarray, vectors: np.ndarray, pool: np.ndarray, targets: Sequence[Target] = ()
) -> np.ndarray:
    """The pool's items × classes: probabilities from a layer that is fitted as a repair of these targets would be."""
    everything = np.ones(len(truth), bool)
    problems = problems_of(task, truth, targets, ~everything)
    mean, deviation = mean_and_deviation(vectors)
    if task.kind == "multilabel":
        outputs, weights, offsets = np.arange(len(task.classes)), balancing_weights(problems, everything), None
    else:
        outputs, (weights, offsets) = problems[0].outputs, USUAL.guidance(problems[0], everything)
    fit = fit_ridge(
        (vectors - mean) / deviation,
        truth[:, outputs].astype(np.float32),
        loss="sigmoid" if task.kind == "multilabel" else "softmax",
        penalty=USUAL_PENALTY,
        offset=offsets,
        sample_weight=weights,
        tol=1e-3,
    )
    return _probabilities(task, outputs, (pool - mean) / deviation @ fit.weights.T + fit.bias)


def named_opinion(task: Task, truth: np.ndarray, scores: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """The same from each item's score for each class's name, which needs no counterexample to have been labelled.

    The labelled items set only the scale, so names that say nothing of the items have little say.
    """
    outputs, classes = np.unique(truth.argmax(axis=1), return_inverse=True)
    weights = 1 / np.bincount(classes)[classes]
    centre = np.average(scores[:, outputs], axis=0, weights=weights)
    logits = scores[:, outputs] - centre
    scale = temperature(logits, np.zeros_like(logits), classes, weights)
    return _probabilities(task, outputs, scale * (pool[:, outputs] - centre))


def _probabilities(task: Task, outputs: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Classes that have no labelled item get none."""
    known = Task("multilabel" if task.kind == "multilabel" else "multiclass", task.classes[: len(outputs)])
    probabilities = np.zeros((len(logits), len(task.classes)), np.float32)
    probabilities[:, outputs] = known.probabilities(logits)
    return probabilities


def disagreement(task: Task, answers: np.ndarray, opinion: np.ndarray) -> np.ndarray:
    """The chance that a label drawn from the model's probabilities differs from one drawn from the second opinion's."""
    if task.kind == "multilabel":
        return (answers * (1 - opinion) + (1 - answers) * opinion).max(axis=1)
    return 1 - (answers * opinion).sum(axis=1)


def slice_chance(task: Task, finding: Finding, inside: np.ndarray, opinion: np.ndarray) -> np.ndarray:
    """The chance that each item is of a finding's classes and on their failing side, given that of its attribute."""
    chance = np.zeros(len(opinion))
    for side, share in zip(finding.sides, (inside, 1 - inside), strict=False):
        labels = side.classes or ([side.label] if side.label else [])
        member = opinion[:, np.isin(task.classes, labels)].sum(axis=1).clip(max=1) if labels else 1
        chance += (1 if finding.kind == "class" else share) * (1 - member if side.absent else member)
    return chance


def varied(merit: np.ndarray, vectors: np.ndarray, classes: np.ndarray, k: int, same: float) -> list[int]:
    """Up to `k` rows by merit, which falls for a class that has many already, and for the like of a chosen item.

    An item whose cosine with a chosen one reaches `same` is its copy, and is left out.
    """
    directions, nearest, counts = unit(vectors), np.zeros(len(merit)), np.ones(classes.max(initial=0) + 1)
    chosen: list[int] = []
    while len(chosen) < k and (nearest < same).any():
        worth = merit * (1 - nearest**_CLOSENESS) / np.sqrt(counts[classes])
        chosen.append(row := int(np.where(nearest < same, worth, -1).argmax()))
        nearest = np.maximum(nearest, directions @ directions[row])
        nearest[row] = 1
        counts[classes[row]] += 1
    return chosen
