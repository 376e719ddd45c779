"""Where a model runs, and what each kind of device needs to run it well."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from threading import Barrier, Lock, RLock
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from embedstore.errors import BackboneError

_LINEAR_WORTH_ROUTING = 100_000  # weights; below this, oneDNN's set-up costs more than it saves
_accelerator = RLock()
_starting = Lock()


def choose_device(wanted: str | None) -> torch.device:
    """The device that was asked for, or else CUDA, then MPS, then the CPU."""
    cuda = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cuda, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, number = (present[0] if wanted in (None, "auto") else str(wanted)).partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= counts.get(kind, 0):
        raise BackboneError(f"This machine has no device {wanted!r}. Use --device {' or '.join(present)}.")
    return torch.device(f"{kind}:{number}" if number else kind)


def taking_turns(device: torch.device) -> AbstractContextManager[Any]:
    """Threads share a CPU freely. On an accelerator their batches would add up in memory, and MPS would crash."""
    return nullcontext() if device.type == "cpu" else _accelerator


def single_core_threads(count: int) -> ThreadPoolExecutor:
    """The process's pool of threads in which torch uses one core each."""
    with _starting:
        return _start_threads(count, os.getpid())  # a forked process has none of its parent's threads


@cache
def _start_threads(count: int, process: int) -> ThreadPoolExecutor:
    pool, all_started = ThreadPoolExecutor(count, "embedstore-model"), Barrier(count)
    usual = torch.get_num_threads()

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call applies the default, which would undo the next line later
        torch.set_num_threads(1)
        all_started.wait()

    list(pool.map(use_one_core, range(count)))
    torch.set_num_threads(usual)  # the setting belongs to a thread, but the latest is also the default for new ones
    return pool


class _OneDnnLinear(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function is nn.functional.linear and len(arguments) == 3:
            inputs, weight, bias = arguments
            plain = inputs.dtype == weight.dtype == torch.float32 and inputs.ndim > 1 and not inputs.is_nested
            if plain and weight.numel() >= _LINEAR_WORTH_ROUTING:
                return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return function(*arguments, **(options or {}))


def fast_linear_layers(device: torch.device) -> AbstractContextManager[Any]:
    """Send this thread's linear layers to oneDNN, for inference only.

    Torch sends them to MKL, which leaves AVX-512 unused on AMD processors and so runs at half the speed.
    """
    wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    usable = wide and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    return _OneDnnLinear() if usable else nullcontext()
