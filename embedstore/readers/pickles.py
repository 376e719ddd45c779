"""Load a pickle of plain values and NumPy arrays without running anything that it names."""

import io
import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from embedstore.errors import InputError

_PLAIN_KINDS = "biufcSU"


class _Dtype:
    """Stands in for a dtype. The real one takes any state, including flags that make it hold pointers."""

    def __init__(self, code: str | bytes, *_: object) -> None:
        self.dtype = np.dtype(_text(code))
        if self.dtype.kind not in _PLAIN_KINDS:
            raise pickle.UnpicklingError(f"it holds an array of type {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(_text(state[1]))  # type: ignore[arg-type]


class _Array:
    """Stands in for an array until its bytes arrive, so that a stated shape allocates nothing."""

    def __init__(self, *_: object) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        shape, dtype, fortran, data = state[-4:]
        self.array = _from_buffer(data, dtype, shape, "F" if fortran else "C")


def _text(value: str | bytes) -> str:
    return value.decode("ascii") if isinstance(value, bytes) else str.__str__(value)


def _from_buffer(data: bytes | str, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    raw = data.encode("latin-1") if isinstance(data, str) else data  # Python 2 wrote bytes as strings
    return np.frombuffer(raw, dtype.dtype).reshape(shape, order=order)


def _filled_array(*arguments: Any) -> _Array:
    stand_in = _Array()
    stand_in.array = _from_buffer(*arguments)
    return stand_in


_ALLOWED: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Dtype,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda dtype, data: _from_buffer(data, dtype, (), "C").item(),
    "numpy.core.numeric._frombuffer": _filled_array,
    "_codecs.encode": lambda text, encoding: str.encode(text, "latin-1"),  # bytes, in protocols up to 2
    "__builtin__.bytes": lambda: b"",
    "collections.OrderedDict": OrderedDict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = _ALLOWED.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if found is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and loading that could run code")
        return lambda *arguments: found(*arguments)  # a pickle can set attributes on whatever it is handed


def load_pickle(data: bytes, name: str) -> Any:
    """The dicts, lists, tuples, numbers, text and arrays in a pickle. `name` is for messages."""
    unpickler = _Unpickler(io.BytesIO(data), encoding="latin-1")  # which keeps the bytes in Python 2's strings
    try:
        _check_sizes(data)
        return _with_arrays(unpickler.load(), {})
    except Exception as error:  # damaged pickles raise nearly anything
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(
            f"Cannot load {name} safely: {cause}. Only pickles of plain values and NumPy arrays are read."
        ) from error


def _check_sizes(data: bytes) -> None:
    """The unpickler allocates whatever lengths and positions a pickle states. This scan fails on false ones first."""
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in ("PUT", "LONG_BINPUT", "FRAME") and (argument or 0) > len(data):
            raise pickle.UnpicklingError("it is damaged")


def _with_arrays(value: Any, done: dict[int, Any]) -> Any:
    """Swap the stand-ins for arrays. `done` keeps a pickle that repeats its parts from taking exponential time."""
    if isinstance(value, _Array):
        return value.array
    if isinstance(value, dict | list | tuple) and id(value) not in done:
        if isinstance(value, dict):
            done[id(value)] = {key: _with_arrays(entry, done) for key, entry in value.items()}
        else:
            done[id(value)] = type(value)(_with_arrays(entry, done) for entry in value)
    return done.get(id(value), value)
