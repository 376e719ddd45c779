"""Which weights look spurious, judged on items of the target domain."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logsumexp

from embedstore.feedback import track
from embedstore.records import Embeddings
from pcbm.editing import Edit, apply_edit, preview
from pcbm.editing.halves import halves
from pcbm.editing.paired import Change
from pcbm.fitting import Rows
from pcbm.model import PCBM
from pcbm.tasks import Task

_ERROR_WEIGHT = 1.0


@dataclass(frozen=True)
class Suspect:
    """A concept's weight in one class. Its *edge* is how much more it adds to the class's items than to the others."""

    label: str
    concept: str
    weight: float
    score: float  # higher is more suspect
    shift: float  # the edge in training minus the edge on the target, in logits
    errors: float | None  # the loss on the target that goes when the weight does; None without labels
    held_out_shift: float | None = None  # these three are measured on the half that the ranking has not seen
    gain: Change | None = None  # of the default edit: balanced accuracy, or the label's average precision
    confirmed: bool | None = None  # the gain's interval lies above zero; None without labels
    relied_on: tuple[str, ...] = ()  # training items that get the class, and owe the concept most
    missed: tuple[str, ...] = ()  # target items that lack the concept, and would get the class without the weight
    false_alarms: tuple[str, ...] = ()  # target items that get the class because of the concept


def has_labels(task: Task, data: Embeddings) -> bool:
    return bool(task.encode(data.labels).any())


def find_shortcuts(
    model: PCBM,
    training: Embeddings,
    target: Embeddings,
    *,
    rows: Rows | None = None,
    label: str | None = None,
    top: int = 5,
    examples: int = 5,
    seed: int = 0,
) -> list[Suspect]:
    """Rank on one half of `target`, and try the first `top` on the other. `rows` replace the labels of `training`."""
    rows = model.rows(training) if rows is None else rows
    ranked_on, held = halves(target, seed)
    suspects = rank(model, rows, ranked_on, label)[:top]
    again = {(one.label, one.concept): one.shift for one in _measure(model, rows, held, label)}
    seen = _Items.of(model, training), _Items.of(model, target)
    found = []
    for suspect in track(suspects, "Trying edits"):
        suspect = replace(suspect, held_out_shift=again.get((suspect.label, suspect.concept)))
        if has_labels(model.task_, held):
            edited = apply_edit(model, Edit((suspect.concept,), suspect.label), rows)
            outcome = preview(model, edited, held, examples=0)
            gain = outcome.balanced or outcome.per_class[suspect.label]
            suspect = replace(suspect, gain=gain, confirmed=bool(gain.low > 0))
        found.append(_with_evidence(suspect, model, *seen, examples))
    return found


def rank(model: PCBM, rows: Rows, target: Embeddings, label: str | None = None) -> list[Suspect]:
    """The weights that serve worse on `target` than on the training `rows`, the most suspect first."""
    suspects = [suspect for suspect in _measure(model, rows, target, label) if suspect.score > 0]
    return sorted(suspects, key=lambda suspect: -suspect.score)


@dataclass(frozen=True, eq=False)
class _Items:
    ids: np.ndarray
    features: np.ndarray
    margins: np.ndarray  # items × classes: the log-odds of each class
    truth: np.ndarray
    known: np.ndarray  # marks the items whose labels are known

    @classmethod
    def of(cls, model: PCBM, data: Embeddings) -> "_Items":
        features, truth = model.features(data), model.task_.encode(data.labels)
        known = np.full(len(truth), truth.any()) if model.task_.kind == "multilabel" else truth.any(axis=1)
        margins = _margins(model.task_, model.bottleneck_.logits(features, data.vectors))
        return cls(data.ids, features, margins, truth, known)


def _margins(task: Task, logits: np.ndarray) -> np.ndarray:
    """A change to one row of a softmax moves its loss exactly as it moves a sigmoid's on these."""
    if task.loss == "sigmoid":
        return task.by_class(logits)
    logits = logits.astype(np.float64)
    best = logits.argmax(axis=1)[:, None] == np.arange(task.rows)
    total = logsumexp(logits, axis=1, keepdims=True)
    without_best = logsumexp(np.where(best, -np.inf, logits), axis=1, keepdims=True)
    return logits - np.where(best, without_best, total + np.log1p(-np.exp(np.where(best, -np.inf, logits - total))))


def _measure(model: PCBM, rows: Rows, target: Embeddings, only: str | None) -> list[Suspect]:
    task, bottleneck, rows = model.task_, model.bottleneck_, rows.training()
    items, means = _Items.of(model, target), rows.moments(rows.features)[0]
    labelled = items.known.any()
    taught = task.harden(rows.targets)
    taught_margins = _margins(task, bottleneck.logits(rows.features, rows.vectors))
    taught_shares, shares = _shares(task, taught), _shares(task, items.truth) * items.known
    suspects = []
    for label in task.classes if only is None else [only]:
        at, weights = task.index(label), bottleneck.class_weights(label)
        if task.kind == "binary":  # both classes hold the same weight: name it once, under the class it speaks for
            weights = {concept: weight for concept, weight in weights.items() if weight > 0}
        if labelled and not items.truth[:, at].any():
            continue
        columns = [bottleneck.index(concept) for concept in weights]
        slopes = np.array(list(weights.values())) / bottleneck.scale[columns]
        then, now = ((features[:, columns] - means[columns]) * slopes for features in (rows.features, items.features))
        margin, errors = items.margins[:, [at]], None
        if labelled:
            member = items.truth[:, [at]]
            shift = _edge(then, taught[:, [at]], taught_shares) - _edge(now, member, shares)
            errors = _loss(margin, member, shares) - _loss(margin - now, member, shares)
        else:
            # The rest of the model stands in for the labels, in training too, so that its mistakes cancel.
            shift = _edge(then, expit(taught_margins[:, [at]] - then), 1) - _edge(now, expit(margin - now), 1)
        for position, (concept, weight) in enumerate(weights.items()):
            error = None if errors is None else float(errors[position])
            score = float(shift[position]) + _ERROR_WEIGHT * (error or 0)
            suspects.append(Suspect(label, concept, weight, score, float(shift[position]), error))
    return suspects


def _shares(task: Task, truth: np.ndarray) -> np.ndarray:
    """Item weights under which each class counts the same, so that a change of class sizes is no shift."""
    return np.ones(len(truth)) if task.kind == "multilabel" else truth @ (1 / np.maximum(truth.sum(axis=0), 1))


def _side_means(values: np.ndarray, member: np.ndarray, shares: np.ndarray | float) -> list[np.ndarray]:
    sides = (side * np.reshape(shares, (-1, 1)) for side in (member, 1 - member))
    return [(values * side).sum(axis=0) / np.maximum(side.sum(axis=0), 1e-12) for side in sides]


def _edge(contributions: np.ndarray, member: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
    return np.subtract(*_side_means(contributions, member, shares))


def _loss(margins: np.ndarray, member: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.add(*_side_means(np.logaddexp(0, np.where(member, -margins, margins)), member, shares))


def _with_evidence(suspect: Suspect, model: PCBM, training: _Items, target: _Items, examples: int) -> Suspect:
    at, column = model.task_.index(suspect.label), model.bottleneck_.index(suspect.concept)
    slope, mean = suspect.weight / model.bottleneck_.scale[column], training.features[:, column].mean()
    taught, added = (slope * (items.features[:, column] - mean) for items in (training, target))
    gets, got = (_gets_class(model.task_, items.margins, at) for items in (target, training))
    member, leaning = target.truth[:, at], target.margins[:, at] - added > 0

    def first(items: _Items, among: np.ndarray, strength: np.ndarray) -> tuple[str, ...]:
        return tuple(items.ids[among][np.argsort(-strength[among], kind="stable")[:examples]].tolist())

    usual = taught[got].mean() if got.any() else 0
    return replace(
        suspect,
        relied_on=first(training, got, taught),
        missed=first(target, ~gets & (added < usual) & np.where(target.known, member, leaning), -added),
        false_alarms=first(target, gets & (added > 0) & np.where(target.known, ~member, ~leaning), added),
    )


def _gets_class(task: Task, margins: np.ndarray, at: int) -> np.ndarray:
    return margins.argmax(axis=1) == at if task.kind == "multiclass" else margins[:, at] > 0
