"""What ingest remembers of each file, so that an unchanged one is neither read nor retried."""

import hashlib
import os
import sys
from collections.abc import Mapping

import pyarrow as pa

from embedstore.storage.database import Database, key_field

_SCHEMA = pa.schema(
    [key_field(), *(pa.field(name, pa.string(), False) for name in ("stamp", "content_hash", "failure"))]
)


# The stamp, the content hash, and why it could not be decoded. The garbage collector skips plain tuples of text.
SeenFile = tuple[str, str, str]


def stamp_of(status: os.stat_result) -> str:
    """The change time is included because copying tools preserve the modification time."""
    if sys.platform == "win32":  # where `st_ctime` is the creation time, so only the content can show a change
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"


class FileMemory:
    """A cache by item id, one table a dataset. Losing it costs only the time to hash the files again."""

    def __init__(self, database: Database, dataset: str) -> None:
        self._database = database
        self.name = "files-" + hashlib.sha256(dataset.encode()).hexdigest()[:12]

    def read(self) -> dict[str, SeenFile]:
        rows = self._database.read(self.name)
        if not len(rows):
            return {}
        ids, *columns = (rows[name].to_pylist() for name in _SCHEMA.names)
        return dict(zip(ids, zip(*columns, strict=True), strict=True))

    def remember(self, files: Mapping[str, SeenFile]) -> None:
        if files:
            columns = [list(files), *map(list, zip(*files.values(), strict=True))]
            self._database.upsert(self.name, pa.table(columns, schema=_SCHEMA))
