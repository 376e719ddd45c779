"""Words as directions."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from embedstore.concepts.words import packaged
from embedstore.core.bank import unit
from embedstore.core.spaces import Modality, Space
from embedstore.errors import InputError, listing
from embedstore.feedback import warn

Encode = Callable[[list[str]], np.ndarray]
# Chosen on training rows: of VOC and CIFAR for CLIP RN50, CLIP ViT-B/32 and SigLIP, and of ESC-10 for CLAP.
CAPTIONS = {"image": "a photo with {} in it", "audio": "the sound of {}"}


@dataclass(frozen=True)
class Wording:
    """How words are put to a text encoder. `space` is the encoder's, or None for a sentence encoder."""

    templates: tuple[str, ...] = ()
    bare: bool = False

    def templates_for(self, space: Space | None) -> tuple[str, ...]:
        if self.templates or self.bare or space is None:
            return self.templates
        trained_on_captions = any(family in space.spec.name.lower() for family in ("clip", "siglip", "clap"))
        return (CAPTIONS[space.modality],) if trained_on_captions else ()

    def embed(self, encode: Encode, words: Sequence[str], space: Space | None) -> np.ndarray:
        """A unit vector for each word.

        The embeddings of all words share one large component, so a bare word's feature mostly measures that, and the
        length of the item's vector. Centring leaves what is the word's own.
        """
        if self.bare or space is None:
            return embed_words(encode, words, self.templates)
        vectors = embed_words(encode, [*words, *reference_words(space.modality)], self.templates_for(space))
        return unit(vectors[: len(words)] - vectors[len(words) :].mean(axis=0))


def distinct_words(words: Iterable[str]) -> list[str]:
    """The words in their own order, without blanks or repeats."""
    if isinstance(words, str):
        raise InputError(f"Concepts come as a list of words, such as [{words[:40]!r}], not as one string.")
    stripped = [word.strip() for word in words if word.strip()]
    distinct = list(dict.fromkeys(stripped))
    if not distinct:
        raise InputError("There are no words to make concepts of. Give at least one.")
    if len(distinct) < len(stripped):
        warn(f"Kept only the first of each repeated word: {len(stripped) - len(distinct)} left out.")
    return distinct


@cache
def reference_words(modality: Modality) -> tuple[str, ...]:
    """A fixed, broad sample of words, whose mean is what all words have in common."""
    return tuple(packaged("reference_words")[modality])


def embed_words(encode: Encode, words: Sequence[str], templates: Sequence[str] = ()) -> np.ndarray:
    """A unit vector for each word: of the word alone, or the mean over templates such as "a photo of {}"."""
    if unusable := [template for template in templates if "{}" not in template]:
        raise InputError(f"The templates {listing(unusable)} have no {{}} for the concept. Write 'a photo of {{}}'.")
    prompts = [template.replace("{}", word) for word in words for template in templates or ["{}"]]
    vectors = unit(encode(prompts))
    return unit(vectors.reshape(len(words), -1, vectors.shape[1]).mean(axis=1))
