"""Read a checkpoint without running anything in it: its weights, and what it says of how they were trained."""

import argparse
import json
import pickle
import re
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from embedstore import feedback
from embedstore.backbones.hub import summary
from embedstore.core.classes import NAMES_KEYS, names_in_order
from embedstore.core.preprocessing import Preprocessing
from embedstore.errors import BackboneError, InputError

State = dict[str, Tensor]

_AVERAGED = ("state_dict_ema", "model_ema")
_PLAIN = ("state_dict", "model_state_dict", "model", "net")
_SAVE_ALONE = "torch.save(model.state_dict(), path)"
# Where timm, torchvision's scripts, Lightning and others keep their settings. Later ones override earlier ones.
_SECTIONS = ("pretrained_cfg", "meta", "cfg", "config", "hparams", "hyper_parameters", "args", "data_config")
_PREPROCESSING_KEYS = {
    **dict.fromkeys(("input_size", "img_size", "image_size", "val_crop_size"), "size"),
    "val_resize_size": "resize",
    **dict.fromkeys(("mean", "image_mean"), "mean"),
    **dict.fromkeys(("std", "image_std"), "std"),
}


class _Ignored:
    """Stands in for whatever else a training script saved: its paths, NumPy scores and the like."""

    def __init__(self, *arguments: object) -> None:
        self.fields: object = None

    def __setstate__(self, state: object) -> None:
        self.fields = state


def _stand_in(name: str) -> type:
    """The restricted unpickler fills only plain containers, so a `defaultdict` or a `deque` must become one."""
    if name == "collections.deque":
        return type("Queue", (), {"__new__": lambda *_: []})
    if re.search(r"(dict|munch|bunch|cfgnode)$", name, re.IGNORECASE):
        return type("Entries", (), {"__new__": lambda *_: OrderedDict()})
    return _Ignored


@dataclass(frozen=True)
class Checkpoint:
    """A safetensors or torch file of weights."""

    path: Path
    averaged: bool = True  # prefer the moving average of the weights where the file has one, as timm's loader does

    def __str__(self) -> str:
        return str(self.path)

    @property
    def is_safetensors(self) -> bool:
        return self.path.suffix == ".safetensors"

    def read(self) -> State:
        """The tensors to load into the model."""
        entries = self._entries(self._saved)
        if len(entries) > 1 and entries[0] in _AVERAGED and entries[-1] in _PLAIN:
            feedback.warn(
                f"{self} holds two sets of weights. The averaged ones, {entries[0]!r}, are used. "
                f"To use {entries[-1]!r}, save that entry as a file of its own."
            )
        return {key: value for key, value in self.weights_in(self._saved)[0].items() if isinstance(value, Tensor)}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What the training script saved beside the weights, by name."""
        top = {key: _parsed(text) for key, text in self.metadata().items()} or self._saved
        sections = [*(_fields(_fields(top).get(name)) for name in _SECTIONS), _fields(top)]
        return {
            key: value.flatten().tolist() if isinstance(value, Tensor) else value
            for section in sections
            for key, value in section.items()
            if not (value is None or isinstance(value, _Ignored) or (isinstance(value, Tensor) and value.numel() != 3))
        }

    def preprocessing(self) -> Preprocessing:
        found = {name: value for key, value in self.settings.items() if (name := _PREPROCESSING_KEYS.get(key))}
        size = found.get("size")
        if isinstance(size, list | tuple) and len(size) == 3:
            found["size"] = size[1:] if size[0] in (1, 3) else size[:2]  # without the channels
        # A bare number may be the mean of some score, and a mean that cannot be used takes its deviation along.
        scaling = {name: value for name in ("mean", "std") if isinstance(value := found.pop(name, None), list | tuple)}
        said = Preprocessing()
        for settings in (*({name: value} for name, value in found.items()), scaling):
            with suppress(InputError):  # a script may mean something else by the same word
                said |= Preprocessing.of(**settings)
        return said

    def classes(self) -> list[str] | None:
        return next(filter(None, (names_in_order(self.settings.get(key)) for key in NAMES_KEYS)), None)

    def metadata(self) -> dict[str, str]:
        """The header of a safetensors file."""
        if not (self.is_safetensors and self._saved):
            return {}
        with safe_open(self.path, "pt") as file:
            return file.metadata() or {}

    def contents(self, place: Callable[[Any, str], Any] | str = "cpu") -> Any:
        """All that the file holds, with a stand-in for each of `foreign_classes`. `place` is torch's `map_location`."""
        if not self.path.is_file():
            raise BackboneError(f"There is no checkpoint file {self}. Name a .safetensors, .pt or .pth file.")
        try:
            if self.is_safetensors:
                return load_file(self.path)
            stand_ins = [(_stand_in(name), name) for name in self.foreign_classes()]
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
        if self.is_safetensors or not zipfile.is_zipfile(self.path):
            return set()
        return set(torch.serialization.get_unsafe_globals_in_checkpoint(self.path)) - {"argparse.Namespace"}

    def weights_in(self, saved: Any) -> list[Any]:
        """The mappings within the file's contents that hold a set of weights. The one to use comes first."""
        sets = [saved[entry] for entry in self._entries(saved)] or [saved]
        if not _has_tensors(sets[0]):
            raise BackboneError(f"The checkpoint {self} holds no named weights. Save them alone: {_SAVE_ALONE}.")
        return sets

    @cached_property
    def _saved(self) -> Any:
        return self.contents()

    def _entries(self, saved: Any) -> list[str]:
        names = (*_AVERAGED, *_PLAIN) if self.averaged else (*_PLAIN, *_AVERAGED)
        return [name for name in names if isinstance(saved, Mapping) and _has_tensors(saved.get(name))]


def _has_tensors(state: Any) -> bool:
    return isinstance(state, Mapping) and any(isinstance(value, Tensor) for value in state.values())


def _fields(section: Any) -> Mapping[str, Any]:
    if isinstance(section, argparse.Namespace):
        return vars(section)
    section = getattr(section, "fields", section)
    return section if isinstance(section, Mapping) else {}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
