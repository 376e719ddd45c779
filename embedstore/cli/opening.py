"""Opens the store that a command names."""

import os
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from embedstore import Store


def is_served(path: str | None) -> bool:
    return (path or os.environ.get("EMBEDSTORE_PATH", "")).lower().startswith(("http://", "https://"))


def open_store(
    path: str | None, backbone: str | None = None, allow_code: bool = False, device: str | None = None
) -> "Store":
    """A `py:` backbone that the user typed counts as allowed."""
    if is_served(path):
        from embedstore.client import Client

        # The client has the Store's calls, and refuses in one line those that need the server's own disk.
        return cast("Store", Client(path or os.environ["EMBEDSTORE_PATH"], device=device))
    from embedstore import Store

    return Store(path, allow_code=allow_code or (backbone or "").startswith("py:"), device=device)
