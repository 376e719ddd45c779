"""The training data, laid out for speed, with its loss and gradient.

Rows are cut into blocks that fit the cache, and run along the last axis, so that every loop over them is vectorised.
Features are centred and followed by a constant one: `coefficients` are classes × (features + 1), with the bias last.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from embedstore.errors import InputError

from .checks import check_data, require_between, require_finite, require_shape, row_shares
from .fit import Fit, Loss

BLOCK_ROWS = 512
TIGHTEST_FLOAT32_TOL = 1e-7
LOWEST_LOGIT = -40  # probabilities below e^-40 would become denormal numbers, which are slow
RAREST_CLASS = 1e-12  # stands in for the share of a class with no rows, whose best bias is minus infinity
LEAST_CURVATURE = 1e-12  # keeps steps finite for a class about which every row is sure
RESOLUTION = {"float32": 1e-9, "float64": 1e-15}  # the smallest change of a loss near zero that can be told


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, which speeds the compiled loops up by a third."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Evaluation:
    loss: float
    features: np.ndarray  # blocks × (features + 1) × rows
    residuals: np.ndarray  # the loss's derivative by the logits, blocks × classes × rows

    @cached_property
    def gradient(self) -> np.ndarray:
        return (self.residuals @ self.features.mT).sum(axis=0).astype(np.float64)


class Problem:
    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        loss: Loss,
        sample_weight: np.ndarray | None,
        tol: float,
        offset: np.ndarray | None = None,
    ) -> None:
        features, targets = np.asarray(features), np.asarray(targets)
        check_data(features, targets, loss)
        require_between("tol", tol, 1e-15, 1)
        self.softmax = loss == "softmax"
        self.tol = tol
        self.dtype: np.dtype = np.dtype(np.float32 if tol >= TIGHTEST_FLOAT32_TOL else np.float64)
        self.resolution = RESOLUTION[self.dtype.name]
        self.eps = float(np.finfo(self.dtype).eps)
        self.source = features
        self.rows, self.width = features.shape
        self.classes = targets.shape[1]
        self.shares = self._blocks(row_shares(sample_weight, self.rows)[:, None])
        self._load_features(features)
        self._load_targets(targets)
        self.offset = None
        if offset is not None:
            require_shape("the offset", np.asarray(offset), targets.shape)
            self.offset = self._blocks(np.asarray(offset))
            require_finite("the offset", self.offset)

    def _blocks(self, table: np.ndarray, origin: np.ndarray | None = None, spare: int = 0) -> np.ndarray:
        """`table - origin` as blocks × (columns + spare) × rows, padded with zeros."""
        count = -(-self.rows // BLOCK_ROWS)
        length = -(-self.rows // (count * 16)) * 16
        blocks = aligned_empty((count, table.shape[1] + spare, length), self.dtype)
        for index, block in enumerate(blocks):
            part = table[index * length : (index + 1) * length]
            block[:, len(part) :] = block[table.shape[1] :] = 0
            block[: table.shape[1], : len(part)] = (part if origin is None else part - origin).T
        return blocks

    @np.errstate(over="ignore", invalid="ignore")  # reported below, as an error
    def _load_features(self, features: np.ndarray) -> None:
        # Subtracting a typical value before rounding keeps large offsets harmless and makes constants exactly zero.
        counted = np.flatnonzero(self.shares)
        typical = np.sort(features[counted[:: len(counted) // 16 + 1]], axis=0)
        origin = typical[len(typical) // 2].astype(np.result_type(features.dtype, self.dtype))
        self.features = self._blocks(features, origin, spare=1)
        shift = (self.features @ self.shares.mT).sum(axis=0)
        self.features -= shift
        self.mean = origin + shift[:-1, 0].astype(np.float64)
        self.features[:, -1] = 1
        squares = sum(np.square(block) @ shares[0] for block, shares in zip(self.features, self.shares, strict=True))
        self.variance = np.asarray(squares)[:-1]
        require_finite("the features", self.variance)

    def _load_targets(self, targets: np.ndarray) -> None:
        self.weighted_targets = self._blocks(targets)
        if self.softmax:
            totals = self.weighted_targets.sum(axis=1, keepdims=True)
            if np.abs(totals.ravel()[: self.rows] - 1).max() > 1e-2:
                raise InputError("Some rows of targets do not sum to 1. Normalise them, or use the sigmoid loss.")
            self.weighted_targets /= np.maximum(totals, 0.5)
        self.weighted_targets *= self.shares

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

    def logits(self, coefficients: np.ndarray) -> np.ndarray:
        logits = aligned_empty(self.weighted_targets.shape, self.dtype)
        return np.matmul(coefficients.astype(self.dtype), self.features, out=logits)

    def centred(self, rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        """Some rows of the centred features. They come from the caller's array, where a row is contiguous."""
        part, mean = self.source[rows], self.mean
        if columns is not None:
            part, mean = part.take(columns, axis=1), mean[columns]
        return (part - mean.astype(np.result_type(part.dtype, self.dtype))).astype(self.dtype, copy=False)

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """The centred features summed over the rows, once for each row of `weights`."""
        return (self._blocks(weights.T) @ self.features[:, :-1].mT).sum(axis=0)

    def evaluate(self, logits: np.ndarray) -> Evaluation:
        """The mean loss at `logits`, whose memory is reused for the residuals."""
        if self.offset is not None:
            logits += self.offset
        loss = self._softmax(logits) if self.softmax else self._sigmoid(logits)
        return Evaluation(loss, self.features, logits)

    def _softmax(self, logits: np.ndarray) -> float:
        logits -= logits.max(axis=1, keepdims=True)
        loss = -np.vecdot(logits, self.weighted_targets).sum(dtype=np.float64)
        odds = np.exp(np.maximum(logits, LOWEST_LOGIT, out=logits), out=logits)
        totals = odds.sum(axis=1, keepdims=True)
        if np.vdot(totals, self.shares) < 1.01:  # float32 would round away how far these probabilities are from 1
            odds = odds.astype(np.float64, copy=False)
            totals = odds.sum(axis=1, keepdims=True)
        odds *= self.shares / totals
        np.subtract(odds, self.weighted_targets, out=logits)
        return float(loss + (np.log(totals) * self.shares).sum(dtype=np.float64))

    def _sigmoid(self, logits: np.ndarray) -> float:
        # Written as the error of the hard decision plus the doubt about it, which loses nothing to rounding near 1.
        error = ~np.signbit(logits) * self.shares - self.weighted_targets
        odds = np.exp(np.maximum(-np.abs(logits), LOWEST_LOGIT))
        loss = (logits * error + np.log1p(odds) * self.shares).sum(dtype=np.float64)
        np.subtract(error, np.copysign(self.shares * odds / (1 + odds), logits), out=logits)
        return float(loss)

    def curvature(self, evaluation: Evaluation) -> np.ndarray:
        """The loss's second derivative by each logit, share × p × (1 - p), as classes × rows."""
        shares = self.shares[:, 0]
        divisors = np.where(shares > 0, shares, 1)
        curvature = np.empty((self.classes, *shares.shape), self.dtype)
        for k in range(self.classes):
            residuals, targets = evaluation.residuals[:, k], self.weighted_targets[:, k]
            np.abs((residuals + targets) / divisors * (shares - targets - residuals), out=curvature[k])
        return curvature.reshape(self.classes, -1)[:, : self.rows]
