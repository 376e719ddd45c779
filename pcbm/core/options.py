"""A job's options, declared once for Python, the command line and the server.

A record is a `TypedDict` whose fields are `Annotated[type, Option(...)]`. The job takes `**given: Unpack[Record]`,
`pcbm.cli.options.flags` turns the record into flags, and `pcbm.server.schemas.fields` into a request's fields. Records
live in modules that import nothing heavy, since `--help` reads them all.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin

Record = TypeVar("Record", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Option:
    """What every front end needs to know of one keyword."""

    help: str
    default: Any = None
    _: KW_ONLY
    flag: str | None = None  # where it is not the keyword with dashes
    metavar: str | None = None
    plain: Any = None  # the type of the flag and the field, where Python also takes objects
    read: Callable[[Any], Any] | None = None  # turns the flag's value, such as a file, into the keyword's
    least: float | None = None
    most: float | None = None
    limit: float | None = None  # the most that a request may ask for, or the longest list
    served: Any = True  # false for paths and specs, which no request may name; or the field's own type


def declared(record: type) -> dict[str, tuple[Any, Option]]:
    """Each option of a record, with the type that it has outside Python."""
    found = {}
    for name, annotation in record.__annotations__.items():
        kind, option = get_args(annotation)
        kind = option.plain or kind
        found[name] = list[get_args(kind)[0]] if get_origin(kind) is Sequence else kind, option  # type: ignore[misc]
    return found


def with_defaults(record: type[Record], given: Mapping[str, Any]) -> Record:
    """Every option of a record. None stands for the default, and an unknown keyword is refused as Python would."""
    defaults = {name: option.default for name, (_, option) in declared(record).items()}
    for name in given.keys() - defaults.keys():
        raise TypeError(f"Unexpected keyword argument {name!r}. The options are {', '.join(defaults)}.")
    return cast(Record, defaults | {name: value for name, value in given.items() if value is not None})


def part(record: type[Record], given: Mapping[str, Any]) -> Record:
    """Those of the given options that belong to a record, to hand on to the job that takes it."""
    return cast(Record, {name: value for name, value in given.items() if name in record.__annotations__})


Splits = Literal["train", "val", "test", "all"]
Columns = str | Sequence[str] | None

Seed = Annotated[int, Option("Fixes everything random.", 0, least=0, most=2**32 - 1)]
Name = Annotated[str | None, Option("The name to save under. Default: a fresh one.", metavar="NAME")]
Replace = Annotated[bool, Option("Overwrite what has that name.", False)]
Dataset = Annotated[str | None, Option("The dataset, where more than one fits.", metavar="NAME")]
OwnDataset = Annotated[str | None, Option("Default: the model's own dataset.", metavar="NAME")]
ConceptsOnly = Annotated[bool, Option("Leave out a hybrid's residual.", False)]
Split = Annotated[str, Option("train, val, test or all.", "test", metavar="SPLIT", served=Splits)]
By = Annotated[
    Columns,
    Option(
        "Also score each class by a metadata column. age:4 cuts numbers into 4 parts.",
        (),
        metavar="COLUMN",
        plain=list[str],
        limit=10,
    ),
]
