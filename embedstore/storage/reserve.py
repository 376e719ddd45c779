"""A file that holds some room back, since removing things from a full disk takes a few small writes first."""

import os
from contextlib import suppress
from pathlib import Path

RESERVE_BYTES = 2**20
_NAME = ".reserve"


def keep_reserve(folder: Path) -> None:
    """Fill it as far as the disk allows."""
    with suppress(OSError), (folder / _NAME).open("ab", buffering=0) as file:
        file.write(os.urandom(max(RESERVE_BYTES - file.tell(), 0)))  # zeros would take no room where files compress


def release_reserve(folder: Path) -> None:
    (folder / _NAME).unlink(missing_ok=True)
