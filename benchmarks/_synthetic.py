"""Large inputs, drawn from one Gaussian for each class of some real vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embedstore.core.records import Item, Source

BLOCK = 8_192


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Each class has its own mean and full covariance. Row n is the same whatever range it is drawn in."""

    classes: list[str]
    means: np.ndarray  # classes × dim
    factors: list[np.ndarray]  # for each class, F with covariance FᵀF

    @classmethod
    def fit(cls, data: Path, name: str = "cifar10-resnet18") -> "Gaussians":
        """`data` is the folder of real data. The default is 512 wide, and cifar10-siglip is 768."""
        with np.load(next((data / "vectors").glob(f"{name}*.npz"))) as file:
            return cls.of(file["vectors"].astype(np.float32), file["label"])

    @classmethod
    def of(cls, vectors: np.ndarray, labels: np.ndarray) -> "Gaussians":
        classes = sorted(set(labels.tolist()))
        members = [vectors[labels == label] for label in classes]
        factors = [np.linalg.qr(rows - rows.mean(axis=0), "r") / np.float32(np.sqrt(len(rows) - 1)) for rows in members]
        return cls(classes, np.stack([rows.mean(axis=0) for rows in members]), factors)

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    def blocks(self, count: int, seed: int = 0, start: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The vectors and class numbers of `count` rows from row `start`, a few thousand at a time."""
        for first in range(start - start % BLOCK, start + count, BLOCK):
            rng = np.random.default_rng([seed, first // BLOCK])
            numbers = rng.integers(len(self.classes), size=BLOCK)
            vectors = self.means[numbers]
            for number, factor in enumerate(self.factors):
                rows = np.flatnonzero(numbers == number)
                vectors[rows] += rng.standard_normal((len(rows), len(factor)), np.float32) @ factor
            wanted = slice(max(start - first, 0), start + count - first)
            yield vectors[wanted], numbers[wanted]

    def vectors(self, count: int, seed: int = 0, start: int = 0) -> np.ndarray:
        return np.concatenate([vectors for vectors, _ in self.blocks(count, seed, start)])

    def source(self, count: int, seed: int = 0, start: int = 0, name: str = "synthetic") -> Source:
        """For `Store.ingest`, streamed. Ids sort in the order of the rows, and every fifth row is a test row."""

        def items() -> Iterator[Item]:
            rows = (pair for block in self.blocks(count, seed, start) for pair in zip(*block, strict=True))
            for row, (vector, number) in enumerate(rows, start):
                split = "train" if row % 5 else "test"
                yield Item(item_id(row), labels=(self.classes[number],), split=split, vector=vector)

        return Source(name, None, items(), "image", count, "vectors", ready_vectors=True)


def item_id(row: int) -> str:
    return f"{row:09}"
