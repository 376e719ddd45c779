"""Text encoders: a joint model's own, and a sentence encoder for backbones that have none."""

from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones import hub
from embedstore.backbones.devices import fast_linear_layers, taking_turns
from embedstore.errors import InputError

Tokenize = Callable[[list[str]], tuple[dict[str, Tensor], list[bool]]]  # the tokens, and which texts were cut

_BATCH_SIZE = 32


class TextTower:
    """Embeds text in batches. The tokenizer loads on first use, since an ingest never needs it."""

    def __init__(
        self, name: str, model: nn.Module, encode: Callable[..., Tensor], load_tokenizer: Callable[[], Tokenize]
    ) -> None:
        self._name, self._model, self._encode = name, model, encode
        self._load_tokenizer = load_tokenizer
        self._tokenizer: Tokenize | None = None
        self._lock = Lock()  # a fast tokenizer fails when two threads use it at once

    def embed_text(self, texts: Sequence[str]) -> np.ndarray:
        if isinstance(texts, str):
            raise InputError("embed_text takes a list of texts, not one string. Wrap it in a list.")
        if not len(texts):
            return self.embed_text(["a"])[:0]
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # similar lengths need less padding
        device = next(self._model.parameters()).device
        vectors, too_long = [], []
        with feedback.progress("Embedding text", len(texts)) as advance, torch.inference_mode():
            for start in range(0, len(order), _BATCH_SIZE):
                batch = [str(texts[row]) for row in order[start : start + _BATCH_SIZE]]
                tokens, cut = self._tokenize(batch)
                too_long += [text for text, was_cut in zip(batch, cut, strict=True) if was_cut]
                with taking_turns(device), fast_linear_layers(device):
                    on_device = {name: values.to(device) for name, values in tokens.items()}
                    vectors.append(self._encode(self._model, **on_device).float().cpu().numpy())
                advance(len(batch))
        if too_long:
            feedback.warn(
                f"{len(too_long)} of {len(texts)} texts are longer than {self._name} can read, and their ends are "
                f"ignored. Shorten them; one begins {too_long[0][:40]!r}."
            )
        return np.concatenate(vectors)[np.argsort(order)]

    def _tokenize(self, texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        with self._lock:
            if self._tokenizer is None:
                with hub.quietly(f"load the tokenizer of {self._name}"):
                    self._tokenizer = self._load_tokenizer()
            return self._tokenizer(texts)


def hub_tokenizer(source: str, context: int, *, pad_to_context: bool = False) -> Tokenize:
    """The tokenizer saved with a transformers model."""
    from transformers import AutoTokenizer

    folder = hub.model_folder(source, hub.CONFIG, hub.TOKENIZER)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    context = min(context, tokenizer.model_max_length)

    def tokenize(texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        cut = [len(ids) > context for ids in tokenizer(texts, truncation=True, max_length=context + 1)["input_ids"]]
        padding = "max_length" if pad_to_context else "longest"
        return dict(tokenizer(texts, padding=padding, truncation=True, max_length=context, return_tensors="pt")), cut

    return tokenize


@cache
def sentence_encoder(source: str) -> TextTower:
    from embedstore.backbones.hf_models import load_pretrained

    model = load_pretrained(source, "AutoModel")
    context = model.config.max_position_embeddings
    return TextTower(source, model, _mean_of_tokens, lambda: hub_tokenizer(source, context))


def _mean_of_tokens(model: nn.Module, **tokens: Any) -> Tensor:
    real = tokens["attention_mask"].unsqueeze(-1)
    return (model(**tokens).last_hidden_state * real).sum(1) / real.sum(1)
