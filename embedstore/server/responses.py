"""JSON answers, and the status and one line that each error becomes."""

import logging
from typing import Any

import pydantic_core
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from embedstore import errors
from embedstore.io.privacy import hide_in_json, hide_in_message


class BusyError(errors.LimitError):
    """Too many jobs are waiting."""


_STATUS = {
    BusyError: 429,
    errors.LimitError: 413,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.NotAllowedError: 403,
    errors.StoreError: 500,
    errors.EmbedstoreError: 422,
}
_KINDS = {401: "NotAllowedError", 403: "NotAllowedError", 404: "NotFoundError", 413: "LimitError"}
_UNROUTED = {
    "Not Found": "There is no such route. /openapi.json lists them.",
    "Method Not Allowed": "The route takes another method. /openapi.json says which.",
}


_FAULTS = {  # by pydantic's type of error
    "missing": "Give a value for {subject}.",
    "string_too_short": "The text for {subject} is empty. Fill it in.",
    "string_too_long": "The text for {subject} is too long. Use at most {limit} characters.",
    "too_short": "There are too few entries for {subject}. Give at least {limit}.",
    "too_long": "There are too many entries for {subject}. Give at most {limit}.",
    "greater_than": "The number for {subject} must be above {limit}.",
    "greater_than_equal": "The number for {subject} must be at least {limit}.",
    "less_than": "The number for {subject} must be below {limit}.",
    "less_than_equal": "The number for {subject} must be at most {limit}.",
    "literal_error": "The value for {subject} must be {limit}.",
    **dict.fromkeys(("int_parsing", "int_type", "int_from_float"), "Give a whole number for {subject}."),
    **dict.fromkeys(("float_parsing", "float_type", "finite_number"), "Give a number for {subject}."),
}


class Problem(BaseModel):
    error: str = Field(description="The cause and the remedy, in one line.")
    kind: str = Field(description="The class of `embedstore.errors` that the Python client raises.")
    field: list[str | int] | None = Field(default=None, description="Where in the request an unusable value lies.")


def to_json(content: Any) -> str:
    """With NaN as null, arrays as lists, and without the folders of local models."""
    text = pydantic_core.to_json(content, inf_nan_mode="null", fallback=lambda value: value.tolist())
    return hide_in_json(text.decode())


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return to_json(content).encode()


def explain(error: Exception, store_path: str) -> tuple[int, Problem]:
    """What a client is told. The details of a failure that nobody foresaw go only to the server's log."""
    field = None
    if isinstance(error, errors.EmbedstoreError):
        status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
        kind = next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        message = hide_in_message(str(error), store_path)
    elif isinstance(error, RequestValidationError):
        status, kind, message = 422, "InputError", _invalid(error.errors()[0])
        field = [part if isinstance(part, int) else _encodable(part[:60]) for part in error.errors()[0]["loc"][1:]]
    elif isinstance(error, HTTPException):
        status, kind = error.status_code, _KINDS.get(error.status_code, "InputError")
        message = _UNROUTED.get(error.detail, error.detail)
    else:
        logging.getLogger("embedstore").error("A request or job failed.", exc_info=error)
        status, kind = 500, "EmbedstoreError"
        message = f"The server failed ({type(error).__name__}). Its log has the details."
    return status, Problem(error=_encodable(message), kind=kind, field=field)


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _invalid(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid" and fault["loc"][1:2] != ("items",):
        return "The request's body is not valid JSON. Check its quotes and brackets."
    if fault["loc"] == ("body",) and isinstance(fault.get("input"), bytes):
        return "The request's body is not marked as JSON. Send the header `Content-Type: application/json`."
    names = [part for part in fault["loc"][1:] if isinstance(part, str) and part.isidentifier()]
    name = (names[-1] if names else "request")[:60]
    if fault["type"] == "extra_forbidden":
        return f"The route has no field {str(fault['loc'][-1])[:60]!r}. /openapi.json lists those that it has."
    subject = "the request" if not names else f"“{name.replace('_', ' ')}”"
    limit = next(iter(fault.get("ctx", {}).values()), None)
    if fault["type"] in ("too_short", "too_long"):
        limit = fault["ctx"].get("min_length", fault["ctx"].get("max_length"))
    sentence = _FAULTS.get(fault["type"], "The value for {subject} cannot be used: {reason}.")
    return sentence.format(subject=subject, limit=limit, reason=fault["msg"].removeprefix("Value error, ").rstrip("."))


def error_response(error: Exception, store_path: str) -> Json:
    status, problem = explain(error, store_path)
    headers = {"retry-after": "5"} if status == 429 else getattr(error, "headers", None)
    return Json(problem.model_dump(exclude_none=True), status, headers)
