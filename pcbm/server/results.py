"""Answers are the workflows' own results, as `--json` prints them. Their schemas are derived, so they cannot drift."""

import dataclasses
import operator
from collections.abc import Callable
from functools import cache, reduce
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import create_model

from embedstore.cli import jsonable
from embedstore.server import Job, Service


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
