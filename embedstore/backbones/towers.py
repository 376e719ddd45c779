"""Puts the text encoders of CLIP, SigLIP and BERT into the one form that `quick_text` runs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn

from embedstore.backbones import hub
from embedstore.backbones.quick_text import ACTIVATIONS, Layout, Tower

_OPEN_CLIP = {"norm1": "ln_1", "out": "attn.out_proj", "norm2": "ln_2", "up": "mlp.c_fc", "down": "mlp.c_proj"}
_CLIP = {
    "norm1": "layer_norm1",
    "out": "self_attn.out_proj",
    "norm2": "layer_norm2",
    "up": "mlp.fc1",
    "down": "mlp.fc2",
}
_BERT = {
    "norm1": "attention.output.LayerNorm",
    "out": "attention.output.dense",
    "norm2": "output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
}


def of_open_clip(model: Any, tokenizer: Any) -> Tower | None:
    """For a causal `open_clip.CLIP` with that library's own tokenizer."""
    blocks = model.transformer.resblocks
    if not hasattr(tokenizer, "bpe_ranks") or type(blocks[0]).__name__ != "ResidualAttentionBlock":
        return None
    tensors = {"tokens": model.token_embedding.weight, "positions": model.positional_embedding}
    tensors |= _named("norm", model.ln_final)
    if isinstance(model.text_projection, nn.Linear):
        tensors |= _named("projection", model.text_projection)
    elif model.text_projection is not None:
        tensors["projection.weight"] = model.text_projection.T
    for layer, block in enumerate(blocks):
        tensors |= {f"{layer}.qkv.weight": block.attn.in_proj_weight, f"{layer}.qkv.bias": block.attn.in_proj_bias}
        tensors |= _parts(layer, block, _OPEN_CLIP)
    activation = "quick_gelu" if type(blocks[0].mlp.gelu).__name__ == "QuickGELU" else "gelu"
    layout = Layout(_byte_pairs(tokenizer), blocks[0].attn.num_heads, model.ln_final.eps, activation, causal=True)
    return layout, _arrays(tensors)


def of_transformers(model: Any, source: str) -> Tower | None:
    """For CLIP, SigLIP, or a BERT whose vector is the mean of its tokens."""
    kind, config = model.config.model_type, getattr(model.config, "text_config", model.config)
    file = hub.file_on_disk(source, "tokenizer.json")
    if kind not in ("clip", "siglip", "bert") or config.hidden_act not in ACTIVATIONS or file is None:
        return None
    common = file.read_text(encoding="utf-8"), config.num_attention_heads, config.layer_norm_eps, config.hidden_act
    if kind == "bert":
        return Layout(*common, norm_first=False, pool="mean"), _arrays(_bert(model))
    text = model.text_model
    tensors = {"tokens": text.embeddings.token_embedding.weight, "positions": text.embeddings.position_embedding.weight}
    tensors |= _named("norm", text.final_layer_norm)
    tensors |= _named("projection", model.text_projection if kind == "clip" else text.head)
    for layer, block in enumerate(text.encoder.layers):
        tensors |= _joined(layer, block.self_attn, ("q_proj", "k_proj", "v_proj")) | _parts(layer, block, _CLIP)
    if kind == "clip":
        return Layout(*common, causal=True), _arrays(tensors)
    from transformers import AutoTokenizer

    padding = AutoTokenizer.from_pretrained(file.parent, trust_remote_code=False).pad_token_id
    return Layout(*common, pad_with=padding, lower=True), _arrays(tensors)


def _bert(model: Any) -> dict[str, Tensor]:
    embeddings = model.embeddings
    positions = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
    tensors = {
        "tokens": embeddings.word_embeddings.weight,
        "positions": positions,
        **_named("norm", embeddings.LayerNorm),
    }
    for layer, block in enumerate(model.encoder.layer):
        tensors |= _joined(layer, block.attention.self, ("query", "key", "value")) | _parts(layer, block, _BERT)
    return tensors


def _named(name: str, module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters(name))


def _parts(layer: int, block: nn.Module, paths: Mapping[str, str]) -> dict[str, Tensor]:
    parts = (_named(f"{layer}.{name}", block.get_submodule(path)) for name, path in paths.items())
    return {name: tensor for part in parts for name, tensor in part.items()}


def _joined(layer: int, attention: nn.Module, names: tuple[str, ...]) -> dict[str, Tensor]:
    return {
        f"{layer}.qkv.{part}": torch.cat([attention.get_parameter(f"{name}.{part}") for name in names])
        for part in ("weight", "bias")
    }


def _arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().contiguous().numpy() for name, tensor in tensors.items()}


def _byte_pairs(original: Any) -> str:
    """open_clip's tokenizer for the tokenizers library, which loads without torch."""
    merges = sorted(original.bpe_ranks, key=original.bpe_ranks.get)
    tokenizer = Tokenizer(models.BPE(original.encoder, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Lowercase()
    words = pre_tokenizers.Split(Regex(original.pat.pattern), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(False, use_regex=False)])
    marks = [("first", original.sot_token_id), ("last", original.eot_token_id)]
    tokenizer.post_processor = processors.TemplateProcessing("first $A last", special_tokens=marks)
    return tokenizer.to_str()
