"""Embeddings whose classes are made of known concepts."""

import numpy as np

from embedstore.core.bank import ConceptBank
from embedstore.core.records import Embeddings, Item, Source
from embedstore.core.spaces import BackboneSpec, Space

SPACE = Space(BackboneSpec("hf:test/planted"), 24)
KINDS = ("binary", "multiclass", "multilabel")
TRAITS = {"cat": "whiskers", "dog": "snout", "eel": "fins", "hen": "beak"}


def planted_bank(name="parts"):
    """The four traits along the first axes, and eight axes of noise. The other twelve axes are in no concept."""
    names = (*TRAITS.values(), *(f"noise {number}" for number in range(8)))
    return ConceptBank(name, names, 2 * np.eye(12, SPACE.dim), np.linspace(-1, 1, 12), SPACE, {"kind": "text"})


def planted(kind="multiclass", items=240, seed=0, visible=3.0, hidden=0.0, split="train"):
    """A class shifts its trait's axis by `visible`, and an axis outside the bank by `hidden`."""
    generator, classes = np.random.default_rng(seed), list(TRAITS)[: 2 if kind == "binary" else 4]
    truth = np.eye(len(classes), dtype=bool)[np.arange(items) % len(classes)]
    if kind == "multilabel":
        truth = generator.random(truth.shape) < [0.5, 0.4, 0.3, 0.1]
    vectors = generator.normal(5, 1, (items, SPACE.dim))
    vectors[:, : len(classes)] += visible * truth
    vectors[:, -len(classes) :] += hidden * truth
    ids = np.array([f"{split}-{seed}-{number:05}" for number in range(items)])
    labels = [tuple(name for name, has in zip(classes, row, strict=True) if has) for row in truth]
    return Embeddings(ids, vectors.astype("f4"), labels, np.full(items, split), np.arange(items), ids, SPACE, "planted")


def as_source(*parts, name="planted"):
    items = [
        Item(str(id), labels=labels, split=str(split) or None, vector=vector)
        for part in parts
        for id, labels, split, vector in zip(part.ids, part.labels, part.splits, part.vectors, strict=True)
    ]
    return Source(name, None, items, "image", len(items), ready_vectors=True)


def planted_store(path, kind="multiclass", items=240, **options):
    from embedstore import Store

    store = Store(path)
    source = as_source(planted(kind, items, **options), planted(kind, 200, seed=1, split="test", **options))
    store.ingest(source, backbone=SPACE.name)
    store.concepts.save(planted_bank())
    return store
