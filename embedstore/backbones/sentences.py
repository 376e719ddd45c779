"""A sentence encoder, for backbones that have no text encoder of their own."""

from functools import cache, partial

from torch import Tensor, nn

from embedstore.backbones.hf_models import hub_tokenizer, load_pretrained
from embedstore.backbones.text import TextTower
from embedstore.backbones.towers import of_transformers


@cache
def sentence_encoder(source: str) -> TextTower:
    model = load_pretrained(source, "AutoModel")
    context = model.config.max_position_embeddings
    tokenizer = partial(hub_tokenizer, source, context)
    return TextTower(source, model, _mean_of_tokens, tokenizer, as_tower=partial(of_transformers, model, source))


def _mean_of_tokens(model: nn.Module, **tokens: Tensor) -> Tensor:
    real = tokens["attention_mask"].unsqueeze(-1)
    return (model(**tokens).last_hidden_state * real).sum(1) / real.sum(1)
