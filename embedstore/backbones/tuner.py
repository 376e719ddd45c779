"""Train a classifier below its last layer. Importing this loads no model library."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from embedstore import media
from embedstore.backbones import hub
from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Head
from embedstore.errors import BackboneError, InputError
from embedstore.feedback import track


@dataclass(frozen=True, eq=False)
class Tuned:
    """What one fit changed. `write_checkpoint` takes both parts."""

    head: Head
    layers: dict[str, np.ndarray] = field(repr=False)  # by their names in the model's state dict


class Tuner:
    """Fits a model to the same items any number of times, always from its own weights.

    On a GPU every layer is trained. On a CPU the upper blocks are, from activations that are computed once and kept in
    a temporary file. Norms keep their statistics and dropout stays off. The backbone itself is never changed.

    Args:
        backbone: From `load_backbone`, `from_module` or a store.
        files: The bytes of each picture or clip. A *row* is a position in this list.
        total: Their number, for the progress bar.
        whole: Train every layer, or only the upper blocks, whatever the device.

    Raises:
        BackboneError: The backbone is not a torch classifier.
        MediaError: A file cannot be decoded.
    """

    def __init__(
        self, backbone: Backbone, files: Iterable[bytes], *, total: int | None = None, whole: bool | None = None
    ) -> None:
        model: Any = backbone
        if backbone.head is None or not hasattr(backbone, "trainer") or backbone.space.spec.scheme == "onnx":
            raise BackboneError(f"{backbone.space.name} is not a torch classifier, so it cannot be trained here.")
        self._dim, self._has_bias = backbone.space.dim, bool(backbone.head.bias.any())
        with hub.quietly(f"train {backbone.space.name}"):
            self._trainer = model.trainer(whole=model.device.type != "cpu" if whole is None else whole)
        decoded = (media.decode(data, backbone.space.modality) for data in track(files, "Preparing to train", total))
        self._trainer.keep(map(backbone.prepare, decoded))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._trainer.close()

    def fit(
        self,
        rows: Sequence[int] | np.ndarray,
        targets: np.ndarray,
        head: Head,
        *,
        weights: np.ndarray | None = None,
        offsets: np.ndarray | None = None,
        seed: int = 0,
        epochs: int = 2,
    ) -> Tuned:
        """Train the layers and the head together.

        Args:
            rows: The items to train on.
            targets: For each, the number of its output. A single logit takes 0 or 1, and a multilabel head a row of
                those.
            head: The last layer to start from.
            weights: How often each item is drawn, relative to the others.
            offsets: A row for each item that is added to its logits, in training only.
            seed: Fixes the order of the items.
            epochs: Each draws as many items as there are.

        Raises:
            InputError: The arrays do not fit one another.
            BackboneError: The training diverged.
        """
        rows, targets, outputs = np.asarray(rows, int), np.asarray(targets), len(head.bias)
        weights = np.ones(len(rows)) if weights is None else np.asarray(weights, float)
        offsets = np.zeros((len(rows), outputs)) if offsets is None else np.asarray(offsets)
        targets = targets.reshape(len(targets), 1) if outputs == 1 else targets
        each = (outputs,) if head.multilabel or outputs == 1 else ()
        shapes = (head.weights.shape, targets.shape, weights.shape, offsets.shape)
        needed = ((outputs, self._dim), (len(rows), *each), (len(rows),), (len(rows), outputs))
        if shapes != needed:
            raise InputError(f"The head, targets, weights and offsets need the shapes {needed}, not {shapes}.")
        if not (np.isfinite(weights).all() and weights.sum() > 0 and weights.min() >= 0):
            raise InputError("Weights are finite and not negative, and some item needs one above zero.")
        random = np.random.default_rng(seed)
        order = np.concatenate([_draw(weights, random) for _ in range(epochs)])
        return Tuned(*self._trainer.fit(rows, targets, offsets, order, head, with_bias=self._has_bias))

    def vectors(self, rows: Sequence[int] | np.ndarray, tuned: Tuned | None = None) -> np.ndarray:
        """What enters the last layer for these items after a fit, or else in the model as it came."""
        if not len(rows):
            return np.empty((0, self._dim), np.float32)
        return self._trainer.vectors(np.asarray(rows, int), tuned.layers if tuned else {})


def _draw(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One epoch. Each item comes as often as its weight asks, rounded up or down, so equal weights are a shuffle."""
    points = (np.arange(len(weights)) + random.uniform()) / len(weights)
    drawn = np.searchsorted(np.cumsum(weights) / weights.sum(), points, side="right")
    return random.permutation(np.minimum(drawn, len(weights) - 1))
