"""The last linear layer of an ONNX graph: where it is, what enters it, and the graph with other weights there."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from embedstore.errors import BackboneError

_SQUASHES = {"Softmax": "softmax", "LogSoftmax": "log_softmax", "Sigmoid": "sigmoid"}
_KEEP_VALUES = ("Identity", "Cast", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Dropout")


def session(model: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors come as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # decoders share the cores
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def real_inputs(model: Any) -> list[Any]:
    """Older exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


@dataclass(frozen=True)
class LastLinear:
    """Nodes are given by their positions in the graph, and a weight as a node's position and its input's."""

    vectors: str  # the value that enters it
    output: str  # the graph's output that it leads to
    squash: str  # what follows it
    product: int
    bias_at: tuple[int, int] | None
    weights: np.ndarray  # outputs × width
    bias: np.ndarray
    stored: np.ndarray  # the weights as the node takes them


def last_linear(model: Any) -> LastLinear:
    """That of the first output which has one."""
    for output in model.graph.output:
        if found := _behind(model, output.name):
            return found
    raise BackboneError(
        "The graph's outputs do not come from a linear layer of plain weights, alone or before a softmax or sigmoid. "
        "Export it without quantising or post-processing, or audit a table of its predictions."
    )


def _behind(model: Any, output: str) -> LastLinear | None:
    nodes, squash, name = model.graph.node, "none", output
    maker = {value: at for at, node in enumerate(nodes) for value in node.output}
    fed = {value.name for value in real_inputs(model)}

    def is_constant(value: str) -> bool:
        return fed.isdisjoint(_needed(model, [value])[1])

    bias_at = None
    while name in maker:
        node = nodes[maker[name]]
        constant = [is_constant(value) for value in node.input[:2]]
        if node.op_type in _SQUASHES and squash == "none" and not bias_at:
            squash, name = _SQUASHES[node.op_type], node.input[0]
        elif node.op_type in _KEEP_VALUES:
            name = node.input[0]
        elif node.op_type == "Add" and not bias_at and sum(constant) == 1:
            bias_at, name = (maker[name], constant.index(True)), node.input[constant.index(False)]
        elif node.op_type in ("Gemm", "MatMul", "Conv") and constant == [False, True]:
            has_own = len(node.input) > 2 and node.input[2]
            if has_own and (bias_at or not is_constant(node.input[2])):
                return None
            return _read(model, maker[name], (maker[name], 2) if has_own else bias_at, output, squash)
        else:
            return None
    return None


def _read(model: Any, product: int, bias_at: tuple[int, int] | None, output: str, squash: str) -> LastLinear | None:
    nodes = model.graph.node
    node, settings = nodes[product], _settings(nodes[product])
    names = [node.input[1], *([nodes[bias_at[0]].input[bias_at[1]]] if bias_at else [])]
    stored, *bias = session(part_for(model, names)).run(None, {})
    if stored.dtype.kind != "f" or stored.ndim < 2 or stored.size != stored.shape[0] * stored.shape[1]:
        return None
    if any(one.op_type == "DequantizeLinear" for one in _needed(model, names)[0]) or settings.get("group", 1) != 1:
        return None
    weights = stored.reshape(stored.shape[:2]).astype(np.float32) * settings.get("alpha", 1)
    weights = weights if _has_rows(node) else weights.T
    scale = settings.get("beta", 1) if bias_at == (product, 2) else 1
    offsets = np.zeros(len(weights), np.float32) + (scale * bias[0].ravel() if bias else 0)
    return LastLinear(node.input[0], output, squash, product, bias_at, weights, offsets.astype(np.float32), stored)


def _settings(node: Any) -> dict[str, Any]:
    return {one.name: helper.get_attribute_value(one) for one in node.attribute}


def _has_rows(node: Any) -> bool:
    """Whether its weights have a row for each output, and not a column."""
    return node.op_type == "Conv" or bool(_settings(node).get("transB"))


def _reads(node: Any) -> Iterator[str]:
    """Its inputs, and what the branches of an If or a Loop take from outside."""
    yield from node.input
    for graph in (one.g for one in node.attribute if one.HasField("g")):
        yield from (name for inner in graph.node for name in _reads(inner))
        yield from (value.name for value in graph.output)


def _needed(model: Any, values: Iterable[str]) -> tuple[list[Any], set[str]]:
    """The nodes that these values depend on, in order, and all the values on the way."""
    names, nodes = set(values), []
    for node in reversed(model.graph.node):
        if not names.isdisjoint(filter(None, node.output)):
            nodes.append(node)
            names.update(_reads(node))
    return nodes[::-1], names


def part_for(model: Any, values: list[str]) -> Any:
    """The model that computes only these values."""
    nodes, names = _needed(model, values)
    ends = [helper.make_node("Identity", [name], [f"read {at}"]) for at, name in enumerate(values)]
    graph = helper.make_graph(
        [*nodes, *ends],
        "part",
        [value for value in real_inputs(model) if value.name in names],
        [onnx.ValueInfoProto(name=node.output[0]) for node in ends],
        [tensor for tensor in model.graph.initializer if tensor.name in names],
    )
    versions = {"opset_imports": model.opset_import, "ir_version": max(model.ir_version, 4)}
    return helper.make_model(graph, functions=model.functions, **versions)


def digest(model: Any) -> bytes:
    """Of what the graph computes, wherever its weights were kept."""
    running = hashlib.sha256()
    for node in model.graph.node:
        running.update(node.SerializeToString(deterministic=True))
    for tensor in model.graph.initializer:
        running.update(f"{tensor.name} {list(tensor.dims)}".encode() + numpy_helper.to_array(tensor).tobytes())
    return running.digest()


def with_layer(model: Any, last: LastLinear, weights: np.ndarray, bias: np.ndarray) -> Any:
    """A copy whose last layer has these weights. They get names of their own, since other nodes may share the old."""
    new = onnx.ModelProto()
    new.CopyFrom(model)
    graph, node = new.graph, new.graph.node[last.product]
    taken = {tensor.name for tensor in graph.initializer} | {name for one in graph.node for name in one.output}

    def fresh(name: str) -> str:
        return fresh(f"{name}_") if name in taken else name

    def constant(name: str, values: np.ndarray) -> str:
        graph.initializer.append(numpy_helper.from_array(values.astype(last.stored.dtype), fresh(name)))
        return fresh(name)

    node.input[1] = constant("repaired_weight", (weights if _has_rows(node) else weights.T).reshape(last.stored.shape))
    for setting in node.attribute:
        if setting.name in ("alpha", "beta"):
            setting.f = 1
    if last.bias_at and last.bias_at[0] != last.product:
        adder = graph.node[last.bias_at[0]]
        follows_map = node.op_type == "Conv" and node.output[0] in adder.input
        shape = (-1, *last.stored.shape[2:]) if follows_map else (-1,)
        adder.input[last.bias_at[1]] = constant("repaired_bias", bias.reshape(shape))
    elif node.op_type != "MatMul":
        node.input[:] = [*node.input[:2], constant("repaired_bias", bias)]
    else:
        logits, node.output[0] = node.output[0], fresh("repaired_product")
        adder = helper.make_node("Add", [node.output[0], constant("repaired_bias", bias)], [logits])
        graph.node.insert(last.product + 1, adder)
    _drop_unused(new, {value.name for value in real_inputs(model)})
    return new


def _drop_unused(model: Any, fed: set[str]) -> None:
    graph = model.graph
    names = _needed(model, [value.name for value in graph.output])[1] | fed
    for at in reversed(range(len(graph.node))):
        if names.isdisjoint(graph.node[at].output):
            del graph.node[at]
    for entries in (graph.initializer, graph.input, graph.value_info):
        for at in reversed(range(len(entries))):
            if entries[at].name not in names:
                del entries[at]
    if model.ir_version < 4:  # where every weight is also an input
        listed = {value.name for value in graph.input}
        new = (tensor for tensor in graph.initializer if tensor.name not in listed)
        graph.input.extend([helper.make_tensor_value_info(one.name, one.data_type, one.dims) for one in new])
