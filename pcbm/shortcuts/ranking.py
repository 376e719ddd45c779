"""Ranking the concepts that serve worse on the target than in training, and trying the first on held-out items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

from embedstore.core import Embeddings
from embedstore.feedback import track
from pcbm.core.brief import brief
from pcbm.core.halves import halves
from pcbm.core.tasks import Task
from pcbm.editing.effects import preview
from pcbm.model.edits import DEFAULT_METHOD, Edit, apply_edit, edits_of
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.stats.paired import Z95, Change

_CANDIDATES = 30  # of each class, by their shift; only these have their errors measured
_ALL_CANDIDATES, _FEWEST_CANDIDATES = 3000, 3  # with many classes, each has fewer
REMEDIES = (DEFAULT_METHOD, "balance")
_SLIGHTEST_LEAN = 0.01  # in log-odds; a residual leaves a trace of every concept


@brief
@dataclass(frozen=True)
class Suspect:
    """A concept that a class relies on, and that marks the class less well on the target than in training."""

    label: str
    concept: str
    weight: float  # the class's own; 0 where it relies on the concept only through others, or through a residual
    lean: float  # the reliance: how far the class's log-odds move for one standard deviation of the concept
    score: float  # higher is more suspect
    shift: float  # how much less it sets the class apart on the target, in standard deviations
    errors: float | None  # how much the target's loss falls when the model stops using it; None without labels
    held_out_shift: float | None = None  # these three are measured on the half that the ranking has not seen
    gain: Change | None = None  # of the edit: balanced accuracy, or the label's average precision
    confirmed: bool | None = None  # the gain stands after allowing for the number of tries; None without labels
    relied_on: tuple[str, ...] = ()  # training items that get the class, and whose score depends most on the concept
    missed: tuple[str, ...] = ()  # target items that lack the concept, and would get the class without the weight
    false_alarms: tuple[str, ...] = ()  # target items that get the class because of the concept
    method: str = DEFAULT_METHOD  # the edit that `gain` is of


@dataclass(frozen=True, eq=False)
class Items:
    ids: np.ndarray
    features: np.ndarray
    margins: np.ndarray  # items × classes: the log-odds of each class
    truth: np.ndarray
    known: np.ndarray  # marks the items whose labels are known

    @classmethod
    def of(cls, model: FittedModel, data: Embeddings) -> "Items":
        features, truth = model.features(data), model.task_.encode(data.labels)
        known = np.full(len(truth), truth.any()) if model.task_.kind == "multilabel" else truth.any(axis=1)
        margins = _margins(model.task_, model.bottleneck_.logits(features, data.vectors))
        return cls(data.ids, features, margins, truth, np.asarray(known))


def rank(model: FittedModel, rows: Rows, target: Embeddings, label: str | None = None) -> list[Suspect]:
    """The concepts that serve worse on `target` than on the training `rows`, the most suspect first.

    `label` limits them to one class. No edit is tried, and no items are listed.
    """
    domains = Domains(model, rows, target)
    labels = model.task_.classes if label is None else [label]
    suspects = [suspect for name in labels for suspect in domains.suspects(name) if suspect.score > 0]
    return sorted(suspects, key=lambda suspect: -suspect.score)


class Domains:
    """One model's view of its training rows and of target items."""

    def __init__(self, model: FittedModel, rows: Rows, target: Embeddings) -> None:
        task, bottleneck, rows = model.task_, model.bottleneck_, rows.training()
        self._model, self._target = model, Items.of(model, target)
        self._labelled = bool(self._target.known.any())
        means, deviations = rows.moments(rows.features)
        self._leans = _leans(model, self._labelled) * deviations
        self._then, self._now = ((features - means) / deviations for features in (rows.features, self._target.features))
        self._rows, self._erased = rows, np.zeros(bottleneck.weights.shape, bool)
        for edit in edits_of(model):
            self._erased |= edit.mask(bottleneck) & bool(edit.record.erases)
        self._shares = _shares(task, self._target.truth) * self._target.known
        taught = task.harden(rows.targets)
        # A class that the target lacks is left out of training too, or its absence would look like a shift.
        compared = task.kind == "multilabel" or taught @ self._target.truth.any(axis=0)
        self._lost_edges = _edges(self._then, taught, _shares(task, taught) * compared)
        self._lost_edges -= _edges(self._now, self._target.truth, self._shares)

    @cached_property
    def _taught_margins(self) -> np.ndarray:
        return _margins(self._model.task_, self._model.bottleneck_.logits(self._rows.features, self._rows.vectors))

    def shifts(self, label: str, columns: np.ndarray) -> np.ndarray:
        """How much less each concept sets the class apart, in the direction relied on. NaN if unknown."""
        at = self._model.task_.index(label)
        lean = self._leans[at, columns]
        if self._labelled:
            member = self._target.truth[self._target.known, at]
            known = member.any() and not (member.all() and self._model.task_.kind == "multilabel")
            return self._lost_edges[at, columns] * (np.sign(lean) if known else np.nan)
        then = _guessed_edge(self._then[:, columns], self._taught_margins[:, [at]], lean)
        return (then - _guessed_edge(self._now[:, columns], self._target.margins[:, [at]], lean)) * np.sign(lean)

    def suspects(self, label: str) -> list[Suspect]:
        bottleneck, at = self._model.bottleneck_, self._model.task_.index(label)
        columns, weights = self._candidates(label), bottleneck.class_weights(label)
        shifts, leans = self.shifts(label, columns), self._leans[at, columns]
        # With labels the shift is measured well, and tells a shortcut from its neighbours better than the reliance.
        scores = shifts * np.abs(leans) ** (0.5 if self._labelled else 1)
        suspects = []
        most = np.clip(_ALL_CANDIDATES // len(self._leans), _FEWEST_CANDIDATES, _CANDIDATES)
        for place in np.argsort(-scores, kind="stable")[:most]:
            concept, lean = bottleneck.concepts[columns[place]], float(leans[place])
            errors = self._errors(at, lean * self._now[:, columns[place]]) if self._labelled else None
            score = float(scores[place]) + (errors or 0)
            suspects.append(
                Suspect(label, concept, weights.get(concept, 0.0), lean, score, float(shifts[place]), errors)
            )
        return suspects

    def _candidates(self, label: str) -> np.ndarray:
        bottleneck, task = self._model.bottleneck_, self._model.task_
        lean, row = self._leans[task.index(label)], task.row(label)[0]
        # Another class's shortcut is listed there. It counts as an absence here only if it has a weight here.
        listed = (lean > 0) | ((lean < 0) & (bottleneck.weights[row] != 0) & (task.kind != "binary"))
        return np.flatnonzero(listed & ~self._erased[row])

    def _errors(self, at: int, contribution: np.ndarray) -> float:
        member, margin = self._target.truth[:, at], self._target.margins[:, at]
        before, after = (np.logaddexp(0, np.where(member, -odds, odds)) for odds in (margin, margin - contribution))
        return float(np.add(*_sides(member[:, None], self._shares))[:, 0] @ (before - after))


def _leans(model: FittedModel, labelled: bool) -> np.ndarray:
    """Classes × concepts: the slope of each class's log-odds along each concept, per raw unit.

    Near-synonyms and a residual can carry a shortcut that has no weight of its own, so all of them count. Without
    labels there is too little to tell so many candidates apart, and only the weights do.
    """
    bottleneck, task = model.bottleneck_, model.task_
    slopes = bottleneck.raw_weights
    if model.bank is not None and labelled:
        matrix = model.bank.affine(model.projection)[0]
        direction = slopes @ matrix + (0 if bottleneck.residual is None else bottleneck.residual.weights)
        slopes = direction @ _own_directions(matrix).T
    if task.loss == "softmax":  # a weight against all its rivals speaks for a class
        return (slopes - slopes.mean(axis=0)) * task.rows / (task.rows - 1)
    return task.by_class(slopes.T).T


def _own_directions(matrix: np.ndarray) -> np.ndarray:
    """For each concept, the shortest move that raises its feature by one and leaves the mean of the others alone."""
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    common = units.sum(axis=0) - units
    common /= np.maximum(np.linalg.norm(common, axis=1, keepdims=True), 1e-6)
    own = units - (units * common).sum(axis=1, keepdims=True) * common
    return own / np.maximum((own * matrix).sum(axis=1, keepdims=True), 1e-6)


def _margins(task: Task, logits: np.ndarray) -> np.ndarray:
    """A change to one row of a softmax moves its loss exactly as it moves a sigmoid's on these."""
    if task.loss == "sigmoid":
        return task.by_class(logits)
    logits = logits.astype(np.float64)
    best = logits.argmax(axis=1)[:, None] == np.arange(task.rows)
    total = logsumexp(logits, axis=1, keepdims=True)
    without_best = logsumexp(np.where(best, -np.inf, logits), axis=1, keepdims=True)
    return logits - np.where(best, without_best, total + np.log1p(-np.exp(np.where(best, -np.inf, logits - total))))


def _shares(task: Task, truth: np.ndarray) -> np.ndarray:
    """Item weights under which each class counts the same, so that a change of class sizes is no shift."""
    return np.ones(len(truth)) if task.kind == "multilabel" else truth @ (1 / np.maximum(truth.sum(axis=0), 1))


def _sides(member: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
    """For each column of `member`, weights that average over its items, and weights that average over the rest."""
    sides = (side * shares[:, None] for side in (member, 1 - member))
    return [(side / np.maximum(side.sum(axis=0), 1e-12)).astype(np.float32) for side in sides]


def _edges(features: np.ndarray, truth: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Classes × concepts: how much higher each concept runs in a class's items than in the rest."""
    members = csr_array(truth.T).multiply(shares.astype(np.float32)).tocsr()
    own, weight = members @ features, members.sum(axis=1)[:, None]
    rest, other_weight = shares.astype(np.float32) @ features - own, shares.sum() - weight
    has_rest = other_weight > 1e-4 * shares.sum()
    return own / np.maximum(weight, 1e-12) - np.where(has_rest, rest / np.maximum(other_weight, 1e-12), 0)


def _guessed_edge(features: np.ndarray, margin: np.ndarray, lean: np.ndarray) -> np.ndarray:
    """The rest of the model stands in for the labels. It does so in training too, so that its mistakes cancel."""
    return (np.subtract(*_sides(expit(margin - features * lean), np.ones(len(margin)))) * features).sum(axis=0)


def has_labels(task: Task, data: Embeddings) -> bool:
    return bool(task.encode(data.labels).any())


def find_shortcuts(
    model: FittedModel,
    training: Embeddings,
    target: Embeddings,
    *,
    rows: Rows | None = None,
    label: str | None = None,
    top: int = 10,
    tries: int = 5,
    examples: int = 5,
    seed: int = 0,
    methods: Sequence[str] = REMEDIES,
) -> list[Suspect]:
    """Rank suspected shortcuts on one half of the target's items, and try editing them out on the other.

    Args:
        model: a fitted model.
        training: the items that it was fitted on.
        target: items from where it is to be used. Without labels, no edit can be scored.
        rows: `training` with the targets that the model learnt, if those are not its labels.
        label: list only this class's suspects.
        top: how many suspects to list.
        tries: how many of them to edit and score.
        examples: how many items to list as each kind of evidence.
        seed: draws the halves.
        methods: the edits to try on each suspect. The one that gains most on the ranking half is scored.

    Returns:
        The suspects, the likeliest first.

    Raises:
        InputError: the target has too few items to halve.
    """
    rows = model.rows(training) if rows is None else rows
    ranked_on, held = halves(target, seed)
    suspects = [one for one in rank(model, rows, ranked_on, label) if abs(one.lean) >= _SLIGHTEST_LEAN][:top]
    again = Domains(model, rows, held)
    seen = Items.of(model, training), Items.of(model, target)
    for place, suspect in enumerate(suspects):
        (shift,) = again.shifts(suspect.label, np.array([model.bottleneck_.index(suspect.concept)]))
        suspects[place] = replace(suspect, held_out_shift=float(shift))
    if tries > 0 and has_labels(model.task_, held):
        for place, suspect in enumerate(track(suspects[:tries], "Checking suspects")):
            suspects[place] = _tried(suspect, model, rows, ranked_on, held, methods, len(suspects[:tries]))
    return [_with_evidence(suspect, model, *seen, examples) for suspect in suspects]


def _tried(
    suspect: Suspect,
    model: FittedModel,
    rows: Rows,
    choosing: Embeddings,
    held: Embeddings,
    methods: Sequence[str],
    tries: int,
) -> Suspect:
    """The half that ranked the suspect also picks its method, so that the held-out half still judges it fairly.

    That half judges all the `tries`, and the best of several looks better than it is, so they share one error rate.
    """
    edited = {method: apply_edit(model, Edit((suspect.concept,), suspect.label, method), rows) for method in methods}

    def gain_on(items: Embeddings, method: str) -> Change:
        outcome = preview(model, edited[method], items, examples=0)
        return outcome.balanced or outcome.per_class[suspect.label]

    best = methods[0]
    if methods[1:] and has_labels(model.task_, choosing):
        best = max(methods, key=lambda method: gain_on(choosing, method).change)
    gain = gain_on(held, best)
    margin = (gain.change - gain.low) * NormalDist().inv_cdf(1 - 0.025 / tries) / Z95
    return replace(suspect, method=best, gain=gain, confirmed=bool(gain.change > margin))


def _with_evidence(suspect: Suspect, model: FittedModel, training: Items, target: Items, examples: int) -> Suspect:
    at, column = model.task_.index(suspect.label), model.bottleneck_.index(suspect.concept)
    mean, slope = training.features[:, column].mean(), suspect.lean / (training.features[:, column].std() or 1)
    taught, added = (slope * (items.features[:, column] - mean) for items in (training, target))
    gets, got = (_gets_class(model.task_, items.margins, at) for items in (target, training))
    member, leaning = target.truth[:, at], target.margins[:, at] - added > 0

    def first(items: Items, among: np.ndarray, strength: np.ndarray) -> tuple[str, ...]:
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
