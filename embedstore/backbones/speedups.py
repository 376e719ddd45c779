"""Rearrange an encoder so that a CPU computes the same values sooner."""

import copy
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from embedstore.backbones.layers import Encoder

Change = Callable[[Encoder, Tensor], None]  # to a copy of an encoder, with an example of its input


def twin(encoder: Encoder, swap: Callable[[Tensor], Tensor] = lambda tensor: tensor) -> Encoder:
    """A copy of the modules whose tensors are `swap` of the originals: by default, shared."""
    return copy.deepcopy(
        encoder, {id(tensor): swap(tensor) for tensor in chain(encoder.parameters(), encoder.buffers())}
    )


def for_cpu(encoder: Encoder, example: Tensor, shortcuts: Callable[[nn.Module], None] | None = None) -> Encoder:
    """The encoder after each of these changes in turn, but for any that would alter its output."""
    changes: list[Change] = [lambda copy, _: shortcuts(copy.model)] if shortcuts else []
    if example.ndim == 4 and any(isinstance(layer, nn.BatchNorm2d) for layer in encoder.modules()):
        changes += [_fold_batch_norms, _put_channels_last]
    expected = encoder(example) if changes else example
    for change in changes:
        # A model that calls `view` needs its channels first, and one that holds a lock cannot be copied.
        with suppress(RuntimeError, TypeError):
            changed = twin(encoder)
            change(changed, example)
            if torch.allclose(changed(example), expected, rtol=1e-3, atol=1e-4 * expected.abs().max()):
                encoder = changed
    return encoder


def precast(encoder: Encoder, half: torch.dtype) -> Encoder:
    """A copy for autocast, which would otherwise convert the weights of these layers again for every batch."""
    halved = twin(encoder)
    for layer in halved.modules():
        if type(layer) in (nn.Conv2d, nn.Linear) and isinstance(layer.weight, nn.Parameter):
            layer.weight = nn.Parameter(layer.weight.to(half), requires_grad=False)
    return halved


def largest_output(encoder: Encoder, example: Tensor) -> tuple[Tensor, int]:
    """The encoder's result, and the size in bytes of the largest output of any layer for one input."""
    sizes = [example.nbytes]

    def measure(layer: nn.Module, arguments: object, output: object) -> None:
        sizes.append(output.nbytes if isinstance(output, Tensor) else 0)

    with ExitStack() as hooks:
        for layer in encoder.modules():
            if not isinstance(layer, torch.jit.ScriptModule):  # those take no hooks
                hooks.enter_context(layer.register_forward_hook(measure))
        return encoder(example), max(sizes) // len(example)


def _is_plain_convolution(layer: nn.Module) -> bool:
    """Weights that are computed, as under weight normalisation, cannot be replaced."""
    return isinstance(layer, nn.Conv2d) and isinstance(layer.weight, nn.Parameter)


def _put_channels_last(encoder: Encoder, example: Tensor) -> None:
    encoder.memory_format = torch.channels_last
    for layer in encoder.modules():
        if _is_plain_convolution(layer):
            layer.weight = nn.Parameter(layer.weight.to(memory_format=torch.channels_last), requires_grad=False)


def _fold_batch_norms(encoder: Encoder, example: Tensor) -> None:
    names = {layer: name for name, layer in encoder.named_modules()}
    for convolution, norm in _normalised_convolutions(encoder, example):
        statistics = (norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias)
        convolution.weight, convolution.bias = nn.utils.fuse_conv_bn_weights(
            convolution.weight, convolution.bias, *statistics
        )
        encoder.set_submodule(names[norm], nn.Sequential(*norm.children()))  # timm's norms hold their activations


def _normalised_convolutions(encoder: Encoder, example: Tensor) -> Iterator[tuple[nn.Module, nn.Module]]:
    """Each convolution whose output goes straight into a batch norm, as a trial run shows."""
    latest: list[Any] = [None, None]
    pairs = {}
    read = {layer for layer in encoder.modules() if layer._forward_hooks}  # the encoder needs that layer itself

    def watch(layer: nn.Module, arguments: tuple[Tensor, ...], output: Tensor) -> None:
        if _is_plain_convolution(layer):
            latest[:] = layer, output
        elif arguments[0] is latest[1] and layer.running_mean is not None and layer not in read:
            pairs[latest[0]] = layer

    with ExitStack() as hooks:
        for layer in encoder.modules():
            if _is_plain_convolution(layer) or isinstance(layer, nn.BatchNorm2d):
                hooks.enter_context(layer.register_forward_hook(watch))
        encoder(example)
    yield from pairs.items()
