"""hf:OWNER/NAME and hf:FOLDER, through transformers."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import transformers
from PIL import Image
from torch import Tensor, nn

from embedstore.backbones import hub, shortcuts
from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.hf_loading import hub_tokenizer, load_pretrained
from embedstore.backbones.imagenet import is_imagenet, short_names
from embedstore.backbones.images import Recipe, image_frontend, per_channel
from embedstore.backbones.network import Frontend, Network, forward
from embedstore.backbones.specs import is_joint, read_config
from embedstore.backbones.text import TextTower
from embedstore.backbones.towers import of_transformers
from embedstore.errors import BackboneError


def load(target: str, checkpoint: Checkpoint | None) -> Network:
    folder = hub.model_folder(target, hub.CONFIG)
    config = read_config(folder / "config.json")
    if "pretrained_cfg" in config:
        raise BackboneError(f"{target} is a timm model. Name it as timm:{target}.")
    folder = hub.model_folder(target, hub.CONFIG, hub.PROCESSOR, *([] if checkpoint else [hub.WEIGHTS]))
    architecture = (config.get("architectures") or [""])[0]
    classifier = "Classification" in architecture
    own_class = classifier or architecture.endswith(("VisionModelWithProjection", "AudioModelWithProjection"))
    model = load_pretrained(target, architecture if own_class else "AutoModel", checkpoint)
    if config.get("model_type") == "clap" or model.main_input_name in ("input_features", "input_values"):
        from embedstore.backbones.hf_audio import audio_network

        network = audio_network(model, folder, classifier)
    elif is_joint(config):
        faster = shortcuts.for_siglip if config["model_type"] == "siglip" else None
        network = Network(model, _image_frontend(folder), _joint_image_features, shortcuts=faster)
    elif model.main_input_name == "pixel_values":
        network = Network(model, _image_frontend(folder), _pooled_output, details=_details(config))
    else:
        raise BackboneError(f"{target} is a {config.get('model_type')} model, not an image or audio encoder. Name one.")
    if classifier:
        return _as_classifier(network, model.config)
    return replace(network, text=_text_tower(target, model)) if is_joint(config) else network


def _details(config: dict[str, Any]) -> dict[str, Any]:
    """Keeps ViT-MAE's vectors apart from those of the first release, which left its random masking on."""
    return {"mask_ratio": 0} if config.get("model_type") == "vit_mae" else {}


def _as_classifier(network: Network, config: Any) -> Network:
    names = [str(config.id2label[row]) for row in sorted(config.id2label)]
    imagenet = is_imagenet(names)
    return replace(
        network,
        features=None,
        logits=forward,
        classes=None if names[0] == "LABEL_0" else short_names(names) if imagenet else names,
        multilabel=config.problem_type == "multi_label_classification",
        imagenet=imagenet,
    )


def _joint_image_features(model: nn.Module, images: Tensor) -> Tensor:
    return model.get_image_features(pixel_values=images).pooler_output


def _pooled_output(model: nn.Module, images: Tensor) -> Tensor:
    output = model(images)
    for name in ("image_embeds", "pooler_output"):
        if output.get(name) is not None:
            return output[name].flatten(1)
    states = output.last_hidden_state
    return states.mean(1) if states.ndim == 3 else states


def _text_tower(source: str, model: nn.Module) -> TextTower:
    # SigLIP reads the last position, padding or not, so it must be padded as in training. It was trained on
    # lower case, which the tokenizer of SigLIP 2 leaves to the caller.
    padded = model.config.model_type == "siglip"
    context = model.config.text_config.max_position_embeddings
    if model.config.text_config.model_type in ("clap_text_model", "altclip_text_model"):
        context -= 2  # RoBERTa's positions start after the padding index

    def encode(model: nn.Module, **tokens: Tensor) -> Tensor:
        used = ("input_ids",) if padded else ("input_ids", "attention_mask")
        return model.get_text_features(**{name: tokens[name] for name in used if name in tokens}).pooler_output

    tokenizer = partial(hub_tokenizer, source, context, pad_to_context=padded, lower=padded)
    return TextTower(source, model, encode, tokenizer, as_tower=partial(of_transformers, model, source))


def _image_frontend(folder: Path) -> Frontend:
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil", trust_remote_code=False)
    return image_frontend(lambda image: processor(image, return_tensors="np")["pixel_values"][0], _recipe(processor))


def _recipe(processor: Any) -> Recipe | None:
    """What the processor's settings seem to say. `image_frontend` checks that against the processor itself."""
    settings = processor.to_dict()
    size, crop = settings.get("size") or {}, settings.get("crop_size") if settings.get("do_center_crop") else None
    short = size.get("shortest_edge")
    if short and settings.get("crop_pct") and not crop:  # ConvNeXt's and ResNet's way
        short, crop = int(short / settings["crop_pct"]), {"height": short, "width": short}
    crop = crop or size
    if not crop.get("height") or not (short or size.get("height")) or settings.get("resample") is None:
        return None
    interpolation = Image.Resampling(settings["resample"]).name.lower()
    recipe = Recipe(short or (size["height"], size["width"]), (crop["height"], crop["width"]), interpolation)
    if settings.get("do_normalize"):
        return replace(recipe, mean=per_channel(settings["image_mean"]), std=per_channel(settings["image_std"]))
    return recipe
