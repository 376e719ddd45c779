"""Cut a model in two at a place where a single tensor carries all that the upper layers need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx, nn

from embedstore import feedback
from embedstore.backbones import hub, programs
from embedstore.backbones.layers import Encoder
from embedstore.backbones.network import Frontend
from embedstore.backbones.runners import example_batch
from embedstore.backbones.speedups import twin

_UPPER_SHARE = 0.3  # of the arithmetic: a ResNet's last stage, or the last quarter to third of a transformer


@dataclass(frozen=True)
class Halves:
    """`upper(lower(inputs), inputs)` is the encoder's output. Parameters keep their names."""

    lower: nn.Module
    upper: nn.Module


class _Costs(fx.Interpreter):
    """Runs a graph, and counts the multiplications of each convolution and linear layer."""

    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.costs: dict[fx.Node, int] = {}  # of every node that gives a tensor

    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        if isinstance(value, Tensor):
            weighted = str(node.target).startswith(("aten.conv", "aten.linear"))
            self.costs[node] = value.numel() * self.env[node.all_input_nodes[1]][0].numel() if weighted else 0
        return value


def split(encoder: Encoder, frontend: Frontend, device: torch.device) -> Halves | None:
    """None for a model that cannot be cut, which is then trained whole."""
    example = example_batch(frontend)[[0, -1]].to(device)
    try:
        module = programs.trace(twin(encoder), example, programs.input_shape(frontend)).module()
    except Exception as error:  # any code may be here, and torch's errors for it share no base class
        feedback.note(f"The model cannot be traced ({hub.summary(error)}), so all its layers are trained.")
        return None
    with torch.no_grad():
        counter = _Costs(module)
        expected = counter.run(example.clone())
        (source,), (result,) = module.graph.find_nodes(op="placeholder"), module.graph.output_node().all_input_nodes
        cut = _best_cut(_ancestors(result, []), source, counter.costs)
        if cut is not None:
            halves = Halves(_part(module, [source], cut), _part(module, [cut, source], result))
            vectors = halves.upper(halves.lower(example.clone()), torch.zeros_like(example))
            if torch.allclose(vectors, expected, rtol=1e-3, atol=1e-4 * expected.abs().max()):
                return halves
    feedback.note("The model has no place to be cut at, so all its layers are trained.")
    return None


def _best_cut(nodes: Sequence[fx.Node], source: fx.Node, costs: dict[fx.Node, int]) -> fx.Node | None:
    """Of the tensors that nothing bypasses, the one with nearest to the wanted share of the work above it."""
    waiting = {source: _readers(source, nodes)}  # the activations that are still needed, and by which nodes
    total = above = sum(costs.get(node, 0) for node in nodes)
    shares = {}
    for node in nodes:
        above -= costs.get(node, 0)
        if any(node in readers for readers in waiting.values()):
            waiting = {value: readers - {node} for value, readers in waiting.items() if readers - {node}}
            waiting[node] = _readers(node, nodes)
            if len(waiting) == 1 and node in costs and 0 < above < total and _is_batch(node, source):
                shares[node] = above / total
    return min(shares, key=lambda node: abs(shares[node] - _UPPER_SHARE), default=None)


def _readers(node: fx.Node, needed: Sequence[fx.Node]) -> set[fx.Node]:
    """The nodes that use its values, and not only its size."""
    return {user for user in node.users if user in needed and user.target is not torch.ops.aten.sym_size.int}


def _is_batch(node: fx.Node, source: fx.Node) -> bool:
    """Whether the tensor has one row for each input."""
    return str(node.meta["val"].shape[:1]) == str(source.meta["val"].shape[:1])


def _ancestors(result: fx.Node, given: Sequence[fx.Node]) -> list[fx.Node]:
    """The nodes that compute the result from the given ones, in their order."""
    needed = {result}
    for node in reversed(result.graph.nodes):
        if node in needed and node not in given:
            needed.update(node.all_input_nodes)
    return [node for node in result.graph.nodes if node in needed and node not in given]


def _part(module: fx.GraphModule, inputs: Sequence[fx.Node], result: fx.Node) -> fx.GraphModule:
    graph = fx.Graph()
    copies = {node: graph.placeholder(node.name) for node in inputs}
    for node in _ancestors(result, inputs):
        copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(copies[result])
    return fx.GraphModule(module, graph)
