"""Where a model runs, and what each kind of device needs to run it well."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from threading import Barrier, Lock, RLock
from typing import Any

import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.hub import summary
from embedstore.backbones.onednn import OneDnnLinear, Packed, onednn_is_faster
from embedstore.errors import BackboneError
from embedstore.spelling import option

_DEVICE_TOLERANCE = 0.01  # relative error; rounding gives about a thousandth of it
_NVIDIA_CARDS = Path("/proc/driver/nvidia/gpus")
_accelerator = RLock()
_starting = Lock()


def choose_device(wanted: str | None) -> torch.device:
    """The device that was asked for, or else CUDA, then MPS, then the CPU."""
    cuda = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cuda, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, number = (present[0] if wanted in (None, "auto") else str(wanted)).partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= counts.get(kind, 0):
        choices = " or ".join(option("device", kind) for kind in present)
        raise BackboneError(f"This machine has no device {wanted!r}. Use {choices}.{_unused_gpu()}")
    if wanted in (None, "auto") and kind == "cpu" and _unused_gpu():
        feedback.warn(f"Running on the CPU.{_unused_gpu()}")
    return torch.device(f"{kind}:{number}" if number else kind)


def _unused_gpu() -> str:
    """A sentence for a machine that has an NVIDIA card which torch does not see, unless the user has hidden it."""
    if torch.cuda.is_available() or "CUDA_VISIBLE_DEVICES" in os.environ or not any(_NVIDIA_CARDS.glob("*")):
        return ""
    build = f"is built for CUDA {torch.version.cuda}" if torch.version.cuda else "is built without CUDA"
    return f" This machine has an NVIDIA GPU, but torch {build} and cannot use it. Install a build for its driver."


def place(model: nn.Module, device: torch.device, example: Tensor, expected: Tensor, *, chosen: bool) -> torch.device:
    """Move a model to the device and try one batch there. Returns where it is: the CPU if a default device fails."""
    if device.type == "cpu":
        return device
    try:
        with taking_turns(device), torch.no_grad(), exact_float32(device):
            made = model.to(device)(example.to(device)).float().cpu()
        if (made - expected).norm() <= _DEVICE_TOLERANCE * expected.norm():
            return device
        fault = "it gives other vectors than the CPU"
    except Exception as error:  # a card that the torch build lacks kernels for fails in many ways
        fault = summary(error)
    if chosen:
        raise BackboneError(
            f"The model does not run on {device} ({fault}). Install a torch build for it, or use "
            f"{option('device', 'cpu')}."
        )
    feedback.warn(f"The model does not run on {device} ({fault}), so it runs on the CPU.")
    model.cpu()
    return torch.device("cpu")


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


def exact_float32(device: torch.device, packed: Packed | None = None) -> AbstractContextManager[Any]:
    """Run this thread's inference in true float32, as fast as the device can. On CUDA, hold `taking_turns` first."""
    if device.type == "cuda":
        return _without_tf32()
    return OneDnnLinear(packed) if device.type == "cpu" and onednn_is_faster() else nullcontext()


@contextmanager
def _without_tf32() -> Iterator[None]:
    """CUDA's convolutions keep 10 bits of each number by default, so a space would depend on the device."""
    owners = [torch.backends.cuda.matmul, getattr(torch.backends.cudnn, "conv", torch.backends.cudnn)]
    name, exact = ("fp32_precision", "ieee") if hasattr(torch.backends.cudnn, "conv") else ("allow_tf32", False)
    usual = [getattr(owner, name) for owner in owners]
    try:
        for owner in owners:
            setattr(owner, name, exact)
        yield
    finally:
        for owner, value in zip(owners, usual, strict=True):
            setattr(owner, name, value)
