"""Writes the default describer's vectors of the built-in vocabulary, which ship with the package: `make words`."""

import numpy as np

from embedstore import backbones
from embedstore.backbones import text_cache
from embedstore.concepts.text.bank import Wording
from embedstore.concepts.text.lexicon import vocabulary_entries, word_details
from embedstore.core import Space


def captions(space: Space) -> list[str]:
    """Every text that a bank of the vocabulary asks this space's encoder for."""
    asked: list[str] = []

    def note_down(texts: list[str]) -> np.ndarray:
        asked.extend(texts)
        return np.eye(len(texts), 2) + 1

    terms = word_details(vocabulary_entries("image"), "image")
    Wording().embed(note_down, [facts.get("phrase", term) for term, facts in terms.items()], space)
    return sorted(set(asked))


if __name__ == "__main__":
    describer = backbones.load_backbone(backbones.default_describer("image"), device="cpu")
    texts = captions(describer.space)
    text_cache.ship(describer.space, texts, describer.embed_text(texts))
