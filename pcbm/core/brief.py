"""Short reprs for results, which may hold a thousand classes or whole arrays."""

import dataclasses
import reprlib
import textwrap
from collections.abc import Sized
from typing import Any, TypeVar

Result = TypeVar("Result", bound=type)


def brief(cls: Result) -> Result:
    """Give a dataclass a repr of a line or two. Its fields, and so its JSON, stay as they are."""
    setattr(cls, "__repr__", _repr)  # noqa: B010 (mypy forbids assigning to a method)
    return cls


def _repr(self: Any) -> str:
    values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self) if field.repr}
    parts = ", ".join(f"{name}={_short(value)}" for name, value in values.items() if value is not None)
    return f"{type(self).__name__}({textwrap.shorten(parts, 280, placeholder=' ...')})"


def _short(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    if dataclasses.is_dataclass(value):
        return f"<{type(value).__name__}>"
    if isinstance(value, tuple) and len(value) == 2:
        return f"({_short(value[0])}, {_short(value[1])})"
    if hasattr(value, "shape") and value.shape:
        return f"<array of {' × '.join(map(str, value.shape))}>"
    if isinstance(value, Sized) and not isinstance(value, str) and len(value):
        return f"<{type(value).__name__} of {len(value):,}>"
    return reprlib.repr(value)
