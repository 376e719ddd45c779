"""How a message names an option: as a flag in a terminal, an argument in Python and plain words in a browser."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

__all__ = ["FrontEnd", "advice", "front_end", "option", "shell_word", "spelled_for"]

FrontEnd = Literal["python", "cli", "browser"]

_chosen: ContextVar[FrontEnd | None] = ContextVar("front_end", default=None)
_of_process: list[FrontEnd] = ["python"]  # for worker threads, which inherit no context


def front_end() -> FrontEnd:
    """Who will read the messages that are being written now."""
    return _chosen.get() or _of_process[-1]


@contextmanager
def spelled_for(reader: FrontEnd, *, whole_process: bool = False) -> Iterator[None]:
    """Write this thread's messages for `reader`, and with `whole_process` those of other threads too."""
    token = _chosen.set(reader)
    if whole_process:
        _of_process.append(reader)
    try:
        yield
    finally:
        _chosen.reset(token)
        if whole_process:
            _of_process.pop()


def option(name: str, value: object = None, *, flag: str | None = None) -> str:
    """An option by its Python name, with a value to give it. `flag` is for a flag that has another name.

    `option("engine", "ray")` reads `--engine ray` in a terminal, `engine='ray'` in Python, and
    “engine” set to ray in a browser. A value of True stands for a switch.
    """
    if front_end() == "python":
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    bare = value is None or value is True
    if front_end() == "cli":
        flag = flag or f"--{name.replace('_', '-')}"
        return flag if bare else f"{flag} {shell_word(str(value))}"
    words = f"“{name.replace('_', ' ')}”"
    return words if bare else f"{words} set to {value}"


def advice(*, cli: str, python: str, browser: str = "") -> str:
    """A remedy that differs by more than an option's name. A browser gets none unless one is given."""
    return {"cli": cli, "python": python, "browser": browser}[front_end()]


def shell_word(word: str) -> str:
    """A word quoted so that the user's shell reads it back whole."""
    if sys.platform == "win32":
        return _windows_word(word)
    if word.isprintable():
        return shlex.quote(word)
    # A tab or a control character would not survive the terminal, so it is spelt out as bash and zsh read it.
    letters = (
        letter
        if letter.isprintable() and letter not in "'\\!"
        else "".join(f"\\x{byte:02x}" for byte in os.fsencode(letter))
        for letter in word
    )
    return f"$'{''.join(letters)}'"


def _windows_word(word: str) -> str:
    """Double quotes serve cmd.exe and PowerShell alike. Where the two need different escapes, PowerShell's are used."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    letters = (
        ("`" if letter in '"“”„$`' else "") + letter if letter.isprintable() else f"$([char]{ord(letter)})"
        for letter in word
    )
    return f'"{"".join(letters)}"'
