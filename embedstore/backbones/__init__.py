"""Backbones turn images, clips and text into vectors. Importing this package imports no model library."""

import copy
import importlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.backbones import hub
from embedstore.backbones.hub import file_on_disk
from embedstore.backbones.imagenet import imagenet_classes
from embedstore.backbones.kinds import KINDS
from embedstore.backbones.protocols import Backbone, Differentiable, TextEncoder, View
from embedstore.backbones.specs import (
    PRECISIONS,
    declared_dim,
    default_backbone,
    guess_modality,
    has_text_encoder,
    local_stamp,
    parse_spec,
    runs_code,
    split_spec,
)
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError

__all__ = [
    "PRECISIONS",
    "SENTENCE_ENCODER",
    "Backbone",
    "Differentiable",
    "TextEncoder",
    "View",
    "declared_dim",
    "default_backbone",
    "export_module",
    "file_on_disk",
    "from_module",
    "guess_modality",
    "has_text_encoder",
    "imagenet_classes",
    "load_backbone",
    "load_sentence_encoder",
    "local_stamp",
    "parse_spec",
    "runs_code",
]

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def load_backbone(
    spec: BackboneSpec | str,
    *,
    device: str | None = None,
    classes: Sequence[str] | None = None,
    calibration: Callable[[], Sequence[Any]] | None = None,
) -> Backbone:
    """Load a backbone. A `py:` spec runs its file, so the caller must trust it.

    `classes` names the head's outputs. At reduced precision, `calibration` gives images or clips on which to measure
    the backbone's `agreement` with full precision; they never change its vectors.
    """
    spec = parse_spec(spec) if isinstance(spec, str) else spec
    scheme, target = split_spec(spec)
    kind = KINDS.get(scheme)
    if kind is None or kind.module is None:
        raise BackboneError(f"Cannot load {spec}: {kind.why_not_loadable if kind else 'no library has that name'}.")
    with hub.quietly(f"load {spec}"):
        from embedstore.backbones.backbone import assemble

        network = importlib.import_module(f"{__name__}.{kind.module}").load(target, spec.checkpoint)
        return assemble(network, spec, device, classes, calibration)


def from_module(
    module: Any,
    preprocess: Callable[[Any], Any],
    *,
    name: str,
    layer: str | None = None,
    classes: Sequence[str] | None = None,
    device: str | None = None,
    precision: str = "float32",
    sample_rate: int | None = None,
    window_seconds: float | None = None,
) -> Backbone:
    """A backbone from a copy of any `torch.nn.Module`, read at `layer` or else at its head's input.

    `preprocess` turns an RGB image into one input tensor. With `sample_rate` it takes a window of mono samples instead.
    """
    spec = parse_spec(f"module:{name}", layer=layer, precision=precision)
    with hub.quietly(f"use {spec}"):
        from embedstore.backbones.backbone import assemble
        from embedstore.backbones.user_models import user_network

        network = user_network(copy.deepcopy(module), preprocess, sample_rate, window_seconds)
        return assemble(network, spec, device, classes, None)


def export_module(backbone: Backbone, weights: np.ndarray, bias: np.ndarray, path: str | Path) -> dict[str, Any]:
    """Write `vector @ weights.T + bias` with its backbone as one file, for `torch.export.load(path).module()`.

    Returns JSON that says how to make the module's input.
    """
    with hub.quietly(f"export {backbone.space.name}"):
        from embedstore.backbones.backbone import TorchBackbone

        if not isinstance(backbone, TorchBackbone):
            raise BackboneError(f"{backbone.space.name} is not a torch model. Export without the backbone.")
        return backbone.export(np.asarray(weights), np.asarray(bias), Path(path))


def load_sentence_encoder(name: str = SENTENCE_ENCODER) -> TextEncoder:
    """A transformers text model, from the hub or a folder, whose vector is the mean over a text's tokens."""
    with hub.quietly(f"load {name}"):
        from embedstore.backbones.sentences import sentence_encoder

        return sentence_encoder(split_spec(parse_spec(f"hf:{name}"))[1])
