"""Scores each place of an input for a direction, from the last feature map that the model's vector depends on.

A cell's score is its inner product with the direction's gradient, summed over all cells (Grad-CAM). Where the model
ends in average pooling, the scores average exactly to the direction's feature. Where it ends in attention, a score is
what the model would make of that cell if it attended to nothing else, to first order.
"""

import math
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from embedstore.backbones.layers import Encoder, channel_axis, find_tensor
from embedstore.backbones.protocols import View
from embedstore.backbones.speedups import twin

_MOST_EXTRA_TOKENS = 8  # class and register tokens, which come before the patches
_STRETCHES = 10  # of a sound whose model has no frames to read

_outputs: ContextVar[list[tuple[nn.Module, Tensor]]] = ContextVar("outputs")


@dataclass(frozen=True)
class _Cells:
    """A layer's output, and how it lies on the picture."""

    output: Tensor
    channels: int  # the axis
    places: slice  # of its flattened positions
    grid: tuple[int, int]

    def scores(self, vector: Tensor, direction: Tensor) -> np.ndarray:
        (gradient,) = torch.autograd.grad(vector, self.output, direction[None], retain_graph=True)
        along = _rows(gradient, self.channels).sum(0)
        return (_rows(self.output.detach(), self.channels)[self.places] @ along).view(self.grid).cpu().numpy()


class FeatureMaps:
    """Works on its own copy of the modules, so that its hooks cost an ingest nothing."""

    def __init__(self, encoder: Encoder, device: torch.device, *, has_frames: bool) -> None:
        """`has_frames` says that a sound model's sequences run evenly through the time that its picture shows."""
        self._encoder, self._device, self._has_frames = twin(encoder), device, has_frames
        for layer in self._encoder.model.modules():
            if not isinstance(layer, torch.jit.ScriptModule):  # those take no hooks
                layer.register_forward_hook(_keep)

    def __call__(self, view: View, directions: np.ndarray) -> np.ndarray | None:
        """See `Locating.locate`."""
        along = torch.tensor(directions, dtype=torch.float32, device=self._device)
        if view.seconds is None or self._has_frames:
            with torch.enable_grad():
                vector, outputs = self._run(view, torch.tensor(view.input[None], requires_grad=True))
                cells = next(_feature_maps(vector, outputs, view), None) if vector.requires_grad else None
                if cells:
                    return np.stack([cells.scores(vector, direction) for direction in along])
        return None if view.seconds is None else self._by_stretches(view, along)

    def _run(self, view: View, inputs: Tensor) -> tuple[Tensor, list[tuple[nn.Module, Tensor]]]:
        outputs: list[tuple[nn.Module, Tensor]] = []
        token = _outputs.set(outputs)
        try:
            return self._encoder((view.restore(inputs) if view.restore else inputs.clone()).to(self._device)), outputs
        finally:
            _outputs.reset(token)

    def _by_stretches(self, view: View, directions: Tensor) -> np.ndarray:
        """Repeats each stretch of time until it fills the window, and scores that sound."""
        width = view.input.shape[2]
        stretches = np.array_split(np.arange(width), min(_STRETCHES, width))
        with torch.no_grad():
            repeated = (torch.tensor(view.input[None][..., np.resize(columns, width)]) for columns in stretches)
            vectors = torch.cat([self._run(view, inputs)[0] for inputs in repeated])
        return (directions @ vectors.T)[:, None].cpu().numpy()


def _keep(layer: nn.Module, arguments: object, output: object) -> None:
    tensor = find_tensor(output)
    if tensor is not None and tensor.requires_grad:
        _outputs.get().append((layer, tensor))


def _rows(values: Tensor, channels: int) -> Tensor:
    """A row for each position of a batch of one."""
    return values.movedim(channels, -1).flatten(0, -2)


def _feature_maps(vector: Tensor, outputs: list[tuple[nn.Module, Tensor]], view: View) -> Iterator[_Cells]:
    """The outputs that lie on the picture and that the vector draws on throughout, from the last backwards."""
    trial = torch.linspace(-1, 2, vector.shape[1], device=vector.device)[None]
    for position, (_, output) in reversed(list(enumerate(outputs))):
        if output.ndim not in (3, 4) or len(output) != 1:
            continue
        channels = channel_axis(tuple(output.shape), [layer for layer, _ in outputs[: position + 1]])
        (gradient,) = torch.autograd.grad(vector, output, trial, retain_graph=True, allow_unused=True)
        if gradient is None:
            continue
        rows = _rows(gradient, channels)
        used = rows.any(1)
        # After a transformer's last attention only the class token counts. The gradients of its keys sum to zero.
        if used.sum() <= 2 or rows.sum(0).norm() < 1e-3 * rows.norm():
            continue
        layout = _layout(output.movedim(channels, -1).shape[1:-1], used, view)
        if layout:
            yield _Cells(output, channels, *layout)


def _layout(sizes: tuple[int, ...], used: Tensor, view: View) -> tuple[slice, tuple[int, int]] | None:
    """Which positions cover the picture, and in what grid."""
    if view.seconds:
        frames = int(used.nonzero().max()) + 1  # those after it are padding
        return (slice(frames), (1, frames)) if len(sizes) == 1 else None
    aspect = view.input.shape[2] / view.input.shape[1]
    if len(sizes) == 2:
        (height, width), extra = sizes, 0
        if used.view(sizes).any(1).sum() == 1:  # the attention weights of a class token
            return None
    else:
        height = math.isqrt(int(sizes[0] / aspect + 1e-6))
        width = round(height * aspect)
        extra = sizes[0] - height * width
    fits = height > 0 and abs(height * aspect - width) <= max(1, aspect) and 0 <= extra <= _MOST_EXTRA_TOKENS
    return (slice(extra, None), (height, width)) if fits else None
