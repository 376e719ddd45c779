"""Finding what a text map is fitted on: pairs of vectors, or a head with named classes."""

from itertools import islice
from pathlib import Path

import numpy as np

from embedstore import backbones
from embedstore.concepts.words import phrase
from embedstore.core.bank import unit
from embedstore.core.records import Embeddings, Head, Item
from embedstore.core.spaces import Space
from embedstore.protocol import VectorStore

Pairs = tuple[Embeddings, Embeddings]  # the same items row for row: in the backbone's space, and in a joint model's
MOST_PAIRS = 5000  # a map holds two vectors for each
_USUAL_ITEMS = 2000  # of those that the store holds, unless more are asked for


def datasets_in(store: VectorStore, space: Space) -> list[str]:
    """The datasets held in a space. Example folders come last."""
    held = [info for info in store.datasets() if any(space.matches(other) for other in info.spaces)]
    return [info.name for info in sorted(held, key=lambda info: info.role != "data")]


def held_pairs(
    store: VectorStore, space: Space, datasets: list[str], joint: str | None, seed: int, wanted: int = 0
) -> Pairs | None:
    """The largest set of training items that the store already holds in a joint model's space too."""
    candidates = [
        (info.name, other)
        for info in store.datasets()
        for other in info.spaces
        if other.modality == space.modality and not other.matches(space) and _is_joint(other, joint)
    ]
    best: tuple[list[str], str, str, Space] | None = None
    for dataset in datasets if candidates else ():
        mine = _distinct_training_items(store, dataset)
        for name, other in candidates:
            # Two datasets can reuse an id such as 001.png for different things, which their labels then betray.
            theirs = store.embeddings(name, other)
            labels = dict(zip(theirs.ids.tolist(), theirs.labels, strict=True))
            ids = [item.id for item in mine if labels.get(item.id) in (item.labels, ())]
            if len(ids) > (len(best[0]) if best else 0):
                best = ids, dataset, name, other
    if best is None:
        return None
    ids, dataset, name, other = best
    ids = _sample(ids, max(_USUAL_ITEMS, wanted), seed)
    return store.embeddings(dataset, space, ids=ids), store.embeddings(name, other, ids=ids)


def usual_joint(store: VectorStore, space: Space) -> str:
    """The joint model to align to: one that the store has already, or else the default describer."""
    default = backbones.default_describer(space.modality)
    held = [
        other
        for other in store.spaces()
        if other.modality == space.modality and not other.matches(space) and _is_joint(other, None)
    ]
    return default if not held or any(_is_joint(other, default) for other in held) else held[0].name


def _is_joint(space: Space, wanted: str | None) -> bool:
    if wanted is None:
        return bool(backbones.has_text_encoder(space.spec))
    return wanted == space.name or backbones.parse_spec(wanted) == space.spec


def embeddable(store: VectorStore, dataset: str, count: int, seed: int) -> list[str]:
    """The ids of up to `count` training items whose files exist."""
    if not store.datasets(dataset)[0].with_media:
        return []
    sources = {item.id: item.source for item in _distinct_training_items(store, dataset)}
    shuffled = _sample(list(sources), len(sources), seed)
    # An item with no path of its own has its bytes in the store.
    return list(islice((id for id in shuffled if (path := sources[id]) is None or Path(path).exists()), count))


def _distinct_training_items(store: VectorStore, dataset: str) -> list[Item]:
    """A copy of an item would give it away when it is left out to measure the map."""
    return list({item.content_hash: item for item in store.items(dataset, split="train")}.values())


def _sample(ids: list[str], count: int, seed: int) -> list[str]:
    return [ids[row] for row in np.random.default_rng(seed).permutation(len(ids))[:count]]


def named_head(store: VectorStore, space: Space) -> Head | None:
    """The backbone's head, if its classes are known. For imported vectors this loads the backbone once."""
    if space.declared and space.spec.scheme not in ("vectors", "module"):
        store.load_backbone(space)
    head = store.head(space)
    return head if has_named_classes(head) else None


def has_named_classes(head: Head | None) -> bool:
    return head is not None and (head.imagenet or len(head.classes or ()) > 1)


def class_texts(head: Head) -> np.ndarray:
    """The sentence encoder's vector for each class of the head."""
    encoder = backbones.load_sentence_encoder(backbones.SENTENCE_ENCODER)
    if not head.imagenet:
        return encoder.embed_text([phrase(name) for name in head.classes or ()])
    names, definitions = zip(*backbones.imagenet_classes(), strict=True)
    return unit(encoder.embed_text([name.partition(",")[0] for name in names])) + unit(encoder.embed_text(definitions))


def training_sample(store: VectorStore, space: Space, dataset: str) -> np.ndarray:
    """The vectors of up to 2,000 training items. The same items always give the same sample."""
    random = np.random.default_rng(0)
    kept, lots = np.zeros((0, space.dim), np.float32), np.zeros(0)
    for batch in store.iter_embeddings(dataset, space, split="train"):
        lots = np.concatenate([lots, random.random(len(batch))])
        rows = np.argsort(lots)[:_USUAL_ITEMS]
        kept, lots = np.concatenate([kept, batch.vectors])[rows], lots[rows]
    return kept


def mean_item(store: VectorStore, space: Space, dataset: str) -> np.ndarray:
    """Of the training rows, or of all rows where none is for training."""
    for split in ("train", None):
        total, count = np.zeros(space.dim), 0
        for batch in store.iter_embeddings(dataset, space, split=split):
            total, count = total + batch.vectors.sum(axis=0, dtype=np.float64), count + len(batch)
        if count:
            break
    return total / max(count, 1)
