"""Linear layers through oneDNN, for inference on a CPU.

Torch sends them to MKL, which leaves AVX-512 unused on AMD processors, and rearranges the weights on every call.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

Packed = dict[int, tuple[Tensor, Tensor]]  # by a parameter's id: the parameter, and its copy in oneDNN's layout

_WORTH_ROUTING = 100_000  # weights; below this, oneDNN's set-up costs more than it saves
_WORTH_PACKING = 100  # rows of input; with fewer, the layer is a small part of the work
_TYPICAL_ROWS = 800


def onednn_is_faster() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def linear_gelu(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear layer and the tanh form of GELU. Under `OneDnnLinear` they take one pass."""
    if torch.overrides.has_torch_function((inputs,)):
        return torch.overrides.handle_torch_function(linear_gelu, (inputs,), inputs, weight, bias)
    return nn.functional.gelu(nn.functional.linear(inputs, weight, bias), approximate="tanh")


class OneDnnLinear(TorchFunctionMode):
    def __init__(self, packed: Packed | None) -> None:
        """With `packed`, weights are rearranged once and kept there, which takes as much memory again."""
        super().__init__()
        self._packed = packed

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if (function is nn.functional.linear or function is linear_gelu) and len(arguments) == 3:
            inputs, weight, bias = arguments
            plain = inputs.dtype == weight.dtype == torch.float32 and inputs.ndim > 1 and not inputs.is_nested
            if plain and weight.numel() >= _WORTH_ROUTING:
                then, form = ("gelu", "tanh") if function is linear_gelu else ("none", "")
                return torch.ops.mkldnn._linear_pointwise(inputs, self._arranged(weight, inputs), bias, then, [], form)
        return function(*arguments, **(options or {}))

    def _arranged(self, weight: Tensor, inputs: Tensor) -> Tensor:
        # Only a parameter is sure to be the same on the next call.
        if self._packed is None or not isinstance(weight, nn.Parameter) or inputs.shape[:-1].numel() < _WORTH_PACKING:
            return weight
        if id(weight) not in self._packed:
            self._packed[id(weight)] = weight, torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        return self._packed[id(weight)][1]
