"""A copy of a user's module that shares no state with it, and a name for what it computes."""

import copy
import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any

import torch
from torch import Tensor, nn

from embedstore.errors import BackboneError

_PLAIN = (bool, int, float, str, type(None))
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def own_copy(module: nn.Module) -> nn.Module:
    """What cannot be copied, such as a logger's open file, is no part of the model, and is shared."""
    try:
        return copy.deepcopy(module)
    except Exception:  # each kind of handle refuses in its own way
        layers = {id(layer): layer for layer in module.modules()}
        held = [value for layer in layers.values() for name, value in vars(layer).items() if name != "_modules"]
        kept = {id(value): _stand_in(value) for value in held if not _can_be_copied(value, layers)}
    return copy.deepcopy(module, kept)


def _can_be_copied(value: Any, layers: dict[int, nn.Module]) -> bool:
    try:
        copy.deepcopy(value, dict(layers))
    except Exception:
        return False
    return True


def _stand_in(value: Any) -> Any:
    """A tensor that was computed with gradients refuses to be copied, also as the last activation in a dict."""
    if type(value) in (dict, list):
        return copy.copy(value)
    return value.detach().clone() if isinstance(value, Tensor) else value


@contextmanager
def never_running(original: nn.Module) -> Iterator[None]:
    """A copy whose code closes over the original would run that, in training mode, and move its statistics."""

    def refuse(layer: nn.Module, arguments: Any) -> None:
        raise BackboneError(
            "A copy of the module still calls the layers of the original. Call its eval(), and give it as a function: "
            "lambda batch: model(batch)."
        )

    with ExitStack() as hooks:
        for layer in original.modules():
            if not isinstance(layer, torch.jit.ScriptModule) and not list(layer.children()):
                hooks.enter_context(layer.register_forward_pre_hook(refuse))
        yield


def identity(module: nn.Module, without: Collection[str], probe: Tensor) -> str:
    """Changes with any bit of a weight outside the layers `without`, any plain setting, any code, or the probe.

    `probe` is what the module made of a fixed input. It shows what the rest cannot, such as a global or a hook.
    """
    running = hashlib.sha256()

    def add(values: Tensor) -> None:
        values = values.detach().cpu()
        values = values.dequantize() if values.is_quantized else values.to_dense()
        running.update(f"{values.dtype} {tuple(values.shape)}".encode())
        running.update(values.contiguous().reshape(-1).view(torch.uint8).numpy())

    for name, layer in module.named_modules():
        if name in without or type(layer).__module__.startswith("torchmetrics"):  # whose totals change no answer
            continue
        settings = {key: value for key, value in vars(layer).items() if _is_plain(value) and not key.startswith("_")}
        code = getattr(getattr(type(layer), "forward", None), "__code__", None)
        running.update(repr([name, type(layer).__name__, settings, _spelt(code)]).encode())
        for values in (*layer.parameters(recurse=False), *layer.buffers(recurse=False), *vars(layer).values()):
            if isinstance(values, Tensor):
                add(values)
    add((probe.float() / probe.float().abs().max().clamp(1e-30)).half())  # devices round differently from run to run
    running.update(f"{probe.float().norm():.4g}".encode())
    return running.hexdigest()[:16]


def _is_plain(value: Any) -> bool:
    return isinstance(value, _PLAIN) or (isinstance(value, tuple | list) and all(map(_is_plain, value)))


def _spelt(code: Any) -> Any:
    if not isinstance(code, CodeType):
        return sorted(map(repr, code)) if isinstance(code, frozenset) else _ADDRESS.sub("", repr(code))
    return [code.co_code, code.co_names, list(map(_spelt, code.co_consts))]
