"""A dataset's map in the store: where each item lies, and what its cluster is called."""

import hashlib
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Artifact, Embeddings, Space
from embedstore.errors import InputError, NotFoundError, counted
from pcbm.audit.describing import describe
from pcbm.audit.lexicon import SHOWN, Descriptions
from pcbm.exploring.layout import clusters_of, lay_out
from pcbm.subjects.data import dataset_info

if TYPE_CHECKING:
    from embedstore import StoreLike


KIND = "layout"
_ARRAYS = ("keys", "points", "clusters")
_FEWEST = 10
_DESCRIBED = 40  # items of each cluster
_SHOWN_BY = 0.4  # the share of a cluster that should show a word that names it
_WORDS = 2


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    dataset: str
    space: Space
    version: int  # of the dataset, when the map was drawn
    keys: np.ndarray  # of its items, as `item_keys` gives them
    points: np.ndarray  # items × 2, within the unit square
    clusters: np.ndarray
    names: list[str] | None = None  # of the clusters
    describer: str | None = None

    def __repr__(self) -> str:
        return f"Layout({self.dataset!r}, version {self.version}, {counted(len(self.keys))})"

    def rows(self, data: Embeddings) -> np.ndarray:
        """Each item's row here, or -1 for one that was added or whose content has changed since."""
        keys, order = item_keys(data), np.argsort(self.keys)
        rows = order[np.searchsorted(self.keys, keys, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.keys[rows] == keys, rows, -1)


def item_keys(data: Embeddings) -> np.ndarray:
    """A digest of each id and its content. So a map outlives new labels, and keeps no id of a removed item."""
    pairs = zip(data.ids.tolist(), data.hashes.tolist(), strict=True)
    digests = [hashlib.blake2b(f"{id}\0{content}".encode(), digest_size=8).digest() for id, content in pairs]
    return np.frombuffer(b"".join(digests), "<i8")


def load_layout(store: "StoreLike", dataset: str, space: Space) -> Layout | None:
    name = _name(dataset, space)
    if name not in store.artifacts.names(KIND):
        return None
    saved = store.artifacts.load(KIND, name)
    keys, points, clusters = (saved.arrays[name] for name in _ARRAYS)
    return Layout(space=saved.space, keys=keys, points=points, clusters=clusters, **saved.meta)


def draw_layout(store: "StoreLike", dataset: str, space: Space, seed: int = 0) -> Layout:
    """Lay out every item, and save that in place of any earlier map.

    Raises:
        InputError: the dataset has too few items.
    """
    data = store.embeddings(dataset, space)
    if len(data) < _FEWEST:
        raise InputError(f"A map takes at least {_FEWEST} items, and {dataset!r} has {len(data)}. Ingest more.")
    points = lay_out(data.vectors, seed)
    return _saved(store, Layout(dataset, space, data.version, item_keys(data), points, clusters_of(points, seed)))


def name_clusters(store: "StoreLike", dataset: str, space: Space, seed: int = 0) -> Layout:
    """Name each cluster by the words of the vocabulary that set it apart. A describer sees a sample, as in an audit.

    Raises:
        NotFoundError: the dataset has no map.
        BackboneError: no words can reach these items.
    """
    layout, data = load_layout(store, dataset, space), store.embeddings(dataset, space)
    rows = layout.rows(data) if layout else np.zeros(0, np.intp)
    if layout is None or not (rows >= 0).any():
        raise NotFoundError(f"The items of {dataset!r} have no map. Draw one first.")
    data, clusters = data.take(rows >= 0), layout.clusters[rows[rows >= 0]]
    count = int(layout.clusters.max()) + 1

    def sampler(available: np.ndarray, size: int) -> np.ndarray:
        chosen, generator = np.zeros(len(available), bool), np.random.default_rng(seed)
        for cluster in range(count):
            chosen[generator.permutation(np.flatnonzero(available & (clusters == cluster)))[:_DESCRIBED]] = True
        return chosen

    info = dataset_info(store, dataset)
    classes = sorted(info.labels)[:1] or ["item"]  # `describe` needs a class, though no name here depends on one
    described = describe(store, info, data, classes, sampler, sample=count * _DESCRIBED)
    names = _names(described.descriptions, clusters, count)
    return _saved(store, replace(layout, names=names, describer=described.name))


def _names(descriptions: Descriptions, clusters: np.ndarray, count: int) -> list[str]:
    """The words that most set each cluster apart, of those that it shows. People get only an audit's words for them."""
    lexicon, rows = descriptions.lexicon, np.flatnonzero(descriptions.described)
    scores, names = descriptions.scores(rows), list[str]()
    for cluster in range(count):
        members, words = clusters[rows] == cluster, dict[str, None]()
        if members.any():
            people = descriptions.show_people(rows[members])
            rare = (scores[members] >= SHOWN).mean(axis=0) < _SHOWN_BY
            order = np.lexsort((scores.mean(axis=0) - scores[members].mean(axis=0), rare))
            words = dict.fromkeys(lexicon.names[at] for at in order[lexicon.fitting(people=people)[order]])
        names.append(", ".join(list(words)[:_WORDS]))
    return names


def _name(dataset: str, space: Space) -> str:
    return f"{hashlib.sha256(dataset.encode()).hexdigest()[:16]}-{space.fingerprint}"


def _saved(store: "StoreLike", layout: Layout) -> Layout:
    meta = {name: getattr(layout, name) for name in ("dataset", "version", "names", "describer")}
    arrays = {name: getattr(layout, name) for name in _ARRAYS}
    store.artifacts.save(KIND, Artifact(_name(layout.dataset, layout.space), layout.space, meta, arrays), replace=True)
    return layout
