"""Maps from another model's text vectors to directions in a backbone's space. Arrays only."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from embedstore.core.bank import unit
from embedstore.core.records import Artifact
from embedstore.core.spaces import Space

Route = Literal["aligned", "head"]
POOR_QUALITY = 0.25

# These were chosen on training rows of CIFAR-10, CIFAR-100 and VOC in ResNet-18's space.
_KERNEL_SHARPNESS = 5.0
_KERNEL_RIDGE = 0.3
_TOP_EMPHASIS = 0.5
_REFINING_EMPHASIS = 1.5
_REFINING_RIDGE = 3.0  # times the mean eigenvalue
_FEWEST_TO_REFINE = 500  # with fewer items, too many words have none that shows them
_ALIGNMENT_RIDGES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0)  # times the mean eigenvalue


@dataclass(frozen=True, eq=False)
class TextMap:
    """A text is compared with the anchors, and those likenesses weigh the rows of `mixer`.

    `quality` is the mean cosine between what the map predicts for a left-out anchor and the truth: 0 is chance.
    """

    route: Route
    anchors: np.ndarray  # in the text encoder's space: items, or the names of the head's classes
    mixer: np.ndarray  # anchors × dim
    center: np.ndarray  # the mean item
    quality: float
    origin: Mapping[str, Any] = field(default_factory=dict)  # `encoder`, `dataset`, the joint `space`, `on_request`

    def __repr__(self) -> str:
        return f"TextMap({self.route!r}, {len(self.anchors)} anchors, quality {self.quality:.2f})"

    @property
    def joint_space(self) -> Space | None:
        """The space that an aligned map takes its texts from. A head map takes them from a sentence encoder."""
        return Space.from_dict(self.origin["space"]) if self.route == "aligned" else None

    def directions(self, texts: np.ndarray) -> np.ndarray:
        """A unit direction for each unit text vector."""
        likeness = texts @ self.anchors.T
        if self.route == "head":
            return unit(_kernel(likeness) @ self.mixer)
        return unit(_emphasised(likeness, _TOP_EMPHASIS) @ self.mixer)

    def summary(self) -> dict[str, Any]:
        facts = {key: self.origin[key] for key in ("encoder", "dataset")}
        return {"route": self.route, **facts, "anchors": len(self.anchors), "quality": self.quality}

    def to_artifact(self, name: str, space: Space) -> Artifact:
        meta = {"route": self.route, "quality": self.quality, "origin": dict(self.origin)}
        return Artifact(name, space, meta, {"anchors": self.anchors, "mixer": self.mixer, "center": self.center})

    @classmethod
    def from_artifact(cls, saved: Artifact) -> "TextMap":
        return cls(**{**saved.meta, **saved.arrays})


class Refiner:
    """Fits rough directions to a dataset, without labels.

    A head's rows tell its own classes apart in the data that it was trained on. The items that such a direction ranks
    highest show how the concept looks here, so the direction is averaged with a ridge regression on those items.
    """

    def __init__(self, items: np.ndarray) -> None:
        self._items, self._mixer = items, None
        if len(items) >= _FEWEST_TO_REFINE:
            self._items = items - items.mean(axis=0)
            gram = (self._items @ self._items.T).astype(np.float64)
            ridge = _REFINING_RIDGE * max(np.trace(gram) / min(items.shape), 1e-12)
            self._mixer = np.linalg.solve(gram + ridge * np.eye(len(gram)), self._items).astype(np.float32)

    def __call__(self, directions: np.ndarray) -> np.ndarray:
        if self._mixer is None:
            return directions
        return unit(directions + unit(_emphasised(directions @ self._items.T, _REFINING_EMPHASIS) @ self._mixer))


def _emphasised(scores: np.ndarray, emphasis: float) -> np.ndarray:
    """The items that show a concept tell more about it than those that are merely less unlike it."""
    standard = scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-12)
    return np.expm1(emphasis * np.minimum(standard, 6))


def fit_aligned(own: np.ndarray, joint: np.ndarray, origin: Mapping[str, Any]) -> TextMap:
    """From the same items in the backbone's space and in a joint model's.

    A text's direction is the ridge regression, on the backbone's vectors, of the joint model's scores for that text.
    """
    center = own.mean(axis=0, dtype=np.float64)
    targets = unit(joint.astype(np.float64))
    targets -= targets.mean(axis=0)
    left, singular, right = np.linalg.svd(own - center, full_matrices=False)
    variances = singular**2

    def left_out(ridge: float) -> np.ndarray:
        """What the regression predicts for each item when fitted on all the others."""
        shrunk = left * (variances / (variances + ridge))
        leverage = (shrunk * left).sum(axis=1) + 1 / len(own)
        return targets - (targets - shrunk @ (left.T @ targets)) / (1 - leverage)[:, None]

    scale = max(variances.mean(), 1e-12)
    ridge = min((scale * factor for factor in _ALIGNMENT_RIDGES), key=lambda r: np.square(targets - left_out(r)).sum())
    mixer = (left * (singular / (variances + ridge))) @ right
    return _text_map("aligned", targets, mixer, center, _mean_cosine(left_out(ridge), targets), origin)


def fit_head(class_texts: np.ndarray, head_rows: np.ndarray, center: np.ndarray, origin: Mapping[str, Any]) -> TextMap:
    """From each class's text vector and its row of the head, by kernel ridge regression."""
    anchors = unit(class_texts.astype(np.float64))
    targets = unit(head_rows - head_rows.mean(axis=0, dtype=np.float64))
    inverse = np.linalg.inv(_kernel(anchors @ anchors.T) + _KERNEL_RIDGE * np.eye(len(anchors)))
    mixer = inverse @ targets
    left_out = targets - mixer / np.diag(inverse)[:, None]
    return _text_map("head", anchors, mixer, center, _mean_cosine(left_out, targets), origin)


def _kernel(cosines: np.ndarray) -> np.ndarray:
    return np.exp(_KERNEL_SHARPNESS * (cosines - 1))


def _mean_cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float((unit(first) * unit(second)).sum(axis=1).mean())


def _text_map(
    route: Route, anchors: np.ndarray, mixer: np.ndarray, center: np.ndarray, quality: float, origin: Mapping[str, Any]
) -> TextMap:
    # In the stored precision, so that a fresh map and a loaded one give the same directions.
    anchors, mixer, center = (np.ascontiguousarray(array, np.float32) for array in (anchors, mixer, center))
    return TextMap(route, anchors, mixer, center, quality, origin)
