"""Opens the store that a command names."""

import os
from typing import TYPE_CHECKING

from embedstore.errors import NotAllowedError

if TYPE_CHECKING:
    from embedstore import Store, StoreLike


def is_served(path: str | None) -> bool:
    return (path or os.environ.get("EMBEDSTORE_PATH", "")).lower().startswith(("http://", "https://"))


def open_store(
    path: str | None, backbone: str | None = None, allow_code: bool = False, device: str | None = None
) -> "StoreLike":
    """A `py:` backbone that the user typed counts as allowed."""
    if is_served(path):
        from embedstore.client import Client

        return Client(path or os.environ["EMBEDSTORE_PATH"], device=device)
    return open_local_store(path, "", allow_code or (backbone or "").startswith("py:"), device)


def open_local_store(path: str | None, command: str, allow_code: bool = False, device: str | None = None) -> "Store":
    """For a command that needs the store's own disk."""
    if is_served(path):
        raise NotAllowedError(
            f"`{command}` cannot be done over HTTP. Run it on the server's machine, with the store's folder."
        )
    from embedstore import Store

    return Store(path, allow_code=allow_code, device=device)
