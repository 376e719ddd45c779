"""From a spec to a network: its library's loader, then what the checkpoint and the user say of it."""

import importlib
from dataclasses import replace
from pathlib import Path

from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.images import Recipe
from embedstore.backbones.network import Network
from embedstore.backbones.specs import KINDS, runs_code, split_spec
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import BackboneError, InputError


def load_network(spec: BackboneSpec, averaged: bool = True) -> Network:
    """See `load_backbone`."""
    scheme, target = split_spec(spec)
    kind = KINDS.get(scheme)
    if kind is None or kind.module is None:
        raise BackboneError(f"Cannot load {spec}: {kind.why_not_loadable if kind else 'no library has that name'}.")
    checkpoint = Checkpoint(Path(spec.checkpoint), averaged) if spec.checkpoint else None
    given = Preprocessing.of(**spec.preprocessing)
    stated = (checkpoint.preprocessing() if checkpoint else Preprocessing()) | given
    network = importlib.import_module(f"{__package__}.{kind.module}").load(target, checkpoint, stated.size)
    if checkpoint:
        network = replace(network, classes=checkpoint.classes() or network.classes)
    if runs_code(spec) or not isinstance(network.frontend, Recipe):
        if given.given():
            raise InputError(f"{spec.name} has preprocessing of its own kind. Leave out {given.as_options()}.")
        return network
    recipe = network.frontend.following(stated)
    unstated = {name: value for name, value in recipe.settings().given().items() if name not in stated.given()}
    assumed = Preprocessing(**unstated) if checkpoint else Preprocessing()
    return replace(network, frontend=recipe, own_frontend=network.frontend, stated=stated, assumed=assumed)
