"""Trace an encoder into a program that stands alone, for ONNX Runtime or for torch without this package."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram
from torch.overrides import TorchFunctionMode

from embedstore.backbones.layers import Encoder
from embedstore.backbones.network import Frontend
from embedstore.backbones.speedups import twin


class _TensorsInUse(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.ids: set[int] = set()

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        for argument in (*arguments, *(options or {}).values()):
            self.ids.update(map(id, argument if isinstance(argument, list | tuple) else [argument]))
        return function(*arguments, **(options or {}))


def standalone(encoder: Encoder, example: Tensor) -> Encoder:
    """A copy on the CPU without the weights that it never reads, such as a text tower's."""
    with _TensorsInUse() as used, torch.no_grad():
        encoder(example)

    def keep(tensor: Tensor) -> Tensor:
        values = tensor.detach().cpu() if id(tensor) in used.ids else torch.zeros(1, dtype=tensor.dtype)
        return nn.Parameter(values, requires_grad=False) if isinstance(tensor, nn.Parameter) else values

    return twin(encoder, keep)


def input_shape(frontend: Frontend) -> list[int | None]:
    """The shape of one input, with None where it depends on the image or clip."""
    pieces = [next(frontend.pieces(frontend.prepare(media)))[0] for media in frontend.probes()]
    shapes = [frontend.to_input(torch.tensor(piece[None])).shape[1:] for piece in pieces]
    return [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True)]


def trace(module: nn.Module, example: Tensor, shape: list[int | None]) -> ExportedProgram:
    """A program for batches of any size. `shape` is that of one input."""
    free = {axis: Dim.AUTO for axis, size in enumerate([None, *shape]) if size is None}
    pair = example[[0, -1]].contiguous()  # a size of one would be taken for a constant
    return torch.export.export(module.eval(), (pair,), dynamic_shapes=(free,), strict=False)


def save_with_head(
    encoder: Encoder, example: Tensor, shape: list[int | None], weights: np.ndarray, bias: np.ndarray, path: Path
) -> None:
    head = nn.Linear(weights.shape[1], len(weights))
    head.load_state_dict({"weight": torch.tensor(weights), "bias": torch.tensor(bias)})
    whole = nn.Sequential(standalone(encoder, example), head).requires_grad_(False)
    program = trace(whole, example.cpu(), shape)
    for node in program.graph.nodes:  # these hold the paths of this machine's source files
        node.meta.pop("stack_trace", None)
    with path.open("wb") as file:
        torch.export.save(program, file)
