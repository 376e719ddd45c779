"""Options that mean the same in every `pcbm` command."""

import functools
import inspect
from collections.abc import Callable, Collection
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

from typer import Argument, Option

from embedstore.cli import STORE_HELP
from pcbm.core import options as core
from pcbm.pages.files import PLOT_SUFFIXES, check_destination

FromStore = Annotated[str | None, Option("--from-store", "--store", metavar="PATH", help=STORE_HELP)]
Model = Annotated[str, Argument(metavar="MODEL", help="The model's name, as `embedstore info` lists it.")]
OnlyModel = Annotated[str | None, Argument(metavar="[MODEL]", help="The model, where the store has more than one.")]
ConceptsOnly = Annotated[bool, Option("--concepts-only", help="Leave out a hybrid's residual.")]
Plots = Annotated[list[Path] | None, Option("--plot", metavar="FILE", help="Draw to a .png or .svg. Repeatable.")]
Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Write the table.")]

Command = TypeVar("Command", bound=Callable[..., Any])


def flags(*records: type, without: Collection[str] = (), **more: Any) -> Callable[[Command], Command]:
    """Give a command a flag for each option of some records, and any `more` that Typer can read as they are.

    The command's `**options` then hold those that have a value, as the job takes them.
    """
    options = {name: found for one in records for name, found in core.declared(one).items() if name not in without}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> Any:
            for name in (*options, *more):
                if arguments[name] is None:
                    del arguments[name]
                elif name in options and (read := options[name][1].read):
                    arguments[name] = read(arguments[name])
            return command(**arguments)

        *own, _ = inspect.signature(command).parameters.values()
        shared = [_flag(name, *found) for name, found in options.items()]
        shared += [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=more[name]) for name in more]
        arguments = [one for one in own if one.kind != Parameter.KEYWORD_ONLY]
        run.__signature__ = inspect.Signature([*arguments, *shared, *own[len(arguments) :]])  # type: ignore[attr-defined]
        return cast(Command, run)

    return decorate


def _flag(name: str, kind: Any, option: core.Option) -> Parameter:
    flag = option.flag or f"--{name.replace('_', '-')}"
    if option.default is True and "/" not in flag:
        flag = f"{flag}/--no-{flag[2:]}"
    default = None if option.default == () else option.default
    described = Option(flag, help=option.help, metavar=option.metavar, min=option.least, max=option.most)
    annotation = Annotated[kind | None if default is None else kind, described]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def check_outputs(plots: list[Path] | None, *others: Path | None) -> None:
    for plot in plots or ():
        check_destination(plot, PLOT_SUFFIXES)
    for other in filter(None, others):
        check_destination(other)
