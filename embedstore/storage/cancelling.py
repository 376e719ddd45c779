"""Lets another thread cancel some work so that it saves nothing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Cancelled(KeyboardInterrupt):
    """Stops work the way Ctrl-C does, so that an ingest keeps the vectors that it has computed."""


class Cancellation:
    """Saved artifacts are taken back. A dataset's new version cannot be, so from then on the work must finish."""

    def __init__(self) -> None:
        self.requested = False
        self.possible = True
        self._undoing: list[Callable[[], None]] = []
        self._guard = threading.Lock()

    def request(self) -> None:
        with self._guard:
            self.requested = self.requested or self.possible

    def check(self) -> None:
        if self.requested:
            raise Cancelled

    def rule_out(self) -> None:
        with self._guard:
            self.check()
            self.possible = False

    @contextmanager
    def covering(self) -> Iterator[None]:
        """Either the block finishes, or it raises `Cancelled` with its saves undone."""
        token = _current.set(self)
        try:
            yield
            self.rule_out()
        except BaseException as error:
            if not self.requested:
                raise
            for undo in reversed(self._undoing):
                undo()
            raise Cancelled from error
        finally:
            self._undoing.clear()
            _current.reset(token)


_current: ContextVar[Cancellation | None] = ContextVar("cancellation", default=None)


def before_saving(undo: Callable[[], Callable[[], None]]) -> None:
    """Stop here if the work is cancelled. `undo` is called now, and returns what takes the coming save back."""
    cancellation = _current.get()
    if cancellation:
        cancellation.check()
        cancellation._undoing.append(undo())


def before_lasting_change() -> None:
    """Stop here if the work is cancelled, and otherwise refuse to cancel it from now on."""
    cancellation = _current.get()
    if cancellation:
        cancellation.rule_out()
