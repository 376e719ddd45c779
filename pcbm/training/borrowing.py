"""Asking another joint model: for its words, where a backbone's own are poor, and for what a class shows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from embedstore import backbones
from embedstore.concepts import phrase
from embedstore.core import ConceptBank, Embeddings
from embedstore.errors import BackboneError, listing
from embedstore.feedback import note
from pcbm.stats.ranking import auroc

if TYPE_CHECKING:
    from embedstore import StoreLike

_WEAK = "open_clip:RN"  # CLIP's ResNets
_TRIED, _FEWEST_PAIRS, _MOST_PAIRS = 300, 2000, 5000  # a map on fewer pairs loses more than the stronger model gains
_LOOKED_AT, _OTHERS = 8, 50  # items of each unknown class, and of any class
_MOST_LOOKED_AT = 2000
_FEWER_ERRORS = 0.8  # it pays where words misorder at most this share of the pairs of items that they did before


def words_route(store: "StoreLike", data: Embeddings, classes: Sequence[str], seed: int) -> Literal["aligned"] | None:
    """The aligned route, if that makes the classes' names better detectors. The map itself never sees a label."""
    space, dataset = data.space, data.dataset
    training = data.take(data.splits == "train")
    if not (space.name.startswith(_WEAK) and store.writable and store.datasets(dataset)[0].with_media >= _FEWEST_PAIRS):
        return None
    if len(training) < _FEWEST_PAIRS:
        return None
    joint = backbones.default_describer(space.modality)
    few = training.take(np.random.default_rng(seed).permutation(len(training))[:_TRIED])
    try:
        theirs = store.embed_items(few.ids.tolist(), dataset, backbone=joint)
        if not len(theirs) or _errors(store, theirs, classes) >= _FEWER_ERRORS * _errors(store, few, classes):
            return None
        note(f"{joint} knows these classes better than {space.name}, so words are taken from it.")
        pairs = min(len(training), _MOST_PAIRS)
        store.concepts.build_map(dataset=dataset, backbone=space, joint=joint, sample=pairs, seed=seed)
    except BackboneError:  # the backbone's own words will do
        return None
    return "aligned" if _errors(store, training, classes, "aligned") < _errors(store, training, classes) else None


def second_look(
    store: "StoreLike", data: Embeddings, words: ConceptBank, seed: int, classes: Sequence[str]
) -> tuple[ConceptBank, Embeddings] | None:
    """The vocabulary, and a few items of these classes and of others, as the joint model behind mapped words sees them.

    Mapped words only compare the dataset's items, so among birds a yellow one is most like "lemon".
    """
    text_map = words.origin.get("map")
    if not (text_map and text_map["route"] == "aligned" and store.writable):
        return None
    training = data.take(np.random.default_rng(seed).permutation(np.flatnonzero(data.splits == "train")))
    each = min(_LOOKED_AT, math.ceil(_MOST_LOOKED_AT / len(classes)))
    own = [np.flatnonzero(training.has_label(label))[:each] for label in classes]
    few = training.take(np.unique(np.concatenate([*own, np.arange(min(_OTHERS, len(training)))])))
    note(f"Asking {text_map['encoder']} what {listing(classes, 3)} may be, on {len(few):,} training items.")
    try:
        items = store.embed_items(few.ids.tolist(), data.dataset, backbone=text_map["encoder"])
        if len(items) < len(few):
            return None
        vocabulary = store.concepts.from_vocabulary(backbone=items.space, save=False)
    except BackboneError:
        return None
    return vocabulary, replace(few, vectors=items.vectors, space=items.space)


def _errors(
    store: "StoreLike", items: Embeddings, classes: Sequence[str], route: Literal["aligned"] | None = None
) -> float:
    """One less the mean AUROC of each class's name as its detector."""
    names = {label: phrase(label) or label for label in classes if 0 < items.has_label(label).sum() < len(items)}
    if not names:
        return 0.0
    words = store.concepts.from_text(dict.fromkeys(names.values()), backbone=items.space, route=route, save=False)
    features = words.project(items)
    sides = ((features[:, words.index(name)], items.has_label(label)) for label, name in names.items())
    return 1 - float(np.mean([auroc(feature[has], feature[~has]) for feature, has in sides]))
