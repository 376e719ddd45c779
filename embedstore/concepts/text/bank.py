"""Words as directions."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from embedstore.core.bank import unit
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


def embed_words(encode: Encode, words: Sequence[str], templates: Sequence[str] = ()) -> np.ndarray:
    """A unit vector for each word: of the bare word, or the mean over templates such as "a photo of {}"."""
    if unusable := [template for template in templates if "{}" not in template]:
        raise InputError(f"The templates {listing(unusable)} have no {{}} for the concept. Write 'a photo of {{}}'.")
    prompts = [template.replace("{}", word) for word in words for template in templates or ["{}"]]
    vectors = unit(encode(prompts))
    return unit(vectors.reshape(len(words), -1, vectors.shape[1]).mean(axis=1))
