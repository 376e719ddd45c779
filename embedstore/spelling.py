"""How a message names an option: as a flag in a terminal, an argument in Python and plain words in a browser."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

__all__ = ["FrontEnd", "advice", "front_end", "option", "spelled_for"]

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
        return flag if bare else f"{flag} {shlex.quote(str(value))}"
    words = f"“{name.replace('_', ' ')}”"
    return words if bare else f"{words} set to {value}"


def advice(*, cli: str, python: str, browser: str = "") -> str:
    """A remedy that differs by more than an option's name. A browser gets none unless one is given."""
    return {"cli": cli, "python": python, "browser": browser}[front_end()]
