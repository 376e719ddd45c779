"""Fits of the concepts' weights on one set of rows, and which weights a model of a given NEC keeps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from pcbm.core.bottleneck import Bottleneck, Rule
from pcbm.model.fitting.rows import SEARCH_TOL, Rows
from pcbm.solvers import Fit
from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.problem import Problem
from pcbm.solvers.selection import removal_costs, rough_path

TOP_SHARE = 0.2  # an item shows the concepts that it scores highest: this share of the bank,
FEWEST_SHOWN = 100  # or this many, since a small bank is chosen for the task and most of it can apply at once
SHOWING_ITEMS = 0.25  # a class shows the concepts that this share of its items show
_BLOCK = 256
_RANKED_CONCEPTS = 1000  # an even sample of this many places an item's top share well enough
_KEPT_PER_ROUND = 0.75
_PRUNING_RIDGE = 3e-3
_FEW_CLASSES = 100  # beyond, a ridge against the mean loss has to shrink as each class's share of that loss does
_PATH_SHARE = 0.6  # of the time that a search takes

Reached = Callable[[float], None]  # hears what share of the work is done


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


def unheard(share: float) -> None:
    """For searches that show no progress."""


@dataclass(frozen=True, eq=False)
class Support:
    mask: np.ndarray  # rows × concepts
    near: Fit | None  # where a fit on it should start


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


class SupportSearch:
    """Supports for any NEC from one path, which is followed no further than they need.

    The elastic net's first few concepts for a class can be near-synonyms, because shrinkage leaves each something to
    add. So the path may propose more weights than are wanted, of which those that an unshrunk model misses least go.
    `allowed` and `signs` limit the weights as they do in `pcbm.solvers`.
    """

    def __init__(
        self, problem: Problem, l1_ratio: float, allowed: np.ndarray | None = None, signs: np.ndarray | None = None
    ) -> None:
        self._problem, self._signs, self._shape = problem.roughly(SEARCH_TOL), signs, (problem.classes, problem.width)
        solver = ElasticNet(self._problem, l1_ratio, allowed, signs=signs)
        self._path = rough_path(solver)
        # Softmax rows compete for one budget. Sigmoid rows each get their own, or rare labels would get nothing.
        self._budgets = 1 if problem.softmax else problem.classes
        self._ridge = _PRUNING_RIDGE * problem.unit_variance * min(1, _FEW_CLASSES * self._budgets / problem.classes)
        self._available = self._count(solver.allowed)
        self._seen = [(csr_array(self._shape), solver.coefficients[:, -1])]
        self._counts = [np.zeros(self._budgets, int)]

    def support(self, nec: float, breadth: int, reached: Reached = unheard) -> Support:
        """At most `nec` weights a row on average."""
        total = int(min(nec, self._shape[1]) * self._shape[0] + 1e-9)
        wanted = total // self._budgets + (np.arange(self._budgets) < total % self._budgets)
        fit = self._proposal(np.minimum(breadth * wanted, self._available), reached)
        mask = self._keep(np.abs(fit.weights), breadth * wanted)
        while (self._count(mask) > wanted).any():
            solver = ElasticNet(self._problem, 0, mask, fit, self._signs)
            fit = solver.solve(self._ridge, rough=True)
            kept = np.maximum(wanted, (_KEPT_PER_ROUND * self._count(mask)).astype(int))
            mask = self._keep(removal_costs(solver, self._ridge), kept)
            reached(_PATH_SHARE + (1 - _PATH_SHARE) * wanted.sum() / max(kept.sum(), 1))
        return Support(mask, fit)

    def _count(self, values: np.ndarray) -> np.ndarray:
        return np.count_nonzero(values.reshape(self._budgets, -1), axis=1)

    def _proposal(self, sizes: np.ndarray, reached: Reached) -> Fit:
        """For each budget, the first weights on the path that fill it, or else the most that the path reaches."""
        while (np.max(self._counts, axis=0) < sizes).any():
            fit = next(self._path, None)
            if fit is None:
                break
            self._seen.append((csr_array(fit.weights), fit.bias))
            self._counts.append(self._count(fit.weights))
            # The first steps add few weights in nearly the same time.
            reached(_PATH_SHARE * np.sqrt(np.minimum(self._counts[-1], sizes).sum() / sizes.sum()))
        steps = np.broadcast_to(np.minimum(self._counts, sizes).argmax(axis=0), self._shape[:1])
        weights, bias = np.zeros(self._shape), np.zeros(self._shape[0])
        for step in np.unique(steps):
            rows, (seen_weights, seen_bias) = np.flatnonzero(steps == step), self._seen[step]
            weights[rows], bias[rows] = seen_weights[rows].toarray(), seen_bias[rows]
        return Fit(weights, bias, penalty=0, objective=np.nan, converged=False, iterations=0)

    def _keep(self, merits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """The support of each budget's highest merits above zero."""
        merits = merits.reshape(self._budgets, -1)
        mask = np.zeros(merits.shape, bool)
        for budget, size in enumerate(sizes):
            places = np.flatnonzero(merits[budget] > 0)
            mask[budget, places[np.argsort(-merits[budget, places], kind="stable")[:size]]] = True
        return mask.reshape(self._shape)
