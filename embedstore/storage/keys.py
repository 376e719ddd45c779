"""A set of content keys that takes 16 bytes for each, where Python's takes over 100."""

import hashlib
from collections.abc import Sequence

import numpy as np


class KeySet:
    """One thread may add while others look up."""

    def __init__(self) -> None:
        self._sorted = np.zeros(0, "S16")

    def __contains__(self, key: str) -> bool:
        return bool(self.holds([key])[0])

    def holds(self, keys: Sequence[str]) -> np.ndarray:
        held, wanted = self._sorted, _packed(keys)
        if not len(held):
            return np.zeros(len(wanted), bool)
        return held[np.minimum(held.searchsorted(wanted), len(held) - 1)] == wanted

    def add(self, keys: Sequence[str]) -> None:
        fresh = np.sort(_packed(keys))
        self._sorted = np.insert(self._sorted, self._sorted.searchsorted(fresh), fresh)


def _packed(keys: Sequence[str]) -> np.ndarray:
    try:
        packed = bytes.fromhex("".join(keys))
        if len(packed) == 16 * len(keys):
            return np.frombuffer(packed, "S16")
    except ValueError:
        pass
    if len(keys) > 1:
        return np.concatenate([_packed([key]) for key in keys])
    # A damaged key is not 32 hex digits, and must not pass for a sound one.
    return np.frombuffer(hashlib.blake2b(keys[0].encode(), digest_size=16).digest(), "S16")
