"""The request fields that the model routes share, with their limits."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, TypeVar, cast, get_origin

from pydantic import BaseModel, Field, create_model

from embedstore.server import MAX_CONCEPTS, Strict, Text, Texts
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
