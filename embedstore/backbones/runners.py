"""Run an encoder on stacked inputs, on the best device."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.hub import summary
from embedstore.backbones.network import Frontend
from embedstore.errors import BackboneError

_CPU_BATCH = 4  # larger batches fall out of the cache
_ACCELERATOR_BATCH = 128


class Runner(Protocol):
    batch_size: int

    def __call__(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        """A float32 row for each piece. All have one shape."""


def choose_device(wanted: str | None) -> torch.device:
    """The device that was asked for, or else CUDA, then MPS, then the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, number = (present[0] if wanted in (None, "auto") else str(wanted)).partition(":")
    if not (number or "0").isdecimal() or int(number or 0) >= counts.get(kind, 0):
        raise BackboneError(f"This machine has no device {wanted!r}. Use --device {' or '.join(present)}.")
    return torch.device(f"{kind}:{number}" if number else kind)


def stack(pieces: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack(pieces))


class TorchRunner:
    """Runs the encoder with torch, and halves its batch whenever the device's memory runs out."""

    def __init__(self, encoder: nn.Module, frontend: Frontend, device: torch.device, *, half: bool = False) -> None:
        self._encoder, self._frontend, self._device, self._half = encoder, frontend, device, half
        self.batch_size = _CPU_BATCH if device.type == "cpu" else _ACCELERATOR_BATCH

    def __call__(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        vectors, done = [], 0
        while done < len(pieces):
            batch = pieces[done : done + self.batch_size]
            try:
                vectors.append(self._run(batch))
                done += len(batch)
            except RuntimeError as error:
                if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                    raise
                self._back_off(len(batch), error)
        return np.concatenate(vectors)

    def _run(self, pieces: Sequence[np.ndarray]) -> np.ndarray:
        batch, cuda = stack(pieces), self._device.type == "cuda"
        batch = (batch.pin_memory() if cuda else batch).to(self._device, non_blocking=cuda)
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, enabled=self._half):
            return self._encoder(self._frontend.to_input(batch)).float().cpu().numpy()

    def _back_off(self, failed_size: int, error: RuntimeError) -> None:
        if failed_size == 1:
            raise BackboneError(
                f"One input does not fit in the memory of {self._device} ({summary(error)}). Free some, or use "
                "--device cpu."
            ) from error
        self.batch_size = min(self.batch_size, failed_size // 2)
        feedback.note(f"The memory of {self._device} ran out; going on with batches of {self.batch_size}.")
