"""timm:NAME, timm:hf-hub:OWNER/NAME and timm:FOLDER."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import timm
from timm.data import create_transform, resolve_model_data_config
from timm.models import PretrainedCfg
from torch import Tensor, nn

from embedstore.backbones import hub, weights
from embedstore.backbones.checkpoints import Checkpoint, State
from embedstore.backbones.heads import imagenet_classes, short_names
from embedstore.backbones.images import Recipe, image_frontend
from embedstore.backbones.network import Frontend, Network, forward
from embedstore.backbones.specs import read_config
from embedstore.core.classes import names_in_order
from embedstore.errors import BackboneError, not_found
from embedstore.spelling import option

_ABOUT_FILES = re.compile("pretrained|checkpoint|cache|weights")


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    saved, source = "/" in target or Path(target).is_absolute(), target.removeprefix("hf-hub:")
    if not saved:
        _require_known(target)
    if checkpoint and saved:
        folder = hub.model_folder(source, hub.CONFIG)
        config = read_config(folder / "config.json")
        model = _from_checkpoint(f"local-dir:{folder}", config.get("pretrained_cfg", config), checkpoint, size)
    elif checkpoint:
        trained_as = str(checkpoint.settings.get("model"))
        name = trained_as if trained_as.startswith(f"{target}.") and timm.is_model_pretrained(trained_as) else target
        model = _from_checkpoint(name, vars(timm.get_pretrained_cfg(name) or PretrainedCfg()), checkpoint, size)
    elif saved:
        folder = hub.model_folder(source, hub.CONFIG, (*hub.WEIGHTS, "*.safetensors", "*.pth"))
        model = _from_folder(folder)
    else:
        model = _published(target)
    config = model.pretrained_cfg
    classes = names_in_order(config.get("label_names"))
    imagenet = not checkpoint and classes is None and model.num_classes == 1000 and _trained_on_imagenet(config)
    if imagenet:
        classes = short_names([name for name, _ in imagenet_classes()])
    # A distilled or normalised head is not one linear layer on `_pre_logits`, so its own inputs are read instead.
    composite = (checkpoint or saved) and model.num_classes and not isinstance(model.get_classifier(), nn.Linear)
    features, logits = None if composite else _pre_logits, forward if model.num_classes else None
    return Network(
        model, _frontend(model, checkpoint), features, logits, classes=classes, imagenet=imagenet, save=_save
    )


def _frontend(model: nn.Module, checkpoint: Checkpoint | None) -> Frontend:
    arguments = {}
    if checkpoint:
        said = checkpoint.preprocessing()
        arguments = {key: checkpoint.settings.get(key) for key in ("crop_pct", "crop_mode", "interpolation")}
        arguments |= {"input_size": said.size and (3, *said.size), "mean": said.mean, "std": said.std}
    config = resolve_model_data_config(model, {key: value for key, value in arguments.items() if value})
    frontend = image_frontend(create_transform(**config))
    return replace(frontend, crop_share=config["crop_pct"]) if isinstance(frontend, Recipe) else frontend


def _save(model: nn.Module, folder: Path, classes: Sequence[str] | None, recipe: Recipe | None) -> None:
    if recipe:
        squashed = not isinstance(recipe.resize, int)
        model.pretrained_cfg = model.pretrained_cfg | {
            "input_size": (3, *recipe.crop),
            "crop_mode": "squash" if squashed else "center",
            "crop_pct": min(1.0, max(recipe.crop) / (np.max(recipe.resize).item() + 0.01)),  # timm rounds down
            **{name: getattr(recipe, name) for name in ("interpolation", "mean", "std")},
        }
    names = {"label_names": list(classes)} if classes and len(classes) == model.num_classes else None
    timm.models.save_for_hf(model, folder, names, safe_serialization=True)


def _pre_logits(model: nn.Module, images: Tensor) -> Tensor:
    return model.forward_head(model.forward_features(images), pre_logits=True)


def _require_known(name: str) -> None:
    architecture, _, tag = name.partition(".")
    if not timm.is_model(architecture):
        raise not_found("timm model", name, timm.list_pretrained() if tag else timm.list_models())
    if tag and name not in (tagged := timm.list_pretrained(f"{architecture}.*")):
        raise not_found("timm model", name, tagged, f"Give timm:{architecture} weights with {option('checkpoint')}.")


def _published(name: str) -> nn.Module:
    config = timm.get_pretrained_cfg(name)
    if config is None or not config.has_weights:
        raise BackboneError(f"timm has no trained weights for {name!r}. Give yours with {option('checkpoint')}.")
    if not config.hf_hub_id or config.hf_hub_filename:  # kept outside timm's own repositories, in another layout
        return timm.create_model(name, pretrained=True)
    file = hub.first_present(hub.model_folder(config.hf_hub_id, hub.CONFIG, hub.WEIGHTS), hub.WEIGHTS)
    return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"file": str(file), "custom_load": False})


def _from_folder(folder: Path) -> nn.Module:
    """timm saves the pooling in the configuration, and does not read it back."""
    pooling = read_config(folder / "config.json").get("global_pool")
    return timm.create_model(f"local-dir:{folder}", pretrained=True, global_pool=pooling or None)


def _from_checkpoint(
    name: str, config: dict[str, Any], checkpoint: Checkpoint, size: tuple[int, int] | None
) -> nn.Module:
    state, said = checkpoint.read(), checkpoint.settings
    arguments = said.get("model_kwargs") if isinstance(said.get("model_kwargs"), dict) else None
    # The file chooses the architecture's settings, and never another file to load.
    settings = {key: value for key, value in (arguments or {}).items() if not _ABOUT_FILES.search(key)}
    if pooling := said.get("gp") or said.get("global_pool"):
        settings["global_pool"] = pooling
    elif name.startswith(("vit_", "deit")) and any(key.endswith("fc_norm.weight") for key in state):
        settings.setdefault("global_pool", "avg")  # a ViT has that layer only where it averages its tokens
    if size and config.get("fixed_input_size"):
        settings["img_size"] = size
    model = timm.create_model(name, **settings | {"num_classes": _outputs(state, config.get("classifier"))})
    weights.load_state(model, state, checkpoint, any_head=True)
    return model


def _outputs(state: State, head: str | Sequence[str] | None) -> int:
    """The rows of the saved head, which may lie under a wrapper's prefix or inside a `Sequential`."""
    name = head if isinstance(head, str) else head[0] if head else "head"
    pattern = re.compile(rf"(^|\.){re.escape(name)}(\.\d+)?\.weight$")
    keys = [key for key, values in state.items() if pattern.search(key) and values.ndim > 1]
    return len(state[min(reversed(keys), key=lambda key: key.count("."))]) if keys else 0


def _trained_on_imagenet(config: dict[str, Any]) -> bool:
    return "in1k" in (config.get("tag") or "")
