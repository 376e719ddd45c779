"""Notes, warnings and progress. Library code calls the functions; an interface chooses where they go."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

__all__ = [
    "Advance",
    "EmbedstoreWarning",
    "Message",
    "Reporter",
    "duration",
    "kind_of",
    "note",
    "progress",
    "reporting_to",
    "track",
    "warn",
]

T = TypeVar("T")
Advance = Callable[[int], None]


class EmbedstoreWarning(UserWarning):
    """The work went on, but the user should know this."""


class Message(str):
    """The text of a note or warning. Code that must recognise one reads its `kind`, and never its wording."""

    kind: str | None = None


def kind_of(message: str) -> str | None:
    return message.kind if isinstance(message, Message) else None


class Reporter:
    """The default: Python warnings, the `embedstore` logger, and a progress bar on stderr.

    Library code says a thing whenever it applies, since it cannot know who has heard it. A reporter leaves out repeats.
    """

    def note(self, message: str) -> None:
        logging.getLogger("embedstore").info(message)

    def warn(self, message: str) -> None:
        warnings.warn(message, EmbedstoreWarning, stacklevel=4)

    @contextmanager
    def progress(self, description: str, total: int | None) -> Iterator[Advance]:
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import MofNCompleteColumn, Progress

        console = Console(stderr=True)
        if not (console.is_terminal or console.is_jupyter):
            yield self._occasional_notes(description, total)
            return
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda steps: bar.advance(task, steps)

    def _occasional_notes(self, description: str, total: int | None) -> Advance:
        """Progress for a log file, where a bar cannot redraw itself."""
        done, last = 0, time.monotonic()
        done_first, started = 0, last

        def advance(steps: int) -> None:
            nonlocal done, last, done_first, started
            done, now = done + steps, time.monotonic()
            if not done_first:  # the first step also loads models and starts workers, so the pace is taken after it
                done_first, started = done, now
            if now - last >= 10:
                last = now
                text = f"{description}: {done:,}" + (f" of {total:,}" if total else "")
                if total and done_first < done < total:
                    text += f", about {duration((now - started) * (total - done) / (done - done_first))} left"
                self.note(text)

        return advance


def duration(seconds: float) -> str:
    """An estimate, in a unit that suits it."""
    return f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


_DEFAULT = Reporter()
_reporter: ContextVar[Reporter] = ContextVar("reporter", default=_DEFAULT)


@contextmanager
def reporting_to(reporter: Reporter) -> Iterator[None]:
    """Send this thread's feedback to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def note(message: str, *, kind: str | None = None) -> None:
    """Tell the user something that needs no action. `kind` is a fixed word by which code can recognise it."""
    _reporter.get().note(_of_kind(message, kind))


def warn(message: str, *, kind: str | None = None) -> None:
    """Tell the user that the result may not be what they expect. `kind` is as for `note`."""
    _reporter.get().warn(_of_kind(message, kind))


def _of_kind(text: str, kind: str | None) -> str:
    if kind is None:
        return text
    message = Message(text)
    message.kind = kind
    return message


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Show progress while the block runs. Call the yielded function with the number of steps just done."""
    with _reporter.get().progress(description, total) as advance:
        yield advance


def track(things: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Iterate while showing progress."""
    with progress(description, len(things) if isinstance(things, Sized) else total) as advance:
        for thing in things:
            yield thing
            advance(1)
