"""Where a server leaves the token that it made, so that its owner's programs find it and no other user's do."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from platformdirs import user_state_path

from embedstore.feedback import warn


def _file(url: str) -> Path:
    address = urlsplit(url)
    host = (address.hostname or "").replace(":", "-")
    return user_state_path("embedstore") / "servers" / f"{host}-{address.port}.json"


@contextmanager
def published(url: str, token: str | None) -> Iterator[None]:
    """Keep the token of the server at `url` while the block runs. None only clears what a killed server left."""
    file = _file(url)
    try:
        file.unlink(missing_ok=True)
        if token:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as opened:
                json.dump({"url": url, "token": token}, opened)
    except OSError as error:
        if token:
            warn(f"Cannot keep the token in {file.parent}: {error.strerror}. Give it to clients in $EMBEDSTORE_TOKEN.")
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()


def own_server(url: str) -> tuple[str, str] | None:
    """The exact address and the token of this user's server at `url`.

    `localhost` has two addresses, and another user may listen at the same port of the other one.
    """
    for host in ("127.0.0.1", "[::1]"):
        exact = url.replace("://localhost:", f"://{host}:", 1)
        with suppress(OSError, ValueError):
            found = json.loads(_file(exact).read_text())
            if found["url"] == exact:
                return exact, found["token"]
    return None
