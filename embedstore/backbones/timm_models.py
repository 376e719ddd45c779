"""timm:NAME, timm:hf-hub:OWNER/NAME and timm:FOLDER."""

from pathlib import Path
from typing import Any

import timm
from timm.data import create_transform, resolve_model_data_config
from torch import Tensor, nn

from embedstore.backbones import hub, weights
from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.imagenet import imagenet_classes, short_names
from embedstore.backbones.images import image_frontend
from embedstore.backbones.network import Network, forward
from embedstore.errors import BackboneError, not_found
from embedstore.spelling import option


def load(target: str, checkpoint: Checkpoint | None) -> Network:
    saved, source = "/" in target or Path(target).is_absolute(), target.removeprefix("hf-hub:")
    if not saved:
        _require_known(target)
    if checkpoint:
        model = _from_checkpoint(f"local-dir:{hub.model_folder(source, hub.CONFIG)}" if saved else target, checkpoint)
    elif saved:
        folder = hub.model_folder(source, hub.CONFIG, (*hub.WEIGHTS, "*.safetensors", "*.pth"))
        model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    else:
        model = _published(target)
    config = model.pretrained_cfg
    classes = None if checkpoint else _label_names(config)
    imagenet = not checkpoint and classes is None and model.num_classes == 1000 and _trained_on_imagenet(config)
    if imagenet:
        classes = short_names([name for name, _ in imagenet_classes()])
    frontend = image_frontend(create_transform(**resolve_model_data_config(model)))
    return Network(model, frontend, _pre_logits, forward if model.num_classes else None, classes, imagenet=imagenet)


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


def _from_checkpoint(name: str, checkpoint: Checkpoint) -> nn.Module:
    state = checkpoint.read()
    model = timm.create_model(name)
    state = weights.without_prefix(state, model, checkpoint)
    head = model.pretrained_cfg.get("classifier")
    saved_head = state.get(f"{head[0] if isinstance(head, tuple | list) else head}.weight")
    model.reset_classifier(0 if saved_head is None else len(saved_head))
    weights.load_state(model, state, checkpoint)
    return model


def _label_names(config: dict[str, Any]) -> list[str] | None:
    names = config.get("label_names")
    if isinstance(names, dict):
        names = [names[key] for key in sorted(names, key=int)]
    return [str(name) for name in names] if names else None


def _trained_on_imagenet(config: dict[str, Any]) -> bool:
    return "in1k" in (config.get("tag") or "")
