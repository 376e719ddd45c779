"""open_clip:ARCHITECTURE/TAG, open_clip:hf-hub:OWNER/NAME and open_clip:FOLDER."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import torch
from open_clip.tokenizer import DEFAULT_CONTEXT_LENGTH, HFTokenizer
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from embedstore.backbones import hub, shortcuts, weights
from embedstore.backbones.audio import Windows
from embedstore.backbones.checkpoints import Checkpoint
from embedstore.backbones.images import image_frontend
from embedstore.backbones.network import Network
from embedstore.backbones.text import TextTower, Tokenize
from embedstore.backbones.towers import of_open_clip
from embedstore.errors import BackboneError, listing, not_found
from embedstore.spelling import option

_CAUSAL_BATCH = 256  # large enough that many of its texts begin alike
_CONFIG = ("open_clip_config.json",)
_PUBLISHED = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
_SAVED = (*_PUBLISHED, "*.safetensors", "*.bin", "*.pth")


def load(target: str, checkpoint: Checkpoint | None, size: tuple[int, int] | None) -> Network:
    if "naflex" in target.partition("/")[0].lower():
        raise BackboneError(f"{target} takes patches of any number, which is not supported. Name a fixed-size model.")
    if checkpoint:
        checkpoint.weights_in(checkpoint.contents())  # for its errors: open_clip reads it again, in any of its layouts
    if Path(target).is_absolute() or target.startswith("hf-hub:"):
        folder = hub.model_folder(target.removeprefix("hf-hub:"), _CONFIG, *([] if checkpoint else [_SAVED]))
        name, release, file = f"local-dir:{folder}", {}, checkpoint or hub.first_present(folder, _SAVED)
    else:
        name, _, tag = target.partition("/")
        release = _release(name, tag, checkpoint)
        file = checkpoint or _download(release)
    with _ZerosForRandom():
        model, _, preprocess = open_clip.create_model_and_transforms(
            name,
            load_weights=False,
            pretrained_text=False,
            force_quick_gelu=release.get("quick_gelu", False),  # without it OpenAI's weights give wrong vectors
            **{f"image_{key}": release.get(key) for key in ("mean", "std", "interpolation", "resize_mode")},
            **_local_text_config(name),
        )
    _load_weights(model, str(file), from_transformers=not checkpoint and release.get("hf_transformers_clap", False))
    text = _text_tower(target, name, model)
    if hasattr(model, "audio"):
        return Network(model, _windows(model.audio.cfg, preprocess), _audio_features, text=text)
    quick = any(isinstance(layer, open_clip.transformer.QuickGELU) for layer in model.modules())
    # Published weights come with their activation. Any others load under both, and give other vectors under each.
    variant = "gelu" if not quick and (checkpoint or Path(target).is_absolute()) else ""
    network = Network(model, image_frontend(preprocess), _image_features, text=text)
    return replace(network, shortcuts=shortcuts.for_open_clip, variant=variant, quick_gelu=quick)


class _ZerosForRandom(TorchFunctionMode):
    """Drawing the weights that a file is about to replace would take half of the time to load."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function in (nn.init.kaiming_uniform_, nn.init.normal_, Tensor.uniform_):
            return nn.init.zeros_(arguments[0] if arguments else options["tensor"])
        return function(*arguments, **(options or {}))


def _release(name: str, tag: str, checkpoint: Checkpoint | None) -> dict[str, Any]:
    """What open_clip knows of these published weights."""
    if name not in open_clip.list_models():
        raise not_found("open_clip architecture", name, open_clip.list_models())
    tags = open_clip.list_pretrained_tags_by_model(name)
    if tag and tag not in tags:
        raise not_found(f"{name} tag", tag, tags, f"Give weights with {option('checkpoint')}.")
    if not tag and not checkpoint:
        published = f"Add a tag after a slash ({listing(tags, 4)}), or give" if tags else "Give"
        raise BackboneError(f"open_clip:{name} names no weights. {published} weights with {option('checkpoint')}.")
    return open_clip.get_pretrained_cfg(name, tag) if tag else {}


def _download(release: dict[str, Any]) -> Path | None:
    if not release.get("hf_hub"):
        return Path(open_clip.download_pretrained(release))
    repository, _, file = release["hf_hub"].rpartition("/")
    choices = (file,) if file else _PUBLISHED
    return hub.first_present(hub.model_folder(repository, choices), choices)


def _load_weights(model: nn.Module, file: str, *, from_transformers: bool) -> None:
    if from_transformers:
        from open_clip.audio.convert import load_hf_clap_state_dict

        report = model.load_state_dict(load_hf_clap_state_dict(file), strict=False)
        # That layout lacks the fixed masks, and the AudioSet tagger, which no vector passes through.
        tagger = ("audio.encoder.tscam_conv.", "audio.encoder.head.")
        for name, parameter in model.named_parameters():
            if name in report.missing_keys and name.startswith(tagger):
                nn.init.zeros_(parameter)  # random values would change the digest on every load
        learned = (key for key in report.missing_keys if not (key.startswith(tagger) or key.endswith("attn_mask")))
        weights.require_complete(learned, file)
    elif report := open_clip.load_checkpoint(model, file, strict=False, weights_only=True):
        weights.require_complete(report.missing_keys, file)
        weights.require_no_extra(report.unexpected_keys, file)


def _image_features(model: nn.Module, images: Tensor) -> Tensor:
    return model.encode_image(images, normalize=False)


def _audio_features(model: nn.Module, inputs: Tensor) -> Tensor:
    longer = torch.zeros(inputs.shape[0], dtype=torch.bool, device=inputs.device)
    return model.encode_audio({_audio_input(model.audio.cfg): inputs, "longer": longer})


def _audio_input(config: Any) -> str:
    return "mel_fusion" if config.enable_fusion else "waveform"


def _windows(config: Any, preprocess: Any) -> Windows:
    def features(samples: np.ndarray) -> np.ndarray:
        return preprocess((torch.tensor(samples)[None], config.sample_rate))[_audio_input(config)].numpy()

    settings = {key: getattr(config, key) for key in ("mel_bins", "window_size", "hop_size", "fmin", "fmax")}
    details = {"extractor": f"open_clip {_audio_input(config)}", "padding": preprocess.data_fill, **settings}
    return Windows(config.sample_rate, config.clip_samples / config.sample_rate, features, details, -2, fills=True)


def _text_tower(target: str, name: str, model: nn.Module) -> TextTower:
    """`target` is the model as the user named it, and `name` as open_clip does."""
    load = cache(partial(_load_tokenizer, name))
    tokenizer = partial(_tokenize_with, load)
    if is_causal(model):
        return TextTower(
            target, model, shortcuts.causal_text, tokenizer, _CAUSAL_BATCH, lambda: of_open_clip(model, load())
        )
    return TextTower(target, model, _with_padding, tokenizer)


def _local_text_config(name: str) -> dict[str, Any]:
    """Options that build a transformers text tower from the cache, where open_clip would ask the hub every time."""
    config = _built_in_text_config(name)
    if not config.get("hf_model_name"):
        return {}
    return {"text_cfg": config | {"hf_model_name": str(hub.model_folder(config["hf_model_name"], hub.CONFIG))}}


def _built_in_text_config(name: str) -> dict[str, Any]:
    return open_clip.get_model_config(name).get("text_cfg", {}) if name in open_clip.list_models() else {}


def is_causal(model: nn.Module) -> bool:
    """Whether the vector is read at the end-of-text token, which sees none of the padding after it."""
    causal = type(model) is open_clip.CLIP and model.attn_mask is not None and model.text_pool_type == "argmax"
    return causal and type(model.transformer.resblocks[0]) is open_clip.transformer.ResidualAttentionBlock


def _with_padding(model: nn.Module, tokens: Tensor) -> Tensor:
    return model.encode_text(tokens, normalize=False)


def _load_tokenizer(name: str) -> Any:
    config = _built_in_text_config(name)
    if repository := config.get("hf_tokenizer_name"):  # open_clip would ask the hub about it on every load
        options = config.get("tokenizer_kwargs", {}) | {"tokenizer_mode": config.get("tokenizer_mode")}
        folder = hub.model_folder(repository, hub.TOKENIZER)
        return HFTokenizer(str(folder), config.get("context_length", DEFAULT_CONTEXT_LENGTH), **options)
    return open_clip.get_tokenizer(name)


def _tokenize_with(load: Callable[[], Any]) -> Tokenize:
    tokenizer = load()

    def tokenize(texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        # With room for one token more, only a text that is too long ends unlike the empty one.
        ends = tokenizer(["", *texts], context_length=tokenizer.context_length + 1)[:, -1]
        return {"tokens": tokenizer(texts)}, (ends[1:] != ends[0]).tolist()

    return tokenize
