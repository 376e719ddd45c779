"""The one implementation of the backbone protocols, for a network from any loader."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from embedstore import feedback
from embedstore.backbones import int8, programs, speedups, weights
from embedstore.backbones.devices import choose_device, fast_linear_layers, taking_turns
from embedstore.backbones.layers import build_encoder
from embedstore.backbones.network import Network
from embedstore.backbones.protocols import TextEncoder, View
from embedstore.backbones.runners import Runner, stack, torch_step
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError, listing
from embedstore.io.drafts import drafting

_AGREEMENT_SAMPLE = 16
_POOR_AGREEMENT = 0.9


class TorchBackbone:
    """A `Backbone` that is `Differentiable`. Threads may share it."""

    def __init__(self, network: Network, spec: BackboneSpec, device: str | None, classes: Sequence[str] | None) -> None:
        self._frontend = network.frontend
        self.min_side = self._frontend.min_side
        self.agreement: float | None = None  # the mean cosine to full precision, where precision is reduced
        self.device = choose_device(device)
        if spec.precision == "int8" and self.device.type != "cpu":
            feedback.note(f"int8 runs on the CPU. To use {self.device}, choose --precision float16.")
            self.device = torch.device("cpu")
        network.model.cpu().float().eval().requires_grad_(False)
        example = self._example()
        with torch.no_grad():
            self._encoder, head = build_encoder(network, spec.layer, example)
            self._encoder.masked = network.masked
            with fast_linear_layers(example.device):
                vector = self._encoder(example[:1].clone())
            if network.untried:
                self._require_repeatable(vector, example, spec)
            fastest = speedups.for_cpu(self._encoder, example) if self.device.type == "cpu" else self._encoder
        self.head = _named(head, network, classes, spec)
        preprocessing = self._frontend.describe() | ({"int8_method": int8.METHOD} if spec.precision == "int8" else {})
        identity = weights.digest(network.model), json.dumps(preprocessing, sort_keys=True)
        self.space = Space(spec, vector.shape[1], self._frontend.modality, *identity)
        self._encoder.to(self.device)
        self._exact = self._runner = Runner(torch_step(fastest, self._frontend, self.device), self.device)
        if spec.precision == "float16":
            self._runner = Runner(torch_step(fastest, self._frontend, self.device, half=True), self.device)
        elif spec.precision == "int8":
            step = int8.int8_step(self._encoder, self._frontend, example, self.space.fingerprint)
            self._runner = Runner(step, self.device)
        self.batch_size = self._runner.batch_size

    def prepare(self, media: Any) -> Any:
        return self._frontend.prepare(media)

    def embed(self, prepared: Sequence[Any]) -> np.ndarray:
        return self._embed(prepared, self._runner)

    def measure_agreement(self, sample: Sequence[Any]) -> None:
        """Set `agreement` from some images or clips."""
        prepared = [self.prepare(media) for media in sample[:: len(sample) // _AGREEMENT_SAMPLE or 1]]
        if not prepared:
            return
        reduced, exact = (torch.from_numpy(self._embed(prepared, runner)) for runner in (self._runner, self._exact))
        self.agreement = torch.cosine_similarity(reduced, exact).mean().item()
        if not self.agreement >= _POOR_AGREEMENT:
            feedback.warn(
                f"{self.space.name} agrees poorly with full precision (mean cosine {self.agreement:.2f}). "
                "Leave out --precision for this model."
            )

    def view(self, media: Any, at: float = 0.0) -> View:
        return self._frontend.view(media, at)

    def gradients(self, view: View, inputs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        if inputs.shape[1:] != view.input.shape or directions.shape[1:] != (self.space.dim,):
            raise InputError(
                f"Gradients need a batch of inputs of the shape {view.input.shape} and rows of {self.space.dim} "
                f"numbers, not {inputs.shape} and {directions.shape}."
            )
        gradients = np.empty((len(inputs), len(directions), *view.input.shape), np.float32)
        along = torch.tensor(directions, dtype=torch.float32, device=self.device)
        for row, values in enumerate(inputs):  # one at a time, since the backward pass keeps every activation
            with taking_turns(self.device), torch.enable_grad():
                leaf = torch.tensor(values[None], dtype=torch.float32, requires_grad=True)
                vector = self._encoder((view.restore(leaf) if view.restore else leaf.clone()).to(self.device))
                if not vector.requires_grad:
                    raise BackboneError(f"{self.space.name} passes no gradients. Remove any no_grad or detach from it.")
                for column, direction in enumerate(along):
                    (gradient,) = torch.autograd.grad(vector, leaf, direction[None], retain_graph=True)
                    gradients[row, column] = gradient[0].numpy()
        return gradients

    def export(self, weights: np.ndarray, bias: np.ndarray, path: Path) -> dict[str, Any]:
        """See `export_module`."""
        if weights.ndim != 2 or weights.shape[1] != self.space.dim or bias.shape != weights.shape[:1]:
            raise InputError(
                f"The map needs rows of {self.space.dim} weights and a bias for each, not the shapes {weights.shape} "
                f"and {bias.shape}."
            )
        if self._runner is not self._exact:
            feedback.warn(f"The module runs in float32, so its scores differ a little from those of {self.space.name}.")
        shape = programs.input_shape(self._frontend)
        with drafting(path) as draft:
            programs.save_with_head(self._encoder, self._example().to(self.device), shape, weights, bias, draft)
        return {
            "input_shape": [None, *shape],
            "preprocessing": self._frontend.describe(),
            "torch": str(torch.__version__),
        }

    def _embed(self, prepared: Sequence[Any], runner: Runner) -> np.ndarray:
        vectors = np.zeros((len(prepared), self.space.dim), np.float32)
        pieces = ((row, *piece) for row, item in enumerate(prepared) for piece in self._frontend.pieces(item))
        while batch := list(islice(pieces, runner.batch_size)):
            rows, arrays, shares = zip(*batch, strict=True)
            for row, vector, share in zip(rows, runner(arrays), shares, strict=True):
                vectors[row] += share * vector
        return vectors

    def _example(self) -> torch.Tensor:
        """A batch of two inputs, or of one where the preprocessing leaves their shapes unequal."""
        first, second = (next(self._frontend.pieces(self.prepare(media)))[0] for media in self._frontend.probes()[:2])
        return self._frontend.to_input(stack([first, second] if first.shape == second.shape else [first])).contiguous()

    def _require_repeatable(self, alone: torch.Tensor, example: torch.Tensor, spec: BackboneSpec) -> None:
        in_batch = self._encoder(example.clone())[:1]
        if alone.shape != in_batch.shape or not torch.allclose(alone, in_batch, 1e-2, 1e-3 * alone.abs().max()):
            raise BackboneError(
                f"{spec} does not give one input the same finite vector twice. Make it ignore the rest of its batch, "
                "and switch off what is random in eval mode."
            )


class JointBackbone(TorchBackbone):
    """A backbone that is also a `TextEncoder`."""

    text: TextEncoder

    def embed_text(self, texts: Sequence[str]) -> np.ndarray:
        return self.text.embed_text(texts)


def assemble(
    network: Network,
    spec: BackboneSpec,
    device: str | None,
    classes: Sequence[str] | None,
    sample: Callable[[], Sequence[Any]] | None,
) -> TorchBackbone:
    if network.text is None or spec.layer:  # an inner layer is not in the text tower's space
        backbone = TorchBackbone(network, spec, device, classes)
    else:
        backbone = JointBackbone(network, spec, device, classes)
        backbone.text = network.text
    if sample and spec.precision != "float32":
        backbone.measure_agreement(sample())
    return backbone


def _named(head: Head | None, network: Network, classes: Sequence[str] | None, spec: BackboneSpec) -> Head | None:
    if head is None:
        if classes is not None:
            raise InputError(f"{spec} has no linear head on its vectors to name. Leave out --classes, or --layer.")
        return None
    count = len(head.weights)
    if classes is not None:
        if len(classes) != count and (count, len(classes)) != (1, 2):
            raise InputError(f"{spec} has {count} outputs, but {len(classes)} classes are named. Name one for each.")
        if twice := [name for name, uses in Counter(classes).items() if uses > 1]:
            raise InputError(f"The classes name {listing(twice)} more than once. Give each output its own name.")
        if len(classes) > count:  # one logit for the second of two classes
            head = replace(head, weights=np.outer([-0.5, 0.5], head.weights).astype(np.float32))
            head = replace(head, bias=(np.array([-0.5, 0.5]) * head.bias).astype(np.float32))
    elif network.classes is not None and len(network.classes) == count:
        times = Counter(network.classes)  # ImageNet has two cranes and two maillots
        classes = [name if times[name] == 1 else f"{name} ({row})" for row, name in enumerate(network.classes)]
    return replace(
        head,
        classes=None if classes is None else tuple(classes),
        multilabel=head.multilabel or network.multilabel,
        imagenet=network.imagenet,
    )
