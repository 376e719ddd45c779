"""How every command of both programs reports results, warnings and errors."""

import atexit
import codecs
import dataclasses
import errno
import functools
import gc
import inspect
import io
import json
import math
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text
from typer.core import TyperGroup

from embedstore import __version__
from embedstore.errors import EmbedstoreError
from embedstore.feedback import Reporter, reporting_to
from embedstore.spelling import spelled_for

_HANDLER = "embedstore-plain"
_PLAIN = {"λ": "lambda", "α": "alpha", "→": "->", "≥": ">=", "≤": "<=", "−": "-", "×": "x", "…": "...", "±": "+/-"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_JSON = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_DEBUG = Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")]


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


gc.set_threshold(100_000)  # at the default, collections take a fifth of the time that importing lancedb does
atexit.register(gc.freeze)  # or Python would search all of lancedb's and sklearn's objects for cycles on its way out


class Output:
    """A command's result: `data` for `--json`, and lines or tables for a person."""

    def __init__(self, data: Any, *view: RenderableType, exit_code: int = 0) -> None:
        self.data, self.view, self.exit_code = data, view, exit_code


class _Stderr(Reporter):
    """Says each thing once, though a command may pass the same place for its model and again for a control."""

    def __init__(self) -> None:
        self._said: deque[str] = deque(maxlen=100)

    def note(self, message: str) -> None:
        if message not in self._said:
            self._said.append(message)
            print(printable(message), file=sys.stderr, flush=True)

    def warn(self, message: str) -> None:
        self.note(f"Warning: {message}")


def printable(text: object) -> str:
    """Users' text with nothing left in it that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    """A plain table whose cells are never markup. Numbers align right, and floats get three decimals."""
    rows = list(rows)
    result = Table(title=title and Text(printable(title), "bold"), title_justify="left", box=None, pad_edge=False)
    result.min_width = len(title) if title else None
    for position, column in enumerate(columns):
        numeric = any(isinstance(row[position], int | float) for row in rows)
        result.add_column(Text(printable(column)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        result.add_row(*(Text(_cell(value)) for value in row))
    return result


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    return f"{value:z.3f}" if isinstance(value, float) else printable(value)


def jsonable(value: Any) -> Any:
    """Dataclasses, arrays and paths as JSON values. JSON has no NaN, so it becomes null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: jsonable(getattr(value, field.name)) for field in dataclasses.fields(value) if field.repr}
    if isinstance(value, Mapping):
        return {str(key): jsonable(entry) for key, entry in value.items()}
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    return [jsonable(entry) for entry in value] if isinstance(value, list | tuple) else str(value)


class _Program(TyperGroup):
    def main(self, *arguments: Any, **options: Any) -> Any:
        tolerate_any_character()  # before the arguments are read, since --help prints too
        return super().main(*arguments, **options)


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        cls=_Program,
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def add_version(app: typer.Typer, program: str) -> None:
    def show(asked: bool) -> None:
        if asked:
            print(f"{program} {__version__}")
            raise typer.Exit

    @app.callback()
    def options(
        version: Annotated[bool, typer.Option("--version", callback=show, help="Print the version.")] = False,
    ) -> None:
        pass


def add_command(app: typer.Typer, function: Callable[..., Output], name: str | None = None) -> None:
    """Register a command, adding `--json`, `--debug` and the one-line errors."""

    @functools.wraps(function)
    def run(*, as_json: bool, debug: bool, **arguments: Any) -> Output:
        try:
            # Whatever a library prints must not land among the results.
            with reporting_to(_Stderr()), spelled_for("cli", whole_process=True), redirect_stdout(sys.stderr):
                output = function(**arguments)
        except (typer.BadParameter, typer.Exit, typer.Abort):
            raise
        except Exception as error:
            if debug:
                raise
            message = _one_line(error)
            print(f"Error: {message}", file=sys.stderr)
            output = Output({"error": message}, exit_code=1)
        _show(output, as_json)
        if output.exit_code:
            raise typer.Exit(output.exit_code)
        return output

    signature = inspect.signature(function, eval_str=True)
    common = [
        inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)
        for flag, annotation in (("as_json", _JSON), ("debug", _DEBUG))
    ]
    parameters = [*signature.parameters.values(), *common]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(name)(run)


def _one_line(error: Exception) -> str:
    message = printable(" ".join(str(error).splitlines()))
    if isinstance(error, EmbedstoreError):
        return message
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The disk is full. Free some space, or write to another disk."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {printable(error.filename)}: {error.strerror}. Check the path and its permissions."
    return f"{type(error).__name__}: {message} (run again with --debug for the traceback)"


def _show(output: Output, as_json: bool) -> None:
    if as_json:
        print(json.dumps(jsonable(output.data)))
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
    for part in output.view:
        if isinstance(part, str):
            console.print(Text(printable(part)), soft_wrap=True)
        else:
            console.print(part)
