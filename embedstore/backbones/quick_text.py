"""Embeds a few phrases in NumPy, so that a search does not wait for torch and the whole model to load.

The first use of a text encoder saves its weights and tokenizer in the cache, in one form for every architecture.
The file can be deleted at any time.
"""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from embedstore.backbones.protocols import TextEncoder
from embedstore.backbones.signatures import digest_tensor
from embedstore.io.downloads import cache_folder
from embedstore.io.drafts import drafting

_FORM = 1  # of the file; raise it with any change to what is saved
_MOST_TEXTS = 16  # for more, torch repays its loading
# The libraries clean other characters, markup and escapes each in their own way, before their tokenizers see them.
_PLAIN = re.compile(r"""[A-Za-z0-9][A-Za-z0-9 ,.:;!?'"()%+-]*""")
_TRIALS = ("a photo of a Dog", "It's 42 km-h, isn't it?  Well-known (red); \"cars\": 3.5% + more! ", "zyxqwvut")


@dataclass(frozen=True)
class Layout:
    """What differs between the text transformers of CLIP, SigLIP and BERT."""

    tokenizer: str  # as the tokenizers library saves it
    heads: int
    epsilon: float
    activation: str  # as transformers names it
    causal: bool = False
    norm_first: bool = True  # each layer normalises its input; BERT normalises its output
    pool: Literal["last", "mean"] = "last"
    pad_with: int | None = None  # the token that fills the whole context, for a model that was trained so
    lower: bool = False


Tower = tuple[Layout, dict[str, np.ndarray]]  # the arrays' names are those that `_embed` reads


def embed_if_prepared(key: str, texts: Sequence[str]) -> np.ndarray | None:
    """The vectors of the encoder that was prepared under `key`, or None where it takes the model itself."""
    file = _file(key)
    if not 0 < len(texts) <= _MOST_TEXTS or not all(map(_PLAIN.fullmatch, texts)) or not file.is_file():
        return None
    try:
        with safe_open(file, "np") as saved:
            about = {name: json.loads(value) for name, value in saved.metadata().items()}

            def checked(name: str) -> np.ndarray:
                values = saved.get_tensor(name)
                if digest_tensor(values) != about["digests"][name]:
                    raise ValueError(f"{name} is damaged")
                return values

            return _embed(Layout(**about["layout"]), checked, set(about["digests"]), texts)
    except (OSError, ValueError, KeyError, SafetensorError):
        with suppress(OSError):
            file.unlink()  # so that it is prepared again
        return None


def prepare(key: str, encoder: TextEncoder) -> None:
    """Save an encoder under `key`, if it has this form and gives its own vectors in it."""
    as_tower = getattr(encoder, "as_tower", None)
    tower = as_tower() if as_tower and not _file(key).is_file() else None
    if tower is None:
        return
    layout, arrays = tower
    texts = [text for text in _TRIALS if _tokens(layout, [text], len(arrays["positions"]))]
    ours = _embed(layout, arrays.__getitem__, set(arrays), texts) if texts else None
    if ours is None or not np.allclose(ours, encoder.embed_text(texts), atol=1e-3 * np.abs(ours).mean()):
        return
    about = {"layout": asdict(layout), "digests": {name: digest_tensor(values) for name, values in arrays.items()}}
    with suppress(OSError, SafetensorError), drafting(_file(key)) as draft:  # without it, searches are only slower
        save_file(arrays, draft, {name: json.dumps(value) for name, value in about.items()})


class LoadedWhenNeeded:
    """A text encoder that loads its model only for what the prepared form cannot do."""

    def __init__(self, key: str, load: Callable[[], TextEncoder]) -> None:
        self._key, self._load = key, load
        self._model = None if _file(key).is_file() else self._loaded()

    def embed_text(self, texts: Sequence[str]) -> np.ndarray:
        quick = None if self._model or isinstance(texts, str) else embed_if_prepared(self._key, texts)
        if quick is not None:
            return quick
        self._model = self._model or self._loaded()
        return self._model.embed_text(texts)

    def _loaded(self) -> TextEncoder:
        model = self._load()
        prepare(self._key, model)
        return model


def _file(key: str) -> Path:
    return cache_folder() / "text" / f"{hashlib.sha256(f'{_FORM} {key}'.encode()).hexdigest()[:16]}.safetensors"


def _tokens(layout: Layout, texts: Sequence[str], context: int) -> list[list[int]] | None:
    """None if a text would have to be cut."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(layout.tokenizer)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokens = [tokenizer.encode(text.lower() if layout.lower else text).ids for text in texts]
    if max(map(len, tokens)) > context:
        return None
    return tokens if layout.pad_with is None else [ids + [layout.pad_with] * (context - len(ids)) for ids in tokens]


def _embed(
    layout: Layout, get: Callable[[str], np.ndarray], names: set[str], texts: Sequence[str]
) -> np.ndarray | None:
    """The texts lie end to end, a row for each token, so that each weight is read once and nothing is padded."""
    positions = get("positions")
    tokens = _tokens(layout, texts, len(positions))
    if tokens is None:
        return None
    ends = np.cumsum([len(ids) for ids in tokens])

    def linear(name: str, values: np.ndarray) -> np.ndarray:
        return values @ get(f"{name}.weight").T + (get(f"{name}.bias") if f"{name}.bias" in names else 0)

    def norm(name: str, values: np.ndarray) -> np.ndarray:
        centred = values - values.mean(1, keepdims=True)
        spread = np.sqrt(np.square(centred).mean(1, keepdims=True) + layout.epsilon)
        return centred / spread * get(f"{name}.weight") + get(f"{name}.bias")

    def attend(layer: int, values: np.ndarray) -> np.ndarray:
        each_text = np.split(linear(f"{layer}.qkv", values), ends[:-1])
        return linear(f"{layer}.out", np.concatenate([_attention(layout, qkv) for qkv in each_text]))

    def feed(layer: int, values: np.ndarray) -> np.ndarray:
        return linear(f"{layer}.down", ACTIVATIONS[layout.activation](linear(f"{layer}.up", values)))

    states = get("tokens")[np.concatenate(tokens)] + np.concatenate([positions[: len(ids)] for ids in tokens])
    states = states if layout.norm_first else norm("norm", states)
    for layer in range(sum(name.endswith("qkv.weight") for name in names)):
        for step, its_norm in ((attend, f"{layer}.norm1"), (feed, f"{layer}.norm2")):
            if layout.norm_first:
                states = states + step(layer, norm(its_norm, states))
            else:
                states = norm(its_norm, states + step(layer, states))
    states = norm("norm", states) if layout.norm_first else states
    pooled = np.stack([one[-1] if layout.pool == "last" else one.mean(0) for one in np.split(states, ends[:-1])])
    return (linear("projection", pooled) if "projection.weight" in names else pooled).astype(np.float32)


def _attention(layout: Layout, qkv: np.ndarray) -> np.ndarray:
    queries, keys, values = qkv.reshape(len(qkv), 3, layout.heads, -1).transpose(1, 2, 0, 3)
    scores = queries @ keys.transpose(0, 2, 1) / queries.shape[2] ** 0.5
    if layout.causal:
        scores = np.where(np.tri(len(qkv), dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(2, keepdims=True))
    return (shares / shares.sum(2, keepdims=True) @ values).transpose(1, 0, 2).reshape(len(qkv), -1)


def _gelu(values: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return values * ndtr(values)


ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "gelu": _gelu,
    "quick_gelu": lambda x: x * (1 + np.tanh(0.851 * x)) / 2,  # x × sigmoid(1.702 x), which cannot overflow this way
    "gelu_pytorch_tanh": lambda x: x * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x * x * x))) / 2,
}
