"""Predict with the exported concept bottleneck model in this folder. Needs NumPy alone.

python predict.py embeddings.npy      (or the .npz that `embedstore export` writes)
"""

import json
import sys
from pathlib import Path

import numpy as np


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """A safetensors file is the length of a JSON header, the header, and then the data: here, all float32."""
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    header.pop("__metadata__", None)
    return {
        name: np.frombuffer(content[start:][slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"])
        for name, entry in header.items()
    }


class Model:
    """Every method takes items × dim embeddings, as the backbone named in model.json gives them."""

    def __init__(self, folder: str | Path = Path(__file__).parent) -> None:
        description = json.loads((Path(folder) / "model.json").read_text(encoding="utf-8"))
        self.task, self.classes, self.concepts = (description[key] for key in ("task", "classes", "concepts"))
        self.arrays = read_arrays(Path(folder) / "model.safetensors")

    def features(self, embeddings: np.ndarray) -> np.ndarray:
        """Items × concepts, on the scale that the weights expect."""
        raw = embeddings @ self.arrays["concept_vectors"].T + self.arrays["concept_offsets"]
        return (raw - self.arrays["mean"]) / self.arrays["scale"]

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        """Items × classes. A binary model has one column, for its second class."""
        logits = self.features(embeddings) @ self.arrays["weights"].T + self.arrays["bias"]
        if "residual_weights" in self.arrays:
            logits += embeddings @ self.arrays["residual_weights"].T + self.arrays["residual_bias"]
        return logits

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """Items × classes."""
        logits = self.logits(embeddings)
        if self.task == "multiclass":
            return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        return np.exp(-np.logaddexp(0, np.hstack([logits, -logits]) if self.task == "binary" else -logits))

    def predict(self, embeddings: np.ndarray) -> list[list[str]]:
        """Each item's labels."""
        probabilities = self.probabilities(embeddings)
        if self.task == "multilabel":
            return [[self.classes[at] for at in np.flatnonzero(row > 0.5)] for row in probabilities]
        return [[self.classes[at]] for at in probabilities.argmax(axis=1)]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    loaded = np.load(sys.argv[1])
    for labels in Model().predict(np.atleast_2d(loaded if isinstance(loaded, np.ndarray) else loaded["vectors"])):
        print(json.dumps(labels))
