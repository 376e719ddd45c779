"""What one sample of a Dataset holds, and the file that it was read from before any transform."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from embedstore.errors import InputError, listing
from embedstore.media import modality_of
from embedstore.readers.columns import SYNONYMS
from embedstore.readers.names import key, label_text
from embedstore.readers.objects.contents import Content, as_content, as_numpy, is_array, is_waveform
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables.table import as_json

_TRANSFORM = re.compile(r"(?!.*(target|label|mask)).*(trans|tfm|aug|process|prepare|extractor)|_?tf$", re.IGNORECASE)
_DEEPEST = 4  # Datasets within Datasets
MODEL_INPUTS = ("pixel_values", "input_values", "input_features")  # as transformers names them
MASKS = ("attention_mask", "pixel_mask")
_INPUTS = (*MODEL_INPUTS, "image", "img", "audio", "waveform", "input", "inputs", "x", "data")
_RATES = ("sample_rate", "sampling_rate", "sr")
_LOWEST_RATE = 4000
_MOST_EXTRAS = 16  # a longer vector is no list of properties


class _Caught(BaseException):
    """Not an `Exception`, which a Dataset may swallow to skip a bad file."""


def originals(dataset: Any, rate: int | None) -> Callable[[int], Content | None]:
    """A function from a position to the picture or sound behind it, or to None where the Dataset does not show it.

    A shallow copy of the Dataset gets a trap in place of its transform, which stops at the picture that it is handed.
    The Dataset itself is never changed, and the model's inputs never come from the copy.
    """
    trapped = _with_traps(dataset, rate, _DEEPEST)

    def original(position: int) -> Content | None:
        if trapped is not dataset:
            try:
                with suppress(Exception):  # a Dataset that cannot work with a trap still has its tensors
                    trapped[position]
            except _Caught as caught:
                return caught.args[0]
        return None

    return original


def _with_traps(dataset: Any, rate: int | None, depth: int) -> Any:
    changes: dict[str, Any] = {}
    for name, value in getattr(dataset, "__dict__", {}).items():
        reads_file = name == "loader" and type(dataset).__getitem__.__qualname__ == "DatasetFolder.__getitem__"
        if callable(value) and (_TRANSFORM.match(name) or reads_file):
            changes[name] = _trap(value, rate)
        elif depth and name == "datasets" and isinstance(value, list):
            changes[name] = [_with_traps(inner, rate, depth - 1) for inner in value]
        elif depth and _is_dataset(value) and (inner := _with_traps(value, rate, depth - 1)) is not value:
            changes[name] = inner
    if not changes:
        return dataset
    trapped = copy.copy(dataset)
    vars(trapped).update(changes)
    # A Dataset that keeps what it has transformed must not keep anything of the copy's.
    vars(trapped).update({name: {} for name, value in vars(dataset).items() if "cache" in name and type(value) is dict})
    return trapped


def _is_dataset(value: Any) -> bool:
    return any(kind.__module__ == "torch.utils.data.dataset" for kind in type(value).__mro__)


def _trap(function: Callable[..., Any], rate: int | None) -> Callable[..., Any]:
    def trap(*arguments: Any, **named: Any) -> Any:
        content = as_content(next(iter([*arguments, *named.values()]), None), rate)
        if content is not None and (not isinstance(content, Path) or is_media_file(content)):
            raise _Caught(content)
        return function(*arguments, **named)

    return trap


def is_media_file(path: Path) -> bool:
    return modality_of(path.name) is not None and path.is_file()


@dataclass(frozen=True, eq=False)
class Sample:
    given: Any  # an array, a picture, a path, or a dict of the input and its masks
    label: Any = None
    others: dict[str, Any] = field(default_factory=dict)
    rate: int | None = None

    @property
    def main(self) -> Any:
        """The input without its masks."""
        has_masks = isinstance(self.given, Mapping) and not self.given.keys().isdisjoint(MASKS)
        return next(iter(self.given.values())) if has_masks else self.given

    def shown(self, rate: int | None) -> Content | None:
        """The picture or sound, where the sample itself holds it or names its file."""
        for value in self.others.values():
            content = as_content(value) if isinstance(value, str | Path | Image.Image | Mapping) else None
            if content is not None and (not isinstance(content, Path) or is_media_file(content)):
                return content
        return None if is_array(self.main) else as_content(self.main, rate)

    def metadata(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in self.others.items():
            if is_array(value):
                values = as_numpy(value).ravel().tolist() if np.prod(value.shape) <= _MOST_EXTRAS else []
                found |= {f"{name}_{at}" if len(values) > 1 else name: one for at, one in enumerate(values)}
            elif isinstance(value, str | int | float):
                found[name] = value
        return {name: as_json(value) for name, value in found.items() if not _names_item(name, value)}


def _names_item(name: str, value: Any) -> bool:
    return key(name) in ("index", "idx") or (isinstance(value, str) and modality_of(value) is not None)


def parse(sample: Any, options: ReadOptions) -> Sample:
    if isinstance(sample, Mapping):
        return _of_mapping(dict(sample), options)
    if not isinstance(sample, tuple | list):
        return Sample(sample)
    given, *rest = sample
    rate = None
    if len(rest) > 1 and is_waveform(given) and isinstance(rest[0], int) and rest[0] >= _LOWEST_RATE:
        rate, *rest = rest  # as torchaudio's datasets have it
    if isinstance(given, Mapping) and not given.keys().isdisjoint(MODEL_INPUTS):
        given = _of_mapping(dict(given), options).given
    if rest and isinstance(rest[0], Mapping):
        return _of_mapping({**rest[0], "input": given}, options, "input")
    others: dict[str, Any] = {}
    for at, value in enumerate(rest[1:], len(sample) - len(rest) + 1):
        others |= value if isinstance(value, Mapping) else {f"field_{at}": value}
    return Sample(given, rest[0] if rest else None, others, rate)


def _of_mapping(fields: dict[str, Any], options: ReadOptions, name: str | None = None) -> Sample:
    wanted = [options.label_column] if isinstance(options.label_column, str) else SYNONYMS["label"].split()
    labels = [one for usual in wanted for one in fields if key(str(one)) == key(usual)]
    if options.label_column and not labels:
        raise InputError(f"The samples have no key {options.label_column!r}, only {listing(map(str, fields))}.")
    name = name or options.path_column or next((one for one in _INPUTS if one in fields), None)
    held = [one for one, value in fields.items() if isinstance(value, Image.Image) or len(getattr(value, "shape", ()))]
    held = [one for one in held if one not in (*labels, *MASKS)]
    if name not in fields and (name or len(held) != 1):
        raise InputError(
            f"Cannot tell which of {listing(map(str, fields))} is the model's input. Name it with `path_column`."
        )
    name = name or held[0]
    given, masks = _unlisted(fields.pop(name)), {one: _unlisted(fields.pop(one)) for one in MASKS if one in fields}
    label = fields[labels[0]] if labels else None
    rate = next((int(fields.pop(one)) for one in _RATES if one in fields), None)
    others = {str(one): value for one, value in fields.items() if one not in labels}
    return Sample({name: given, **masks} if masks else given, label, others, rate)


def _unlisted(value: Any) -> Any:
    """A Hugging Face dataset gives its arrays as lists unless it is told otherwise."""
    return np.asarray(value) if isinstance(value, list) else value


def alone(batch: Any) -> Any:
    """The sample in a batch of one."""
    if isinstance(batch, Mapping):
        return {name: _only(value) for name, value in batch.items()}
    return tuple(map(_only, batch)) if isinstance(batch, tuple | list) else _only(batch)


def _only(values: Any) -> Any:
    if isinstance(values, Mapping):
        return alone(values)
    return values[0] if isinstance(values, tuple | list) or len(getattr(values, "shape", ())) else values


def labels_of(label: Any, names: Sequence[str] | None) -> tuple[str, ...]:
    """From a name, a class's number, a list of either, or a 0 or 1 for each class."""
    values = as_numpy(label).ravel().tolist() if is_array(label) else label
    values = list(values) if isinstance(values, tuple | list | set) else [values]
    values = [value for value in values if value is not None and value == value]  # NaN is no label
    if all(isinstance(value, str) for value in values):
        return tuple(label_text(value) for value in values if value)
    if not all(isinstance(value, int | float) and float(value).is_integer() for value in values):
        raise InputError(f"The label {label!r} is neither a name nor a class's number. Give hard labels.")
    numbers = [int(value) for value in values]
    one_for_each = len(numbers) == len(names) if names else is_array(label) or len(numbers) > 2
    if len(numbers) > 1 and set(numbers) <= {0, 1} and one_for_each:
        numbers = np.flatnonzero(numbers).tolist()
    numbers = [number for number in numbers if number >= 0]  # -1 and -100 mark an item without a label
    if names and max(numbers, default=0) >= len(names):
        raise InputError(
            f"An item has the label {max(numbers)}, but only {len(names):,} classes are named, and they count from 0. "
            "Name them all, in order."
        )
    return tuple(label_text(names[number]) if names else str(number) for number in numbers)
