"""Requests to a server. Its errors are raised, and its notes, warnings and progress reported, as if they were local."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import httpx

from embedstore import errors
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, InputError, NotAllowedError, StoreError
from embedstore.feedback import Advance, note, progress, warn
from embedstore.io.tokens import own_server
from embedstore.io.wire import FRONT_END_HEADER, MESSAGES_HEADER
from embedstore.spelling import front_end

_TIMEOUT = httpx.Timeout(3600, connect=10)  # a first text or file may wait for the server to download a model
_POLL_SECONDS = 0.5


class ServedStoreError(NotAllowedError, AttributeError):
    """The call needs the store's own disk. Also an AttributeError, so that `hasattr` and `copy` work on a client."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} cannot be done over HTTP. Run it on the server's machine, with the store's folder.")


class Connection:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise InputError("A served store's address is like http://HOST:8000. Its token goes in $EMBEDSTORE_TOKEN.")
        if token and not (token.isascii() and token.isprintable()):
            raise InputError("The token has characters that no token has. Check $EMBEDSTORE_TOKEN.")
        self.url = url = url.rstrip("/")
        if not token:
            url, token = own_server(url) or (url, None)
        self._http = httpx.Client(
            base_url=f"{url}/v1",
            headers={"authorization": f"Bearer {token.strip()}"} if token else None,
            timeout=_TIMEOUT,
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),  # a proxy's loopback is not ours
        )

    def close(self) -> None:
        self._http.close()

    @cached_property
    def server(self) -> dict[str, Any]:
        return self.get("/server")

    def limit(self, name: str) -> int:
        return self.server["limits"][name]

    def get(self, path: str, **query: Any) -> Any:
        return self.json(self.send("GET", path, query))

    def post(self, path: str, **body: Any) -> Any:
        return self.json(self.send("POST", path, body=body))

    def send(self, method: str, path: str, query: Mapping[str, Any] | None = None, **options: Any) -> httpx.Response:
        with self.stream(method, path, query, **options) as response:
            response.read()
            return response

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Iterator[httpx.Response]:
        options["headers"] = {FRONT_END_HEADER: front_end(), **options.get("headers", {})}
        if body is not None:
            options["content"] = json.dumps(_fields(body), default=lambda value: value.tolist())
            options["headers"]["content-type"] = "application/json"
        try:
            with self._http.stream(method, path, params=_fields(query or {}), **options) as response:
                _report(json.loads(response.headers.get(MESSAGES_HEADER, "[]")))
                if not response.is_success:
                    response.read()
                    raise _error(self.json(response, "error"))
                yield response
        except httpx.RequestError as error:
            raise StoreError(
                f"Cannot reach the store at {self.url}: {str(error).rstrip('.') or type(error).__name__}. "
                "Check the address, and that the server is running."
            ) from error

    def json(self, response: httpx.Response, required: str | None = None) -> Any:
        with suppress(ValueError):
            if isinstance(found := response.json(), dict) and (required is None or required in found):
                return found
        raise StoreError(
            f"{self.url} answered with status {response.status_code}, and not as an embedstore server does. "
            "Check the address, and any proxy in between."
        )

    def result_of(self, job: dict[str, Any]) -> Any:
        """Wait for a job. Ctrl-C cancels it."""
        path, reported, bar = f"/jobs/{job['id']}", -1, _Bar()
        try:
            while job["state"] in ("queued", "running"):
                job = self.get(path, wait=_POLL_SECONDS)
                if fresh := [message for message in job["messages"] if message["number"] > reported]:
                    reported = fresh[-1]["number"]
                    _report(fresh)
                bar.show(job["progress"])
        except KeyboardInterrupt:
            with suppress(EmbedstoreError):
                self.send("DELETE", path, timeout=5)
            raise
        finally:
            bar.show([])
        if job["state"] == "cancelled":
            raise EmbedstoreError("The job was cancelled on the server. Start it again.")
        if job["error"]:
            raise _error(job["error"])
        return job["result"]


class _Bar:
    """Shows a job's outermost step as local progress."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._advance: Advance | None = None
        self._description, self._done = "", 0

    def show(self, steps: list[dict[str, Any]]) -> None:
        description = steps[0]["description"] if steps else ""
        if description != self._description:
            self._open.close()
            self._description, self._done = description, 0
            self._advance = self._open.enter_context(progress(description, steps[0]["total"])) if steps else None
        if self._advance:
            self._advance(steps[0]["done"] - self._done)
            self._done = steps[0]["done"]


class Body(io.RawIOBase):
    """A streamed answer as a file."""

    def __init__(self, response: httpx.Response) -> None:
        self._chunks, self._rest = response.iter_bytes(), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are set, with a space as its fingerprint."""
    return {
        name: value.fingerprint if isinstance(value, Space) else value
        for name, value in fields.items()
        if value is not None
    }


def _report(messages: list[dict[str, Any]]) -> None:
    for message in messages:
        (warn if message["level"] == "warning" else note)(message["text"], kind=message.get("kind"))


def _error(problem: Mapping[str, Any]) -> EmbedstoreError:
    kind = getattr(errors, str(problem.get("kind")), None)
    known = isinstance(kind, type) and issubclass(kind, EmbedstoreError)
    return (kind if known and kind else EmbedstoreError)(problem["error"])
