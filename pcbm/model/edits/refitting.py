"""Fitting a model again without undoing its edits, and taking concepts out of everything else that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.core import ConceptBank, Projection
from pcbm.core.bottleneck import Bottleneck, Linear
from pcbm.model.edits.method import Outcome, Request, Step
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows, add_residual, refit
from pcbm.model.fitting.dense import embeddings_of

_VANISHED = 1e-3  # a concept with less than this share of its length left was a copy of the erased ones
# A concept's own direction misses some of what comes with it, and a regression over all rows takes the class along.
# `project` goes this far from the first to the second, times the share of the concept's variance that the labels
# explain. Chosen on the development scenarios of benchmarks/editing.py.
_OBSERVED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Erasure:
    """A zeroed weight leaves the shortcut in a residual and in the concepts that overlap it ("rider" with "person").

    So each embedding `x` is read as `x - (s - mean) @ patterns`, where `s` holds its features for the erased concepts.
    That map is linear and folds into the bank's vectors and the residual's weights: the result is an ordinary model.
    Without a bank the features are their own embedding, and `matrix` is the identity.
    """

    matrix: np.ndarray  # features = embeddings @ matrix.T + offsets
    offsets: np.ndarray
    columns: np.ndarray  # the erased concepts
    means: np.ndarray  # of their features in training
    patterns: np.ndarray  # erased concepts × dim: how an embedding moves when one of those features grows by one
    spared: np.ndarray | None = None  # marks concepts to leave as they are

    @property
    def slopes(self) -> np.ndarray:
        """Erased concepts × concepts: how the other features move. The erased ones and their copies stay."""
        slopes = self.patterns @ self.matrix.T
        slopes[:, self.vanished if self.spared is None else self.vanished | self.spared] = 0
        return slopes

    @property
    def vanished(self) -> np.ndarray:
        """Marks the erased concepts, and those of which nothing would be left."""
        left = self.matrix - (self.matrix @ self.patterns.T) @ self.matrix[self.columns]
        vanished = np.linalg.norm(left, axis=1) < _VANISHED * np.linalg.norm(self.matrix, axis=1)
        vanished[self.columns] = True
        return vanished

    def clean_features(self, rows: Rows) -> Rows:
        return replace(rows, features=rows.features - self._excess(rows) @ self.slopes.astype(np.float32))

    def clean_vectors(self, rows: Rows) -> Rows:
        return replace(rows, vectors=embeddings_of(rows) - self._excess(rows) @ self.patterns.astype(np.float32))

    def _excess(self, rows: Rows) -> np.ndarray:
        return (rows.features[:, self.columns] - self.means).astype(np.float32)

    def fold_residual(self, residual: Linear) -> Linear:
        """The layer that gives on embeddings as they are what `residual` gives on cleaned ones."""
        carried = residual.weights @ self.patterns.T
        bias = residual.bias - carried @ (self.offsets[self.columns] - self.means)
        return Linear(residual.weights - carried @ self.matrix[self.columns], bias)

    def shift(self, weights: np.ndarray, bias: np.ndarray, sign: int) -> tuple[np.ndarray, np.ndarray]:
        """The same raw classifier, moved from plain features to cleaned ones (+1) or back (-1)."""
        carried, weights = sign * weights @ self.slopes.T, weights.copy()
        weights[:, self.columns] += carried
        return weights, bias - carried @ self.means

    def fold_bank(
        self, bank: ConceptBank, projection: Projection, bottleneck: Bottleneck
    ) -> tuple[ConceptBank, Bottleneck]:
        """A bank whose features are the cleaned ones up to their units, and `bottleneck` in those units."""
        slopes = self.slopes.T
        matrix = self.matrix - slopes @ self.matrix[self.columns]
        offsets = self.offsets - slopes @ (self.offsets[self.columns] - self.means)
        lengths = np.linalg.norm(matrix, axis=1)
        # The paper's projection divides by the squared length, so these vectors give the same features.
        vectors = matrix / lengths[:, None] ** 2 if projection == "paper" else matrix
        intercepts = bank.intercepts if projection == "paper" else offsets
        erased = sorted({*bank.origin.get("erased", ()), *(bank.names[column] for column in self.columns)})
        bank = replace(bank, vectors=vectors, intercepts=intercepts, origin={**bank.origin, "erased": erased})

        new_matrix, new_offsets = bank.affine(projection)
        gain = lengths / np.linalg.norm(new_matrix, axis=1)
        shift = offsets - gain * new_offsets  # cleaned = gain × new + shift
        if bottleneck.rule.standardize:
            return bank, replace(bottleneck, mean=(bottleneck.mean - shift) / gain, scale=bottleneck.scale / gain)
        weights = bottleneck.raw_weights
        return bank, bottleneck.with_raw(weights * gain, bottleneck.raw_bias + weights @ shift)


def find_erasure(
    bank: ConceptBank | None, projection: Projection, rows: Rows, columns: np.ndarray, *, within_class: bool
) -> Erasure:
    """The patterns come from a regression `within_class`, or else start from the concepts' own directions."""
    width = rows.features.shape[1]
    matrix, offsets = bank.affine(projection) if bank else (np.eye(width), np.zeros(width))
    matrix, features = matrix.astype(np.float64), rows.features[:, columns].astype(np.float64)
    root = np.ones((len(rows), 1)) if rows.weights is None else np.sqrt(rows.weights)[:, None]
    centred = _unexplained(root * features, root)
    within = _unexplained(centred, root * np.column_stack([np.ones(len(rows)), rows.task.harden(rows.targets)]))
    inputs = rows.features if rows.vectors is None else rows.vectors

    def regression(on: np.ndarray) -> np.ndarray:
        return (np.linalg.pinv(on, _VANISHED) * root.T).astype(np.float32) @ (inputs - inputs.mean(axis=0))

    if within_class:  # across classes, a shortcut would stand for all that its class shows
        patterns = regression(within).astype(np.float64)
    elif bank is None:
        patterns = matrix[columns]
    else:
        own = _own_directions(matrix, columns)
        tied = np.square(centred - within).sum(axis=0) / np.maximum(np.square(centred).sum(axis=0), 1e-30)
        patterns = own + _OBSERVED_SHARE * tied[:, None] * (regression(centred) - own)
    return Erasure(matrix, offsets.astype(np.float64), columns, np.average(features, 0, rows.weights), patterns)


def _own_directions(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The shortest moves that raise one of these features by one, and leave the rest of them and the bank's mean.

    A joint model's text vectors all share one large component, along which a concept does not move an item.
    """
    others = np.delete(matrix, columns, axis=0)
    common = (others / np.linalg.norm(others, axis=1, keepdims=True)).sum(axis=0, keepdims=True)
    common *= np.linalg.norm(matrix[columns[0]]) / (np.linalg.norm(common) + 1e-30)
    return np.linalg.pinv(np.vstack([matrix[columns], common]), _VANISHED).T[:-1]


def _unexplained(values: np.ndarray, by: np.ndarray) -> np.ndarray:
    left = values - by @ np.linalg.lstsq(by, values)[0]
    return left * (np.linalg.norm(left, axis=0) > 1e-6 * np.linalg.norm(values, axis=0))  # or only rounding is left


def refit_on(request: Request, rows: Rows) -> Outcome:
    """Select and fit the weights and any residual again, on other or reweighted rows."""
    before, erasure = request.model.bottleneck_, erasure_of(request, rows.training())
    after = refit(before.concepts_only(), rows, forbidden=forbidden_weights(request, erasure))
    after = with_residual(after, before, rows, erasure)
    return Outcome(splice(after, before.raw_weights, before.raw_bias, before, request.step.rows(before)))


def constraints(model: FittedModel, steps: Sequence[Step], rows: Rows) -> tuple[Rows, np.ndarray | None, np.ndarray]:
    """What further fits need in order to keep these edits.

    That is `rows` with the erased concepts taken out of the embeddings, the weights that must stay zero, and the
    columns of those concepts, which the cleaned embeddings no longer show.
    """
    if not steps:
        return rows, None, np.zeros(0, int)
    erasure = _find(model, steps, rows.training())
    forbidden = np.logical_or.reduce([forbidden_weights(Request(model, one, tuple(steps)), erasure) for one in steps])
    if erasure is None:
        return rows, forbidden, np.zeros(0, int)
    return erasure.clean_vectors(rows), forbidden, np.flatnonzero(erasure.vanished)


def erasure_of(request: Request, rows: Rows) -> Erasure | None:
    """Of all the concepts that this edit and earlier ones erase from the rows of weights that it changes."""
    model, steps = request.model, [*request.earlier, request.step]
    if model.task_.kind == "multilabel":
        edited = request.step.rows(model.bottleneck_)
        steps = [one for one in steps if (one.rows(model.bottleneck_) & edited).any()]
    return _find(model, steps, rows)


def _find(model: FittedModel, steps: Sequence[Step], rows: Rows) -> Erasure | None:
    erasing = [one for one in steps if one.method.erases]
    if not erasing:
        return None
    columns = np.unique([model.bottleneck_.index(concept) for one in erasing for concept in one.concepts])
    within_class = erasing[-1].method.erases == "regression"
    return find_erasure(model.bank, model.projection, rows, columns, within_class=within_class)


def forbidden_weights(request: Request, erasure: Erasure | None) -> np.ndarray:
    """Rows × concepts, true for the weights that a refit must leave at zero."""
    before, step = request.model.bottleneck_, request.step
    named = np.logical_or.reduce([one.mask(before) & one.method.removes for one in (*request.earlier, step)])
    gone = step.mask(before).any(axis=0) & step.method.removes
    if erasure is not None:
        gone |= erasure.vanished
        copies = erasure.vanished
        copies[erasure.columns] = False
        named |= copies & step.rows(before)[:, None]
    # Weights against its rivals would give a class its shortcut back, so only what speaks for another class stays.
    stays = before.weights > 0 if before.task.loss == "softmax" else before.weights != 0
    return named | (gone & ~stays)


def with_residual(after: Bottleneck, before: Bottleneck, rows: Rows, erasure: Erasure | None) -> Bottleneck:
    if before.residual is None:
        return after
    if erasure is None:
        return add_residual(after, rows)
    after = add_residual(after, erasure.clean_vectors(rows))
    assert after.residual is not None
    return replace(after, residual=erasure.fold_residual(after.residual))


def splice(
    after: Bottleneck, weights: np.ndarray, bias: np.ndarray, before: Bottleneck, edited: np.ndarray
) -> Bottleneck:
    """Labels of multi-label data are separate classifiers: give those not `edited` their old logits back."""
    if after.task.kind != "multilabel" or edited.all():
        return after
    rows, new, old = edited[:, None], after.residual, before.residual
    after = after.with_raw(np.where(rows, after.raw_weights, weights), np.where(edited, after.raw_bias, bias))
    if new is None or old is None:
        return after
    return replace(
        after, residual=Linear(np.where(rows, new.weights, old.weights), np.where(edited, new.bias, old.bias))
    )
