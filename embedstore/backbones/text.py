"""Embeds text in batches with a torch model."""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones import hub
from embedstore.backbones.devices import exact_float32, taking_turns
from embedstore.backbones.quick_text import Tower
from embedstore.errors import InputError

Tokenize = Callable[[list[str]], tuple[dict[str, Tensor], list[bool]]]  # the tokens, and which texts were cut


class TextTower:
    """Embeds text in batches. The tokenizer loads on first use, since an ingest never needs it."""

    def __init__(
        self,
        name: str,
        model: nn.Module,
        encode: Callable[..., Tensor],
        load_tokenizer: Callable[[], Tokenize],
        batch_size: int = 32,
        as_tower: Callable[[], Tower | None] = lambda: None,
    ) -> None:
        self._name, self._model, self._encode = name, model, encode
        self._load_tokenizer, self._batch_size = load_tokenizer, batch_size
        self._as_tower = as_tower
        self._tokenizer: Tokenize | None = None
        self._revisions = hub.pins()  # so that the tokenizer comes from the same commit as the weights
        self._lock = Lock()  # a fast tokenizer fails when two threads use it at once

    def embed_text(
        self, texts: Sequence[str], after_batch: Callable[[list[str], np.ndarray], None] | None = None
    ) -> np.ndarray:
        if isinstance(texts, str):
            raise InputError("embed_text takes a list of texts, not one string. Wrap it in a list.")
        if not len(texts):
            return self.embed_text(["a"])[:0]
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # similar lengths need less padding
        device = next(self._model.parameters()).device
        vectors, too_long = [], []
        with feedback.progress("Embedding text", len(texts)) as advance, torch.inference_mode():
            for start in range(0, len(order), self._batch_size):
                batch = [str(texts[row]) for row in order[start : start + self._batch_size]]
                tokens, cut = self._tokenize(batch)
                too_long += [text for text, was_cut in zip(batch, cut, strict=True) if was_cut]
                with taking_turns(device), exact_float32(device):
                    on_device = {name: values.to(device) for name, values in tokens.items()}
                    vectors.append(self._encode(self._model, **on_device).float().cpu().numpy())
                if after_batch and not any(cut):  # a text that was cut must be warned of each time
                    after_batch(batch, vectors[-1])
                advance(len(batch))
        if too_long:
            feedback.warn(
                f"{len(too_long)} of {len(texts)} texts are longer than {self._name} can read, and their ends are "
                f"ignored. Shorten them; one begins {too_long[0][:40]!r}."
            )
        return np.concatenate(vectors)[np.argsort(order)]

    def as_tower(self) -> Tower | None:
        """The encoder in the form that `quick_text` runs, if its architecture has one."""
        with hub.quietly(f"prepare the text encoder of {self._name}"), hub.pinned(self._revisions), torch.no_grad():
            return self._as_tower()

    def _tokenize(self, texts: list[str]) -> tuple[dict[str, Tensor], list[bool]]:
        with self._lock:
            if self._tokenizer is None:
                with hub.quietly(f"load the tokenizer of {self._name}"), hub.pinned(self._revisions):
                    self._tokenizer = self._load_tokenizer()
            return self._tokenizer(texts)
