"""Concepts that need no text encoder: a dataset's attributes, plain measures of its files, and unnamed ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import kmeans_plusplus
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from embedstore.concepts import Pool, metadata_pools
from embedstore.core import ConceptBank, Embeddings, unit
from embedstore.errors import InputError
from pcbm.audit.properties import measure
from pcbm.model.reasons import UNNAMED

if TYPE_CHECKING:
    from embedstore import StoreLike

_MEASURED_ITEMS, _CLUSTERED_ITEMS = 500, 5000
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
        if name in _ENDS and known.sum() >= _FEWEST_MEASURED and np.ptp(values[known]):
            vectors = sample.vectors[known].astype(np.float64)
            ridges = max(vectors.var(axis=0).sum(), 1e-12) * np.logspace(-3, 3, 7)
            fit = RidgeCV(ridges, scoring=lambda model, x, y: r2_score(y, model.predict(x)))  # on left-out items
            if fit.fit(vectors, values[known]).best_score_ >= _EXPLAINED:
                directions |= dict(zip(_ENDS[name], (fit.coef_, -fit.coef_), strict=True))
    return _centred_bank("measure", directions, data, {}) if directions else None


def unnamed_concepts(data: Embeddings, classes: Sequence[str], seed: int) -> ConceptBank | None:
    """The directions of clusters of the items, which may explain `classes`. No label shapes them."""
    rows = np.random.default_rng(seed).permutation(len(data))[:_CLUSTERED_ITEMS]
    points = unit(data.vectors[rows] - data.vectors.mean(axis=0))
    wanted = int(np.clip(_UNNAMED_A_CLASS * len(classes), _FEWEST_UNNAMED, _MOST_UNNAMED))
    centres = kmeans_plusplus(points, min(wanted, max(len(points) // _ITEMS_A_CLUSTER, 2)), random_state=seed)[0]
    for _ in range(_CLUSTERING_STEPS):  # k-means on the sphere
        nearest = (points @ centres.T).argmax(axis=1)
        centres = unit(np.array([points[nearest == at].sum(axis=0) for at in np.unique(nearest)]))
    directions = {f"{UNNAMED} {number}": one for number, one in enumerate(centres[centres.any(axis=1)], 1)}
    ties = {"explains": dict.fromkeys(classes, "look")}
    return _centred_bank(UNNAMED, directions, data, ties) if directions else None


def _centred_bank(
    kind: str, directions: dict[str, np.ndarray], data: Embeddings, facts: Mapping[str, object]
) -> ConceptBank:
    vectors = unit(np.array(list(directions.values())))
    details = {name: {"kind": kind, **facts} for name in directions}
    offsets = -vectors @ data.vectors.mean(axis=0)
    return ConceptBank(kind, tuple(directions), vectors, offsets, data.space, {"kind": kind}, details)
