"""One concept activation vector from examples: arrays in, a direction out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from embedstore.errors import InputError, not_found

Method = Literal["svm", "mean"]
C_GRID = (0.001, 0.01, 0.1, 1.0, 10.0)
DEFAULT_C = 0.1  # where there is nothing to choose on


@dataclass(frozen=True, eq=False)
class Cav:
    """`x @ vector + intercept` is positive where the concept is present. The scores are on held-out examples."""

    vector: np.ndarray
    intercept: float
    c: float | None = None
    auroc: float | None = None
    accuracy: float | None = None  # balanced

    def __repr__(self) -> str:
        return f"Cav({len(self.vector)} wide, c={self.c}, auroc={self.auroc})"


def fit_cav(
    positives: np.ndarray,
    negatives: np.ndarray,
    *,
    method: Method = "svm",
    c: float | None = None,
    held_out: tuple[np.ndarray, np.ndarray] | None = None,
) -> Cav:
    """A linear SVM or the difference of the means. Both sides weigh the same, however many rows they have.

    Args:
        positives: Vectors that show the concept, one in each row.
        negatives: Vectors that do not.
        method: "svm" or "mean".
        c: The SVM's C. By default it is chosen on `held_out`, or is 0.1 without that.
        held_out: Further positives and negatives, which score the result.

    Raises:
        InputError: One side is empty.
    """
    if not (len(positives) and len(negatives)):
        raise InputError(f"A CAV needs positives and negatives, but got {len(positives)} and {len(negatives)}.")
    positives, negatives = np.asarray(positives, np.float64), np.asarray(negatives, np.float64)
    if method == "mean":
        candidates = [_mean_difference(positives, negatives)]
    elif method == "svm":
        grid = (c,) if c is not None else C_GRID if held_out else (DEFAULT_C,)
        candidates = _svms(positives, negatives, grid)
    else:
        raise not_found("CAV method", method, ["svm", "mean"])
    if held_out is None:
        return candidates[0]
    # `max` keeps the first of equals, which is the most regularised.
    return max((scored(cav, *held_out) for cav in candidates), key=lambda cav: (cav.auroc, cav.accuracy))


def _mean_difference(positives: np.ndarray, negatives: np.ndarray) -> Cav:
    high, low = positives.mean(axis=0), negatives.mean(axis=0)
    return Cav(high - low, float((low - high) @ (high + low) / 2))


def _svms(positives: np.ndarray, negatives: np.ndarray, grid: tuple[float, ...]) -> list[Cav]:
    from sklearn.svm import SVC

    examples = np.concatenate([positives, negatives])
    present = np.arange(len(examples)) < len(positives)
    weights = len(examples) / 2 / np.where(present, len(positives), len(negatives))
    # Centring moves only the intercept, and keeps libsvm's single-precision kernel accurate.
    center = examples.mean(axis=0)
    examples -= center
    gram = examples @ examples.T
    cavs = []
    for c in grid:
        svm = SVC(C=c, kernel="precomputed").fit(gram, present, sample_weight=weights)
        vector = svm.dual_coef_[0] @ examples[svm.support_]
        intercept = svm.intercept_[0]
        if np.isclose(np.abs(svm.dual_coef_).sum(), c * weights.sum()):
            # With every example inside the margin, a whole range of intercepts is optimal. On unequal sides,
            # rounding makes libsvm take one end of it, which puts every item on one side.
            scores = examples @ vector
            intercept = -(scores[present].max() + scores[~present].min()) / 2
        cavs.append(Cav(vector, float(intercept - vector @ center), c))
    return cavs


def scored(cav: Cav, positives: np.ndarray, negatives: np.ndarray) -> Cav:
    """The CAV with its AUROC and balanced accuracy on these examples."""
    high, low = positives @ cav.vector + cav.intercept, np.sort(negatives @ cav.vector + cav.intercept)
    # Counting pairs directly: scikit-learn's input checks would cost more than the fit.
    wins = np.searchsorted(low, high, "left") + np.searchsorted(low, high, "right")
    auroc = wins.mean() / 2 / len(low)
    accuracy = ((high > 0).mean() + (low <= 0).mean()) / 2
    return Cav(cav.vector, cav.intercept, cav.c, float(auroc), float(accuracy))
