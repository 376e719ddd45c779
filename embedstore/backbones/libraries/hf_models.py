"""hf:OWNER/NAME and hf:FOLDER, through transformers."""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor, nn

from embedstore.backbones import hub, shortcuts, weights
from embedstore.backbones.checkpoints import Checkpoint, State
from embedstore.backbones.heads import is_imagenet, short_names
from embedstore.backbones.images import Recipe, image_frontend, per_channel
from embedstore.backbones.network import Frontend, Network, forward
from embedstore.backbones.specs import is_joint, read_config
from embedstore.backbones.text import TextTower, Tokenize
from embedstore.backbones.towers import of_transformers
from embedstore.errors import BackboneError

_WITH_PROJECTION = ("VisionModelWithProjection", "AudioModelWithProjection")
_WRAPPER = re.compile(r"((module|_orig_mod|model)\.)*")


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    folder = hub.model_folder(target, hub.CONFIG)
    config = read_config(folder / "config.json")
    if "pretrained_cfg" in config:
        raise BackboneError(f"{target} is a timm model. Name it as timm:{target}.")
    folder = hub.model_folder(target, hub.CONFIG, hub.PROCESSOR, *([] if checkpoint else [hub.WEIGHTS]))
    architecture = (config.get("architectures") or [""])[0]
    own_class = "Classification" in architecture or architecture.endswith(_WITH_PROJECTION)
    model = load_pretrained(target, architecture if own_class else "AutoModel", checkpoint)
    classifier, joint = "Classification" in type(model).__name__, is_joint(config) and hasattr(model, "text_model")
    if checkpoint and _own_config(checkpoint, model.config.model_type):
        folder = checkpoint.path.parent if hub.first_present(checkpoint.path.parent, hub.PROCESSOR) else folder
    if config.get("model_type") == "clap" or model.main_input_name in ("input_features", "input_values"):
        from embedstore.backbones.libraries.hf_audio import audio_network

        network = audio_network(model, folder, classifier)
    elif joint:
        faster = shortcuts.for_siglip if config["model_type"] == "siglip" else None
        network = Network(model, _image_frontend(folder), _joint_image_features, shortcuts=faster)
    elif model.main_input_name == "pixel_values":
        network = Network(model, _image_frontend(folder), _pooled_output, details=_details(config))
    else:
        raise BackboneError(f"{target} is a {config.get('model_type')} model, not an image or audio encoder. Name one.")
    if classifier:
        return replace(_as_classifier(network, model.config), save=partial(_save, folder))
    return replace(network, text=_text_tower(target, model)) if joint else network


def load_pretrained(source: str, class_name: str, checkpoint: Checkpoint | None = None) -> nn.Module:
    """A model with every weight from its files. Code that the files name is never run."""
    transformers.logging.disable_progress_bar()
    kind = getattr(transformers, class_name, None)
    if kind is None:
        raise BackboneError(f"{source} needs {class_name}, which transformers lacks. Load it in a py: backbone.")
    folder = hub.model_folder(source, hub.CONFIG, *([] if checkpoint else [hub.WEIGHTS]))
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if checkpoint and _own_config(checkpoint, config.model_type):
        config = transformers.AutoConfig.from_pretrained(checkpoint.path.parent, trust_remote_code=False)
    if config.model_type == "vit_mae":
        config.mask_ratio = 0.0  # it hides random patches even in eval mode
    options = {"config": config, "dtype": torch.float32, "output_loading_info": True}
    if checkpoint:
        state = _unwrapped(checkpoint)
        outputs = [len(value) for key, value in state.items() if key.startswith("classifier.") and value.ndim == 2]
        if outputs and outputs[-1] != config.num_labels:  # the configuration names another checkpoint's classes
            config.id2label = {row: f"LABEL_{row}" for row in range(outputs[-1])}
            config.label2id = {name: row for row, name in config.id2label.items()}
        kind = _class_for(config, classifier=bool(outputs)) if class_name == "AutoModel" else kind
        model, report = kind.from_pretrained(None, state_dict=state, **options)
        # Another task's head may go unused, but not further layers of the model's own parts.
        parts = tuple(f"{name}." for name, _ in model.base_model.named_children())
        unused = [
            key
            for key in report["unexpected_keys"]
            if outputs or key.removeprefix(f"{model.base_model_prefix}.").startswith(parts)
        ]
        weights.require_no_extra([key for key in unused if ".pooler." not in key], checkpoint)
    else:
        model, report = kind.from_pretrained(folder, trust_remote_code=False, weights_only=True, **options)
    missing = set(report["missing_keys"])
    if pooler := {key for key in missing if key.startswith("pooler.")}:  # many checkpoints never had one
        model.pooler = None
    weights.require_complete(missing - pooler, checkpoint or source)
    return model.eval()


def _own_config(checkpoint: Checkpoint, model_type: str) -> bool:
    """Whether the file lies as `save_pretrained` left it, beside the configuration that it belongs to."""
    file = checkpoint.path.with_name("config.json")
    return checkpoint.path.name in hub.WEIGHTS and file.is_file() and read_config(file).get("model_type") == model_type


def _unwrapped(checkpoint: Checkpoint) -> State:
    """Without the prefix that DataParallel, torch.compile or a Lightning module adds."""
    state = checkpoint.read()
    prefixes = Counter(match[0] for match in map(_WRAPPER.match, state) if match)
    return weights.under(prefixes.most_common(1)[0][0], state, checkpoint)


def _class_for(config: Any, *, classifier: bool) -> Any:
    """A base model's configuration also serves a classifier that was fine-tuned from it."""
    heads = (transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING, transformers.MODEL_FOR_AUDIO_CLASSIFICATION_MAPPING)
    mapping = next((one for one in heads if classifier and type(config) in one), transformers.MODEL_MAPPING)
    kinds = mapping[type(config)]
    return kinds[0] if isinstance(kinds, tuple) else kinds


def hub_tokenizer(source: str, context: int, *, pad_to_context: bool = False, lower: bool = False) -> Tokenize:
    """The tokenizer saved with a transformers model."""
    folder = hub.model_folder(source, hub.CONFIG, hub.TOKENIZER)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    context = min(context, tokenizer.model_max_length)

    def tokenize(texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        texts = [text.lower() for text in texts] if lower else texts
        cut = [len(ids) > context for ids in tokenizer(texts, truncation=True, max_length=context + 1)["input_ids"]]
        padding = "max_length" if pad_to_context else "longest"
        return dict(tokenizer(texts, padding=padding, truncation=True, max_length=context, return_tensors="pt")), cut

    return tokenize


def _details(config: dict[str, Any]) -> dict[str, Any]:
    """Stores of format 1 hold ViT-MAE vectors with random masking, which must stay apart."""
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
        upright=True,
    )


def _save(source: Path, model: nn.Module, folder: Path, classes: Sequence[str] | None, recipe: Recipe | None) -> None:
    config = model.config
    if classes and len(classes) == config.num_labels and config.id2label[0] == "LABEL_0":
        config.id2label, config.label2id = dict(enumerate(classes)), {name: row for row, name in enumerate(classes)}
    model.save_pretrained(folder)
    if recipe is None:
        for file in (source / name for name in hub.PROCESSOR):
            if file.is_file():
                shutil.copyfile(file, folder / file.name)
        return
    sides, resize = ("height", "width"), recipe.resize
    transformers.BitImageProcessorPil(  # whose settings can express any recipe
        size={"shortest_edge": resize} if isinstance(resize, int) else dict(zip(sides, resize, strict=True)),
        crop_size=dict(zip(sides, recipe.crop, strict=True)),
        resample=Image.Resampling[recipe.interpolation.upper()],
        image_mean=list(recipe.mean),
        image_std=list(recipe.std),
    ).save_pretrained(folder)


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


@cache
def sentence_encoder(source: str) -> TextTower:
    """See `load_sentence_encoder`."""
    model = load_pretrained(source, "AutoModel")
    context = model.config.max_position_embeddings
    tokenizer = partial(hub_tokenizer, source, context)
    return TextTower(source, model, _mean_of_tokens, tokenizer, as_tower=partial(of_transformers, model, source))


def _mean_of_tokens(model: nn.Module, **tokens: Tensor) -> Tensor:
    real = tokens["attention_mask"].unsqueeze(-1)
    return (model(**tokens).last_hidden_state * real).sum(1) / real.sum(1)
