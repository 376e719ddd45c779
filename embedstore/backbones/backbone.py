"""The one implementation of the backbone protocols, for a network from any loader."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from PIL import ExifTags
from PIL.Image import Image

from embedstore import feedback
from embedstore.backbones import hub, int8, programs, speedups, weights
from embedstore.backbones.devices import choose_device, exact_float32, place, taking_turns
from embedstore.backbones.feature_maps import FeatureMaps
from embedstore.backbones.heads import named_head
from embedstore.backbones.images import Recipe
from embedstore.backbones.layers import Encoder, LastLayer, build_encoder
from embedstore.backbones.network import Network
from embedstore.backbones.protocols import TextEncoder, View
from embedstore.backbones.runners import Runner, example_batch, torch_step
from embedstore.backbones.signatures import (
    INT8_METHOD,
    Signature,
    combine,
    digest_tensor,
    require_current,
    with_variant,
)
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError
from embedstore.io.drafts import drafting
from embedstore.media.images import as_stored
from embedstore.spelling import option

if TYPE_CHECKING:
    from embedstore.backbones.training import Trainer

_AGREEMENT_SAMPLE = 16
_POOR_AGREEMENT = 0.9


class TorchBackbone:
    """A `Backbone` that is `Differentiable` and `Locating`. Threads may share it."""

    def __init__(self, network: Network, spec: BackboneSpec, device: str | None, classes: Sequence[str] | None) -> None:
        self._frontend = network.frontend
        self.assumed, self.stated = network.assumed, network.stated
        self._own_frontend = network.own_frontend or network.frontend
        self.agreement: float | None = None  # the mean cosine to full precision, where precision is reduced
        self.revisions = hub.pins()  # the commit of each hub repository that it was loaded from
        self.averaged = True  # see `load_backbone`
        self.device = choose_device(device)
        if spec.precision == "int8" and self.device.type != "cpu":
            feedback.note(f"int8 runs on the CPU. To use {self.device}, choose {option('precision', 'float16')}.")
            self.device = torch.device("cpu")
        network.model.cpu().float().eval().requires_grad_(False)
        weights.require_finite(network.model, spec.checkpoint or spec)
        example = example_batch(self._frontend)
        with torch.no_grad():
            self._encoder, last = build_encoder(network, spec.layer, example)
            self._encoder.masked = network.masked
            vector, size = _repeatable_vector(self._encoder, example if network.untried else example[:1], spec)
            self.head = named_head(last.head if last else None, network, classes, spec)
            self.signature = _sign(network, spec, last, vector[0])
            self.device = place(self._encoder, self.device, example[:1], vector, chosen=device not in (None, "auto"))
            fastest = self._encoder
            if self.device.type == "cpu":
                fastest = speedups.for_cpu(fastest, example if network.untried else example[:1], network.shortcuts)
        self.space = self.signature.space
        # A classifier sees every pixel, and the user's own sees them as the user's code does.
        self.min_side = None if self.head else self._frontend.min_side
        self._as_stored = self.head is not None and (bool(spec.checkpoint) or not self.head.imagenet)
        self._upright, self._fastest = network.upright, fastest
        self._exact = self._runner = Runner(torch_step(fastest, self._frontend, self.device), self.device, size)
        if spec.precision in ("float16", "bfloat16"):
            half = getattr(torch, spec.precision)
            halved = speedups.precast(fastest, half)
            self._runner = Runner(torch_step(halved, self._frontend, self.device, half), self.device, size // 2)
        elif spec.precision == "int8":
            identity = f"{self.space.fingerprint}-{self.signature.behaviour()}"
            self._runner = Runner(int8.int8_step(fastest, self._frontend, example, identity), self.device)
        self.batch_size = self._runner.batch_size

    def __repr__(self) -> str:
        return f"Backbone({self.space.name!r}, dim={self.space.dim}, device={str(self.device)!r})"

    def prepare(self, media: Any) -> Any:
        return self._frontend.prepare(self._as_seen(media))

    def _as_seen(self, media: Any) -> Any:
        return as_stored(media, upright=self._upright) if self._as_stored and isinstance(media, Image) else media

    def embed_with(self, images: Sequence[Image], settings: Preprocessing) -> np.ndarray | None:
        """The vectors under other preprocessing, or None where the model cannot take that."""
        assert isinstance(self._own_frontend, Recipe)
        try:
            recipe = self._own_frontend.following(settings)
            runner = Runner(torch_step(self._fastest, recipe, self.device), self.device)
            return runner([recipe.prepare(self._as_seen(image)) for image in images])
        except (AssertionError, RuntimeError, ValueError, InputError):  # the libraries refuse a size in all these ways
            return None

    def embed(self, prepared: Sequence[Any]) -> np.ndarray:
        require_current(self.space)  # which a store may have set to one of its own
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
                f"Leave out {option('precision')} for this model."
            )

    def view(self, media: Any, at: float = 0.0) -> View:
        seen = self._as_seen(media)
        view = self._frontend.view(seen, at)
        sideways = seen is not media and seen.getexif().get(ExifTags.Base.Orientation, 1) != 1
        return replace(view, box=None) if sideways else view  # a box refers to the upright picture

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

    def locate(self, view: View, directions: np.ndarray) -> np.ndarray | None:
        if directions.ndim != 2 or directions.shape[1] != self.space.dim or not len(directions):
            raise InputError(f"Directions are rows of {self.space.dim} numbers, not of the shape {directions.shape}.")
        with taking_turns(self.device):
            return self._feature_maps(view, directions)

    @cached_property
    def _feature_maps(self) -> FeatureMaps:
        # A model that fills its window, such as CLAP or AST, cuts the spectrogram into patches in an order of its own.
        return FeatureMaps(self._encoder, self.device, has_frames=not getattr(self._frontend, "fills", False))

    def trainer(self, *, whole: bool) -> "Trainer":
        """For `Tuner`."""
        from embedstore.backbones.training import Trainer

        return Trainer(self._encoder, self._frontend, self.device, whole=whole)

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
            programs.save_with_head(
                self._encoder, example_batch(self._frontend).to(self.device), shape, weights, bias, draft
            )
        return {
            "input_shape": [None, *shape],
            "preprocessing": self._frontend.describe() | getattr(self._frontend, "long_clips", {}),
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


def _repeatable_vector(encoder: Encoder, batch: torch.Tensor, spec: BackboneSpec) -> tuple[torch.Tensor, int]:
    """The first input's vector, which must be the same alone and in the batch, and its largest layer's bytes."""
    with exact_float32(batch.device):
        alone, size = speedups.largest_output(encoder, batch[:1].clone())
        again = encoder(batch.clone())[:1]
    if alone.shape != again.shape or not torch.allclose(alone, again, 1e-2, 1e-3 * alone.abs().max()):
        raise BackboneError(
            f"{spec} does not give one input the same finite vector twice. Make it ignore the rest of its batch, "
            "and switch off what is random in eval mode."
        )
    return alone, size


def _sign(network: Network, spec: BackboneSpec, last: LastLayer | None, probe: torch.Tensor) -> Signature:
    digests = weights.tensor_digests(network.model)
    of_head = [f"{name}.{part}" for name in (last.names if last else ()) for part in ("weight", "bias")]
    body = tuple(digest for key, digest in digests.items() if key not in of_head)
    everything = list(digests.values())
    if last and len(last.names) > 1:  # the store keeps two layers as one
        everything = [*body, digest_tensor(last.head.weights), digest_tensor(last.head.bias)]
    preprocessing = {**network.frontend.describe(), **network.details}
    if spec.precision == "int8":
        preprocessing["int8_method"] = INT8_METHOD
    whole = with_variant(combine(everything), network.variant)
    space = Space(spec, len(probe), network.frontend.modality, whole, json.dumps(preprocessing, sort_keys=True))
    return Signature(space, body, tuple(probe.tolist()), network.quick_gelu)
