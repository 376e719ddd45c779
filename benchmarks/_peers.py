"""Other ways to find and repair a weak group, on the suite's tasks. Only "true groups" is told the group.

The Domino-style mixture and AFR are written here from their papers' descriptions, with fixed settings, since both
papers tune theirs on group labels. cleanlab runs where it is installed.
"""

import contextlib
import io
from importlib.util import find_spec

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from embedstore.core import unit
from pcbm.solvers import fit_ridge

REPAIRS = ("Domino", "AFR", *(["cleanlab"] if find_spec("cleanlab") else []))
PENALTY, AFR_GAMMA = 0.1, 4


def scores(drawn, seed: int) -> dict[str, float]:
    rows, (classes, labels) = np.flatnonzero(drawn.splits != "test"), np.unique(drawn.labels, return_inverse=True)
    logits = drawn.head.logits(drawn.vectors)
    logits = logits if logits.shape[1] > 1 else logits * np.float32([-0.5, 0.5])
    features = drawn.vectors - drawn.vectors[rows].mean(axis=0)
    features, truth = features / features[rows].std(), np.eye(len(classes), dtype=np.float32)[labels]
    beliefs = softmax(logits, axis=1)
    doubts = 1 - (beliefs * truth).sum(axis=1)

    def worst(rows: np.ndarray, weights: np.ndarray, offsets: np.ndarray, base: np.ndarray | int = 0) -> float:
        weights = (weights / weights.mean()).astype(np.float32)
        fit = fit_ridge(
            features[rows], truth[rows], loss="softmax", penalty=PENALTY, offset=offsets, sample_weight=weights
        )
        return drawn.worst(classes[(base + features @ fit.weights.T + fit.bias).argmax(axis=1)])

    def with_groups(groups: np.ndarray) -> float:
        """Each label × group weighs its size to the power of -1/2, and log p(label | group) is the offset."""
        groups = np.unique(groups, return_inverse=True)[1]
        counts = np.eye(groups.max() + 1)[groups].T @ truth[rows] + 0.5
        offsets = np.log(counts**0.5 / (counts**0.5).sum(axis=1, keepdims=True))[groups].astype(np.float32)
        return worst(rows, counts[groups, labels[rows]] ** -0.5, offsets)

    def with_slices(name: str, groups: np.ndarray, first: np.ndarray) -> dict[str, float]:
        examples = rows[first][np.argsort(-doubts[rows][first])[:10]]
        return {name: with_groups(groups), f"{name} examples": drawn.truly_in_group(examples)}

    figures = {"true groups": with_groups(drawn.hidden[rows])}
    slices = domino(drawn.described, truth[rows], beliefs[rows], seed)
    errors = np.bincount(slices, doubts[rows] > 0.5) / np.maximum(np.bincount(slices), 10)
    figures |= with_slices("Domino", errors[slices] > 2 * np.mean(doubts[rows] > 0.5), slices == errors.argmax())
    if "cleanlab" in REPAIRS:
        flagged = underperforming(drawn.described, labels[rows], beliefs[rows])
        figures |= with_slices("cleanlab", flagged, flagged)
    val = np.flatnonzero(drawn.splits == "val")
    weights = np.exp(AFR_GAMMA * doubts[val]) / np.bincount(labels[val])[labels[val]]
    return figures | {"AFR": worst(val, weights, logits[val], logits)}


def domino(vectors: np.ndarray, truth: np.ndarray, beliefs: np.ndarray, seed: int) -> np.ndarray:
    """A mixture over the describer's vectors, the labels and the predictions."""
    points = PCA(64, random_state=seed).fit_transform(unit(vectors))
    points = np.hstack([points / np.sqrt(points.var(axis=0).sum()), truth, beliefs]).astype(float)
    return GaussianMixture(25, covariance_type="diag", reg_covar=1e-3, random_state=seed).fit_predict(points)


def underperforming(vectors: np.ndarray, labels: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    from cleanlab import Datalab

    with contextlib.redirect_stdout(io.StringIO()):
        lab = Datalab({"label": labels}, label_name="label", verbosity=0)
        lab.find_issues(features=vectors, pred_probs=beliefs, issue_types={"underperforming_group": {}})
    return lab.get_issues("underperforming_group")["is_underperforming_group_issue"].to_numpy()
