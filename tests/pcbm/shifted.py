"""Embeddings with a planted shortcut: in training, cats are always in snow."""

from dataclasses import replace

import numpy as np

from embedstore import Store
from embedstore.core.bank import ConceptBank
from pcbm import PCBM
from tests.pcbm.planted import SPACE, as_source, planted, planted_bank

SNOW = 12  # the axis


def snow_bank():
    """The planted bank, with `snow`, and `winter`, which overlaps with it."""
    bank, axes = planted_bank(), np.eye(SPACE.dim)
    vectors = np.vstack([bank.vectors, 3 * axes[SNOW], 0.6 * axes[SNOW] + 0.8 * axes[SNOW + 1]])
    return ConceptBank("parts", (*bank.names, "snow", "winter"), vectors, np.r_[bank.intercepts, 1, -2], SPACE)


def snowy(kind="multiclass", split="train", items=400, seed=0, **options):
    """In the test split snow falls at random."""
    data = planted(kind, items, seed + (split == "test"), split=split, **{"visible": 2.5, **options})
    snow = data.has_label("cat") if split == "train" else np.random.default_rng(seed).random(items) < 0.5
    return replace(data, vectors=data.vectors + 4 * np.outer(snow, np.eye(SPACE.dim)[SNOW]).astype("f4"))


def snow_model(kind="multiclass", **settings):
    sparsity = {} if {"lam", "lam_raw", "recipe"} & set(settings) else {"nec": 3}
    return PCBM(snow_bank(), **{**sparsity, **settings}).fit(snowy(kind))


def snow_store(path, kind="multiclass", **settings):
    """With the model "m"."""
    from pcbm.subjects.models import save_model

    store = Store(path)
    store.ingest(as_source(snowy(kind), snowy(kind, "test")), backbone=SPACE.name)
    bank = store.concepts.save(snow_bank())
    save_model(store, PCBM(bank, nec=3, **settings).fit(store.embeddings(split="train")), "m")
    return store


def weather_store(path, kind="multiclass"):
    """The dataset "weather" holds the test items, with the planted shortcut as a column."""
    store = snow_store(path, kind)
    test = store.embeddings(split="test")
    sky = np.where(test.vectors[:, SNOW] > 7, "snow", "sun")
    items = zip(store.items(split="test"), sky.tolist(), strict=True)
    store.derive("weather", "planted", [replace(item, metadata={"sky": one, "id": item.id}) for item, one in items])
    return store, test, sky
