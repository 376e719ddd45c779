"""onnx:FILE. ONNX Runtime runs the graph up to its last linear layer, and that layer is a torch one."""

import ast
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.images import Recipe
from embedstore.backbones.layers import SQUASHES
from embedstore.backbones.network import Naming, Network
from embedstore.core.classes import NAMES_KEYS, names_in_order
from embedstore.core.preprocessing import Preprocessing
from embedstore.errors import BackboneError, InputError, import_extra
from embedstore.io import drafting

for _library in ("onnx", "onnxruntime"):
    import_extra(_library, "onnx", "An ONNX model")

import onnx  # noqa: E402

from embedstore.backbones import onnx_graphs  # noqa: E402

_USUAL_SIDE = 224
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BYTES = (0.0, 0.0, 0.0), (1 / 255, 1 / 255, 1 / 255)
_LUMA = (0.299, 0.587, 0.114)  # as Pillow makes a picture grey


class _Graph:
    """Nothing changes it, so every copy of a module shares it."""

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise BackboneError(f"There is no file {file}. Put it back, or name the model's .onnx file.")
        self.file, self.model = file, onnx.load(file, format="protobuf")
        inputs = onnx_graphs.real_inputs(self.model)
        if len(inputs) != 1:
            raise BackboneError(f"{file} takes {len(inputs)} inputs. Export it with one, or audit its predictions.")
        self._input, kind = inputs[0].name, inputs[0].type.tensor_type
        self.dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        self.shape = [side.dim_value if side.dim_value > 0 else None for side in kind.shape.dim]
        self.last = onnx_graphs.last_linear(self.model)
        body = onnx_graphs.part_for(self.model, [self.last.vectors])
        self.digest, self._body = onnx_graphs.digest(body), onnx_graphs.session(body)
        self._checked = False

    def __deepcopy__(self, memo: Any) -> "_Graph":
        return self

    def vectors(self, inputs: np.ndarray) -> np.ndarray:
        if self.dtype.kind != "f" and inputs.dtype.kind == "f":
            inputs = np.rint(inputs)
        vectors = self._run(self._body, inputs)
        if not self._checked:
            self._check(inputs, vectors)
        return vectors

    def _run(self, session: Any, inputs: np.ndarray) -> np.ndarray:
        """A graph whose batch has a fixed size gets batches of that size, the last one filled with repeats."""
        size, rows = next(iter(self.shape), None) or len(inputs), []
        for start in range(0, len(inputs), size):
            batch = np.resize(inputs[start : start + size], (size, *inputs.shape[1:])).astype(self.dtype)
            rows.append(session.run(None, {self._input: batch})[0].reshape(size, -1))
        return np.concatenate(rows)[: len(inputs)].astype(np.float32)

    def _check(self, inputs: np.ndarray, vectors: np.ndarray) -> None:
        """The layer that was found must give the file's own outputs."""
        last, whole = self.last, onnx_graphs.part_for(self.model, [self.last.output])
        theirs, fits = self._run(onnx_graphs.session(whole), inputs), vectors.shape[1] == last.weights.shape[1]
        ours = SQUASHES[last.squash](torch.from_numpy(vectors @ last.weights.T + last.bias)).numpy() if fits else None
        if ours is None or ours.shape != theirs.shape or np.abs(ours - theirs).max() > 1e-2 * np.abs(theirs).max():
            raise BackboneError(
                f"The last linear layer of {self.file} does not give its outputs. Audit its predictions."
            )
        self._checked = True


class OnnxModel(nn.Module):
    """Takes what the file takes, and gives what it gives."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.graph = _Graph(file)
        weights, bias = self.graph.last.weights, self.graph.last.bias
        self.head = nn.utils.skip_init(nn.Linear, *weights.shape[::-1])
        self.head.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(bias)})
        # A model is known by its tensors, so this one stands for the rest of the graph.
        self.register_buffer("body", torch.tensor(list(self.graph.digest), dtype=torch.float32))

    def forward(self, inputs: Tensor) -> Tensor:
        vectors = torch.from_numpy(self.graph.vectors(inputs.detach().cpu().numpy()))
        return SQUASHES[self.graph.last.squash](self.head(vectors.to(inputs.device)))

    def write(self, path: Path) -> None:
        """The file's graph with this module's last layer, and with all its weights inside."""
        if path.exists() and self.graph.file.exists() and path.samefile(self.graph.file):
            raise InputError(f"{path} is the model itself, and would be lost. Write the new one somewhere else.")
        weights, bias = (values.detach().numpy() for values in (self.head.weight, self.head.bias))
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafting(path) as draft:
            onnx.save(onnx_graphs.with_layer(self.graph.model, self.graph.last, weights, bias), draft, "protobuf")

    @property
    def metadata(self) -> dict[str, str]:
        return {entry.key: entry.value for entry in self.graph.model.metadata_props}

    @property
    def naming(self) -> Naming:
        """Ultralytics prints a dict of its classes into the file, and others write JSON."""
        for text in (self.metadata[key] for key in NAMES_KEYS if key in self.metadata):
            for read in (json.loads, ast.literal_eval):
                with suppress(ValueError, SyntaxError, RecursionError):
                    return Naming(classes=names_in_order(read(text)))
        return Naming()


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    model = OnnxModel(Path(target))
    shape = model.graph.shape
    if len(shape) != 4 or not {shape[1], shape[3]} & {1, 3}:
        raise BackboneError(
            f"{target} takes the shape {shape}, which is no batch of pictures. Give it to `pcbm.diagnose`, with a "
            "Dataset that makes its inputs."
        )
    channels_last = shape[1] not in (1, 3)
    height, width, channels = shape[1:] if channels_last else (shape[2], shape[3], shape[1])
    fixed = (height, width) if height and width else None
    if fixed and size and size != fixed:
        raise InputError(f"{target} takes only pictures of {height}x{width} pixels. Leave the size out.")
    recipe, stated = _usual(model, size or fixed, channels_last), Preprocessing(size=fixed)
    return Network(
        model,
        recipe,
        logits=partial(_call, channels_last, channels == 1),
        classes=model.naming.classes,
        untried=True,
        stated=recipe.settings() if _is_ultralytics(model) else stated,
        guessed=True,
        write=OnnxModel.write,
    )


def _is_ultralytics(model: OnnxModel) -> bool:
    return model.metadata.get("task") == "classify" and "imgsz" in model.metadata


def _usual(model: OnnxModel, size: tuple[int, int] | None, channels_last: bool) -> Recipe:
    """A graph does not say how its pictures were prepared, but its form tells which library's habit is likely."""
    if _is_ultralytics(model):
        height, width = size or json.loads(model.metadata["imgsz"])
        return Recipe(height if height == width else (height, width), (height, width), "bilinear")
    crop = size or (_USUAL_SIDE, _USUAL_SIDE)
    if channels_last or model.graph.dtype.kind != "f":  # Keras' models scale their own pixels
        return Recipe(crop, crop, "bilinear", *_BYTES)
    squashed = Recipe(crop, crop, "bilinear", *_IMAGENET)
    if model.graph.shape[1] == 1:
        return replace(squashed, mean=(0.0, 0.0, 0.0), std=(1.0, 1.0, 1.0))
    return squashed.following(Preprocessing(resize="crop"))


def _call(channels_last: bool, grey: bool, model: nn.Module, inputs: Tensor) -> Tensor:
    if grey:
        inputs = (inputs * inputs.new_tensor(_LUMA)[:, None, None]).sum(1, keepdim=True)
    return model(inputs.permute(0, 2, 3, 1) if channels_last else inputs)
