"""The many ways that people spell the same thing."""

import unicodedata
from collections.abc import Iterable

from embedstore.errors import listing
from embedstore.feedback import warn

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def key(name: str) -> str:
    """A name without case, spaces or punctuation: "File Name" and "file_name" have the same key."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def split_named(name: str) -> str | None:
    return SPLIT_NAMES.get(key(name))


def label_text(name: str) -> str:
    """macOS spells "é" with two code points and other systems with one. They must not become two classes."""
    return unicodedata.normalize("NFC", storable(name))


def tidy_name(name: str) -> str:
    """A name from a table or a list, with single plain spaces."""
    return label_text(" ".join(name.split()))


def storable(name: str) -> str:
    """A file name as valid Unicode: bytes that are not UTF-8 become escapes such as \\xe9."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def warn_of_lookalikes(labels: Iterable[str]) -> None:
    spellings: dict[str, list[str]] = {}
    for label in sorted(labels):
        plain = unicodedata.normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        spellings.setdefault(" ".join(plain.split()), []).append(label)
    alike = [label for group in spellings.values() if len(group) > 1 for label in group]
    if alike:
        warn(f"The labels {listing(alike)} differ only in case, spaces or the like. They stay separate classes.")
