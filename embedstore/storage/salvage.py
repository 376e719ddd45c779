"""Reads what can still be read of a damaged table, and sets the rest aside. Nothing is deleted."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from embedstore.errors import StoreError
from embedstore.storage.database import Database, new_table_name, scan
from embedstore.storage.failures import UnavailableError

Soundness = Callable[[pa.Table], np.ndarray]  # a mask of the rows that pass their checks
DAMAGED = "damaged"


def sound_rows(database: Database, name: str, is_sound: Soundness, step: int) -> Iterator[tuple[pa.Table | None, int]]:
    """For each stretch of the table: its sound rows, and how many others it has. A repeated key is not sound."""
    table, seen = database.snapshot(name, database.version(name)), set[str]()
    with database.explained("read"):
        total = table.count_rows()
    for start in range(0, total, step):
        for rows, size in _readable(database, table, is_sound, start, min(step, total - start), total // 4096):
            if rows is not None:
                first = {key: row for row, key in enumerate(rows["key"].to_pylist()) if key not in seen}
                seen.update(first)
                rows = rows if len(first) == len(rows) else rows.take(np.array(list(first.values()), int))
            yield rows, size - (0 if rows is None else len(rows))


def _readable(
    database: Database, table: Any, is_sound: Soundness, start: int, size: int, smallest: int
) -> Iterator[tuple[pa.Table | None, int]]:
    try:
        with database.explained("read"):
            rows = scan(table).offset(start).limit(size).to_arrow()
            rows.validate(full=True)
            rows = rows.filter(is_sound(rows))
    except UnavailableError:
        raise
    except StoreError:
        if size <= max(1, min(smallest, 64)):
            yield None, size
        else:
            yield from _readable(database, table, is_sound, start, size // 2, smallest)
            yield from _readable(database, table, is_sound, start + size // 2, size - size // 2, smallest)
    else:
        yield rows, size


def keep_sound_rows(database: Database, name: str, is_sound: Soundness, step: int) -> None:
    """Set the table aside as it is, then replace it, in one step, with its sound rows."""
    with database.writing():
        set_aside(database, name)
        database.overwrite(name, (rows for rows, _ in sound_rows(database, name, is_sound, step) if rows is not None))


def set_aside(database: Database, name: str) -> None:
    """Keep the table's present state: under damaged/ in a folder, and as a tag in a bucket."""
    with database.writing():
        if database.folder is None:
            if (table := database.latest(name)) is not None:
                table.tags.create(new_table_name(DAMAGED), table.version)
        elif (folder := database.folder / f"{name}.lance").is_dir():
            shutil.copytree(folder, _shelf(database.folder) / folder.name, copy_function=_link_or_copy)


def step_back(database: Database, name: str) -> bool:
    """Move the table's newest manifest aside, which makes the version before it current. False where there is none."""
    if database.folder is None:
        return False
    with database.writing():
        versions = database.folder / f"{name}.lance" / "_versions"
        manifests = sorted(versions.glob("*.manifest"))  # names count down, so the newest comes first
        if manifests:
            shelf = _shelf(database.folder) / f"{name}.lance"
            shelf.mkdir(parents=True)
            for path in (*versions.glob("latest_version_hint*"), manifests[0]):
                path.rename(shelf / path.name)
            database.reconnect()
        return bool(manifests)


def _shelf(store: Path) -> Path:
    return store / DAMAGED / new_table_name(time.strftime("%Y%m%d-%H%M%S"))


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)  # Lance never changes a file, so a link is as good as a copy and takes no room
    except OSError:
        shutil.copy2(source, target)
