"""A file that holds some room back, since removing things from a full disk takes some writes first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_LEAST_BYTES, _MOST_BYTES = 2**20, 2**28


class Reserve:
    """Room for a few small records, and for a new copy of the largest list of items. A bucket needs none."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._in_use = False
        self.bytes = _LEAST_BYTES

    def cover(self, pattern: str) -> None:
        """From now on, hold back enough to write any table of such a name again."""
        for data in self._folder.glob(f"{pattern}.lance/data") if self._folder else ():
            size = sum(file.stat().st_size for file in data.iterdir())
            self.bytes = max(self.bytes, min(_LEAST_BYTES + size, _MOST_BYTES))

    def keep(self) -> None:
        """Fill the file as far as the disk allows."""
        if self._folder and not self._in_use:
            with suppress(OSError), (self._folder / ".reserve").open("ab", buffering=0) as file:
                if (missing := self.bytes - file.tell()) > 0:
                    noise = os.urandom(min(missing, _LEAST_BYTES))  # zeros would take no room where files compress
                    file.writelines(noise[: missing - start] for start in range(0, missing, len(noise)))

    @contextmanager
    def released(self) -> Iterator[None]:
        if self._folder:
            (self._folder / ".reserve").unlink(missing_ok=True)
        self._in_use = True
        try:
            yield
        finally:
            self._in_use = False
            self.keep()
