"""A set of content keys that takes 16 bytes for each, where Python's takes over 100."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


class KeySet:
    """One thread may add while others look up."""

    def __init__(self) -> None:
        self._sorted = np.zeros(0, "S16")

    def __contains__(self, key: str) -> bool:
        return bool(self.holds([key])[0])

    def holds(self, keys: Sequence[str] | pa.Array) -> np.ndarray:
        held, wanted = self._sorted, _packed(keys)
        if not len(held):
            return np.zeros(len(wanted), bool)
        return held[np.minimum(held.searchsorted(wanted), len(held) - 1)] == wanted

    def add(self, keys: Sequence[str] | pa.Array) -> None:
        fresh = _sorted(_packed(keys))
        self._sorted = np.insert(self._sorted, self._sorted.searchsorted(fresh), fresh) if len(self._sorted) else fresh


def _sorted(packed: np.ndarray) -> np.ndarray:
    """By the first eight bytes as a number, which is several times as fast, unless two keys share those."""
    starts = packed.view(">u8")[::2].astype(np.uint64)
    order = np.argsort(starts)
    return packed[order] if np.diff(starts[order]).all() else np.sort(packed)


def _packed(keys: Sequence[str] | pa.Array) -> np.ndarray:
    if isinstance(keys, pa.Array):
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(keys)], keys), "")[0].as_py()
    else:
        joined = "".join(keys)
    with suppress(ValueError):
        packed = bytes.fromhex(joined)
        if len(packed) == 16 * len(keys):
            return np.frombuffer(packed, "S16")
    if isinstance(keys, pa.Array):
        return _packed(keys.to_pylist())
    if len(keys) > 1:
        return np.concatenate([_packed([key]) for key in keys])
    # A damaged key is not 32 hex digits, and must not pass for a sound one.
    return np.frombuffer(hashlib.blake2b(keys[0].encode(), digest_size=16).digest(), "S16")
