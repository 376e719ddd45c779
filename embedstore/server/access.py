"""Who may talk to the server: which Host, which Origin, and with which token."""

import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass, field, replace
from functools import cached_property

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from embedstore.errors import InputError, NotAllowedError
from embedstore.spelling import option, spelled_for

_MAKE_TOKEN = (
    'Set $EMBEDSTORE_TOKEN, for example to the output of: python -c "import secrets; print(secrets.token_hex())"'
)
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::\d{1,5})?")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def _host_name(authority: str) -> str:
    match = _HOST.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else ""


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


@dataclass(frozen=True)
class Access:
    """`host` is the address to bind. `names` are the DNS names under which others reach the server.

    Without a `token`, only loopback is served, and `run` makes one.
    """

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise InputError(f"A token is made of printable ASCII characters, without spaces. {_MAKE_TOKEN}")
        if unusable := [name for name in self.names if not _host_name(name)]:
            raise InputError(f"{unusable[0]!r} is not a host name. Give one such as store.example.org.")
        if self.token is None and (exposed := [name for name in self._names if not _is_loopback(name)]):
            raise NotAllowedError(f"Serving as {min(exposed)!r} is beyond loopback, which needs a token. {_MAKE_TOKEN}")

    def with_token(self) -> "Access":
        return self if self.token else replace(self, token=secrets.token_urlsafe(24))

    @cached_property
    def _names(self) -> set[str]:
        return {self.host.lower(), *map(_host_name, self.names)}

    @cached_property
    def cookie(self) -> tuple[str, str]:
        """Its name and value. Cookies ignore ports, so each token has its own name; neither reveals the token."""
        digest = hmac.new((self.token or "").encode(), b"embedstore cookie", "sha256").hexdigest()
        return f"embedstore-{digest[:8]}", digest[8:]

    def accepts(self, token: str) -> bool:
        return self.token is None or _same(token, self.token)

    def signed_in(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if self.accepts(token.strip() if scheme.lower() == "bearer" else ""):
            return True
        return _same(request.cookies.get(self.cookie[0], ""), self.cookie[1])

    def check_site(self, request: HTTPConnection) -> None:
        """Refuse what another web site makes a browser send, directly or by pointing its own name at this address."""
        headers = request.headers
        authority = headers.get("host", "")
        host = _host_name(authority)
        # An address cannot be rebound, but without a token only loopback ones have any business here.
        if not (_is_loopback(host) or (host and host in self._names) or (self.token and _address(host))):
            with spelled_for("cli"):  # the remedy is for the operator, whoever reads it first
                remedy = f"Start it with {option('allow_host', 'NAME')}."
            raise HTTPException(403, f"The server does not answer as {host[:100]!r}. {remedy}")
        foreign = False
        if (origin := headers.get("origin")) is not None:
            theirs = origin.partition("://")[2].lower()
            foreign = theirs != authority.lower() and theirs not in map(str.lower, self.names)
        if headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            foreign |= (request.scope["method"], headers.get("sec-fetch-dest")) != ("GET", "document")  # a link is fine
        if foreign:
            raise HTTPException(403, "The request comes from another site. Use the server's own pages, or a client.")
