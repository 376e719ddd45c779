"""Backbones turn images, clips and text into vectors. Importing this package imports no model library."""

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.backbones import hub
from embedstore.backbones.batches import call_function
from embedstore.backbones.heads import imagenet_classes
from embedstore.backbones.hub import file_on_disk
from embedstore.backbones.protocols import Backbone, Differentiable, Locating, TextEncoder, View
from embedstore.backbones.recorded import Recorded
from embedstore.backbones.specs import (
    declared_dim,
    default_backbone,
    default_describer,
    guess_modality,
    has_text_encoder,
    local_stamp,
    model_files,
    parse_spec,
    runs_code,
    split_spec,
)
from embedstore.backbones.tuner import Tuned, Tuner
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError

__all__ = [
    "SENTENCE_ENCODER",
    "Backbone",
    "Differentiable",
    "Locating",
    "Recorded",
    "TextEncoder",
    "Tuned",
    "Tuner",
    "View",
    "call_function",
    "declared_dim",
    "default_backbone",
    "default_describer",
    "export_module",
    "file_on_disk",
    "from_module",
    "guess_modality",
    "has_text_encoder",
    "imagenet_classes",
    "is_module",
    "live_module",
    "load_backbone",
    "load_sentence_encoder",
    "local_stamp",
    "model_files",
    "parse_spec",
    "runs_code",
    "write_checkpoint",
    "write_model",
]

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def load_backbone(
    spec: BackboneSpec | str,
    *,
    device: str | None = None,
    classes: Sequence[str] | None = None,
    calibration: Callable[[], Sequence[Any]] | None = None,
    revisions: Mapping[str, str] | None = None,
    averaged: bool = True,
    like: Space | None = None,
) -> Backbone:
    """Load a backbone. A `py:` spec runs its file, so the caller must trust it.

    Args:
        spec: Such as "timm:resnet18.a1_in1k". `parse_spec` adds a checkpoint, preprocessing, a layer or a precision.
        device: "cuda", "cuda:1", "mps" or "cpu". By default, the first of these on which the model runs.
        classes: The names of the head's outputs, in order.
        calibration: At reduced precision, gives images or clips on which to measure the backbone's `agreement` with
            full precision. They never change its vectors.
        revisions: The commit to use for each repository of the model hub. By default, the cached or latest one.
        averaged: Use the moving average of the weights where a checkpoint holds that beside the last ones.
        like: A space that the vectors should join. Whisper pads a clip to 30 s if it did so there, or if that space's
            vectors were imported.

    Returns:
        The backbone. A joint model's is also a `TextEncoder`.

    Raises:
        BackboneError: The model cannot be found, loaded whole or run.
        InputError: The spec is malformed, or the classes do not fit the head.
    """
    spec = parse_spec(spec) if isinstance(spec, str) else spec
    with hub.quietly(f"load {spec}"), hub.pinned(dict(revisions or {})):
        from embedstore.backbones.backbone import assemble
        from embedstore.backbones.network import load_network

        backbone = assemble(load_network(spec, averaged, like), spec, device, classes, calibration)
        backbone.averaged = averaged
        return backbone


def write_checkpoint(
    spec: BackboneSpec | str,
    checkpoint: str | Path | None,
    head: Head,
    path: str | Path,
    *,
    layers: Mapping[str, np.ndarray] | None = None,
) -> Path:
    """Write a model's own checkpoint with a new last layer.

    The file keeps its other entries, its key prefixes and its number formats, so the code that loaded the old one loads
    the new one. A `py:` spec runs its file, so the caller must trust it.

    Args:
        spec: The model's architecture, as for `load_backbone`.
        checkpoint: Its weights. If None, those of the spec, which are written as a plain state dict.
        head: The new last layer, with a row for each output in order. Where both it and the model name the same
            classes, the model's order is kept. Two rows and a single logit are converted into one another.
        path: The file to write: safetensors if its name ends in ".safetensors", and otherwise a torch file.
        layers: New weights below the head, from a `Tuner`.

    Returns:
        The path that was written.

    Raises:
        BackboneError: The model cannot be loaded, or ends in no linear layer.
        InputError: The head does not fit the layer, or `path` is the checkpoint itself.
    """
    spec = parse_spec(spec) if isinstance(spec, str) else spec
    if checkpoint:
        spec = parse_spec(spec.name, checkpoint=checkpoint, layer=spec.layer, **spec.preprocessing)
    _spare_original(spec, Path(path))
    with hub.quietly(f"write a checkpoint of {spec}"):
        from embedstore.backbones.writing import Rewrite

        Rewrite(spec, head, layers or {}).to_file(Path(path))
    return Path(path)


def write_model(
    spec: BackboneSpec,
    head: Head,
    folder: str | Path,
    *,
    layers: Mapping[str, np.ndarray] | None = None,
    dry_run: bool = False,
) -> Path:
    """Like `write_checkpoint`, in the format that the model came in. `model_files` names what is written.

    Args:
        spec: The model, with its checkpoint if it has one.
        head: As for `write_checkpoint`.
        folder: Where to write.
        layers: As for `write_checkpoint`.
        dry_run: Only check that the model can be written.

    Returns:
        The file, or the folder itself where the model's library loads a folder.
    """
    folder, names = Path(folder), model_files(spec)
    for name in names:
        _spare_original(spec, folder / name)
    with hub.quietly(f"write a checkpoint of {spec}"):
        from embedstore.backbones.writing import Rewrite

        rewrite = Rewrite(spec, head, layers or {})
        if len(names) > 1 and not dry_run:
            rewrite.to_folder(folder)
        elif not dry_run:
            rewrite.to_file(folder / names[0])
        elif len(names) == 1:
            rewrite.check()
    return folder if len(names) > 1 else folder / names[0]


def _spare_original(spec: BackboneSpec, path: Path) -> None:
    own_folder = Path(split_spec(spec)[1])
    originals = [Path(spec.checkpoint)] if spec.checkpoint else []
    originals += [own_folder, own_folder / path.name] if own_folder.is_absolute() else []
    if path.exists() and any(file.exists() and path.samefile(file) for file in originals):
        raise InputError(f"{path} is the checkpoint itself, and would be lost. Write the new one somewhere else.")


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
    """A backbone from a copy of any `torch.nn.Module`.

    Args:
        module: The model. It is left as it was.
        preprocess: Turns an RGB image into one input tensor. With `sample_rate` it takes a window of mono samples.
        name: What the store calls the model, after "module:".
        layer: The layer to read, averaged over its positions. By default, the head's input.
        classes: The names of the head's outputs, in order.
        device: As for `load_backbone`.
        precision: "float32", "float16", "bfloat16" or "int8".
        sample_rate: The rate that a model of sound expects.
        window_seconds: The length of its windows. By default, 10.

    Returns:
        The backbone, for `Store.ingest`.

    Raises:
        BackboneError: The model or its preprocessing fails, or is random.
    """
    spec = parse_spec(f"module:{name}", layer=layer, precision=precision)
    with hub.quietly(f"use {spec}"):
        from embedstore.backbones.backbone import assemble
        from embedstore.backbones.libraries.user_models import user_network

        network = user_network(copy.deepcopy(module), preprocess, sample_rate, window_seconds)
        return assemble(network, spec, device, classes, None)


def is_module(value: Any) -> bool:
    """Whether this is a `torch.nn.Module`. If torch has not been imported, nothing is."""
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].nn.Module)


def live_module(model: Any, *, device: str | None = None) -> Any:
    """A copy of a module, or an `onnx:` spec's graph, to run on inputs that are already made.

    Args:
        model: A `torch.nn.Module`, which is left as it was, or a parsed `onnx:` spec.
        device: Where to run. By default, where the module is.

    Raises:
        BackboneError: The module cannot be copied, or the graph ends in no linear layer.
    """
    with hub.quietly(f"use {model if isinstance(model, BackboneSpec) else type(model).__name__}"):
        from embedstore.backbones.live import LiveModule

        if not isinstance(model, BackboneSpec):
            return LiveModule(model, device)
        from embedstore.backbones.libraries.onnx_models import OnnxModel

        file = Path(split_spec(model)[1])
        graph = OnnxModel(file)
        live = LiveModule(graph, None, graph.naming)
        live.spec = BackboneSpec(f"module:{file.name}")
        return live


def export_module(backbone: Backbone, weights: np.ndarray, bias: np.ndarray, path: str | Path) -> dict[str, Any]:
    """Write `vector @ weights.T + bias` with its backbone as one file, for `torch.export.load(path).module()`.

    Args:
        backbone: A backbone from `load_backbone` or `from_module`.
        weights: A row for each output.
        bias: A number for each output.
        path: The file to write, usually ending in ".pt2".

    Returns:
        JSON that says how to make the module's input.

    Raises:
        BackboneError: The backbone is not a torch model, or cannot be traced.
        InputError: The weights do not fit the backbone's vectors.
    """
    with hub.quietly(f"export {backbone.space.name}"):
        from embedstore.backbones.backbone import TorchBackbone

        if not isinstance(backbone, TorchBackbone) or backbone.space.spec.scheme == "onnx":
            raise BackboneError(f"{backbone.space.name} is not a torch model. Export without the backbone.")
        return backbone.export(np.asarray(weights), np.asarray(bias), Path(path))


def load_sentence_encoder(name: str = SENTENCE_ENCODER) -> TextEncoder:
    """A transformers text model whose vector is the mean over a text's tokens.

    Args:
        name: A repository of the model hub, or a folder.

    Returns:
        The encoder. After its first use on this machine, a few phrases need neither torch nor the model.

    Raises:
        BackboneError: The model cannot be found or loaded.
    """
    spec = parse_spec(f"hf:{name}")
    source = split_spec(spec)[1]

    def load() -> TextEncoder:
        with hub.quietly(f"load {name}"):
            from embedstore.backbones.libraries.hf_models import sentence_encoder

            return sentence_encoder(source)

    from embedstore.backbones.quick_text import LoadedWhenNeeded

    if file_on_disk(source, "config.json") is None:
        load()  # its place in the hub's cache, which names its commit, is not known before the download
    return LoadedWhenNeeded(f"{file_on_disk(source, 'config.json')} {local_stamp(spec)}", load)
