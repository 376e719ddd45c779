"""Merging a table's small files, and deleting the files of versions that were replaced."""

import time
from datetime import datetime, timedelta
from typing import Any

from embedstore.storage.database import Database

FRAGMENT_ROWS = 16_384
READER_GRACE = timedelta(minutes=10)  # how long a replaced version stays for those who are still reading it
_YOUNGEST = timedelta(milliseconds=1)  # Lance warns of zero
_TAIL_ROWS = 512
_MOST_SMALL_FILES = 16


def tidy(database: Database, name: str) -> None:
    """Keep a table that grows quick to read.

    What is merged stays on disk for readers too, so files of a few rows are merged among themselves first. Merging
    them into a large file each time would leave a copy of that file each time.
    """
    if _small_files(database, name) > _MOST_SMALL_FILES:
        _optimize(database, name, READER_GRACE, {"target_rows_per_fragment": _TAIL_ROWS})
        if _small_files(database, name) > _MOST_SMALL_FILES * 3 // 4:
            _optimize(database, name, READER_GRACE, {"target_rows_per_fragment": FRAGMENT_ROWS})


def compact(database: Database, name: str, grace: timedelta = READER_GRACE) -> None:
    """Merge all the small files, write anew those with deleted rows, and then do as `prune` does."""
    options = {"target_rows_per_fragment": FRAGMENT_ROWS, "materialize_deletions_threshold": 0.0}
    before = database.version(name)
    _optimize(database, name, grace, options)
    if not grace and database.version(name) != before:
        # A merge commits twice. On a fast disk the first commit, which holds the old files, was too young to delete.
        time.sleep(2 * _YOUNGEST.total_seconds())
        prune(database, name, grace)


def prune(database: Database, name: str, grace: timedelta) -> None:
    """Delete the versions that were replaced over `grace` ago. It writes nothing, so it works on a full disk."""
    _optimize(database, name, grace, {"target_rows_per_fragment": 1, "materialize_deletions": False})


def _small_files(database: Database, name: str) -> int:
    """How many more files the table has than its rows need."""
    table = database.latest(name)
    if table is None:
        return 0
    with database.explained("read"):
        stats = table.stats()
    return stats["fragment_stats"]["num_fragments"] - stats["num_rows"] // (FRAGMENT_ROWS // 2)


def _optimize(database: Database, name: str, grace: timedelta, options: dict[str, Any]) -> None:
    with database.writing():
        table = database.latest(name)
        if table is None:
            return
        if grace:  # Lance goes by a version's own age, but readers care how long ago it was replaced
            ages = [datetime.now() - version["timestamp"] for version in table.list_versions()]
            grace = min((age for age in ages if age > grace), default=grace) + timedelta(seconds=5)
        table.optimize(
            cleanup_older_than=max(grace, _YOUNGEST),
            delete_unverified=database.folder is not None,  # what failed writes left; the lock rules out live ones
            compaction_options=options,
        )
