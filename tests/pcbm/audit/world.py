"""A planted world: two animals, two settings, and a stand-in backbone in whose space each word means what it says."""

import csv
import zlib
from dataclasses import replace

import numpy as np

from embedstore import Head, Item, Source, Space
from embedstore.core import BackboneSpec

DIM, SPEC = 96, "open_clip:ViT-B-32-quickgelu/planted"
MEANINGS = {
    0: ("cat",),
    1: ("dog",),
    2: ("sea", "beach", "coast", "shore"),
    3: ("forest", "pine forest", "clearing", "jungle"),
}
SEA, FOREST = MEANINGS[2], MEANINGS[3]


class PlantedBackbone:
    """Its head takes the sea for a sign of dogs."""

    batch_size, min_side = 8, None

    def __init__(self):
        self.space = Space(BackboneSpec(SPEC), DIM, "image", "planted", "none")
        weights = np.zeros((2, DIM), np.float32)
        weights[1, :4] = -1, 1, 1.2, -1.2
        self.head = Head(weights, np.zeros(2, np.float32), ("cat", "dog"))

    def load(self, spec, **options):
        return self

    def embed_text(self, texts):
        return np.stack([self._meaning(text.removeprefix("a photo with ").removesuffix(" in it")) for text in texts])

    def _meaning(self, text):
        vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=DIM).astype(np.float32)
        vector[:4] = [20 * (text in words) for words in MEANINGS.values()]
        return vector


def planted_items(seed=0, counts=(("train", 600), ("val", 200), ("test", 400)), away=0.08):
    """Cats live in the forest and dogs by the sea, but for a share `away` in training and half of them elsewhere."""
    generator, items = np.random.default_rng(seed), []
    for split, count in counts:
        for number in range(count):
            dog = number % 2
            by_sea = dog ^ (generator.random() < (away if split == "train" else 0.5))
            vector = generator.normal(0, 0.25, DIM).astype(np.float32)
            vector[[dog, 3 - by_sea]] += 1.5, 1.5
            metadata = {"place": "sea" if by_sea else "forest", "camera": "ab"[generator.integers(2)]}
            items.append(
                Item(f"{split}/{number:04}", None, (("cat", "dog")[dog],), split, None, metadata, vector=vector)
            )
    return items


def without_place(items):
    return [replace(item, metadata={"camera": item.metadata["camera"]}) for item in items]


def ingest(store, items, dataset="pets"):
    items = [replace(item, content_hash=None) for item in items]
    store.ingest(Source(dataset, None, items, ready_vectors=True, space=PlantedBackbone().space), dataset=dataset)


def write_table(path, columns, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    return path
