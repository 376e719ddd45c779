"""Run an encoder on prepared arrays, on the best device."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from threading import Barrier

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.network import Frontend
from embedstore.backbones.speedups import fast_linear_layers
from embedstore.errors import BackboneError

Step = Callable[[Sequence[np.ndarray]], np.ndarray]  # a float32 row for each of some arrays of one shape

_CORE_BATCH = 4  # more falls out of a core's cache
_BATCHES_PER_CORE = 4  # in one call, so that the cores seldom wait for the slowest
_ACCELERATOR_BATCH = 128


def choose_device(wanted: str | None) -> torch.device:
    """The device that was asked for, or else CUDA, then MPS, then the CPU."""
    cuda = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cuda, "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, number = (present[0] if wanted in (None, "auto") else str(wanted)).partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= counts.get(kind, 0):
        raise BackboneError(f"This machine has no device {wanted!r}. Use --device {' or '.join(present)}.")
    return torch.device(f"{kind}:{number}" if number else kind)


def stack(pieces: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(pieces))


def torch_step(encoder: nn.Module, frontend: Frontend, device: torch.device, *, half: bool = False) -> Step:
    cuda = device.type == "cuda"

    def step(pieces: Sequence[np.ndarray]) -> np.ndarray:
        batch = (stack(pieces).pin_memory() if cuda else stack(pieces)).to(device, non_blocking=cuda)
        # Autocast keeps sums and norms in float32, where they cannot overflow.
        with torch.inference_mode(), torch.autocast(device.type, torch.float16, half), fast_linear_layers(device):
            return encoder(frontend.to_input(batch)).float().cpu().numpy()

    return step


class Runner:
    """Feeds a step with batches, and halves them whenever the device's memory runs out.

    On a CPU each core takes small batches of its own. That beats sharing every layer among the cores, which then
    wait for one another whenever a decoder takes one of them.
    """

    def __init__(self, step: Step, device: torch.device) -> None:
        self._step, self._device = step, device
        on_cpu = device.type == "cpu"
        self._cores = torch.get_num_threads() if on_cpu else 1
        self._largest = _CORE_BATCH if on_cpu else _ACCELERATOR_BATCH
        self.batch_size = self._largest * self._cores * (_BATCHES_PER_CORE if on_cpu else 1)

    def __call__(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        while True:
            size = min(self._largest, math.ceil(len(pieces) / self._cores))
            try:
                return self._run(pieces, size)
            except RuntimeError as error:
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                    raise
                if size == 1:
                    raise BackboneError(
                        f"One input does not fit in the memory of {self._device}. Free some, or use another --device."
                    ) from error
            self._largest = size // 2
            feedback.note(f"The memory of {self._device} ran out; going on with batches of {self._largest}.")

    def _run(self, pieces: Sequence[np.ndarray], size: int) -> np.ndarray:
        # Nothing is padded to fit its neighbours, so no vector depends on its batch.
        runs = [list(alike) for _, alike in groupby(pieces, key=np.shape)]
        batches = [run[start : start + size] for run in runs for start in range(0, len(run), size)]
        spread = self._cores > 1 and 2 * len(batches) > self._cores
        apply = _workers(self._cores, os.getpid()).map if spread else map
        return np.concatenate(list(apply(self._step, batches)))


@cache
def _workers(count: int, process: int) -> ThreadPoolExecutor:
    """Threads in which torch uses one core each. A forked process needs its own."""
    pool, all_started = ThreadPoolExecutor(count, "embedstore-model"), Barrier(count)
    usual = torch.get_num_threads()

    def use_one_core(_: int) -> None:
        torch.get_num_threads()  # a thread's first call applies the default, which would undo the next line later
        torch.set_num_threads(1)
        all_started.wait()

    list(pool.map(use_one_core, range(count)))
    torch.set_num_threads(usual)  # the setting belongs to a thread, but the latest is also the default for new ones
    return pool
