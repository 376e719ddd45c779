"""Write a model out, to run without this package or the store."""

import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from embedstore import backbones
from embedstore.io import portable
from pcbm.model.estimator import PCBM
from pcbm.model.saving import bank_of
from pcbm.repairing.checkpoint import as_one_layer, require_room

if TYPE_CHECKING:
    from embedstore import StoreLike


FORMAT = 1
_ARRAYS, _DESCRIPTION, _SCRIPT, _MODULE = _FILES = "model.safetensors", "model.json", "predict.py", "model.pt2"


@dataclass(frozen=True)
class Exported:
    folder: Path
    files: list[str]
    concepts: int  # those with a weight; the others are left out


def export_model(
    store: "StoreLike", model: PCBM, folder: str | Path, *, torch: bool = False, replace: bool = False
) -> Exported:
    """Write a model that predicts with NumPy alone: safetensors, JSON and a script.

    Args:
        store: holds the backbone, which only `torch` needs.
        model: a fitted model that has a bank.
        folder: is made if it does not exist.
        torch: also write backbone and model as one torch module.
        replace: overwrite an earlier export.

    Returns:
        The folder, the names of the files written, and the number of concepts in them.

    Raises:
        ConflictError: the folder holds an export, and `replace` is false.
        BackboneError: `torch` is set, and the backbone cannot be exported.
    """
    folder = Path(folder)
    require_room(folder, _FILES, replace)
    backbone = store.load_backbone(bank_of(model).space) if torch else None
    description = _describe(model)
    folder.mkdir(parents=True, exist_ok=True)
    # An earlier export stays whole until this one is complete.
    with TemporaryDirectory(prefix=".export-", dir=folder) as temporary:
        staging = Path(temporary)
        if backbone is not None:
            layer = as_one_layer(model)
            description["torch"] = backbones.export_module(backbone, layer.weights, layer.bias, staging / _MODULE)
        (staging / _ARRAYS).write_bytes(safetensors.numpy.save(_arrays(model)))
        (staging / _SCRIPT).write_bytes(files("pcbm.core").joinpath("standalone.py").read_bytes())
        text = json.dumps(description, indent=2, default=lambda value: value.tolist())
        (staging / _DESCRIPTION).write_text(text + "\n", encoding="utf-8")
        (folder / _MODULE).unlink(missing_ok=True)  # it would belong to another model
        written = [path.replace(folder / path.name).name for path in sorted(staging.iterdir())]
    return Exported(folder, written, len(description["concepts"]))


def _arrays(model: PCBM) -> dict[str, np.ndarray]:
    bottleneck, used = model.bottleneck_, model.bottleneck_.used
    matrix, offsets = bank_of(model).affine(model.projection)
    arrays = {
        "concept_vectors": matrix[used],
        "concept_offsets": offsets[used],
        "mean": bottleneck.mean[used],
        "scale": bottleneck.scale[used],
        "weights": bottleneck.weights[:, used],
        "bias": bottleneck.bias,
    }
    if bottleneck.residual is not None:
        arrays |= {"residual_weights": bottleneck.residual.weights, "residual_bias": bottleneck.residual.bias}
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


def _describe(model: PCBM) -> dict[str, Any]:
    bottleneck = model.bottleneck_
    return {
        "format": FORMAT,
        "task": bottleneck.task.kind,
        "classes": bottleneck.task.classes,
        "concepts": [bottleneck.concepts[at] for at in bottleneck.used],
        "backbone": portable(bank_of(model).space.to_dict()),
        "lineage": asdict(model.lineage_),
        "history": model.history_,
    }
