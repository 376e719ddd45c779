"""Run a copy of a module on the very inputs that its user's data yields, and hand back one with a new last layer."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones import weights
from embedstore.backbones.batches import alike_batches, collated, described
from embedstore.backbones.copies import identity, never_running, own_copy
from embedstore.backbones.devices import choose_device, taking_turns
from embedstore.backbones.heads import named_head
from embedstore.backbones.hub import summary
from embedstore.backbones.layers import Encoder, LastLayer, find_tensor, head_encoder, remove_hooks
from embedstore.backbones.network import Naming
from embedstore.backbones.writing import new_layers
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError, EmbedstoreError

_PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)


class LiveModule:
    """A module as it was when this was made. Training it further, or anything done here, leaves the other alone.

    Attributes:
        head: Its last linear layer, once it has been started. None where its outputs come from no such layer.
        identity: Equal only for modules that give the same vectors, once it has been started.
    """

    def __init__(self, module: nn.Module, device: str | None = None, naming: Naming | None = None) -> None:
        if any(values.is_meta for values in module.parameters()):
            raise BackboneError("Some of the module's weights are not in memory. Give it as a function instead.")
        self._original: nn.Module | None = module
        self._copy = own_copy(module).eval()
        self._model = self._copy.module if isinstance(self._copy, _PARALLEL) else self._copy
        inner = getattr(self._model, "_orig_mod", self._model)
        self.spec = BackboneSpec(f"module:{type(inner).__name__}")
        self.naming = naming or _own_naming(inner)
        floats = [values for values in chain(module.parameters(), module.buffers()) if values.is_floating_point()]
        self._home = floats[0].device if floats else torch.device("cpu")
        self._dtype = floats[0].dtype if floats else None
        self._spread = len({values.device for values in floats}) > 1
        self._device = choose_device(device) if device else self._home
        self._masks: dict[str, Tensor] = {}
        self._encoder: Encoder | None = None
        self._last: LastLayer | None = None
        self.head: Head | None = None
        self.identity = ""

    def start(self, inputs: Sequence[Any]) -> None:
        """Find the last layer, by running the first few inputs."""
        assert self._original is not None
        weights.require_finite(self._copy, self.spec)
        self._move(self._device)
        some = next(alike_batches(inputs, 4))
        with self._running(some), never_running(self._original):
            batch = self._batch(some)
            outputs, again = (self._outputs(batch.clone()) for _ in range(2))
            if not torch.allclose(outputs, again, 1e-2, 1e-3 * outputs.abs().max().item(), equal_nan=True):
                raise BackboneError(f"{self.spec} is random in eval mode. Switch that off, such as its dropout.")
            found = head_encoder(self._model, self._call, batch)
            if found and all(self._is_plain(name) for name in found[1].names):
                self._encoder, self._last = found
                self.head = self._last.head
            probe = self._vectors(_noise_like(batch[:1], self._masks))
            self.identity = identity(self._model, self._last.names if self._last else (), probe)
        self._original = None

    def __call__(self, inputs: Sequence[Any], batch_size: int) -> np.ndarray:
        """For each input, the vector that enters the head, or without one, the outputs."""
        rows = []
        for some in alike_batches(inputs, batch_size):
            with self._running(some):
                rows.append(self._vectors(self._batch(some)).float().cpu().numpy())
        vectors = np.concatenate(rows)
        if not np.isfinite(vectors).all():
            raise BackboneError(f"{self.spec} gives NaN or infinity for some items. Check the data and its transform.")
        return vectors

    def rest(self) -> None:
        """Free the device's memory. Only `with_head` works afterwards."""
        self._masks = {}
        self._move(torch.device("cpu"))

    def named_head(self, classes: Sequence[str] | None) -> Head | None:
        return named_head(self.head, self.naming, classes, self.spec)

    def with_head(self, head: Head) -> nn.Module:
        """Another copy, in eval mode and on the device of the original, with this head as its last layer."""
        assert self._last is not None
        repaired = own_copy(self._copy)
        remove_hooks(repaired)
        model = repaired.module if isinstance(repaired, _PARALLEL) else repaired
        for name in self._last.names:
            layer = model.get_submodule(name)
            if layer.bias is None and head.bias.any():
                feedback.warn(
                    f"The layer {name!r} had no bias. The repaired one has, so its state dict has one key more."
                )
                layer.bias = nn.Parameter(layer.weight.new_zeros(len(layer.weight)))
        for key, values in new_layers(model, self._last.names, head, self.spec).items():
            name, _, part = key.rpartition(".")
            old = model.get_parameter(key)  # replaced and not overwritten, since another layer may share it
            setattr(model.get_submodule(name), part, nn.Parameter(values.to(old), old.requires_grad))
        return repaired if self._spread else repaired.to(self._home)

    def _move(self, device: torch.device) -> None:
        if not self._spread:
            self._copy.to(device)

    def _is_plain(self, name: str) -> bool:
        """Weights that are computed, as under weight normalisation or pruning, cannot be replaced."""
        return isinstance(self._model.get_submodule(name).weight, nn.Parameter)

    def _batch(self, inputs: Sequence[Any]) -> Tensor:
        """The main input. Its masks wait for `_call`."""
        batch = collated(inputs)
        named = dict(batch) if isinstance(batch, Mapping) else {"": batch}
        main, *masks = (torch.as_tensor(values).to(self._device) for values in named.values())
        self._masks = dict(zip(list(named)[1:], masks, strict=True))
        return main.to(self._dtype) if self._dtype and main.is_floating_point() else main

    def _call(self, model: nn.Module, batch: Tensor) -> Any:
        masks = {name: values[: len(batch)] for name, values in self._masks.items()}
        return model(batch.clone(), **masks)

    def _outputs(self, batch: Tensor) -> Tensor:
        outputs = find_tensor(self._call(self._model, batch))
        if outputs is None or outputs.numel() % len(batch) or sum(side > 1 for side in outputs.shape[1:]) > 1:
            found = "no tensor" if outputs is None else f"the shape {tuple(outputs.shape)}"
            raise BackboneError(
                f"For {len(batch)} inputs {self.spec} returns {found}. It needs a row of scores for each."
            )
        return outputs.reshape(len(batch), -1).float()

    def _vectors(self, batch: Tensor) -> Tensor:
        return self._encoder(batch) if self._encoder else self._outputs(batch)

    @contextmanager
    def _running(self, inputs: Sequence[Any]) -> Iterator[None]:
        """Compiled code takes no hooks, and compiling it again would take minutes."""
        eager = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
        try:
            with taking_turns(self._device), torch.no_grad(), eager:
                yield
        except EmbedstoreError:
            raise
        except Exception as error:
            raise BackboneError(
                f"{self.spec} fails on {described(collated(inputs))} ({summary(error)}). Give data and a `transform` "
                "that make its input, or give the part of it whose `forward` takes a batch and returns scores."
            ) from error


def _own_naming(model: nn.Module) -> Naming:
    """What a transformers or timm model says of its outputs."""
    config = getattr(model, "config", None)
    numbered = getattr(config, "id2label", None) or {}
    names = [str(numbered[number]) for number in sorted(numbered)]
    names = names or (getattr(model, "pretrained_cfg", None) or {}).get("label_names") or []
    unnamed = not names or all(name.startswith("LABEL_") for name in names)
    multilabel = getattr(config, "problem_type", None) == "multi_label_classification"
    return Naming(classes=None if unnamed else names, multilabel=multilabel)


def _noise_like(batch: Tensor, masks: dict[str, Tensor]) -> Tensor:
    """The same whatever the data, but for its shape. The masks open wide."""
    masks.update({name: torch.ones_like(values) for name, values in masks.items()})
    noise = torch.rand(batch.shape, generator=torch.Generator().manual_seed(0))
    return (noise if batch.is_floating_point() else 127 * noise).to(batch)
