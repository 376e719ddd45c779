"""Changes to an ONNX graph that make its int8 form faster or more faithful. Importing this needs the `fast` extra."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

Feeds = Sequence[dict[str, np.ndarray]]


def fold_weights(graph: Any) -> None:
    """Cut and transpose weights once. The quantiser passes over a product whose weights are computed in the graph."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in list(graph.node):
        if node.op_type in ("Split", "Transpose") and all(name in stored for name in node.input):
            inputs = {name: numpy_helper.to_array(stored[name]) for name in node.input}
            for name, values in zip(node.output, ReferenceEvaluator(node).run(None, inputs), strict=True):
                stored[name] = numpy_helper.from_array(values, name)
            graph.node.remove(node)
    _keep_used(graph, stored)


def pool_by_convolution(graph: Any) -> None:
    """Turn plain average pools into convolutions of each channel, which run several times as fast in int8."""
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    for node in graph.node:
        if node.op_type != "AveragePool" or node.input[0] not in shapes:
            continue
        settings = {field.name: helper.get_attribute_value(field) for field in node.attribute}
        channels, kernel = shapes[node.input[0]][1].dim_value, settings["kernel_shape"]
        if channels and not (any(settings.get("pads", ())) or settings.get("ceil_mode")):
            name, weights = f"{node.output[0]}.mean", np.full((channels, 1, *kernel), 1 / np.prod(kernel), np.float32)
            graph.initializer.append(numpy_helper.from_array(weights, name))
            window = {key: settings[key] for key in ("kernel_shape", "strides") if key in settings}
            node.CopyFrom(
                helper.make_node("Conv", [*node.input, name], node.output, node.name, group=channels, **window)
            )


def round_weights(model: Any, convolutions: Sequence[Any], feeds: Feeds) -> None:
    """Round the weights of these layers as the quantiser would, and let each bias cancel the shift that this causes.

    Inputs lie far from zero on average, so rounding errors add up to a constant for each output channel. Layer after
    layer, those constants move the vectors more than all the noise does.
    """
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [node for node in convolutions if all(name in stored for name in node.input[1:])]
    for node, means in zip(layers, _channel_means(model, [node.input[0] for node in layers], feeds), strict=True):
        weights, *bias = (numpy_helper.to_array(stored[name]) for name in node.input[1:])
        step = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127
        rounded = np.rint(weights / np.where(step > 0, step, 1)) * step
        by_group = means.reshape(-1, 1, weights.shape[1])
        lost = (weights - rounded).reshape(len(by_group), len(weights) // len(by_group), weights.shape[1], -1)
        shift = (lost.sum(axis=3) * by_group).sum(axis=2).ravel()
        del node.input[1:]
        for part, values in (("weights", rounded), ("bias", sum(bias, shift))):
            name = f"{node.output[0]}.{part}"  # its own, since layers may share the originals
            stored[name] = numpy_helper.from_array(values.astype(np.float32), name)
            node.input.append(name)
    _keep_used(model.graph, stored)


def _channel_means(model: Any, names: list[str], feeds: Feeds) -> list[np.ndarray]:
    watched = copy.deepcopy(model)
    means = [f"mean.{number}" for number in range(len(names))]
    for name, mean in zip(names, means, strict=True):
        watched.graph.node.append(helper.make_node("GlobalAveragePool", [name], [mean]))
        watched.graph.output.append(helper.make_tensor_value_info(mean, TensorProto.FLOAT, None))
    session = onnxruntime.InferenceSession(watched.SerializeToString(), providers=["CPUExecutionProvider"])
    runs = [session.run(means, feed) for feed in feeds] if means else []
    return [np.concatenate(layer).mean(axis=0, dtype=np.float64).ravel() for layer in zip(*runs, strict=True)]


def _keep_used(graph: Any, stored: dict[str, Any]) -> None:
    used = _names_read(graph)
    kept = [tensor for name, tensor in stored.items() if name in used]
    del graph.initializer[:]
    graph.initializer.extend(kept)


def _names_read(graph: Any) -> set[str]:
    """With those that the branches of a condition or the body of a loop read."""
    inner = [field.g for node in graph.node for field in node.attribute if field.HasField("g")]
    own = {name for node in graph.node for name in node.input} | {output.name for output in graph.output}
    return own.union(*map(_names_read, inner))
