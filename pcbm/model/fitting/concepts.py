"""Fits of the concepts' weights on one set of rows, which share one standardised copy of them."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array

from pcbm.core.bottleneck import Bottleneck, Rule
from pcbm.model.fitting.rows import Rows
from pcbm.model.fitting.support import Reached, Support, SupportSearch, unheard
from pcbm.solvers import Fit
from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.problem import Problem

TOP_SHARE = 0.2  # an item shows the concepts that it scores highest: this share of the bank,
FEWEST_SHOWN = 100  # or this many, since a small bank is chosen for the task and most of it can apply at once
SHOWING_ITEMS = 0.25  # a class shows the concepts that this share of its items show
_BLOCK = 256
_RANKED_CONCEPTS = 1000  # an even sample of this many places an item's top share well enough


def eligible_concepts(rule: Rule, classes: Sequence[str], concepts: Sequence[str]) -> np.ndarray | None:
    """Classes × concepts: where the rule's limits let a concept speak for a class. None if there are none."""
    if not rule.limits:
        return None
    eligible, rows = np.ones((len(classes), len(concepts)), bool), {label: at for at, label in enumerate(classes)}
    for column, concept in enumerate(concepts):
        if concept in rule.limits:
            eligible[:, column] = False
            eligible[[rows[label] for label in rule.limits[concept] if label in rows], column] = True
    return eligible


def shown_concepts(rows: Rows, fitted: np.ndarray, eligible: np.ndarray | None = None) -> np.ndarray:
    """Rows of weights × concepts: how far a class's mean feature exceeds the overall mean, or 0 if it is not shown.

    Only the rows listed in `fitted` count. A binary task has one row, which is negative for the first class.
    """
    concepts = rows.features.shape[1]
    ranked = np.arange(concepts)
    if concepts > 2 * _RANKED_CONCEPTS:
        ranked = np.linspace(0, concepts - 1, _RANKED_CONCEPTS).astype(int)
    top = max(FEWEST_SHOWN, int(TOP_SHARE * len(ranked)))
    shares = rows.shares()[fitted] / rows.shares()[fitted].sum()
    members = csc_array(rows.task.harden(rows.targets)[fitted].T) * shares
    members = csc_array(members / np.maximum(members.sum(axis=1), 1e-30)[:, None], dtype=np.float32)
    origin = rows.features[fitted[0]]  # so that a constant feature is exactly level
    showing, level = np.zeros((2, members.shape[0], concepts), np.float32)
    overall = np.zeros(concepts, np.float32)
    step = max(_BLOCK, 2 * members.shape[0])
    for start in range(0, len(fitted), step):
        block = slice(start, start + step)
        features = rows.features[fitted[block]]
        if top < concepts:
            lowest_shown = np.partition(features.take(ranked, axis=1), -top, axis=1)[:, -top, None]
            showing += members[:, block] @ (features >= lowest_shown)
        features -= origin
        level += members[:, block] @ features
        overall += shares[block].astype(np.float32) @ features
    often = showing >= SHOWING_ITEMS - 1e-6 if top < concepts else members.sum(axis=1)[:, None] > 0
    if eligible is not None:  # a concept that is tied to its classes need not outscore the rest of the bank
        often = eligible & (often | ~eligible.all(axis=0))
    excess = np.maximum(level - overall, 0) * often
    if rows.task.kind != "binary":
        return excess
    return excess[1:] - excess[:1]


def most_shown(excess: np.ndarray, count: int) -> np.ndarray:
    """Marks each class's `count` concepts of the largest excess. The two signs of a row are two classes."""
    marked = np.zeros(excess.shape, bool)
    for side in (excess, -excess):
        least = np.partition(side, -count, axis=1)[:, -count, None] if count < side.shape[1] else 0
        marked |= (side >= least) & (side > 0)
    return marked


class ConceptFits:
    """`fitted` marks the rows to fit, and `allowed` the weights that may be non-zero.

    Under a positive rule, `signs` takes the place of those that the rows would allow.
    """

    def __init__(
        self,
        rows: Rows,
        concepts: Sequence[str],
        fitted: np.ndarray,
        rule: Rule,
        tol: float,
        allowed: np.ndarray | None = None,
        signs: np.ndarray | None = None,
    ) -> None:
        listed = np.flatnonzero(fitted)
        self.problem = Problem(rows.features, tol=tol, rows=listed, standardize=rule.standardize, **rows.problem())
        self._l1_ratio, self._allowed, self._signs = rule.l1_ratio, allowed, None
        self._searches: dict[int | None, SupportSearch] = {}
        if rule.positive:
            excess = signs
            if excess is None:
                spread = np.sqrt(self.problem.variance) * self.problem.scale
                eligible = eligible_concepts(rule, rows.task.classes, concepts)
                excess = shown_concepts(rows, listed, eligible) / np.where(spread > 0, spread, 1)
            self._excess = excess if allowed is None else excess * allowed
            self._allowed, self._signs = self._excess != 0, np.sign(self._excess).astype(np.int8)

    @property
    def most_allowed(self) -> int:
        """The most concepts that any row may choose from."""
        return self.problem.width if self._allowed is None else int(np.count_nonzero(self._allowed, axis=1).max())

    def elastic_net(self, penalty: float) -> Fit:
        return ElasticNet(self.problem, self._l1_ratio, self._allowed, signs=self._signs).solve(penalty)

    def select(self, rule: Rule, reached: Reached = unheard) -> Support:
        """The weights to keep under the rule's `nec`, `breadth` and `candidates`."""
        assert rule.nec is not None
        if rule.candidates not in self._searches:
            allowed = self._allowed if rule.candidates is None else most_shown(self._excess, rule.candidates)
            self._searches = {rule.candidates: SupportSearch(self.problem, self._l1_ratio, allowed, self._signs)}
        return self._searches[rule.candidates].support(rule.nec, rule.breadth, reached)

    def ridge_on(self, support: Support) -> ElasticNet:
        """A solver of ridge regressions on the support."""
        mask = support.mask if self._allowed is None else support.mask & self._allowed
        return ElasticNet(self.problem, 0, mask, support.near, self._signs)

    def start_at(self, model: Bottleneck) -> Fit:
        """A model's weights, in the units of these rows."""
        raw = model.raw_weights
        bias = model.raw_bias + raw @ self.problem.centre
        return Fit(raw * self.problem.scale, bias, penalty=0, objective=np.nan, converged=False, iterations=0)

    def logits(self, fit: Fit, features: np.ndarray) -> np.ndarray:
        """Of other rows, from their features as they were before standardising."""
        used = np.flatnonzero(fit.weights.any(axis=0))
        scaled = (features.take(used, axis=1) - self.problem.centre[used]) / self.problem.scale[used]
        return scaled @ fit.weights[:, used].astype(np.float32).T + fit.bias.astype(np.float32)
