"""Turn a whole model into an encoder: read its vectors at a layer, and find its classifier head."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.network import Call, Network
from embedstore.core.records import Head
from embedstore.errors import BackboneError, not_found
from embedstore.spelling import option

# Hooks belong to the model, which threads share; what they see belongs to one call.
_seen: ContextVar[list[Tensor] | None] = ContextVar("seen", default=None)
SQUASHES: dict[str, Callable[[Tensor], Tensor]] = {
    "none": lambda logits: logits,
    "sigmoid": torch.sigmoid,
    "softmax": lambda logits: logits.softmax(1),
    "log_softmax": lambda logits: logits.log_softmax(1),
}


class Encoder(nn.Module):
    """From a batch of inputs to a batch of vectors."""

    def __init__(self, model: nn.Module, call: Call, *, hooked: int, channel_axis: int) -> None:
        """`hooked` is the number of hooks whose tensors, side by side, take the place of the model's output."""
        super().__init__()
        self.model, self.call, self.hooked, self.channel_axis = model, call, hooked, channel_axis
        self.memory_format = torch.contiguous_format
        self.masked = False  # see `Network`

    def forward(self, inputs: Tensor) -> Tensor:
        seen: list[Tensor] = []
        token = _seen.set(seen)
        try:
            output = self.call(self.model, inputs.contiguous(memory_format=self.memory_format))
        finally:
            _seen.reset(token)
        values = torch.cat(seen[-self.hooked :], -1) if self.hooked else _first_tensor(output)
        if values.ndim <= 2:
            return values.reshape(inputs.shape[0], -1)  # a model that calls `squeeze` drops a batch axis of one
        values = values.movedim(self.channel_axis, 1).flatten(2)  # the last axis is positions, tokens or frames
        if not self.masked:
            return values.mean(2)
        real = inputs[:, -1:, :: inputs.shape[2] // values.shape[2]]
        return (values * real).sum(2) / real.sum(2)


@dataclass(frozen=True)
class _Step:
    """One call of a layer during a trial run."""

    name: str
    layer: nn.Module
    shape: tuple[int, ...]  # of its output


@dataclass(frozen=True)
class LastLayer:
    """The layer that turns a model's vectors into its outputs. A distilled model averages two, each on its half."""

    names: tuple[str, ...]
    head: Head


def build_encoder(network: Network, layer: str | None, inputs: Tensor) -> tuple[Encoder, LastLayer | None]:
    """The encoder, and the model's head if it turns those vectors into the model's own outputs on `inputs`."""
    model, call = network.model, network.logits or network.features
    assert call is not None
    if not (layer or network.logits):
        return Encoder(model, call, hooked=0, channel_axis=1), None
    steps, outputs = _trace(model, call, inputs)
    last = _last_linears(steps)[-1:] if network.logits else []
    if layer:
        encoder = _read_layer(model, call, layer, steps, len(inputs))
    elif network.features:
        encoder = Encoder(model, network.features, hooked=0, channel_axis=1)
    else:
        return _read_head(model, call, steps, inputs, outputs) or (_read_output(model, call, steps, outputs), None)
    return encoder, _as_head(last, encoder(inputs), outputs) if last else None


def head_encoder(model: nn.Module, call: Call, inputs: Tensor) -> tuple[Encoder, LastLayer] | None:
    """The encoder of what enters the model's head, if it has one."""
    steps, outputs = _trace(model, call, inputs)
    return _read_head(model, call, steps, inputs, outputs)


def remove_hooks(model: nn.Module) -> None:
    """Those that `head_encoder` left on it."""
    for layer in model.modules():
        for key in [key for key, hook in layer._forward_pre_hooks.items() if hook is _keep_input]:
            del layer._forward_pre_hooks[key]


def _read_head(
    model: nn.Module, call: Call, steps: list[_Step], inputs: Tensor, outputs: Tensor
) -> tuple[Encoder, LastLayer] | None:
    tried = (_read_inputs(model, call, _last_linears(steps)[-count:], inputs, outputs) for count in (1, 2))
    return next(filter(None, tried), None)


def _read_inputs(
    model: nn.Module, call: Call, last: list[_Step], inputs: Tensor, outputs: Tensor
) -> tuple[Encoder, LastLayer] | None:
    """The encoder of these layers' inputs, if they are the model's head."""
    if not last or len({step.shape for step in last}) > 1 or (len(last) > 1 and len(last[0].shape) != 2):
        return None
    hooks = [step.layer.register_forward_pre_hook(_keep_input) for step in last]
    encoder = Encoder(model, call, hooked=len(last), channel_axis=-1 if isinstance(last[0].layer, nn.Linear) else 1)
    if head := _as_head(last, encoder(inputs), outputs):
        return encoder, head
    for hook in hooks:
        hook.remove()
    return None


def _read_layer(model: nn.Module, call: Call, name: str, steps: list[_Step], count: int) -> Encoder:
    positions = {step.name: position for position, step in enumerate(steps)}
    if name not in positions:
        raise not_found("layer", name, positions)
    step = steps[positions[name]]
    if len(step.shape) < 2 or step.shape[0] != count:
        raise BackboneError(f"The layer {name!r} does not give one output for each input. Name another layer.")
    step.layer.register_forward_hook(_keep_output)
    earlier = [one.layer for one in steps[: positions[name] + 1]]
    return Encoder(model, call, hooked=1, channel_axis=channel_axis(step.shape, earlier))


def _read_output(model: nn.Module, call: Call, steps: list[_Step], outputs: Tensor) -> Encoder:
    feedback.warn(
        f"The model ends in no linear head, so its outputs are the vectors. {option('layer')} reads another layer."
    )
    axis = channel_axis(tuple(outputs.shape), [step.layer for step in steps])
    return Encoder(model, call, hooked=0, channel_axis=axis)


def _trace(model: nn.Module, call: Call, inputs: Tensor) -> tuple[list[_Step], Tensor]:
    """The layers in the order in which they finish, and the model's output."""
    names = {layer: name for name, layer in model.named_modules() if name}
    steps = []

    def record(layer: nn.Module, arguments: Any, output: Any) -> None:
        if (tensor := find_tensor(output)) is not None:
            steps.append(_Step(names[layer], layer, tuple(tensor.shape)))

    with ExitStack() as hooks:
        for layer in names:
            if not isinstance(layer, torch.jit.ScriptModule):  # those take no hooks
                hooks.enter_context(layer.register_forward_hook(record))
        return steps, _first_tensor(call(model, inputs))


def _last_linears(steps: list[_Step]) -> list[_Step]:
    """The linear layers and pointwise convolutions that come after every wider convolution."""
    weighted = [step for step in steps if isinstance(step.layer, nn.Linear | nn.Conv2d)]
    return list(takewhile(lambda step: step.layer.weight.shape[2:].numel() == 1, reversed(weighted)))[::-1]


def _as_head(last: list[_Step], vectors: Tensor, outputs: Tensor) -> LastLayer | None:
    layers = [step.layer for step in last]
    rounding = 4 * torch.finfo(vectors.dtype).eps  # which only counts in half precision
    vectors, outputs = _plain(vectors), _plain(outputs)
    weights = torch.cat([_plain(layer.weight).flatten(1) for layer in layers], 1) / len(layers)
    bias = sum((_plain(layer.bias) for layer in layers if layer.bias is not None), torch.zeros(len(weights)))
    bias = bias / len(layers)
    if weights.shape[1] != vectors.shape[1] or outputs.numel() != len(vectors) * len(weights):
        return None
    logits, allowed = vectors @ weights.T + bias, max(1e-4, rounding) * outputs.abs().max()
    for name, squash in SQUASHES.items():
        if torch.allclose(squash(logits), outputs.reshape(logits.shape), rtol=1e-3, atol=allowed):
            head = Head(weights.numpy(), bias.numpy(), multilabel=name == "sigmoid" and len(bias) > 1)
            return LastLayer(tuple(step.name for step in last), head)
    return None


def _plain(values: Tensor) -> Tensor:
    return values.detach().float().cpu()


def channel_axis(shape: tuple[int, ...], earlier: list[nn.Module]) -> int:
    """Channels come first in most maps and last in most sequences. The latest layer with weights knows their number."""
    usual, other = (-1, 1) if len(shape) == 3 else (1, -1)
    for layer in reversed(earlier):
        weight = getattr(layer, "weight", None)
        if isinstance(weight, Tensor) and weight.ndim:
            return other if shape[other] == len(weight) != shape[usual] else usual
    return usual


def _keep_input(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
    if (seen := _seen.get()) is not None:
        seen.append(arguments[0])


def _keep_output(layer: nn.Module, arguments: Any, output: Any) -> None:
    if (seen := _seen.get()) is not None:
        seen[:] = [_first_tensor(output).clone()]  # the next layer may work in place


def find_tensor(output: Any) -> Tensor | None:
    if isinstance(output, Mapping):
        output = output.get("logits", list(output.values()))
    if isinstance(output, tuple | list):
        return next((tensor for part in output if (tensor := find_tensor(part)) is not None), None)
    return output if isinstance(output, Tensor) else None


def _first_tensor(output: Any) -> Tensor:
    if (tensor := find_tensor(output)) is None:
        raise BackboneError(f"The model returned a {type(output).__name__}. Make it return a tensor.")
    return tensor
