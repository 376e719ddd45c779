"""Read a checkpoint without running anything in it."""

import argparse
import pickle
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from embedstore import feedback
from embedstore.backbones.hub import summary
from embedstore.errors import BackboneError

State = dict[str, Tensor]

_AVERAGED = ("state_dict_ema", "model_ema")
_PLAIN = ("state_dict", "model_state_dict", "model", "net")
_SAVE_ALONE = "torch.save(model.state_dict(), path)"


class _Ignored:
    """Stands in for whatever else a training script saved: its paths, NumPy scores and the like."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


@dataclass(frozen=True)
class Checkpoint:
    """A safetensors or torch file of weights."""

    path: Path
    averaged: bool = True  # prefer the moving average of the weights where the file has one, as timm's loader does

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> State:
        """The tensors to load into the model."""
        saved = self.contents()
        entries = self._entries(saved)
        if len(entries) > 1 and entries[0] in _AVERAGED and entries[-1] in _PLAIN:
            feedback.warn(
                f"{self} holds two sets of weights. The averaged ones, {entries[0]!r}, are used. "
                f"To use {entries[-1]!r}, save that entry as a file of its own."
            )
        return {key: value for key, value in self.weights_in(saved).items() if isinstance(value, Tensor)}

    def contents(self, place: Callable[[Any, str], Any] | str = "cpu") -> Any:
        """All that the file holds, with a stand-in for each of `foreign_classes`. `place` is torch's `map_location`."""
        if not self.path.is_file():
            raise BackboneError(f"There is no checkpoint file {self}. Name a .safetensors, .pt or .pth file.")
        try:
            if self.path.suffix == ".safetensors":
                return load_file(self.path)
            stand_ins = [(_Ignored, name) for name in self.foreign_classes()]
            with torch.serialization.safe_globals([argparse.Namespace, *stand_ins]):
                return torch.load(self.path, map_location=place, weights_only=True)
        except pickle.UnpicklingError as error:
            raise BackboneError(
                f"The checkpoint {self} is not plain tensors, and unpickling other objects could run code. "
                f"Save the weights alone: {_SAVE_ALONE}."
            ) from error
        except Exception as error:
            raise BackboneError(f"Cannot read the checkpoint {self} ({summary(error)}). Save it again.") from error

    def foreign_classes(self) -> set[str]:
        """The classes and functions that the file names, and that are not safe to call."""
        if self.path.suffix == ".safetensors" or not zipfile.is_zipfile(self.path):
            return set()
        return set(torch.serialization.get_unsafe_globals_in_checkpoint(self.path)) - {"argparse.Namespace"}

    def weights_in(self, saved: Any) -> Any:
        """The mapping within the file's contents that holds the weights to use."""
        entries = self._entries(saved)
        state = saved[entries[0]] if entries else saved
        if isinstance(state, Mapping) and any(isinstance(value, Tensor) for value in state.values()):
            return state
        raise BackboneError(f"The checkpoint {self} holds no named weights. Save them alone: {_SAVE_ALONE}.")

    def _entries(self, saved: Any) -> list[str]:
        names = (*_AVERAGED, *_PLAIN) if self.averaged else (*_PLAIN, *_AVERAGED)
        return [name for name in names if isinstance(saved, Mapping) and isinstance(saved.get(name), Mapping)]
