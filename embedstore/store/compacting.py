"""Freeing space, which has to work on a full disk too."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.results import Compaction
from embedstore.feedback import track
from embedstore.spelling import option
from embedstore.storage import compaction
from embedstore.storage.catalog import CATALOG
from embedstore.storage.failures import DiskFullError
from embedstore.storage.tables import Tables

_SLACK = 2**19  # bytes of the reserve that may be missing


@contextmanager
def making_room(tables: Tables) -> Iterator[None]:
    """Write with the store's reserve. Where that has gone too, first drop what the store can do without."""
    database = tables.database
    tables.catalog.require()

    def is_short() -> bool:
        return database.folder is not None and shutil.disk_usage(database.folder).free < database.reserve.bytes - _SLACK

    with database.using_reserve():
        database.reserve.cover("items-*")
        if is_short():
            _drop_earlier_items(tables)
            compaction.prune(database, CATALOG, timedelta(0))
            for name in database.names():
                if name.startswith(("files-", "texts-")) and is_short():
                    database.drop(name)  # caches
        yield


def compact(tables: Tables, unused: bool, now: bool) -> Compaction:
    """Merge small files and drop replaced versions. No dataset's version changes, so no model notices."""
    database, grace = tables.database, timedelta(0) if now else compaction.READER_GRACE
    tables.catalog.require()
    before = database.size()
    with making_room(tables):
        _drop_earlier_items(tables)
        if unused:
            _drop_unused(tables)
    names = [name for name in database.names() if not name.startswith("items-")]
    stuck = [name for name in track(names, "Compacting") if not _compacted(tables, name, grace)]
    stuck = [name for name in stuck if not _compacted(tables, name, grace)]  # the others may have made room
    with database.writing(), suppress(DiskFullError):
        for record in tables.catalog.read().datasets.values():
            if record.added_table or record.previous_added_table:
                tables.datasets.settle(record.name)
        compaction.prune(database, CATALOG, grace)
    result: Compaction = {"bytes_before": before, "bytes_after": database.size()}
    if stuck:
        result["reason"] = (
            "The disk is too full to rewrite the files that hold both kept and removed content. "
            f"Free some more space, then compact again with {option('now', True)}."
        )
    elif (result["bytes_after"] or 0) > (before or 0):
        result["reason"] = _why_larger(now)
    return result


def _why_larger(now: bool) -> str:
    if now:
        return "The store grew because there was nothing to free, and each rewritten table has a new record."
    return (
        "The store is larger for now: the files that were merged stay for ten minutes, in case someone is reading "
        f"them. Compact again after that, or with {option('now', True)} if nobody else is using the store."
    )


def _compacted(tables: Tables, name: str, grace: timedelta) -> bool:
    """False where the disk has no room for the merged files. Replaced versions are freed either way."""
    with tables.database.using_reserve():
        try:
            compaction.compact(tables.database, name, grace)
        except DiskFullError:
            compaction.prune(tables.database, name, grace)
            return False
    return True


def _drop_earlier_items(tables: Tables) -> None:
    current = {table for record in tables.catalog.read().datasets.values() for table in record.item_tables}
    for name in tables.database.names():
        if name.startswith("items-") and name not in current:
            tables.database.drop(name)


def _drop_unused(tables: Tables) -> None:
    for name in (*tables.catalog.read().spaces, tables.thumbnails.name, tables.media.name):
        rows = tables.database.read(name, ["key"])
        if len(rows):
            delete_unused(tables, name, rows["key"])


def delete_unused(tables: Tables, table: str, keys: pa.ChunkedArray) -> None:
    """Delete those of these keys that no dataset refers to."""
    contents = tables.catalog.read()
    for record in contents.datasets.values():
        if table in record.spaces or table not in contents.spaces:
            items = tables.datasets.of(record)[1]
            used = items.vector_keys(table) if table in record.spaces else items.rows["content_hash"]
            keys = keys.filter(pc.invert(pc.is_in(keys, used)))
    tables.database.delete(table, pc.unique(keys).drop_null().to_pylist())
