"""How pictures are sized and scaled for a classifier, as far as someone has said."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from embedstore.errors import InputError
from embedstore.spelling import option

Size = int | str | Sequence[int]  # 96, "96x128" or (96, 128)
Channels = float | str | Sequence[float]  # one number for all channels, or one for each

_LARGEST_SIDE = 4096


@dataclass(frozen=True)
class Preprocessing:
    """None leaves a setting to the model."""

    size: tuple[int, int] | None = None  # height and width
    resize: str | int | None = None  # "squash", "crop", or the short side from which the centre is cropped
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    @classmethod
    def of(
        cls,
        size: Size | None = None,
        resize: str | int | None = None,
        mean: Channels | None = None,
        std: Channels | None = None,
    ) -> "Preprocessing":
        """From numbers, or from text as it is typed after a flag."""
        return cls(
            None if size is None else _size(size),
            None if resize is None else _resize(resize),
            None if mean is None else _channels("mean", mean),
            None if std is None else _channels("std", std),
        )

    def __or__(self, other: "Preprocessing") -> "Preprocessing":
        """These settings, with those of `other` on top."""
        return Preprocessing(**(self.given() | other.given()))

    def given(self) -> dict[str, Any]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}

    def as_text(self) -> dict[str, str]:
        """The given settings in their shortest spelling, which `of` reads back."""

        def spelled(name: str, value: Any) -> str:
            if name == "resize":
                return str(value)
            numbers = value[:1] if len(set(value)) == 1 else value
            return ("x" if name == "size" else ",").join(f"{number:.8g}" for number in numbers)

        return {name: spelled(name, value) for name, value in self.given().items()}

    def as_options(self) -> str:
        """The given settings as the reader of a message would pass them."""
        return " ".join(option(name, text) for name, text in self.as_text().items())


def recorded_steps(description: str | None) -> dict[str, Any]:
    """Our backbones record their preprocessing as JSON. A user's own `Backbone` may record any text."""
    with suppress(ValueError):
        if isinstance(steps := json.loads(description or "{}"), dict):
            return steps
    return {"text": description}


def in_words(description: str | None) -> str | None:
    """A space's record of its preprocessing as a sentence, where that is a resize, a crop and a normalisation."""
    steps = recorded_steps(description)
    if "crop" not in steps:
        return None
    resize, crop = steps["resize"], " × ".join(map(str, steps["crop"]))
    if resize == steps["crop"]:
        sizing = f"squashed to {crop}"
    else:
        first = f"a short side of {resize}" if isinstance(resize, int) else " × ".join(map(str, resize))
        sizing = f"resized to {first} and cropped to {crop}"
    scaling = Preprocessing(mean=tuple(steps["mean"]), std=tuple(steps["std"])).as_text()
    return f"Pictures are {sizing} ({steps['interpolation']}), with mean {scaling['mean']} and std {scaling['std']}."


def _numbers(value: Any, separators: str) -> list[float]:
    parts: Any = re.split(separators, value.strip("[]() ")) if isinstance(value, str) else value
    try:
        return [float(part) for part in (parts if hasattr(parts, "__len__") else [parts])]
    except (TypeError, ValueError):
        return []


def _is_side(number: float) -> bool:
    return number.is_integer() and 1 <= number <= _LARGEST_SIDE


def _size(value: Size) -> tuple[int, int]:
    sides = _numbers(value, r"\s*[xX×,]\s*")
    if len(sides) not in (1, 2) or not all(map(_is_side, sides)):
        raise InputError(
            f"{option('size')} is a number of pixels up to {_LARGEST_SIDE}, or a height and a width as in 96x128, "
            f"not {value!r}."
        )
    return int(sides[0]), int(sides[-1])


def _resize(value: str | int) -> str | int:
    if value in ("crop", "squash"):
        return value
    sides = _numbers(value, ",")
    if len(sides) != 1 or not _is_side(sides[0]):
        raise InputError(f"{option('resize')} is crop, squash, or the short side to crop from, not {value!r}.")
    return int(sides[0])


def _channels(name: str, value: Channels) -> tuple[float, ...]:
    numbers = _numbers(value, r"[,\s]+")
    usable = all(math.isfinite(number) and (name == "mean" or number > 0) for number in numbers)
    if len(numbers) not in (1, 3) or not usable:
        kind = "number" if name == "mean" else "positive number"
        raise InputError(f"{option(name)} is one {kind}, or three as in 0.485,0.456,0.406, not {value!r}.")
    if name == "mean" and max(numbers) > 1:
        raise InputError(f"{option(name)} is for pixels between 0 and 1. Divide it and {option('std')} by 255.")
    return tuple(numbers * (3 // len(numbers)))
