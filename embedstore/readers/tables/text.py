"""Text files in the encodings and line ends that people's programs write."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from embedstore import limits
from embedstore.errors import InputError, LimitError, NotFoundError, quoted
from embedstore.spelling import advice, option

PADDING = "\0 \t\r\n\xa0\u2007\u202f\u3000\u200b\ufeff\x1a"  # what cannot be seen at the ends of a cell

_SAMPLE_BYTES = 2**28  # a list of paths can be ASCII until its last row
_SURE = 0.5  # chardet gives Unicode over 0.8, and its guesses among older encodings, often wrong ones, far less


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
    import chardet

    sample = first_bytes(path, _SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, compat_names=False)
    if not sample:
        return "utf-8"
    if found["encoding"] is None:
        raise _not_text(path)
    if found["confidence"] < _SURE:
        raise InputError(f"Cannot tell the encoding of {path}. It may be {found['encoding']}. {_encoding_remedy()}")
    return found["encoding"]


def or_ingest_with(*names: str, example: str = "") -> str:
    """The end of a remedy. Only an ingest has options for reading a table, and a browser starts none from a table."""
    ending = f", or when ingesting give {' or '.join(map(option, names))}{example}"
    return advice(cli=ending, python=ending)


def _encoding_remedy() -> str:
    return f"Save it as UTF-8{or_ingest_with('encoding', example=', such as cp1252 or shift_jis')}."


def unquoted(cell: str) -> str:
    """Without the quotes that a spreadsheet puts around a cell. Any other quotes are text."""
    inside = re.fullmatch(r'"((?:[^"]|"")*)"', cell)
    return inside[1].replace('""', '"') if inside else cell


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
        raise InputError(f"{path} is not valid {encoding}. {_encoding_remedy()}") from error
    except LookupError:
        raise InputError(f"There is no text encoding {quoted(encoding)}. Try utf-8 or cp1250.") from None


def load_json(path: Path, encoding: str | None = None, **options: Any) -> Any:
    """A whole JSON document. `options` go to `json.loads`."""
    encoding = encoding or detect_encoding(path)
    if path.stat().st_size > limits.MAX_FILE_BYTES:
        raise LimitError(f"{path} has more than {limits.MAX_FILE_BYTES:,} bytes. Split it, or use JSON Lines.")
    try:
        return json.loads(path.read_text(encoding).removeprefix("\ufeff"), **options)
    except (ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Export or download it again.") from error


def read_yaml(path: Path) -> Any:
    """The content of a YAML or JSON file. Every scalar stays text, so the id 007 and the word `no` keep their names.

    Raises:
        NotFoundError: There is no such file.
        InputError: It is not valid, or has a key twice.
    """
    import yaml

    class Loader(yaml.BaseLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
            pairs = self.construct_pairs(node, deep)
            for name, count in Counter(name for name, _ in pairs).most_common(1):
                if count > 1:  # PyYAML would drop the first in silence
                    raise InputError(f"{path} has {quoted(name)} twice. Join its two entries.")
            return dict(pairs)

        def construct_scalar(self, node: Any) -> str:  # JSON escapes an emoji as two surrogates
            return str(super().construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    try:
        return yaml.load("".join(text_lines(path, detect_encoding(path))).expandtabs(4), Loader)
    except (yaml.YAMLError, TypeError, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not valid YAML ({cause}). Correct its syntax.") from error


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not a text file, or it is damaged. Save it again as UTF-8 text or CSV.")
