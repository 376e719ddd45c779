"""Command lines that a user can paste into a shell, whatever the names in them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from embedstore.spelling import shell_word


def command(verb: str, *arguments: str, options: Mapping[str, str | None] | None = None, store: str | None) -> str:
    """A `pcbm` command. Options without a value are left out."""
    flags = []
    for flag, value in {**(options or {}), "--from-store": store}.items():
        if value:
            flags += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    like_options = any(argument.startswith("-") for argument in arguments)
    return line(["pcbm", *verb.split(), *([*flags, "--", *arguments] if like_options else [*arguments, *flags])])


def line(words: Iterable[object]) -> str:
    return " ".join(shell_word(str(word)) for word in words)


def unlike_an_option(path: Path) -> Path:
    return path.absolute() if str(path).startswith("-") else path
