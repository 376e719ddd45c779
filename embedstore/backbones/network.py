"""What a spec loads as: a model, how to feed it and how to call it."""

import importlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image
from torch import Tensor, nn

from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.images import Recipe
from embedstore.backbones.protocols import TextEncoder, View
from embedstore.backbones.specs import KINDS, runs_code, split_spec
from embedstore.core.preprocessing import Preprocessing, recorded_steps
from embedstore.core.spaces import BackboneSpec, Modality, Space
from embedstore.errors import BackboneError, InputError
from embedstore.spelling import option

Call = Callable[[Any, Tensor], Any]  # runs a model on a batch
# Writes a model into a folder, with the names of its outputs and any `Recipe` that replaces its own preprocessing.
Save = Callable[[nn.Module, Path, Sequence[str] | None, Any], None]


class Frontend(Protocol):
    """The way from one image or clip to a model's input."""

    @property
    def modality(self) -> Modality: ...

    @property
    def min_side(self) -> int | None: ...

    def describe(self) -> dict[str, Any]:
        """JSON that is equal wherever the preprocessing is."""

    def prepare(self, media: Any) -> Any: ...

    def pieces(self, prepared: Any) -> Iterator[tuple[np.ndarray, float]]:
        """The arrays that go through the model, each with its share of the item's vector."""

    def to_input(self, batch: Tensor) -> Tensor:
        """The last step, on a stack of pieces that is already on the device."""

    def probes(self) -> Sequence[Any]:
        """Fixed media to try the model on."""

    def view(self, media: Any, at: float) -> View: ...


def forward(model: nn.Module, inputs: Tensor) -> Any:
    return model(inputs)


@dataclass(frozen=True, kw_only=True)
class Naming:
    """What a model says of its outputs."""

    classes: Sequence[str] | None = None
    multilabel: bool = False
    imagenet: bool = False


@dataclass(frozen=True)
class Network(Naming):
    """A loaded model on the CPU. With neither a layer nor `features`, its vectors are its head's input."""

    model: nn.Module
    frontend: Frontend
    features: Call | None = None
    logits: Call | None = None  # None where the model is known to have no head
    text: TextEncoder | None = None
    masked: bool = False  # an input's last row marks its real frames, and only those count in a mean over time
    untried: bool = False  # the user's own code, which may mix the items of a batch
    details: Mapping[str, Any] = field(default_factory=dict)  # settings that count as part of the preprocessing
    shortcuts: Callable[[nn.Module], None] | None = None  # changes a copy of the model to give its vectors sooner
    variant: str = ""  # tells apart architectures that take the same weights
    upright: bool = False  # its library turns a picture as the EXIF data asks, which plain torch code does not
    save: Save | None = None  # for a library that keeps a model as a folder
    write: Callable[[Any, Path], None] | None = None  # for one that keeps it as a file of its own kind
    guessed: bool = False  # its preprocessing is a guess, as a checkpoint's is, but for what is `stated`
    own_frontend: Frontend | None = None  # the architecture's, where `frontend` follows other settings
    padded_frontend: Frontend | None = None  # the library's, where `frontend` leaves out most of its padding
    stated: Preprocessing = field(default_factory=Preprocessing)  # by the checkpoint or the user
    assumed: Preprocessing = field(default_factory=Preprocessing)  # the other settings of a checkpoint
    quick_gelu: bool | None = None  # see `Signature`


def load_network(spec: BackboneSpec, averaged: bool = True, like: Space | None = None) -> Network:
    """Run the spec's loader, then apply what the checkpoint and the user say. See `load_backbone`."""
    scheme, target = split_spec(spec)
    kind = KINDS.get(scheme)
    if kind is None or kind.module is None:
        raise BackboneError(f"Cannot load {spec}: {kind.why_not_loadable if kind else 'no library has that name'}.")
    if scheme == "onnx" and (spec.layer or spec.precision != "float32"):
        raise InputError(f"{spec.name} runs as it is. Leave out {option('layer' if spec.layer else 'precision')}.")
    checkpoint = Checkpoint(Path(spec.checkpoint), averaged) if spec.checkpoint else None
    given = Preprocessing.of(**spec.preprocessing)
    asked = (checkpoint.preprocessing() if checkpoint else Preprocessing()) | given
    network = importlib.import_module(f"{__package__}.libraries.{kind.module}").load(target, checkpoint, asked.size)
    if like and network.padded_frontend:
        padding = recorded_steps(like.preprocessing).get("padding")  # imported vectors record none
        if padding != network.frontend.describe()["padding"]:
            network = replace(network, frontend=network.padded_frontend)
    stated = network.stated | asked
    if checkpoint:
        network = replace(network, classes=checkpoint.classes() or network.classes)
    if runs_code(spec) or not isinstance(network.frontend, Recipe):
        if given.given():
            raise InputError(f"{spec.name} has preprocessing of its own kind. Leave out {given.as_options()}.")
        return network
    recipe = network.frontend.following(asked)
    interpolation = str(checkpoint.settings.get("interpolation")) if checkpoint and not given.resize else ""
    if interpolation.upper() in Image.Resampling.__members__:
        recipe = replace(recipe, interpolation=interpolation.lower())
    unstated = {name: value for name, value in recipe.settings().given().items() if name not in stated.given()}
    assumed = Preprocessing(**unstated) if checkpoint or network.guessed else Preprocessing()
    return replace(network, frontend=recipe, own_frontend=network.frontend, stated=stated, assumed=assumed)
