"""Fits of the concepts' weights on one set of rows, which share one standardised copy of them."""

import numpy as np

from pcbm.core.bottleneck import Bottleneck, Rule
from pcbm.model.fitting.positive import most_shown, shown_concepts
from pcbm.model.fitting.rows import Rows
from pcbm.model.fitting.support import Reached, Support, SupportSearch, unheard
from pcbm.solvers import Fit
from pcbm.solvers.elastic_net import ElasticNet
from pcbm.solvers.problem import Problem


class ConceptFits:
    """`fitted` marks the rows to fit, and `allowed` the weights that may be non-zero.

    Under a positive rule, `signs` takes the place of those that the rows would allow.
    """

    def __init__(
        self,
        rows: Rows,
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
            spread = np.sqrt(self.problem.variance) * self.problem.scale
            self._excess = shown_concepts(rows, listed) / np.where(spread > 0, spread, 1) if signs is None else signs
            self._excess = self._excess if allowed is None else self._excess * allowed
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
