"""Where reports go. Importing this loads no plotting library."""

from collections.abc import Collection
from pathlib import Path

from embedstore.errors import InputError

PLOT_SUFFIXES = (".png", ".svg")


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
