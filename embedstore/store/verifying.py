"""`verify`: finds damage by checksum."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from embedstore.errors import NewerFormatError, StoreError, counted, listing
from embedstore.feedback import progress
from embedstore.storage import artifacts, content, salvage
from embedstore.storage.catalog import CATALOG, DatasetRecord
from embedstore.storage.failures import UnavailableError
from embedstore.storage.tables import Tables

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
