"""What a Dataset reads before it transforms it.

A shallow copy of the Dataset gets a trap in place of its transform, which stops at the picture that is handed to it.
The Dataset itself is never changed, and the model's inputs never come from the copy.
"""

import copy
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from embedstore.media import modality_of
from embedstore.readers.objects.contents import Content, as_content

_TRANSFORM = re.compile(r"(?!.*(target|label|mask)).*(trans|tfm|aug|process|prepare|extractor)|_?tf$", re.IGNORECASE)
_DEEPEST = 4  # Datasets within Datasets


class _Caught(BaseException):
    """Not an `Exception`, which a Dataset may swallow to skip a bad file."""


def originals(dataset: Any, rate: int | None) -> Callable[[int], Content | None]:
    """A function from a position to the picture or sound behind it, or to None where the Dataset does not show it."""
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
