"""Trades the token for a cookie, which a browser also sends for images, audio and links."""

import html
import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from embedstore.server.service import Served

router = APIRouter(include_in_schema=False)

_COOKIE_SECONDS = 30 * 24 * 3600
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/login.css">
<form method="post" action="/login">
  <h1>Sign in</h1>
  <label for="token">The server's token</label>
  <input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
  <input name="next" type="hidden" value="{next}">
  <p role="alert">{alert}</p>
  <button>Sign in</button>
  <a href="{next}">I have signed in before</a>
</form>
</html>
"""
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; display: grid; place-items: center; min-height: 90vh; }
form { display: grid; gap: 0.5rem; width: min(22rem, 90vw); }
input, button { font: inherit; padding: 0.5rem; }
h1, p { margin: 0; }
p { color: light-dark(#b3261e, #f2b8b5); }
"""


@router.get("/login")
async def login_page(service: Served, request: Request, token: str = "", next: str = "/") -> Response:
    """With a token, this is the link that the server prints. The redirect takes it out of the address bar."""
    return await log_in(service, request, token, next) if token else _page(next, "", 200)


@router.get("/login.css")
async def login_style() -> Response:
    return Response(_STYLE, media_type="text/css")


@router.post("/login")
async def log_in(
    service: Served, request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    if not service.access.accepts(token.strip()):
        return _page(next, "That is not the token. Use the link that the server printed, or ask whoever runs it.", 401)
    response = RedirectResponse(_local(next), 303)
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(*service.access.cookie, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict")
    return response


def _page(next: str, alert: str, status: int) -> Response:
    return HTMLResponse(_PAGE.format(next=html.escape(_local(next)), alert=alert), status)


def _local(target: str) -> str:
    """Browsers read `//host` and `/\\host` as another site, even with a tab or newline in between."""
    return target if re.fullmatch(r"/(?![/\\])[!-~]*", target) else "/"
