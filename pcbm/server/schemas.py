"""What the model routes share: request fields with their limits, and answers whose schemas come from the results."""

import dataclasses
import operator
from collections.abc import Callable, Collection
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel, Field, create_model

from embedstore.cli import jsonable
from embedstore.server import MAX_CONCEPTS, Job, Service, Strict, Text, Texts
from pcbm.core import options
from pcbm.core.options import Option, Record, declared
from pcbm.model.edits import METHODS, REMOVALS

MAX_EXAMPLES = 100  # items shown as one kind of evidence

Concepts = Annotated[list[Text], Field(max_length=MAX_CONCEPTS)]
Mapping = Annotated[
    dict[Text, Texts],
    Field(max_length=MAX_CONCEPTS, description="The labels or attributes that stand for each concept."),
]
Examples = Annotated[int, Field(ge=0, le=MAX_EXAMPLES)]
Splits = options.Splits
Method: Any = Literal[tuple(METHODS)]
Removal: Any = Literal[REMOVALS]


class OfModel(Strict):
    model: Text | None = Field(None, description="May be left out where the store has only one.")


class OnDataset(OfModel):
    dataset: Text | None = Field(None, description="Default: the model's own dataset.")


Body = TypeVar("Body", bound=BaseModel)


def fields(record: type, *, without: Collection[str] = ()) -> Callable[[type[Body]], type[Body]]:
    """Give a request's body a field for each option of a record that may be served, unless it has its own."""

    def decorate(body: type[Body]) -> type[Body]:
        added: dict[str, Any] = {
            name: _field(kind if option.served is True else option.served, option)
            for name, (kind, option) in declared(record).items()
            if option.served and name not in without and name not in body.model_fields
        }
        return create_model(body.__name__, __base__=body, __module__=body.__module__, **added)

    return decorate


def options_in(body: BaseModel, record: type[Record], *, without: Collection[str] = ()) -> Record:
    """A request's options as the job takes them. Paths and specs never come from a request."""
    served = {name for name, (_, option) in declared(record).items() if option.served and name not in without}
    return cast(Record, body.model_dump(include=served))


def _field(kind: Any, option: Option) -> tuple[Any, Any]:
    listed = get_origin(kind) is list
    kind = {str: Text, str | None: Text, list[str]: list[Text], dict[str, list[str]]: Mapping}.get(kind, kind)
    most = option.most if option.limit is None else option.limit
    limits: dict[str, Any] = {"max_length": most or MAX_CONCEPTS} if listed else {"ge": option.least, "le": most}
    default = [] if option.default == () else option.default
    limits = {name: value for name, value in limits.items() if value is not None}
    return kind | None if default is None else kind, Field(default, description=option.help, **limits)


@cache
def schema(result: type, **more: Any) -> Any:
    """The pydantic model of `jsonable(result)`, with `more` fields added or replaced."""
    hints = get_type_hints(result)
    shown = {field.name: _as_json(hints[field.name]) for field in dataclasses.fields(result) if field.repr}
    fields: dict[str, Any] = {name: (hint, ...) for name, hint in (shown | more).items()}
    return create_model(result.__name__, __module__=result.__module__, **fields)


def _as_json(hint: Any) -> Any:
    if hint is float:
        return float | None  # NaN becomes null
    if hint is np.ndarray:
        return list[Any]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return schema(hint) if hint.__module__.startswith("pcbm.") else hint  # the store's API has described its own
    origin = get_origin(hint)
    if origin in (None, Literal):
        return hint
    parts = tuple(map(_as_json, get_args(hint)))
    return reduce(operator.or_, parts) if origin in (Union, UnionType) else origin[parts]


def as_job(result: Any) -> dict[str, Any]:
    """The options of a route that starts a job."""
    return {"status_code": 202, "response_model": Job[result]}


def start(service: Service, kind: str, work: Callable[[], Any], title: str = "") -> Job[Any]:
    """Queue a workflow. `title` is what the workbench calls it while it runs, such as "Training birds"."""
    return service.jobs.submit(kind, lambda: jsonable(work()), title)
