"""What a fitted model is: a few frozen arrays that predict and explain with NumPy alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from embedstore.errors import not_found
from pcbm.core.brief import brief
from pcbm.core.tasks import Task

Recipe = Literal["default", "paper"]


def _freeze(owner: object, *attributes: str) -> None:
    for attribute in attributes:
        frozen = np.array(getattr(owner, attribute), np.float32, order="C")
        frozen.flags.writeable = False
        object.__setattr__(owner, attribute, frozen)


@dataclass(frozen=True)
class Rule:
    """How the weights follow from training rows. A fitted model's rule leaves nothing more to choose."""

    nec: float | None = None  # keep at most this many weights a row, on average, and refit them
    penalty: float | None = None  # or: the elastic net's strength, after division
    l1_ratio: float = 0.99
    standardize: bool = True
    recipe: Recipe = "default"
    breadth: int = 1  # under `nec`, the path proposes this many times the weights that are kept
    ridge: float | None = None  # of the refit under `nec`
    residual_penalty: float | None = None  # of a hybrid
    seed: int = 0
    positive: bool = False  # a class has only positive weights, on concepts that its items show
    candidates: int | None = None  # and chooses them among this many that it shows most
    limits: Mapping[str, Sequence[str]] | None = None  # these concepts may speak only for these classes


@brief
@dataclass(frozen=True, eq=False)
class Linear:
    """A dense layer on the embedding: a hybrid's residual, or the probe."""

    weights: np.ndarray  # rows × dim
    bias: np.ndarray

    def __post_init__(self) -> None:
        _freeze(self, "weights", "bias")

    def logits(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weights.T + self.bias


@brief
@dataclass(frozen=True)
class Explanation:
    """One class's logit for one item: `logit = bias + residual + sum(contributions)`."""

    label: str
    probability: float
    logit: float
    bias: float
    residual: float
    contributions: dict[str, float]  # of every concept with a weight, the largest magnitude first


@brief
@dataclass(frozen=True, eq=False)
class Bottleneck:
    """`logits = ((features - mean) / scale) @ weights.T + bias`, plus a hybrid's residual on the embedding.

    Immutable: `dataclasses.replace` makes a changed one.
    """

    task: Task
    concepts: tuple[str, ...]
    mean: np.ndarray  # zeros and ones where features are not standardised
    scale: np.ndarray
    weights: np.ndarray  # task.rows × concepts
    bias: np.ndarray
    rule: Rule
    residual: Linear | None = None

    def __post_init__(self) -> None:
        _freeze(self, "mean", "scale", "weights", "bias")

    def __deepcopy__(self, memo: dict[int, object]) -> "Bottleneck":
        return self  # a copy's arrays would be writable

    @property
    def nec(self) -> float:
        """The mean number of non-zero weights in a row, whatever their sign."""
        return float(np.count_nonzero(self.weights) / len(self.weights))

    @property
    def used(self) -> np.ndarray:
        """The positions of the concepts that have a weight in any row."""
        return np.flatnonzero(self.weights.any(axis=0))

    @property
    def raw_weights(self) -> np.ndarray:
        """With `raw_bias`, the same classifier on features that are not standardised."""
        return self.weights.astype(np.float64) / self.scale

    @property
    def raw_bias(self) -> np.ndarray:
        return self.bias - self.raw_weights @ self.mean

    def with_raw(self, weights: np.ndarray, bias: np.ndarray) -> "Bottleneck":
        """A copy with these weights and this bias, given in raw feature units."""
        return replace(self, weights=weights * self.scale, bias=bias + weights @ self.mean)

    def narrowed(self) -> "Bottleneck":
        """The same classifier on the features of the `used` concepts alone."""
        used = self.used
        concepts, weights = tuple(self.concepts[at] for at in used), self.weights[:, used]
        return replace(self, concepts=concepts, mean=self.mean[used], scale=self.scale[used], weights=weights)

    def concepts_only(self) -> "Bottleneck":
        return replace(self, residual=None)

    def index(self, concept: str) -> int:
        if concept not in self.concepts:
            raise not_found("concept", concept, self.concepts)
        return self.concepts.index(concept)

    def standardize(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.scale

    def logits(self, features: np.ndarray, vectors: np.ndarray | None = None) -> np.ndarray:
        """Items × rows. Without `vectors`, the concepts' part alone."""
        logits = self.standardize(features) @ self.weights.T + self.bias
        return logits if self.residual is None or vectors is None else logits + self.residual.logits(vectors)

    def class_weights(self, label: str) -> dict[str, float]:
        """A class's non-zero weights, from the strongest evidence for it to the strongest against."""
        row, sign = self.task.row(label)
        weights = sign * self.weights[row]
        used = np.flatnonzero(weights)
        return {self.concepts[at]: float(weights[at]) for at in used[np.argsort(-weights[used], kind="stable")]}

    def listed_weights(self) -> dict[str, dict[str, float]]:
        """Every weight once. A binary task's classes share one row, so each lists only what speaks for it."""
        weights = {label: self.class_weights(label) for label in self.task.classes}
        if self.task.kind != "binary":
            return weights
        return {label: {name: value for name, value in row.items() if value > 0} for label, row in weights.items()}

    def explain(self, features: np.ndarray, vector: np.ndarray | None = None, label: str | None = None) -> Explanation:
        """Split one item's logit for `label`, or for its likeliest class, into its parts."""
        features = features.astype(np.float64)
        residual = np.zeros(self.task.rows)
        if self.residual is not None and vector is not None:
            residual = self.residual.logits(vector.astype(np.float64))
        logits = self.logits(features[None]) + residual
        if label is None:
            label = self.task.classes[int(self.task.by_class(logits).argmax())]
        row, sign = self.task.row(label)
        parts = sign * self.weights[row] * self.standardize(features)
        used = np.flatnonzero(self.weights[row])
        order = used[np.argsort(-np.abs(parts[used]), kind="stable")]
        return Explanation(
            label=label,
            probability=float(self.task.probabilities(logits)[0, self.task.index(label)]),
            logit=float(sign * logits[0, row]),
            bias=float(sign * self.bias[row]),
            residual=float(sign * residual[row]) or 0.0,  # never -0.0
            contributions={self.concepts[at]: float(parts[at]) for at in order},
        )
