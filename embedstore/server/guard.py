"""The middleware around every route and page: access, body limits, security headers, errors and messages."""

import json
from urllib.parse import urlencode

from rich.filesize import decimal
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from embedstore.feedback import reporting_to
from embedstore.io.wire import BINARY, FRONT_END_HEADER, MESSAGES_HEADER
from embedstore.server.jobs import Recorder
from embedstore.server.responses import error_response
from embedstore.server.service import Service
from embedstore.spelling import FrontEnd, spelled_for

SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",  # with no-referrer, a form would send `Origin: null`
    "cache-control": "private, no-cache",
}
_FRONT_ENDS: dict[str, FrontEnd] = {"python": "python", "cli": "cli"}
_MESSAGE_BYTES = 3_000  # proxies commonly allow 4 KB of headers


class Guard:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope)
        with spelled_for(_FRONT_ENDS.get(request.headers.get(FRONT_END_HEADER, ""), "browser")):
            return await self._answer(request, receive, send)

    async def _answer(self, request: Request, receive: Receive, send: Send) -> None:
        scope, recorder, started = request.scope, Recorder(self._service.store.path), False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                _add_headers(MutableHeaders(scope=message), recorder)
            await send(message)

        try:
            app = self._admit(request)
            with reporting_to(recorder):
                await app(scope, self._limited(request, receive), send_with_headers)
        except ClientDisconnect:
            return
        except Exception as error:
            if started:
                raise  # the connection breaks, so that half an answer cannot pass for a whole one
            await error_response(error, self._service.store.path)(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> ASGIApp:
        service, path = self._service, request.scope["path"]
        service.access.check_site(request)
        if service.is_public(path) or service.access.signed_in(request):
            return self._app
        if request.method == "GET" and request.headers.get("sec-fetch-dest") == "document":
            return RedirectResponse("/login?" + urlencode({"next": f"{path}?{request.url.query}"}), 303)
        raise HTTPException(
            401,
            "The server needs its token. Set $EMBEDSTORE_TOKEN, or send it as `Authorization: Bearer TOKEN`.",
            {"www-authenticate": "Bearer"},
        )

    def _limited(self, request: Request, receive: Receive) -> Receive:
        """Refuse a stated length at once, and count the bytes of a body that states none."""
        limits, received = self._service.limits, 0
        upload = request.headers.get("content-type", "").lower().startswith(("multipart/form-data", BINARY))
        most = (
            limits.upload_bytes if upload and not self._service.is_public(request.scope["path"]) else limits.json_bytes
        )
        too_large = HTTPException(413, f"The request is larger than {decimal(most)}. Send less at a time.")
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and int(stated[:30]) > most:
            raise too_large

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > most:
                raise too_large
            return message

        return counted


def _add_headers(headers: MutableHeaders, recorder: Recorder) -> None:
    for name, value in SECURITY_HEADERS.items():
        headers.setdefault(name, value)
    messages = [message.model_dump() for message in recorder.messages]
    while len(json.dumps(messages)) > _MESSAGE_BYTES:
        messages.remove(min(messages, key=lambda message: message["level"] == "warning"))  # the oldest note first
    if messages:
        headers[MESSAGES_HEADER] = json.dumps(messages)
