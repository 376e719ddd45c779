"""Where reports go. Importing this loads no plotting library."""

import itertools
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from embedstore.errors import ConflictError, InputError, listing

PLOT_SUFFIXES = (".png", ".svg")
_SIGNED_BYTES = 2048  # a signature lies within the start of a file


def signature(kind: str) -> str:
    """What a file says of its maker. The kind is "plot", or the name of a page's template, such as "audit"."""
    return f"pcbm ({kind})"


def default_path(name: str, suffix: str, kind: str) -> Path:
    """Where an output goes that the user did not place. It takes the place only of an earlier one of its kind."""
    stem = re.sub(r"[^\w.+-]", "_", name)
    candidates = (Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix) for number in itertools.count(1))
    return next(path for path in candidates if _is_free(path, kind))


def _is_free(path: Path, kind: str) -> bool:
    if not os.path.lexists(path):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return signature(kind).encode() in file.read(_SIGNED_BYTES)
    return False


def check_folder(folder: Path, patterns: Collection[str], ours: Collection[str]) -> None:
    """Refuse a folder with files that ours would overwrite, unless it has all of `ours`, as an earlier run leaves."""
    check_destination(folder / "any file")
    taken = sorted(path.name for pattern in patterns for path in folder.glob(pattern))
    if taken and not all((folder / name).exists() for name in ours):
        raise ConflictError(f"{folder} holds {listing(taken)}, which would be overwritten. Choose another folder.")


def check_destination(path: Path, suffixes: Collection[str] = ()) -> None:
    """Refuse, before any work is done, a file that could not be written after it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell a format from {path.name!r}. End the name with {' or '.join(suffixes)}.")
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    if not nearest.is_dir():
        raise InputError(f"Cannot write {path}, because {nearest} is a file. Choose another place.")


def write(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
