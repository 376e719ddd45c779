"""Opens the store that a command names."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from embedstore import Store


def open_store(
    path: str | None, backbone: str | None = None, allow_code: bool = False, device: str | None = None
) -> "Store":
    """A `py:` backbone that the user typed counts as allowed."""
    from embedstore import Store

    return Store(path, allow_code=allow_code or (backbone or "").startswith("py:"), device=device)
