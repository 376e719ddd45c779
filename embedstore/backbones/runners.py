"""Run an encoder on prepared arrays, a batch at a time."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.devices import exact_float32, single_core_threads, taking_turns
from embedstore.backbones.network import Frontend
from embedstore.backbones.onednn import Packed
from embedstore.errors import BackboneError
from embedstore.spelling import option

Step = Callable[[Sequence[np.ndarray]], np.ndarray]  # a float32 row for each of some arrays of one shape

# A core's batch must be large enough to repay reading the weights, and small enough for a layer to stay in its cache.
_CORE_BATCH, _LARGEST_CORE_BATCH, _CORE_BATCH_BYTES = 4, 16, 10 * 2**20
_MOST_ON_CPU = 32  # for one caller; an ingest has many
_ACCELERATOR_BATCH = 128


def stack(pieces: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(pieces))


def example_batch(frontend: Frontend) -> Tensor:
    """A batch of two inputs, or of one where the preprocessing leaves their shapes unequal."""
    first, second = (next(frontend.pieces(frontend.prepare(media)))[0] for media in frontend.probes()[:2])
    return frontend.to_input(stack([first, second] if first.shape == second.shape else [first])).contiguous()


def torch_step(encoder: nn.Module, frontend: Frontend, device: torch.device, half: torch.dtype | None = None) -> Step:
    cuda = device.type == "cuda"
    packed: Packed = {}

    def step(pieces: Sequence[np.ndarray]) -> np.ndarray:
        batch = stack(pieces).pin_memory() if cuda else stack(pieces)
        # Autocast keeps sums and norms in float32, where they cannot overflow.
        precision = torch.autocast(device.type, half) if half else exact_float32(device, packed)
        with taking_turns(device), torch.inference_mode(), precision:
            return encoder(frontend.to_input(batch.to(device, non_blocking=cuda))).float().cpu().numpy()

    return step


class Runner:
    """Feeds a step with batches, and halves them whenever the device's memory runs out.

    On a CPU each core takes small batches of its own. That beats sharing every layer among the cores, which then
    wait for one another whenever a decoder takes one of them.
    """

    def __init__(self, step: Step, device: torch.device, layer_bytes: int = _CORE_BATCH_BYTES) -> None:
        """`layer_bytes` is the size of the model's largest layer for one input."""
        self._step, self._device = step, device
        on_cpu = device.type == "cpu"
        self._cores = torch.get_num_threads() if on_cpu else 1
        core_batch = min(max(_CORE_BATCH, _CORE_BATCH_BYTES // layer_bytes), _LARGEST_CORE_BATCH)
        self._largest = core_batch if on_cpu else _ACCELERATOR_BATCH
        self._first_caller = Lock()
        self.batch_size = min(core_batch * self._cores, _MOST_ON_CPU) if on_cpu else _ACCELERATOR_BATCH

    def __call__(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        alone = self._first_caller.acquire(blocking=False)
        try:
            return self._backing_off(pieces, alone)
        finally:
            if alone:
                self._first_caller.release()

    def _backing_off(self, pieces: Sequence[np.ndarray], alone: bool) -> np.ndarray:
        while True:
            size = min(self._largest, math.ceil(len(pieces) / (self._cores if alone else 1)))
            try:
                return self._run(pieces, size, alone)
            except RuntimeError as error:
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                    raise
                if size == 1:
                    raise BackboneError(
                        f"One input does not fit in the memory of {self._device}. Free some, or choose another "
                        f"{option('device')}."
                    ) from error
            self._largest = min(self._largest, size // 2)
            feedback.note(f"The memory of {self._device} ran out; going on with batches of {self._largest}.")

    def _run(self, pieces: Sequence[np.ndarray], size: int, alone: bool) -> np.ndarray:
        # Nothing is padded to fit its neighbours, so no vector depends on its batch.
        runs = [list(alike) for _, alike in groupby(pieces, key=np.shape)]
        batches = [run[start : start + size] for run in runs for start in range(0, len(run), size)]
        if self._cores == 1 or (alone and len(pieces) == 1):  # one query is answered soonest by all cores together
            return np.concatenate([self._step(batch) for batch in batches])
        return np.concatenate(list(single_core_threads(self._cores).map(self._step, batches)))
