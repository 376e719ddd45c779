"""The training data, checked and laid out for speed, with its loss and gradient."""

import copy
import math
import weakref
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedstore.errors import InputError
from pcbm.solvers.fit import Fit, Loss
from pcbm.solvers.layout import Layout, aligned_empty

TIGHTEST_FLOAT32_TOL = 1e-7
LOWEST_LOGIT = -40  # probabilities below e^-40 would become denormal numbers, which are slow
RAREST_CLASS = 1e-12  # stands in for the share of a class with no rows, whose best bias is minus infinity
LEAST_CURVATURE = 1e-12  # keeps steps finite for a class about which every row is sure
RESOLUTION = {"float32": 1e-9, "float64": 1e-15}  # the smallest change of a loss near zero that can be told
NEARLY_SURE = 0.01  # below this much doubt a row, float32 would round away how far probabilities are from 1
_PRODUCT_VALUES = 2**20


def require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise InputError(f"The shape of {name} is {array.shape}. Pass an array of shape {shape}.")


def require_finite(name: str, array: np.ndarray) -> None:
    if not np.isfinite(array).all():
        raise InputError(f"There are NaN, infinite or overly large values in {name}. Remove or rescale them.")


def require_between(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not (math.isfinite(value) and low <= value <= high):
        allowed = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{name} cannot be {value}. Pass a finite number {allowed}.")


def check_data(features: np.ndarray, targets: np.ndarray, loss: str) -> None:
    if loss not in ("softmax", "sigmoid"):
        raise InputError(f"There is no loss {loss!r}. Choose 'softmax' or 'sigmoid'.")
    for name, array in (("features", features), ("targets", targets)):
        if array.ndim != 2 or not len(array) or array.dtype.kind not in "biuf":
            raise InputError(f"The {name} are {array.dtype} of shape {array.shape}. Pass numbers, one row per item.")
    require_shape("the targets", targets, (len(features), max(targets.shape[1], 1)))
    if not (targets.min() >= 0 and targets.max() <= 1 + 1e-6):
        raise InputError("Some targets lie outside 0 to 1. Pass one-hot rows or probabilities.")
    if loss == "softmax" and targets.shape[1] < 2:
        raise InputError("The softmax loss needs two or more classes. Use the sigmoid loss for one column of targets.")


def row_shares(sample_weight: np.ndarray | None, rows: int) -> np.ndarray:
    """Each row's share of the mean loss."""
    if sample_weight is None:
        return np.full(rows, 1 / rows)
    weights = np.asarray(sample_weight, np.float64)
    require_shape("the sample weights", weights, (rows,))
    require_finite("the sample weights", weights)
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("The sample weights are negative or all zero. Pass weights of 0 or more, some above 0.")
    return weights / weights.sum()


def deviations(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What standardising divides by. A feature that varies by no more than its rounding error keeps its scale."""
    deviation = np.sqrt(variance)
    return np.where(deviation <= 1e-6 * np.abs(mean), 1, deviation).astype(np.float32)


@dataclass(frozen=True)
class Evaluation:
    loss: float
    features: np.ndarray  # blocks × (features + 1) × rows
    residuals: np.ndarray  # the loss's derivative by the logits, blocks × classes × rows

    @cached_property
    def gradient(self) -> np.ndarray:
        return _summed_products(self.residuals, self.features).astype(np.float64)


def _summed_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The sum over blocks of `left @ right.T`, without holding every block's product at once."""
    total = np.zeros((left.shape[1], right.shape[1]), left.dtype)
    step = max(1, _PRODUCT_VALUES // max(total.size, 1))
    for first in range(0, len(left), step):
        for product in left[first : first + step] @ right[first : first + step].mT:
            total += product
    return total


class Problem:
    """One copy of the data, which any number of fits can share.

    `rows` lists the rows of the arrays that count. With `standardize`, fits are in the units of
    `(features - centre) / scale`; otherwise `centre` is zero and `scale` is one.
    """

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        loss: Loss,
        sample_weight: np.ndarray | None,
        tol: float,
        offset: np.ndarray | None = None,
        *,
        rows: np.ndarray | None = None,
        standardize: bool = False,
    ) -> None:
        features, targets = np.asarray(features), np.asarray(targets)
        check_data(features, targets, loss)
        require_between("tol", tol, 1e-15, 1)
        self.softmax = loss == "softmax"
        self.tol = tol
        self.dtype: np.dtype = np.dtype(np.float32 if tol >= TIGHTEST_FLOAT32_TOL else np.float64)
        self.resolution = RESOLUTION[self.dtype.name]
        self.eps = float(np.finfo(self.dtype).eps)
        self.rows, self.width = len(features if rows is None else rows), features.shape[1]
        self.classes = targets.shape[1]
        self.layout = Layout(self.rows, self.classes, self.dtype)
        if rows is not None and sample_weight is not None:
            sample_weight = sample_weight[rows]
        self.shares = self.layout.blocks(row_shares(sample_weight, self.rows)[:, None])
        self._load_features(features, rows)
        self.centre, self.scale = np.zeros(self.width, np.float32), np.ones(self.width, np.float32)
        if standardize:
            self._standardize()
        self._load_targets(targets, rows)
        self._spare: list[np.ndarray] = []
        self.offset = None
        if offset is not None:
            require_shape("the offset", np.asarray(offset), targets.shape)
            self.offset = self.layout.blocks(np.asarray(offset), rows)
            require_finite("the offset", self.offset)

    @np.errstate(over="ignore", invalid="ignore")  # reported below, as an error
    def _load_features(self, features: np.ndarray, rows: np.ndarray | None) -> None:
        # Subtracting a typical value before rounding keeps large offsets harmless and makes constants exactly zero.
        counted = np.flatnonzero(self.shares) if rows is None else rows[np.flatnonzero(self.shares)]
        typical = np.sort(features[counted[:: len(counted) // 16 + 1]], axis=0)
        origin = typical[len(typical) // 2].astype(np.result_type(features.dtype, self.dtype))
        self.features = self.layout.blocks(features, rows, origin, spare=1)
        shift = (self.features @ self.shares.mT).sum(axis=0)
        self.mean = origin + shift[:-1, 0].astype(np.float64)
        squares = np.zeros(self.width + 1, self.dtype)
        for block, shares in zip(self.features, self.shares, strict=True):
            block -= shift
            block[-1] = 1
            squares += np.square(block) @ shares[0]
        self.variance = squares[:-1]
        require_finite("the features", self.variance)

    def _standardize(self) -> None:
        self.centre, self.scale = self.mean.astype(np.float32), deviations(self.mean, self.variance)
        self.features *= np.append(1 / self.scale, 1).astype(self.dtype)[:, None]
        self.mean, self.variance = (self.mean - self.centre) / self.scale, self.variance / self.scale**2

    def _load_targets(self, targets: np.ndarray, rows: np.ndarray | None) -> None:
        self.weighted_targets = self.layout.blocks(targets, rows)
        totals = np.ones_like(self.shares)
        if self.softmax:
            totals = self.weighted_targets.sum(axis=1, keepdims=True)
            if np.abs(totals.ravel()[: self.rows] - 1).max() > 1e-2:
                raise InputError("Some rows of targets do not sum to 1. Normalise them, or use the sigmoid loss.")
        self.weighted_targets *= self.shares / np.maximum(totals, 0.5)

    @property
    def unit_variance(self) -> float:
        """Of a typical feature, counting a constant one as 1: the unit of a ridge."""
        return float(np.mean(np.where(self.variance > 0, self.variance, 1)))

    def roughly(self, tol: float) -> "Problem":
        """The same data under a looser tolerance."""
        other = copy.copy(self)
        other.tol = tol
        return other

    def null_model(self) -> np.ndarray:
        """No weights, and the bias that is then best."""
        coefficients = np.zeros((self.classes, self.width + 1))
        if self.offset is None:
            present = self.weighted_targets.sum(axis=(0, 2), dtype=np.float64)
            absent = 1 if self.softmax else self.shares.sum(dtype=np.float64) - present
            coefficients[:, -1] = np.log(np.maximum(present, RAREST_CLASS) / np.maximum(absent, RAREST_CLASS))
        return coefficients

    def starting_point(self, start: Fit | None) -> np.ndarray:
        if start is None:
            return self.null_model()
        require_shape("the starting weights", start.weights, (self.classes, self.width))
        require_shape("the starting bias", start.bias, (self.classes,))
        coefficients = np.column_stack([start.weights, start.bias + start.weights @ self.mean])
        require_finite("the starting fit", coefficients)
        return coefficients

    def to_fit(self, coefficients: np.ndarray, penalty: float, objective: float, converged: bool, steps: int) -> Fit:
        weights = coefficients[:, :-1].copy()
        bias = coefficients[:, -1] - weights @ self.mean
        return Fit(weights, bias, float(penalty), float(objective), bool(converged), steps)

    def negligible(self, objective: float) -> float:
        """A decrease of the objective that is not worth having."""
        return max(self.tol * objective, self.resolution)

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """Some rows of the centred features."""
        blocks, places = np.divmod(rows, self.layout.length)
        return self.features[blocks, :-1, places]

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """The centred features summed over the rows, once for each row of `weights`."""
        return _summed_products(self.layout.blocks(weights.T), self.features[:, :-1])

    def empty_logits(self) -> np.ndarray:
        """Room for an evaluation. That of an earlier one is used again, since fresh memory has to be paged in."""
        return self._spare.pop() if self._spare else aligned_empty(self.weighted_targets.shape, self.dtype)

    def evaluation(self, loss: float, residuals: np.ndarray) -> Evaluation:
        """`residuals` are from `empty_logits`, and must not be kept for longer than the evaluation."""
        evaluation = Evaluation(loss, self.features, residuals)
        weakref.finalize(evaluation, self._spare.append, residuals)
        return evaluation

    def evaluate(self, coefficients: np.ndarray) -> Evaluation:
        """The mean loss of dense coefficients."""
        logits = np.matmul(coefficients.astype(self.dtype), self.features, out=self.empty_logits())
        loss = sum(self.layout.map(lambda part: self.to_residuals(logits[part], part)))
        return self.evaluation(loss, logits)

    @np.errstate(over="ignore", invalid="ignore")  # a wild step gives NaN, which the line search refuses
    def to_residuals(self, logits: np.ndarray, part: slice) -> float:
        """Overwrite one part's logits with their residuals, and return what the part adds to the mean loss."""
        if self.offset is not None:
            logits += self.offset[part]
        loss = _softmax if self.softmax else _sigmoid
        return loss(logits, self.weighted_targets[part], self.shares[part])

    def curvature(self, evaluation: Evaluation) -> np.ndarray:
        """The loss's second derivative by each logit, share × p × (1 - p), as classes × rows."""
        curvature = np.empty((self.classes, self.layout.count, self.layout.length), self.dtype)
        for part in self.layout.parts:
            shares, residuals, targets = self.shares[part], evaluation.residuals[part], self.weighted_targets[part]
            probabilities = (residuals + targets) / np.where(shares > 0, shares, 1)
            np.abs(probabilities * (shares - targets - residuals), out=curvature[:, part].swapaxes(0, 1))
        return curvature.reshape(self.classes, -1)[:, : self.rows]


def _softmax(logits: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> float:
    logits -= logits.max(axis=1, keepdims=True)
    loss = -np.vecdot(logits, targets).sum(dtype=np.float64)
    odds = np.exp(np.maximum(logits, LOWEST_LOGIT, out=logits), out=logits)
    totals = odds.sum(axis=1, keepdims=True)
    if np.vdot(totals, shares) < (1 + NEARLY_SURE) * shares.sum():
        odds = odds.astype(np.float64, copy=False)
        totals = odds.sum(axis=1, keepdims=True)
    odds *= shares / totals
    np.subtract(odds, targets, out=logits)
    return float(loss + (np.log(totals) * shares).sum(dtype=np.float64))


def _sigmoid(logits: np.ndarray, targets: np.ndarray, shares: np.ndarray) -> float:
    # Written as the error of the hard decision plus the doubt about it, which loses nothing to rounding near 1.
    error = ~np.signbit(logits) * shares - targets
    odds = np.exp(np.maximum(-np.abs(logits), LOWEST_LOGIT))
    loss = (logits * error + np.log1p(odds) * shares).sum(dtype=np.float64)
    np.subtract(error, np.copysign(shares * odds / (1 + odds), logits), out=logits)
    return float(loss)
