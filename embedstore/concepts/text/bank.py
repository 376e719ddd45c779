"""Words as directions."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from embedstore.concepts.words import packaged
from embedstore.core.bank import unit
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, listing
from embedstore.feedback import warn

Encode = Callable[[list[str]], np.ndarray]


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
def reference_words(modality: Modality | None) -> tuple[str, ...]:
    """A fixed, broad sample of words, whose mean is what all words have in common."""
    return tuple(packaged("reference_words")["audio" if modality == "audio" else "image"])


def embed_words(
    encode: Encode, words: Sequence[str], templates: Sequence[str] = (), reference: Sequence[str] = ()
) -> np.ndarray:
    """A unit vector for each word, averaged over templates such as "a photo of {}" and centred on `reference`."""
    if unusable := [template for template in templates if "{}" not in template]:
        raise InputError(f"The templates {listing(unusable)} have no {{}} for the concept. Write 'a photo of {{}}'.")
    prompts = [template.replace("{}", word) for word in (*words, *reference) for template in templates or ["{}"]]
    vectors = unit(encode(prompts))
    vectors = unit(vectors.reshape(len(words) + len(reference), -1, vectors.shape[1]).mean(axis=1))
    return unit(vectors[: len(words)] - vectors[len(words) :].mean(axis=0)) if reference else vectors
