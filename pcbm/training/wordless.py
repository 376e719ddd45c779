"""Concepts that need no text encoder: a dataset's attributes, plain measures of its files, and unnamed ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale

from embedstore.concepts import Pool, metadata_pools
from embedstore.core import ConceptBank, Embeddings, unit
from embedstore.errors import InputError
from pcbm.audit.properties import measure
from pcbm.core.bottleneck import Rule
from pcbm.core.tasks import Task
from pcbm.model.fitting.concepts import eligible_concepts, most_shown
from pcbm.model.fitting.rows import SEARCH_TOL
from pcbm.model.reasons import UNNAMED, limits_of
from pcbm.solvers import fit_elastic_net
from pcbm.stats.ranking import average_precision

if TYPE_CHECKING:
    from embedstore import StoreLike

_MEASURED_ITEMS, _CLUSTERED = 500, 5000
_FEWEST_MEASURED = 50
_EXPLAINED = 0.5  # of a measure's variance, which the vectors must give for left-out items
_ENDS = {
    "brightness": ("bright", "dark"),
    "sharpness": ("sharp focus", "blurry"),
    "greyscale": ("black and white", "in colour"),
    "loudness": ("loud", "quiet"),
    "length": ("long", "short"),
    "pitch": ("high-pitched", "low-pitched"),
}
_UNNAMED_A_CLASS, _FEWEST_UNNAMED, _MOST_UNNAMED = 5, 20, 200
_ITEMS_A_CLUSTER, _CLUSTERING_STEPS = 10, 10
_FAR_BETTER = 0.1  # in average precision; a smaller gain is not worth a concept that cannot be read
_UNNAMED_SHARE = 0.4
_TRIED_WORDS, _RIDGE = 10, 1e-3
_CUB_ATTRIBUTE = re.compile(r"has_(.+?)::(.+)")


class OwnAttributes:
    """The attributes that came with a dataset's training items."""

    def __init__(self, store: "StoreLike", data: Embeddings, classes: Sequence[str]) -> None:
        self._store, self._data = store, data
        items = store.items(data.dataset, ids=data.ids.tolist())
        pools = metadata_pools(data, items) if any(item.metadata.get("attributes") for item in items) else {}
        members = {label: data.has_label(label) for label in classes}
        shares = {name: {label: _share(pool, members[label]) for label in classes} for name, pool in pools.items()}
        self._classes = {name: [label for label in classes if row[label] >= 0.5] for name, row in shares.items()}
        # A CAV of an attribute that was given by class would only learn to detect those classes.
        self.by_item = any(0 < share < 1 for row in shares.values() for share in row.values())

    def as_words(self) -> dict[str, list[str]]:
        """For each class, the attributes that most of its items have."""
        words: dict[str, list[str]] = {}
        for name, labels in self._classes.items():
            for label in labels:
                words.setdefault(label, []).append(attribute_words(name))
        return words

    def as_cavs(self, seed: int) -> ConceptBank | None:
        """Each may explain the classes in which most items have it."""
        if not any(self._classes.values()):
            return None
        data = self._data
        try:
            bank = self._store.concepts.from_attributes(
                dataset=data.dataset, backbone=data.space, seed=seed, save=False
            )
        except InputError:  # no attribute has items on both sides
            return None
        ties = {name: dict.fromkeys(labels, "look") for name in bank.names if (labels := self._classes.get(name))}
        details = {name: {**bank.details[name], "kind": "cav", "explains": tied} for name, tied in ties.items()}
        return replace(bank.select(ties), details=details) if ties else None


def _share(pool: Pool, members: np.ndarray) -> float:
    return float(pool.positive[members].sum() / max((pool.positive | pool.negative)[members].sum(), 1))


def attribute_words(name: str) -> str:
    """CUB's `has_wing_color::black` is "black wing", and its `has_bill_shape::cone` is "bill shape: cone"."""
    coded = _CUB_ATTRIBUTE.fullmatch(name)
    if not coded:
        return name.replace("_", " ")
    part, value = (text.replace("_", " ") for text in coded.groups())
    if part == "primary color":
        return f"mostly {value}"
    return f"{value} {part.removesuffix(' color')}" if part.endswith(" color") else f"{part}: {value}"


def measured_concepts(store: "StoreLike", data: Embeddings, seed: int) -> ConceptBank | None:
    """Both ends of each plain measure, such as loudness, that the vectors can tell."""
    if not store.datasets(data.dataset)[0].with_media:
        return None
    sample = data.take(np.random.default_rng(seed).permutation(len(data))[:_MEASURED_ITEMS])
    directions: dict[str, np.ndarray] = {}
    for name, values in measure(store, data.dataset, sample.ids.tolist(), data.space.modality).items():
        known = np.isfinite(values)
        # A few odd files do not make length a concept where all other clips last five seconds.
        if name in _ENDS and known.sum() >= _FEWEST_MEASURED and np.ptp(np.percentile(values[known], [5, 95])):
            vectors = sample.vectors[known].astype(np.float64)
            ridges = max(vectors.var(axis=0).sum(), 1e-12) * np.logspace(-3, 3, 7)
            fit = RidgeCV(ridges, scoring=lambda model, x, y: r2_score(y, model.predict(x)))  # on left-out items
            if fit.fit(vectors, values[known]).best_score_ >= _EXPLAINED:
                directions |= dict(zip(_ENDS[name], (fit.coef_, -fit.coef_), strict=True))
    return _centred_bank("measure", directions, data) if directions else None


def unnamed_concepts(
    data: Embeddings, classes: Sequence[str], named: ConceptBank | None, nec: float, seed: int
) -> ConceptBank | None:
    """The directions of clusters of the items, which no label shapes.

    Any may explain a class that has no `named` concept. Where they find a class far better than its named ones do, a
    few may: less than half of the `nec` that it can have.
    """
    labelled = np.array([bool(labels) for labels in data.labels]) | data.multilabel
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(labelled & (data.splits == "train")))
    sample = data.take(rows[:_CLUSTERED])
    centres = _cluster_centres(unit(sample.vectors - data.vectors.mean(axis=0)), len(classes), seed)
    if not len(centres):
        return None
    unnamed = _centred_bank(UNNAMED, {f"{UNNAMED} {number}": one for number, one in enumerate(centres, 1)}, data)
    allowed = np.ones((len(classes), len(unnamed)), bool)
    if named:
        ours, _ = _quick_fit(named, sample, classes, _TRIED_WORDS)
        theirs, best = _quick_fit(unnamed, sample, classes, max(int(_UNNAMED_SHARE * nec), 1))
        allowed = (ours == 0)[:, None] | (best & (theirs - ours >= _FAR_BETTER)[:, None])
    details = {
        name: {"kind": UNNAMED, "explains": dict.fromkeys(compress(classes, column), "look")}
        for name, column in zip(unnamed.names, allowed.T, strict=True)
        if column.any()
    }
    return replace(unnamed.select(details), details=details) if details else None


def _cluster_centres(points: np.ndarray, classes: int, seed: int) -> np.ndarray:
    """By k-means on the sphere."""
    wanted = int(np.clip(_UNNAMED_A_CLASS * classes, _FEWEST_UNNAMED, _MOST_UNNAMED))
    centres = kmeans_plusplus(points, min(wanted, max(len(points) // _ITEMS_A_CLUSTER, 2)), random_state=seed)[0]
    for _ in range(_CLUSTERING_STEPS):
        nearest = (points @ centres.T).argmax(axis=1)
        centres = unit(np.array([points[nearest == at].sum(axis=0) for at in np.unique(nearest)]))
    return np.asarray(centres[centres.any(axis=1)])


def _quick_fit(
    bank: ConceptBank, items: Embeddings, classes: Sequence[str], count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give each class the `count` concepts that it shows most.

    Returns:
        Each class's average precision under positive weights on them, which is 0 if it has none, and classes ×
        concepts, true for those concepts.
    """
    truth, features = Task.of(classes, multilabel=True).encode(items.labels), scale(bank.project(items).astype(float))
    eligible = eligible_concepts(Rule(limits=limits_of(bank, classes)), classes, bank.names)
    chosen = most_shown(np.maximum(truth.T @ features, 0) * (True if eligible is None else eligible), count)
    if not (used := chosen.any(axis=0)).any():
        return np.zeros(len(classes)), chosen
    features, support = features[:, used], chosen[:, used]
    fit = fit_elastic_net(
        features,
        truth.astype(np.float32),
        loss="sigmoid" if items.multilabel else "softmax",
        penalty=_RIDGE,
        l1_ratio=0,
        support=support,
        signs=support.astype(np.int8),
        tol=SEARCH_TOL,
    )
    logits = features @ fit.weights.T + fit.bias
    scores = logits if items.multilabel else log_softmax(logits, axis=1)
    columns = zip(truth.T, scores.T, support, strict=True)
    return np.array([average_precision(has, score) if own.any() else 0 for has, score, own in columns]), chosen


def _centred_bank(kind: str, directions: dict[str, np.ndarray], data: Embeddings) -> ConceptBank:
    vectors = unit(np.array(list(directions.values())))
    details = {name: {"kind": kind} for name in directions}
    offsets = -vectors @ data.vectors.mean(axis=0)
    return ConceptBank(kind, tuple(directions), vectors, offsets, data.space, {"kind": kind}, details)
