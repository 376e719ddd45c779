"""SigLIP's embeddings of the built-in vocabulary, which ship with the package.

SigLIP pads every text to 64 tokens, so the vocabulary would take nine minutes of one core in every new store. A word
that the file lacks is embedded as usual. To refresh it, call `write_precomputed` with SigLIP's text encoder.
"""

from functools import cache
from pathlib import Path

import numpy as np

from embedstore.concepts.text.bank import CAPTION, Encode, reference_words
from embedstore.concepts.text.lexicon import vocabulary_entries
from embedstore.concepts.words import DATA
from embedstore.core.bank import unit
from embedstore.core.spaces import Space

__all__ = ["MODEL", "vocabulary_captions", "with_precomputed", "write_precomputed"]

MODEL = "hf:google/siglip-base-patch16-224"
_FILE = DATA / "siglip_vocabulary.npz"
_PROBES = 2
_SAME = 0.9995  # a cosine that rounding to 8 bits passes, and other weights do not


def with_precomputed(encode: Encode, space: Space) -> Encode:
    """`encode`, answered from the file where it can be, once the model has shown that it gives the same vectors."""
    if space.spec.name != MODEL or not _FILE.exists():
        return encode

    def quicker(texts: list[str]) -> np.ndarray:
        known = _precomputed()
        if not any(text in known for text in texts):
            return encode(texts)
        probes = list(known)[:_PROBES]
        asked = [*probes, *(text for text in texts if text not in known)]
        fresh = dict(zip(asked, unit(encode(asked)), strict=True))
        if any(fresh[text].shape != known[text].shape or fresh[text] @ known[text] < _SAME for text in probes):
            return encode(texts)
        return np.stack([known[text] if text in known else fresh[text] for text in texts])

    return quicker


def vocabulary_captions() -> list[str]:
    """What a text encoder is asked for a default bank of the image vocabulary."""
    phrases = [*(word.phrase for word in vocabulary_entries("image")), *reference_words("image")]
    return [CAPTION.format(phrase) for phrase in dict.fromkeys(phrases)]


def write_precomputed(encode: Encode, path: Path = _FILE) -> None:
    """Embed the vocabulary, and save each dimension's distance from the mean in 8 bits."""
    texts = vocabulary_captions()
    vectors = unit(encode(texts))
    mean = vectors.mean(axis=0)
    step = np.abs(vectors - mean).max(axis=0) / 127
    codes = np.rint((vectors - mean) / step).astype(np.int8)
    np.savez_compressed(path, texts=np.array(texts), mean=mean, step=step, codes=codes)


@cache
def _precomputed() -> dict[str, np.ndarray]:
    with np.load(_FILE, allow_pickle=False) as file:
        return dict(zip(file["texts"].tolist(), unit(file["mean"] + file["codes"] * file["step"]), strict=True))
