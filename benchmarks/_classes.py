"""Synthetic classes that overlap, so that a worse fit shows as a lower accuracy."""

from dataclasses import dataclass

import numpy as np

from embedstore.core import BackboneSpec, ConceptBank, Item, Source, Space

DIM = 512
SPACE = Space(BackboneSpec("hf:synthetic/overlapping"), DIM)
TOPICS = 50
TRAITS = 6  # concepts that make up a class, beside a direction that no concept has
SIGNAL = 2.0
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Overlapping:
    """Concepts of one topic correlate. An item is its class's centre plus noise, some of it along the topics."""

    bank: ConceptBank
    topics: np.ndarray
    centres: np.ndarray

    @classmethod
    def draw(cls, classes: int, concepts: int, seed: int = 0) -> "Overlapping":
        generator = np.random.default_rng(seed)
        topics = _unit(generator.standard_normal((TOPICS, DIM), np.float32))
        own = _unit(generator.standard_normal((concepts, DIM), np.float32))
        directions = _unit(0.7 * topics[np.arange(concepts) % TOPICS] + own)
        traits = directions[generator.integers(concepts, size=(classes, TRAITS))].sum(axis=1)
        unnamed = _unit(generator.standard_normal((classes, DIM), np.float32))
        names = [f"concept {number}" for number in range(concepts)]
        bank = ConceptBank("concepts", names, directions, np.zeros(concepts), SPACE, {"kind": "text"})
        return cls(bank, topics, SIGNAL * (traits + 1.5 * unnamed))

    def items(self, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Vectors, and their classes' numbers."""
        generator, labels = np.random.default_rng([seed, 1]), np.arange(count) % len(self.centres)
        vectors = self.centres[labels]
        for start in range(0, count, _BLOCK):
            block = vectors[start : start + _BLOCK]
            block += generator.standard_normal(block.shape, np.float32)
            block += generator.standard_normal((len(block), TOPICS), np.float32) @ self.topics
        return vectors, labels

    def source(self, train: int, test: int) -> Source:
        """For `Store.ingest`."""
        items = (
            Item(f"{split}-{row:07}", labels=(f"class {label:04}",), split=split, vector=vector)
            for seed, (split, count) in enumerate({"train": train, "test": test}.items())
            for row, (vector, label) in enumerate(zip(*self.items(count, seed), strict=True))
        )
        return Source("synthetic", None, items, "image", train + test, "vectors", ready_vectors=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
