"""Eight-bit inference through ONNX Runtime.

A space must give the same vectors on every ingest and machine, so the conversion sees none of the user's files. It
depends on the weights alone, and its cache can be deleted at any time.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter

from embedstore import feedback
from embedstore.backbones import programs
from embedstore.backbones.layers import Encoder
from embedstore.backbones.network import Frontend
from embedstore.backbones.runners import Step, stack
from embedstore.errors import import_extra
from embedstore.io.downloads import cache_folder
from embedstore.io.drafts import drafting

_CALIBRATION_IMAGES = 32
_CPU = ["CPUExecutionProvider"]


def int8_step(encoder: Encoder, frontend: Frontend, example: torch.Tensor, identity: str) -> Step:
    """Run the converted encoder, converting it first unless the cache has it."""
    runtime = import_extra("onnxruntime", "fast", "int8 precision")
    import_extra("onnx", "fast", "int8 precision")
    runtime.disable_telemetry_events()
    runtime.set_default_logger_severity(4)
    file = cache_folder() / "int8" / f"{identity}.onnx"
    try:
        session = _open(runtime, file)
    except Exception:  # absent or damaged; ONNX Runtime's errors share no base class
        _convert(encoder, frontend, example, file)
        session = _open(runtime, file)
    name = session.get_inputs()[0].name

    def step(pieces: Sequence[np.ndarray]) -> np.ndarray:
        # One at a time: dynamic quantisation takes its scales from all that it is given.
        return np.concatenate([session.run(None, {name: _model_input(frontend, piece)})[0] for piece in pieces])

    return step


def _open(runtime: Any, file: Path) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # the runner gives each core its own inputs
    if _overflows(runtime):
        options.add_session_config_entry("session.x64quantprecision", "1")  # the same sums, at half the speed
    # This one would move a pool after the float32 layer into int8 with channels first, where it is slowest.
    unwanted = ["QDQPropagationTransformer"]
    return runtime.InferenceSession(str(file), options, providers=_CPU, disabled_optimizers=unwanted)


def _overflows(runtime: Any) -> bool:
    """Whether the fast kernels clip their sums here, as they do on x86 processors without VNNI."""
    from onnx import parser

    product = parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]>
        product (uint8[16, 64] left, int8[64, 16] right) => (int32[16, 16] sums) { sums = MatMulInteger(left, right) }
    """)
    largest = {"left": np.full((16, 64), 255, np.uint8), "right": np.full((64, 16), 127, np.int8)}
    (sums,) = runtime.InferenceSession(product.SerializeToString(), providers=_CPU).run(None, largest)
    return bool((sums != 64 * 255 * 127).any())


def _model_input(frontend: Frontend, piece: np.ndarray) -> np.ndarray:
    return frontend.to_input(stack([piece])).contiguous().numpy()


def _convert(encoder: Encoder, frontend: Frontend, example: torch.Tensor, file: Path) -> None:
    import_extra("onnxscript", "fast", "int8 precision")
    from onnxruntime import quantization

    from embedstore.backbones import int8_graphs

    feedback.note("Converting the model to int8. This happens once.")
    program = programs.trace(programs.standalone(encoder, example), example, programs.input_shape(frontend))
    model = torch.onnx.export(program, dynamo=True, verbose=False).model_proto
    static = frontend.modality == "image" and _mostly_convolutions(model.graph)
    int8_graphs.fold_weights(model.graph)
    if static:
        int8_graphs.pool_by_convolution(model.graph)
    del model.graph.value_info[:]  # the quantiser transposes weights, and then trips over their recorded shapes
    with drafting(file) as draft:
        if static:
            _quantise_convolutions(model, frontend, draft)
        else:
            quantization.quantize_dynamic(model, draft, op_types_to_quantize=["MatMul"], per_channel=True)


def _quantise_convolutions(model: Any, frontend: Frontend, file: Path) -> None:
    from onnxruntime import quantization

    from embedstore.backbones import int8_graphs

    pieces = (next(frontend.pieces(frontend.prepare(image)))[0] for image in _dead_leaves())
    feeds = [{model.graph.input[0].name: _model_input(frontend, piece)} for piece in pieces]
    first, *others = (node for node in model.graph.node if node.op_type == "Conv")
    exact = []
    if others:
        int8_graphs.round_weights(model, others, feeds)
        exact = [first.name]  # rounding the pixels once more would add a texture to flat areas
    remaining = iter(feeds)
    quantization.quantize_static(
        model,
        file,
        SimpleNamespace(get_next=lambda: next(remaining, None)),
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=["Conv", "Relu", "Clip", "Add", "MaxPool", "Concat"],
        nodes_to_exclude=exact,
        per_channel=True,
    )


def _mostly_convolutions(graph: Any) -> bool:
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    return 2 * sum(sizes.get(node.input[1], 0) for node in graph.node if node.op_type == "Conv") > sum(sizes.values())


def _dead_leaves(side: int = 256) -> Iterator[Image.Image]:
    """Heaps of discs of all sizes, whose edges, contrast and spectrum resemble those of photographs."""
    random = np.random.RandomState(0)  # unlike a Generator's, its stream is promised never to change
    for _ in range(_CALIBRATION_IMAGES):
        image = Image.new("RGB", (side, side), "gray")
        canvas, saturation = ImageDraw.Draw(image), random.uniform(10, 60)
        for radius in np.sort(np.minimum(3 / random.uniform(size=random.randint(50, 1500)) ** 0.6, side / 2))[::-1]:
            x, y = random.uniform(0, side, 2)
            colour = (random.uniform(0, 255) + random.normal(0, saturation, 3)).clip(0, 255).astype(int)
            canvas.ellipse((x - radius, y - radius, x + radius, y + radius), fill=tuple(colour))
        yield image.filter(ImageFilter.GaussianBlur(random.uniform(0, 2)))
