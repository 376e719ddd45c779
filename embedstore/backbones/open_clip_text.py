"""The text towers of open_clip's models."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import open_clip
import torch
from open_clip.tokenizer import DEFAULT_CONTEXT_LENGTH, HFTokenizer
from torch import Tensor, nn

from embedstore.backbones import hub
from embedstore.backbones.text import TextTower, Tokenize
from embedstore.backbones.towers import of_open_clip

_CAUSAL_BATCH = 256  # large enough that many of its texts have the same length


def text_tower(target: str, name: str, model: nn.Module) -> TextTower:
    """`target` is the model as the user named it, and `name` as open_clip does."""
    load = cache(partial(_load_tokenizer, name))
    tokenizer = partial(_tokenize_with, load)
    if is_causal(model):
        return TextTower(target, model, _without_padding, tokenizer, _CAUSAL_BATCH, lambda: of_open_clip(model, load()))
    return TextTower(target, model, _with_padding, tokenizer)


def local_text_config(name: str) -> dict[str, Any]:
    """Options that build a transformers text tower from the cache, where open_clip would ask the hub every time."""
    config = _built_in_text_config(name)
    if not config.get("hf_model_name"):
        return {}
    return {"text_cfg": config | {"hf_model_name": str(hub.model_folder(config["hf_model_name"], hub.CONFIG))}}


def _built_in_text_config(name: str) -> dict[str, Any]:
    return open_clip.get_model_config(name).get("text_cfg", {}) if name in open_clip.list_models() else {}


def is_causal(model: nn.Module) -> bool:
    """Whether the vector is read at the end-of-text token, which sees none of the padding after it."""
    return type(model) is open_clip.CLIP and model.attn_mask is not None and model.text_pool_type == "argmax"


def _with_padding(model: nn.Module, tokens: Tensor) -> Tensor:
    return model.encode_text(tokens, normalize=False)


def _without_padding(model: nn.Module, tokens: Tensor) -> Tensor:
    """What `encode_text` gives, without running the 77 positions of which a phrase fills about five."""
    lengths = tokens.argmax(1) + 1  # the end-of-text token has the highest id
    ends = torch.empty(len(tokens), model.positional_embedding.shape[1], device=tokens.device)
    for length in lengths.unique().tolist():
        rows = lengths == length
        states = model.token_embedding(tokens[rows, :length]) + model.positional_embedding[:length]
        ends[rows] = model.transformer(states, attn_mask=model.attn_mask[:length, :length])[:, -1]
    ends, projection = model.ln_final(ends), model.text_projection
    if projection is None:
        return ends
    return projection(ends) if isinstance(projection, nn.Linear) else ends @ projection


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
