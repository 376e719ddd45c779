"""Hand a user's own model back with its repaired weights, in the format that it came in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore import backbones
from embedstore.core import Artifact, BackboneSpec, Classifier
from embedstore.errors import ConflictError, InputError, NotAllowedError, listing
from embedstore.spelling import option
from pcbm.core.bottleneck import Linear
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.data import model_dataset
from pcbm.subjects.heads import order_sample
from pcbm.subjects.models import load_fitted
from pcbm.subjects.original import require_head, with_layer

if TYPE_CHECKING:
    from embedstore import StoreLike


def check_destination(
    classifier: Classifier, folder: str | Path, *, replace: bool = False, allow_code: bool = False
) -> None:
    """Fail now for any reason that `export_checkpoint` would give after a repair. Nothing is written."""
    _require_writable(classifier.spec, Path(folder), replace, allow_code)
    backbones.write_model(classifier.spec, classifier.head, folder, dry_run=True)


def export_checkpoint(
    store: "StoreLike",
    model: str,
    folder: str | Path,
    *,
    checkpoint: str | Path | None = None,
    replace: bool = False,
    allow_code: bool = False,
) -> Path:
    """Write the backbone's own checkpoint, with a stored model as its last layer.

    A torch file comes back as `checkpoint.pt`, and safetensors as `checkpoint.safetensors`. A transformers or timm
    folder comes back as a folder.

    Args:
        store: local or served.
        model: the name of a repaired head, or of a PCBM on a backbone that has a head for its classes.
        folder: where to write.
        checkpoint: the original checkpoint, if it is no longer where it was audited.
        replace: overwrite an earlier export.
        allow_code: run the file of a `py:` backbone.

    Returns:
        The file, or `folder` itself where that is the model.

    Raises:
        ConflictError: the folder holds such a file.
        InputError: the backbone has no head for the model's classes, or the checkpoint has other weights now.
        NotAllowedError: the backbone is a `py:` one, and `allow_code` is false.
    """
    saved = store.artifacts.load("model", model)
    classifier = Classifier.from_saved(saved) if saved.meta.get("kind") == "head" else _of_pcbm(store, saved, model)
    spec = classifier.spec
    if checkpoint is not None:
        settings = {"layer": spec.layer, "precision": spec.precision, **spec.preprocessing}
        spec = backbones.parse_spec(spec.name, checkpoint=checkpoint, **settings)
    return write_classifier(store, changed(classifier, spec=spec), folder, replace=replace, allow_code=allow_code)


def write_classifier(
    store: "StoreLike",
    classifier: Classifier,
    folder: str | Path,
    *,
    layers: Mapping[str, np.ndarray] | None = None,
    replace: bool = False,
    allow_code: bool = False,
) -> Path:
    """The classifier's own checkpoint with its head, and with any new `layers` below that."""
    spec = classifier.spec
    _require_writable(spec, Path(folder), replace, allow_code)
    if spec.checkpoint or (backbones.local_stamp(spec) and not backbones.runs_code(spec)):
        _require_same_body(store, classifier)
    return backbones.write_model(spec, classifier.head, folder, layers=layers or {})


def _of_pcbm(store: "StoreLike", saved: Artifact, name: str) -> Classifier:
    model = load_fitted(store, name)
    own, layer = require_head(store.head(saved.space, model=name)), as_one_layer(model)
    if model.task_.kind == "binary":
        layer = Linear(np.diff(layer.weights, axis=0), np.diff(layer.bias))
    dataset, space = model_dataset(store, model)
    head = with_layer(own, model.task_, order_sample(store, dataset, space), layer)
    return Classifier(dataset, space, head, saved.space.spec)


def _require_same_body(store: "StoreLike", classifier: Classifier) -> None:
    spec = classifier.spec
    plain = changed(spec, layer=None, precision="float32") == spec  # only a stored name can say more than that
    name = spec.name if plain else classifier.space.name
    found = store.find_classifier(name, checkpoint=spec.checkpoint, dataset=classifier.dataset, **spec.preprocessing)
    classifier.space.require(found.space, "the repaired model", f"the checkpoint {spec.checkpoint or spec.name}")


def _require_writable(spec: BackboneSpec, folder: Path, replace: bool, allow_code: bool) -> None:
    require_room(folder, backbones.model_files(spec), replace)
    if backbones.runs_code(spec) and not allow_code:
        raise NotAllowedError(f"Writing the checkpoint runs {spec.name}. Allow that with {option('allow_code', True)}.")
    if spec.checkpoint and not Path(spec.checkpoint).exists():
        raise InputError(
            f"The original checkpoint is no longer at {spec.checkpoint}. Put it back, or give it to `pcbm export` "
            f"with {option('checkpoint')}."
        )


def require_room(folder: Path, names: Sequence[str], replace: bool) -> None:
    """Refuse a folder in which these files cannot or should not be written."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. Name a folder to export into.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You may not write in {nearest}. Name another folder to export into.")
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
