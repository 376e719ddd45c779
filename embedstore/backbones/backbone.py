"""The one implementation of the backbone protocols, for a network from any loader."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np
import torch

from embedstore.backbones import weights
from embedstore.backbones.layers import build_encoder
from embedstore.backbones.network import Network
from embedstore.backbones.protocols import View
from embedstore.backbones.runners import Runner, TorchRunner, choose_device, stack
from embedstore.backbones.text import TextTower
from embedstore.errors import BackboneError, InputError, listing
from embedstore.records import Head
from embedstore.spaces import BackboneSpec, Space

Sample = Callable[[], Sequence[Any]]


class TorchBackbone:
    """A `Backbone` that is `Differentiable`. Threads may share it."""

    def __init__(self, network: Network, spec: BackboneSpec, device: str | None, classes: Sequence[str] | None) -> None:
        self.frontend = network.frontend
        self.min_side = self.frontend.min_side
        self.agreement: float | None = None  # the mean cosine to full precision, where precision is reduced
        self.device = choose_device(device)
        network.model.float().eval().requires_grad_(False)
        fingerprint = weights.digest(network.model)
        self.example = self._example()
        with torch.no_grad():
            self.encoder, head = build_encoder(network, spec.layer, self.example)
            dim = self.encoder(self.example).shape[1]
        self.head = _named(head, network, classes, spec)
        preprocessing = json.dumps(self.frontend.describe(), sort_keys=True)
        self.space = Space(spec, dim, self.frontend.modality, fingerprint, preprocessing)
        self._runner: Runner = TorchRunner(self.encoder.to(self.device), self.frontend, self.device)

    @property
    def batch_size(self) -> int:
        return self._runner.batch_size

    def prepare(self, media: Any) -> Any:
        return self.frontend.prepare(media)

    def embed(self, prepared: Sequence[Any]) -> np.ndarray:
        vectors = np.zeros((len(prepared), self.space.dim), np.float32)
        pieces = ((row, *piece) for row, item in enumerate(prepared) for piece in self.frontend.pieces(item))
        # Nothing is padded to fit its neighbours, so no vector depends on its batch.
        for _, alike in groupby(pieces, key=lambda piece: piece[1].shape):
            while batch := list(islice(alike, self.batch_size)):  # noqa: B031
                rows, arrays, shares = zip(*batch, strict=True)
                np.add.at(vectors, list(rows), self._runner(arrays) * np.array(shares, np.float32)[:, None])
        return vectors

    def view(self, media: Any, at: float = 0.0) -> View:
        return self.frontend.view(media, at)

    def gradients(self, view: View, inputs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        if inputs.shape[1:] != view.input.shape or directions.shape[1:] != (self.space.dim,):
            raise InputError(
                f"Gradients need a batch of inputs of the shape {view.input.shape} and rows of {self.space.dim} "
                f"numbers, not {inputs.shape} and {directions.shape}."
            )
        gradients = np.empty((len(inputs), len(directions), *view.input.shape), np.float32)
        along = torch.tensor(directions, dtype=torch.float32, device=self.device)
        for row, values in enumerate(inputs):  # one at a time, since the backward pass keeps every activation
            with torch.enable_grad():
                leaf = torch.tensor(values[None], dtype=torch.float32, requires_grad=True)
                vector = self.encoder((view.restore(leaf) if view.restore else leaf.clone()).to(self.device))
                if not vector.requires_grad:
                    raise BackboneError(f"{self.space.name} passes no gradients. Remove any no_grad or detach from it.")
                for column, direction in enumerate(along):
                    (gradient,) = torch.autograd.grad(vector, leaf, direction[None], retain_graph=True)
                    gradients[row, column] = gradient[0].numpy()
        return gradients

    def _example(self) -> torch.Tensor:
        """A batch of two inputs, or of one where the preprocessing leaves their shapes unequal."""
        first, second = (next(self.frontend.pieces(self.prepare(media)))[0] for media in self.frontend.probes()[:2])
        return self.frontend.to_input(stack([first, second] if first.shape == second.shape else [first]))


class JointBackbone(TorchBackbone):
    """A backbone that is also a `TextEncoder`."""

    text: TextTower

    def embed_text(self, texts: Sequence[str]) -> np.ndarray:
        return self.text.embed_text(texts)


def assemble(
    network: Network, spec: BackboneSpec, device: str | None, classes: Sequence[str] | None, sample: Sample | None
) -> TorchBackbone:
    if network.text is None or spec.layer:  # an inner layer is not in the text tower's space
        return TorchBackbone(network, spec, device, classes)
    backbone = JointBackbone(network, spec, device, classes)
    backbone.text = network.text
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
        if twice := [name for name, times in Counter(classes).items() if times > 1]:
            raise InputError(f"The classes name {listing(twice)} more than once. Give each output its own name.")
        if len(classes) > count:  # one logit for the second of two classes
            head = replace(head, weights=np.outer([-0.5, 0.5], head.weights).astype(np.float32))
            head = replace(head, bias=(np.array([-0.5, 0.5]) * head.bias).astype(np.float32))
    elif network.classes is not None and len(network.classes) == count:
        classes = network.classes
    return replace(
        head,
        classes=None if classes is None else tuple(classes),
        multilabel=head.multilabel or network.multilabel,
        imagenet=network.imagenet,
    )
