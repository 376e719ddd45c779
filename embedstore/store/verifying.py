"""`verify` finds damage by checksum. Its repair sets that aside, embeds again what it can, and names the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from embedstore.errors import EmbedstoreError, NewerFormatError, StoreError, counted, listing
from embedstore.feedback import progress
from embedstore.storage import artifacts, content, salvage
from embedstore.storage.catalog import CATALOG, Catalog, DatasetRecord
from embedstore.storage.database import Database
from embedstore.storage.failures import UnavailableError
from embedstore.storage.items import without_imports
from embedstore.storage.tables import Tables
from embedstore.store.embedder import Embedder

# By the start of a table's name: what its rows are, how to check them, and how many to read at once.
_CHECKS: dict[str, tuple[str, salvage.Soundness, int]] = {
    "vectors-": ("vectors", content.sound_vectors, 8192),
    "texts-": ("cached texts", content.sound_vectors, 8192),
    "thumbnails": ("thumbnails", content.sound_blobs, 2048),
    "media": ("stored files", content.sound_blobs, 64),
    "files-": ("remembered files", lambda rows: np.ones(len(rows), bool), 65_536),
    artifacts.PREFIX: ("saved entries", artifacts.sound_artifacts, 4),
}


@dataclass(frozen=True)
class Problem:
    table: str
    message: str
    ids: list[str] = field(default_factory=list)  # of the items that it affects, where those are known
    remedy: str = ""  # the end of `message`, which a repair makes needless

    @property
    def cause(self) -> str:
        return self.message.removesuffix(self.remedy).rstrip()

    def __repr__(self) -> str:
        return f"<Problem in {self.table}: {self.message}>"


@dataclass(frozen=True)
class Verification:
    ok: bool  # nothing is wrong now, and nothing was lost
    vectors: int  # how many passed
    problems: list[Problem]  # that remain
    repaired: list[Problem] = field(default_factory=list)
    embedded: int = 0

    def __repr__(self) -> str:
        state = "sound" if self.ok else counted(len(self.problems), "problem")
        return f"<Verification: {state}, {self.vectors:,} vectors passed, {len(self.repaired):,} repaired>"


def verify(tables: Tables, retries: int = 2) -> Verification:
    try:
        datasets = tables.catalog.require().datasets
    except (NewerFormatError, UnavailableError):
        raise
    except StoreError:
        return Verification(False, 0, [Problem(CATALOG, "The catalog cannot be read.")])
    problems, vectors = [], 0
    sound_keys: dict[str, set[str]] = {}
    for name, (what, is_sound, step) in checked_tables(tables):
        keys, damaged = sound_keys.setdefault(name, set()), 0
        try:
            with progress(f"Checking {what}") as advance:
                for rows, others in salvage.sound_rows(tables.database, name, is_sound, step):
                    keys.update([] if rows is None else rows["key"].to_pylist())
                    damaged += others
                    advance(0 if rows is None else len(rows))
        except UnavailableError:
            raise
        except StoreError:
            problems.append(Problem(name, f"A table of {what} does not open."))
        if damaged:
            problems.append(Problem(name, f"{damaged:,} {what} are damaged."))
        vectors += len(keys) if what == "vectors" else 0
    for record in datasets.values():
        problems += _dataset_problems(tables, record, sound_keys)
    if problems and retries and tables.catalog.read().datasets != datasets:
        return verify(tables, retries - 1)  # a writer added items after their vectors' table was checked
    return Verification(not problems, vectors, problems)


def checked_tables(tables: Tables) -> Iterator[tuple[str, tuple[str, salvage.Soundness, int]]]:
    """A table that the catalog names is checked even where a listing leaves it out, so its rows never count as lost."""
    names = {*tables.database.names(), *tables.catalog.read().spaces, tables.thumbnails.name, tables.media.name}
    for name in sorted(names):
        for start, check in _CHECKS.items():
            if name.startswith(start) and tables.database.has_versions(name):
                yield name, check


def _dataset_problems(tables: Tables, record: DatasetRecord, sound_keys: dict[str, set[str]]) -> list[Problem]:
    try:
        items = tables.datasets.of(record)[1]
    except UnavailableError:
        raise
    except StoreError:
        return [Problem(record.table, f"The list of the items of {record.name!r} is damaged.")]
    # Having no vector in one space is normal, for an item that was ingested with another backbone.
    covered, lost = np.zeros((2, len(items)), bool)
    for table in record.spaces:
        sound = sound_keys.get(table, set())
        held = np.fromiter((key in sound for key in items.vector_keys(table).to_pylist()), bool, len(items))
        covered |= held
        lost |= ~held & items.imported_keys(table).is_valid().to_numpy(zero_copy_only=False)
    if not (ids := items.text("id", np.flatnonzero(lost | ~covered)).tolist()):
        return []
    message = f"There is no sound vector for {counted(len(ids))} of {record.name!r}: {listing(ids, 3)}."
    remedy = "Ingest them again, or remove them."
    return [Problem(record.table, f"{message} {remedy}", ids, remedy)]


def repair(tables: Tables, embedder: Embedder) -> Verification:
    if (before := verify(tables)).ok:
        return before
    with tables.database.writing():
        losses = _open_again(tables.database)
        damaged = {problem.table for problem in verify(tables).problems}
        losses += _drop_damaged_rows(tables, damaged) + _drop_damaged_datasets(tables)
        damaged |= {problem.table for problem in before.problems}
        contents = tables.catalog.read()
        lost = {name: _lost_vectors(tables, record, damaged) for name, record in contents.datasets.items()}
        _forget_lost_imports(tables)
    embedded = 0
    for name, spaces in lost.items():
        embedder.refill_thumbnails(name)
        for table, ids in spaces.items():
            try:
                embedded += embedder.refill(name, contents.spaces[table], ids)
            except EmbedstoreError as error:
                losses.append(Problem(table, f"The items of {name!r} cannot be embedded again: {error}"))
    after = verify(tables)
    for name, spaces in lost.items():
        named = {
            id for problem in after.problems if problem.table == tables.dataset(name)[0].table for id in problem.ids
        }
        for table, ids in spaces.items():
            losses += _still_lost(tables, name, table, [id for id in ids if id not in named])
    repaired = [problem for problem in before.problems if problem not in after.problems]
    return Verification(after.ok and not losses, after.vectors, after.problems + losses, repaired, embedded)


def _lost_vectors(tables: Tables, record: DatasetRecord, damaged: set[str]) -> dict[str, list[str]]:
    """By vector table, the items that should have a vector there. A sound table's own gaps are left alone."""
    views = [tables.view(record.name, tables.catalog.read().spaces[table]) for table in record.spaces]
    nowhere, lost = np.all([view.positions < 0 for view in views], axis=0), {}
    for view in views:
        table, items = view.record.table, view.items
        expected = items.imported_keys(table).is_valid().to_numpy(zero_copy_only=False)
        if not view.space.declared:  # otherwise it has never embedded a file
            expected = expected | (items.rows["has_media"].to_numpy() & (nowhere | (table in damaged)))
        if len(rows := np.flatnonzero(expected & (view.positions < 0))):
            lost[table] = items.text("id", rows).tolist()
    return lost


def _still_lost(tables: Tables, dataset: str, table: str, ids: list[str]) -> list[Problem]:
    """An item that another space still covers passes `verify`, so this is the only time that the user hears of it."""
    view = tables.view(dataset, tables.catalog.read().spaces[table])
    rows = view.items.find(ids)
    if not (ids := view.items.text("id", rows[view.positions[rows] < 0]).tolist()):
        return []
    message = f"{dataset!r} has {counted(len(ids))} with no vector in {view.space.name}: {listing(ids, 3)}."
    return [Problem(table, f"{message} Ingest them again.", ids)]


def _open_again(database: Database) -> list[Problem]:
    """Go back to the newest version that opens. A power cut can leave the last one empty."""
    losses = []
    for name in sorted({*database.names(), CATALOG}):
        steps = 0
        while not _opens(database, name) and salvage.step_back(database, name):
            steps += 1
        if steps and name.startswith((CATALOG, artifacts.PREFIX)):
            losses.append(Problem(name, f"The last {steps} change(s) to {name} were lost. Repeat your last commands."))
    return losses


def _opens(database: Database, name: str) -> bool:
    try:
        Catalog(database).read() if name == CATALOG else database.version(name)
    except UnavailableError:
        raise
    except StoreError:
        return False
    return True


def _drop_damaged_rows(tables: Tables, damaged: set[str]) -> list[Problem]:
    database, losses = tables.database, []
    for name, (_, is_sound, step) in checked_tables(tables):
        if name in damaged:
            salvage.keep_sound_rows(database, name, is_sound, step)
            if name.startswith(artifacts.PREFIX) or name == tables.media.name:
                kind = name.removeprefix(artifacts.PREFIX)
                losses.append(Problem(name, f"Damaged {kind} entries were set aside. Make the missing ones again."))
    return losses


def _drop_damaged_datasets(tables: Tables) -> list[Problem]:
    losses = []
    for record in tables.catalog.read().datasets.values():
        try:
            tables.dataset(record.name)
        except UnavailableError:
            raise
        except StoreError:
            for table in record.item_tables:
                salvage.set_aside(tables.database, table)
            tables.catalog.forget(record)
            remedy = f"Ingest {record.root or 'its source'} again; nothing will be embedded twice."
            losses.append(Problem(record.table, f"The dataset {record.name!r} was set aside. {remedy}"))
    return losses


def _forget_lost_imports(tables: Tables) -> None:
    """So that an item with a file falls back on the vector of that file."""
    contents = tables.catalog.read()
    held = {table: tables.vectors(table).keys() for table in contents.spaces}
    for name, record in contents.datasets.items():
        rows = without_imports(tables.dataset(name)[1].rows, lambda table, key: key not in held[table])
        tables.write_dataset(record, rows)
