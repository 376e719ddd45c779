"""Which values of a picture with more than 8 bits are black and white. Its file seldom says, so its dataset does.

The range travels as a short ending on the file's bytes, which decoders pass over. So it is part of the content hash,
under which vectors and thumbnails are cached, and whoever is handed the bytes decodes the same picture.
"""

import struct
from collections.abc import Iterable

Range = tuple[float, float]

_MARK = b"\0embedstore-range"
_ENDING = struct.Struct(f"<dd{len(_MARK)}s")


def range_ending(span: Range) -> bytes:
    return _ENDING.pack(*span, _MARK)


def stated_range(data: bytes) -> Range | None:
    if len(data) < _ENDING.size or not data.endswith(_MARK):
        return None
    low, high, _ = _ENDING.unpack(data[-_ENDING.size :])
    return low, high


def with_range(data: bytes, span: Range | None) -> bytes:
    """The bytes with this range in place of any other."""
    bare = data[: -_ENDING.size] if stated_range(data) else data
    return bare + range_ending(span) if span else bare


def spanning(spans: Iterable[Range | None]) -> Range | None:
    known = list(filter(None, spans))
    return (min(low for low, _ in known), max(high for _, high in known)) if known else None
