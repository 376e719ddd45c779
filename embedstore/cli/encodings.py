"""Output to a stream that lacks some characters, as redirected output does on Windows."""

import codecs
import io
import sys

_HANDLER = "embedstore-plain"
_PLAIN = {"λ": "lambda", "α": "alpha", "→": "->", "≥": ">=", "≤": "<=", "−": "-", "×": "x", "…": "...", "±": "+/-"}
_PLAIN |= {"“": '"', "”": '"'} | {chr(block): "#" for block in range(0x2580, 0x25A0)}


def _plainly(error: UnicodeError) -> tuple[str, int]:
    """Our own symbols get a spelling. Users' text gets escapes, so that two ids never print alike."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    characters = error.object[error.start : error.end]
    return "".join(_PLAIN.get(one) or ascii(one)[1:-1] for one in characters), error.end


def tolerate_any_character() -> None:
    codecs.register_error(_HANDLER, _plainly)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)
