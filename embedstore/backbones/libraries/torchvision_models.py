"""torchvision:NAME and torchvision:NAME/WEIGHTS."""

from dataclasses import replace
from typing import Any

import torchvision
from torchvision import models

from embedstore.backbones import weights
from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.heads import imagenet_classes, is_imagenet, short_names
from embedstore.backbones.images import Recipe, per_channel
from embedstore.backbones.network import Network, forward
from embedstore.errors import not_found


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    name, _, tag = target.partition("/")
    known = models.list_models(torchvision.models)
    if name not in known:
        raise not_found("torchvision model", name, known)
    releases = models.get_model_weights(name)
    if tag and tag not in releases.__members__:
        raise not_found(f"{name} release", tag, releases.__members__)
    # The first release has the preprocessing of the tutorials, which is what most fine-tuning keeps.
    release = releases[tag] if tag else next(iter(releases)) if checkpoint else releases["DEFAULT"]
    recipe = _recipe(release.transforms())
    if checkpoint is None:
        network = Network(models.get_model(name, weights=release, progress=False), recipe, logits=forward)
        if not is_imagenet(release.meta["categories"]):
            return network
        return replace(network, classes=short_names([name for name, _ in imagenet_classes()]), imagenet=True)
    model = models.get_model(name, **_settings(name, size or recipe.crop))
    weights.load_state(model, checkpoint.read(), checkpoint, any_head=True)
    return Network(model, recipe, logits=forward)


def _settings(name: str, size: tuple[int, int]) -> dict[str, Any]:
    if name in ("inception_v3", "googlenet"):  # as they are built with their published weights
        return {"aux_logits": False, "init_weights": False, "transform_input": True}
    return {"image_size": size[0]} if name.startswith("vit_") else {}


def _recipe(preset: Any) -> Recipe:
    (short,), (side,) = preset.resize_size, preset.crop_size
    return Recipe(short, (side, side), preset.interpolation.value, per_channel(preset.mean), per_channel(preset.std))
