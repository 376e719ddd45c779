"""What a reader is. To add one, write a module with a `Reader` and put it in `detect.READERS`."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from embedstore.core.records import Source
from embedstore.readers.card import chosen_files
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables.text import first_bytes
from embedstore.readers.walk import Listing, walk


@dataclass(frozen=True)
class Request:
    """A file or folder to read. Readers share what they have seen of it, so that a folder is listed only once."""

    path: Path
    options: ReadOptions
    _names: dict[Path, dict[str, str]] = field(default_factory=dict, repr=False)

    @cached_property
    def head(self) -> bytes:
        """A file's first bytes. A folder has none."""
        return b"" if self.path.is_dir() else first_bytes(self.path)

    @cached_property
    def listing(self) -> Listing:
        """What a folder holds. A file holds nothing."""
        return chosen_files(walk(self.path), self.options) if self.path.is_dir() else Listing(self.path)

    def names_in(self, folder: Path) -> dict[str, str]:
        """One folder's names by their lower case, without the media files, of which there may be a million."""
        if folder not in self._names:
            try:
                names = os.listdir(folder)  # noqa: PTH208 - pathlib costs more than the listing
            except OSError:
                names = []
            hidden_or_media = re.compile(r"\..*|.*\.(jpg|png|wav)")
            self._names[folder] = {name.lower(): name for name in names if not hidden_or_media.fullmatch(name)}
        return self._names[folder]


@dataclass(frozen=True)
class Reader:
    layout: str
    recognises: Callable[[Request], bool]
    read: Callable[[Request], Source]
    options: tuple[str, ...] = ()  # those that it uses besides `layout`, `modality` and `split`; others get a warning
    by_name: bool = True  # whether a user can choose it. If not, only the content can.
