"""From an example to the model's input, and to the key under which the answer is kept."""

import hashlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from embedstore.core import Modality
from embedstore.errors import EmbedstoreError, InputError, MediaError
from embedstore.media import Clip
from embedstore.readers import Example, Objects, as_numpy

_READ_TWICE = 48  # items; a step that changes one item in ten escapes once in 10,000 times


@dataclass(frozen=True)
class Feeder:
    """An array that the data yields is passed on as it is, unless there is a `transform`."""

    modality: Modality
    transform: Callable[[Any], Any] | None
    sample_rate: int | None
    for_torch: bool  # so a transform of sound takes a tensor

    def __call__(self, example: Example) -> Any:
        given = example.given
        if not is_ready(given):
            given = given if isinstance(given, Image.Image) else example.decoded(self.modality)
        if isinstance(given, Clip):
            wanted = self.sample_rate or getattr(self.transform, "sampling_rate", None)
            given = given.resampled(wanted or given.rate).samples
        if self.transform is None:
            return given
        try:
            return self._transformed(self.transform, given)
        except EmbedstoreError:
            raise
        except Exception as error:
            raise InputError(
                f"The transform fails on the {type(given).__name__} of {example.item.id!r} ({type(error).__name__}: "
                f"{error}). If the data already yields the model's input, leave `transform` out."
            ) from error

    def _transformed(self, transform: Any, given: Any) -> Any:
        if hasattr(transform, "model_input_names"):  # a processor of transformers
            rate = {"sampling_rate": self.sample_rate or transform.sampling_rate} if self.modality == "audio" else {}
            made = transform(as_numpy(given) if rate else given, return_tensors="pt", **rate)
            named = {name: made[name][0] for name in transform.model_input_names if name in made}
            return named if len(named) > 1 else next(iter(named.values()))
        if isinstance(given, np.ndarray) and self.modality == "image" and given.dtype == np.uint8:
            given = Image.fromarray(given[..., 0] if given.shape[2:] == (1,) else given)
        elif isinstance(given, np.ndarray) and self.modality == "audio" and self.for_torch:
            given = sys.modules["torch"].tensor(given)  # the module has brought it
        return transform(given)


def is_ready(given: Any) -> bool:
    """Whether it is an array, alone or with its masks."""
    return all(map(is_ready, given.values())) if isinstance(given, Mapping) else hasattr(given, "shape")


def digest(value: Any) -> str:
    """Of every bit of an input or of a content. A file stands for itself by its place, size and times."""
    running = hashlib.sha256()
    for part in _parts(value):
        running.update(part.encode(errors="replace") if isinstance(part, str) else part)
    return running.hexdigest()[:32]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from (str(name), *_parts(inner))
    elif isinstance(value, Path):
        status = value.stat() if value.exists() else None
        yield repr([value, status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)])
    elif isinstance(value, Image.Image):
        yield from (repr([value.mode, value.size, value.getpalette()]), value.tobytes())
    elif isinstance(value, Clip):
        yield from (str(value.rate), *_parts(value.samples))
    elif hasattr(value, "shape"):
        yield from (f"{value.dtype} {tuple(value.shape)}", np.ascontiguousarray(as_numpy(value)).data)
    else:
        yield value if isinstance(value, bytes) else repr(value)


def size_of(value: Any) -> int:
    """About how many bytes an input holds."""
    if isinstance(value, Mapping):
        return sum(map(size_of, value.values()))
    return 4 * math.prod(value.size if isinstance(value, Image.Image) else getattr(value, "shape", ()))


def require_repeatable(objects: Objects, read: Callable[[Example], Any]) -> None:
    """Refuse data that gives something else when it is read again."""

    def seen(example: Example) -> tuple[str, tuple[str, ...]] | None:
        try:
            return digest(read(example)), example.item.labels
        except MediaError:  # which the full pass reports
            return None

    for split, part in objects.parts.items():
        first, again = (islice(examples(), _READ_TWICE) for examples in (part.examples, part.again or part.examples))
        for one, other in zip(first, again, strict=False):
            if seen(one) != seen(other):
                raise InputError(
                    f"The {f'{split} ' if split else ''}data gives something else each time that its item {one.row} is "
                    "read, so its transform or its order is random. Scores on it would change from run to run. Give "
                    "the same items with the transform that you evaluate with, and without augmentation."
                )
