"""The text towers of open_clip's models."""

import open_clip
import torch
from torch import Tensor, nn

from embedstore.backbones.text import TextTower, Tokenize

_CAUSAL_BATCH = 256  # large enough that many of its texts have the same length


def text_tower(target: str, name: str, model: nn.Module) -> TextTower:
    """`target` is the model as the user named it, and `name` as open_clip does."""
    if is_causal(model):
        return TextTower(target, model, _without_padding, lambda: _tokenizer(name), _CAUSAL_BATCH)
    return TextTower(target, model, _with_padding, lambda: _tokenizer(name))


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


def _tokenizer(name: str) -> Tokenize:
    tokenizer = open_clip.get_tokenizer(name)

    def tokenize(texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        # With room for one token more, only a text that is too long ends unlike the empty one.
        ends = tokenizer(["", *texts], context_length=tokenizer.context_length + 1)[:, -1]
        return {"tokens": tokenizer(texts)}, (ends[1:] != ends[0]).tolist()

    return tokenize
