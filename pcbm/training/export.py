"""Write a model out, to run without this package or the store."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from embedstore import backbones
from embedstore.core import Classifier
from embedstore.errors import ConflictError, InputError, NotAllowedError, listing
from embedstore.io import portable
from embedstore.spelling import option
from pcbm.core.bottleneck import Linear
from pcbm.model.estimator import PCBM
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.data import model_dataset
from pcbm.subjects.heads import order_sample
from pcbm.subjects.models import is_repaired_head, load_fitted
from pcbm.subjects.original import require_head, with_layer

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["Exported", "as_one_layer", "export_checkpoint", "export_model"]

FORMAT = 1
_ARRAYS, _DESCRIPTION, _SCRIPT, _MODULE = _FILES = "model.safetensors", "model.json", "predict.py", "model.pt2"
_CHECKPOINT = "checkpoint.pt"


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
    _require_room(folder, _FILES, replace)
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


def export_checkpoint(
    store: "StoreLike",
    model: str,
    folder: str | Path,
    *,
    checkpoint: str | Path | None = None,
    replace: bool = False,
    allow_code: bool = False,
) -> Path:
    """Write `checkpoint.pt`: the backbone's own checkpoint, with a stored model as its last layer.

    Args:
        store: local or served.
        model: the name of a repaired head, or of a PCBM on a backbone that has a head for its classes.
        folder: where to write.
        checkpoint: the original checkpoint, if it is no longer where it was audited.
        replace: overwrite an earlier export.
        allow_code: run the file of a `py:` backbone.

    Returns:
        The file's path.

    Raises:
        ConflictError: the folder holds such a file.
        InputError: the backbone has no head for the model's classes, or the checkpoint has other weights now.
        NotAllowedError: the backbone is a `py:` one, and `allow_code` is false.
    """
    path, saved = Path(folder) / _CHECKPOINT, store.artifacts.load("model", model)
    _require_room(Path(folder), [_CHECKPOINT], replace)
    spec = saved.space.spec
    if backbones.runs_code(spec) and not allow_code:
        raise NotAllowedError(f"Writing the checkpoint runs {spec.name}. Allow that with {option('allow_code', True)}.")
    if is_repaired_head(store, model):
        head, checkpoint = Classifier.from_saved(saved).head, checkpoint or saved.meta["checkpoint"]
    else:
        fitted = load_fitted(store, model)
        own, layer = require_head(store.head(saved.space, model=model)), as_one_layer(fitted)
        if fitted.task_.kind == "binary":
            layer = Linear(np.diff(layer.weights, axis=0), np.diff(layer.bias))
        head = with_layer(own, fitted.task_, order_sample(store, *model_dataset(store, fitted)), layer)
    if checkpoint is not None:
        if not Path(checkpoint).exists():
            raise InputError(
                f"The original checkpoint is no longer at {checkpoint}. Give it with {option('checkpoint')}."
            )
        found = store.find_classifier(spec.name, checkpoint=checkpoint, dataset=saved.meta["dataset"])
        saved.space.require(found.space, f"the model {model!r}", f"the checkpoint {checkpoint}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return backbones.write_checkpoint(spec, checkpoint, head, path)


def _require_room(folder: Path, names: Sequence[str], replace: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to export into.")
    taken = [name for name in names if (folder / name).exists()]
    if taken and not replace:
        raise ConflictError(
            f"{folder} already holds {listing(taken)}. Choose another folder, or pass {option('replace', True)}."
        )


def as_one_layer(model: FittedModel) -> Linear:
    """Projection, weights and residual folded into one layer on the embedding, with an output for each class."""
    bottleneck = model.bottleneck_
    matrix, offsets = bank_of(model).affine(model.projection)
    weights, bias = bottleneck.raw_weights @ matrix, bottleneck.raw_bias + bottleneck.raw_weights @ offsets
    if bottleneck.residual is not None:
        weights, bias = weights + bottleneck.residual.weights, bias + bottleneck.residual.bias
    if bottleneck.task.kind == "binary":  # the softmax of (-z / 2, z / 2) is the sigmoid of z
        weights, bias = np.vstack([-weights, weights]) / 2, np.concatenate([-bias, bias]) / 2
    return Linear(weights, bias)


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
