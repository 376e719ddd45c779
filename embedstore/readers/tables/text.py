"""Text files in the encodings and line ends that people's programs write."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from embedstore import limits
from embedstore.errors import InputError, LimitError, NotFoundError
from embedstore.feedback import warn

PADDING = "\0 \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff\x1a"  # what cannot be seen at the ends of a cell

_CHUNK_BYTES = 2**20
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_ENCODING_REMEDY = "Save it as UTF-8, or give ingest its --encoding."


def first_bytes(path: Path, count: int = 4096) -> bytes:
    """The start of a file, or a clear error where there is no file to read."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Give the path of a file.")
        with path.open("rb") as file:
            return file.read(count)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from error


def detect_encoding(path: Path) -> str:
    """Unicode where the bytes show it, and otherwise Windows-1252 with a warning that shows the result."""
    head = first_bytes(path)
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    if head.count(0) > len(head) / 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    if 0 in head:
        raise _not_text(path)

    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    has_utf8, stray = False, None
    with path.open("rb") as file:
        while True:
            chunk = file.read(_CHUNK_BYTES)
            text = decoder.decode(chunk, final=not chunk)
            if not text.isascii():
                has_utf8 = has_utf8 or bool(re.search("[^\x00-\x7f\udc80-\udcff]", text))
                stray = stray or re.search("[A-Za-z]{0,20}[\udc80-\udcff][A-Za-z\udc80-\udcff]{0,20}", text)
            if not chunk or 0 in chunk:
                break
    if stray is None:
        return "utf-8"
    word = stray[0].encode(errors="surrogateescape").decode("cp1252", "replace")
    if has_utf8:
        raise InputError(f"{path} is only partly UTF-8 (see {word!r}). {_ENCODING_REMEDY}")
    warn(f"{path.name} is not UTF-8 and was read as Windows-1252. Does {word!r} look wrong? {_ENCODING_REMEDY}")
    return "cp1252"


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its line end, of whichever kind."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.MAX_LINE_CHARACTERS + 1), ""), 1):
                if "\0" in line:
                    raise _not_text(path)
                if len(line) > limits.MAX_LINE_CHARACTERS:
                    raise LimitError(
                        f"Line {number} of {path} is over {limits.MAX_LINE_CHARACTERS:,} characters long. "
                        "Put one record on each line."
                    )
                line = line.removeprefix("\ufeff")  # files that were joined have a mark on later lines too
                yield "\n" if line.startswith("```") else line  # what pasting from a chat or a wiki leaves
    except UnicodeError as error:
        raise InputError(f"{path} is not valid {encoding}. {_ENCODING_REMEDY}") from error
    except LookupError:
        raise InputError(f"There is no text encoding {encoding!r}. Use a name such as utf-8 or cp1250.") from None


def load_json(path: Path, encoding: str | None = None, **options: Any) -> Any:
    """A whole JSON document. `options` go to `json.loads`."""
    encoding = encoding or detect_encoding(path)
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise LimitError(f"{path} has more than {limits.MAX_FILE_BYTES:,} bytes. Split it, or use JSON Lines.")
    try:
        return json.loads(path.read_text(encoding).removeprefix("\ufeff"), **options)
    except (ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Export or download it again.") from error


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not a text file, or it is damaged. Save it again as UTF-8 text or CSV.")
