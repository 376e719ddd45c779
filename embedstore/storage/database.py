"""The one door to LanceDB, whose defaults can lose data. Every write here is locked and synced."""

import hashlib
import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from embedstore.errors import EmbedstoreError, InputError, NotAllowedError, StoreError
from embedstore.feedback import note
from embedstore.storage import failures
from embedstore.storage.lease import lease_of
from embedstore.storage.reserve import Reserve


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let the block finish before Ctrl-C takes effect. A second Ctrl-C does not wait.

    Lance writes in a thread of its own, which would go on after an interrupt had released the lock.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    interrupted = False

    def remember(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted:
        raise KeyboardInterrupt


os.environ.setdefault("LANCEDB_LOG", "off")  # failures reach the user as exceptions
os.environ.setdefault("LANCE_LOG", "off")

PAGE_TABLES = 1_000  # names in one page of a listing
_FEW_KEYS, _DELETED_AT_ONCE = 500, 100_000
_SYNCED = {"local_fsync": "true"}  # ignored on connect(), so it goes with every create and open


def key_field(name: str = "key") -> pa.Field:
    return pa.field(name, pa.string(), False, {"lance-schema:unenforced-primary-key:position": "1"})


def new_table_name(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4().hex[:12]}"


def scan(table: Any, columns: Sequence[str] | None = None, keys: Sequence[str] | None = None) -> Any:
    """A query for every row, or for those with these keys. Keys are passed as values, never as SQL."""
    query = table.search().limit(None)
    if columns:
        query = query.select(list(columns))
    return query if keys is None else query.where(_among(keys))


def _among(keys: Sequence[str]) -> Any:
    import lancedb

    return lancedb.col("key").isin(list(keys))


def _among_rows(ascending: np.ndarray) -> str:
    runs = np.split(ascending, np.flatnonzero(np.diff(ascending) != 1) + 1)
    ranges = [f"_rowid BETWEEN {run[0]} AND {run[-1]}" for run in runs if len(run) > _FEW_KEYS]
    scattered = ",".join(str(row) for run in runs if len(run) <= _FEW_KEYS for row in run)
    return " OR ".join([*ranges, f"_rowid IN ({scattered})"] if scattered else ranges)


class Database:
    """The tables in one folder or bucket. Nothing is created before the first write."""

    def __init__(self, location: str, read_only: bool = False) -> None:
        scheme, is_address, _ = location.partition("://")
        if is_address and scheme != "s3":  # Lance would try others, and search the network for their credentials
            remedy = "Open it with embedstore.client.Client." if scheme in ("http", "https") else "Give one of these."
            raise InputError(f"A store is a folder or s3://BUCKET/PATH, and {scheme}:// is neither. {remedy}")
        self.folder = None if is_address else Path(location).expanduser().absolute()
        self.location = str(self.folder or location.rstrip("/"))
        self.read_only = read_only
        self.reserve = Reserve(self.folder)
        self._prepared = False
        self._handles: dict[str, Any] = {}
        self._versions: dict[str, tuple[list[str] | None, int]] = {}

    @cached_property
    def _connection(self) -> Any:
        import lancedb

        if self.folder is None:
            failures.require_allowed_endpoint()
        return lancedb.connect(self.location, read_consistency_interval=timedelta(0))

    @cached_property
    def _lock(self) -> FileLock:
        if self.folder:
            return FileLock(self.folder / ".lock", is_singleton=True)
        # Not under $EMBEDSTORE_CACHE: writers must meet at one file, whatever their settings.
        digest = hashlib.sha256(self.location.encode()).hexdigest()[:16]
        return FileLock(user_cache_path("embedstore") / "locks" / digest, is_singleton=True)

    @property
    def writable(self) -> bool:
        if self.read_only:
            return False
        return not (self.folder and self.folder.exists()) or os.access(self.location, os.W_OK)

    def require_writable(self) -> None:
        if self.read_only:
            raise NotAllowedError(f"The store at {self.location} was opened read-only. Open it for writing first.")
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise StoreError(f"{self.location} is a file, not a store. Give a folder.")
        if not self.writable:
            raise StoreError(f"The store at {self.location} is read-only. Make it writable, or work on a copy.")

    @contextmanager
    def explained(self, action: str) -> Iterator[None]:
        """Turn what Lance and the file system raise into an error with a remedy."""
        try:
            yield
        except EmbedstoreError:
            raise
        except (OSError, RuntimeError, ValueError, pa.ArrowException) as error:
            raise failures.explain(error, action, self.location, in_bucket=self.folder is None) from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only writer while the block runs. Blocks may nest."""
        self.require_writable()
        with self.explained("write to"):
            Path(self._lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire(timeout=5)
            except Timeout:
                note("Waiting for another writer of this store.")
                self._lock.acquire()
            try:
                with self._leased(), uninterrupted():
                    if self.folder and not self._prepared:
                        failures.require_hard_links(Path(self._lock.lock_file))
                        self.reserve.keep()
                        self._prepared = True
                    yield
            finally:
                self._lock.release()

    @contextmanager
    def _leased(self) -> Iterator[None]:
        """The file lock holds only on this machine, and a bucket has writers on others."""
        if self.folder:
            yield
            return
        failures.require_allowed_endpoint()
        lease = lease_of(self.location)
        lease.acquire()
        try:
            yield
        finally:
            lease.release()

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        """As `writing`, for work that frees space and so must go on when the disk is full."""
        with self.writing(), self.reserve.released():
            yield

    def reconnect(self) -> None:
        """Forget all that is cached, after files were moved behind Lance's back."""
        self._handles.clear()
        self._versions.clear()
        vars(self).pop("_connection", None)

    def latest(self, name: str) -> Any | None:
        """A handle that follows the table's newest version, or None where there is no such table."""
        if self.folder and not (self.folder / f"{name}.lance").is_dir():
            self._handles.pop(name, None)  # someone else may have dropped it
            return None
        table = self._handles.get(name)
        # A create that was killed, or is under way, has no version. Ask first, as it may finish at any moment.
        if table is None and (self.folder is None or self.has_versions(name)):
            with self.explained("read"):
                try:
                    table = self._handles[name] = self._connection.open_table(name, storage_options=_SYNCED)
                except ValueError as error:
                    if self.folder or "was not found" not in str(error):
                        raise
        return table

    def has_versions(self, name: str) -> bool:
        """Whether the table exists. The table itself is asked, never a listing."""
        if self.folder is None:
            return self.latest(name) is not None
        with self.explained("read"), suppress(FileNotFoundError, NotADirectoryError):
            return any(path.suffix == ".manifest" for path in (self.folder / f"{name}.lance" / "_versions").iterdir())
        return False

    def version(self, name: str) -> int:
        """The table's newest version, or 0. Lance takes a millisecond to say, so it is asked only after a commit."""
        manifests = None
        if self.folder:
            with suppress(OSError):
                manifests = os.listdir(f"{self.location}/{name}.lance/_versions")  # noqa: PTH208 - a hot path
        seen, version = self._versions.get(name, (None, 0))
        if not manifests or manifests != seen:
            table = self.latest(name)
            with self.explained("read"):
                version = 0 if table is None else table.version
            self._versions[name] = manifests, version
        return version

    def snapshot(self, name: str, version: int) -> Any:
        """A handle that later writes do not change."""
        with self.explained("read"):
            return self._connection.open_table(name, storage_options=_SYNCED, version=version)

    def read(self, name: str, columns: Sequence[str] | None = None, keys: Sequence[str] | None = None) -> pa.Table:
        """The newest rows; a table without columns where there is no such table."""
        table = self.latest(name)
        with self.explained("read"):
            return pa.table({}) if table is None else scan(table, columns, keys).to_arrow()

    def names(self) -> list[str]:
        with self.explained("read"):
            return list(self._connection.list_tables(limit=PAGE_TABLES))  # iterating fetches every page

    def size(self) -> int | None:
        """Bytes on disk; None for a bucket."""
        if self.folder is None:
            return None
        with self.writing():
            return sum(path.stat().st_size for path in self.folder.glob("*.lance/**/*") if path.is_file())

    def append(self, name: str, rows: pa.Table) -> None:
        with self.writing():
            if (table := self.latest(name)) is None:
                self._create(name, rows)
            else:
                table.add(rows)

    def upsert(self, name: str, rows: pa.Table) -> None:
        """Insert rows or replace those of the same key. Keys must be unique within `rows`."""
        with self.writing():
            if (table := self.latest(name)) is None:
                self._create(name, rows)
            else:
                table.merge_insert("key").when_matched_update_all().when_not_matched_insert_all().execute(rows)

    def overwrite(self, name: str, parts: Iterable[pa.Table]) -> None:
        """Replace all the rows in one step."""
        with self.writing():
            if (table := self.latest(name)) is None:
                self._create(name, pa.concat_tables(parts))
                return
            # Staged on disk, because Lance would call back into `parts` from the thread that its reads need.
            with tempfile.TemporaryFile(dir=self.folder) as staged:
                with pa.ipc.new_stream(staged, table.schema) as stream:
                    for part in parts:
                        stream.write_table(part.cast(table.schema))
                staged.seek(0)
                table.add(pa.ipc.open_stream(staged), mode="overwrite")

    def _create(self, name: str, rows: pa.Table) -> None:
        begun = (self.folder / f"{name}.lance").exists() if self.folder else name in self.names()
        mode = "overwrite" if begun else "create"  # a killed create leaves its name behind
        self._connection.create_table(name, rows, schema=rows.schema, mode=mode, storage_options=_SYNCED)

    def delete(self, name: str, keys: Sequence[str]) -> None:
        """Lance records each deletion's condition twice, and a full disk has no room for a list of many keys."""
        with self.writing():
            if (table := self.latest(name)) is None:
                return
            # Row ids hold still only under a lock, and a bucket's lease can run out.
            if self.folder is None or len(keys) <= _FEW_KEYS:
                for start in range(0, len(keys), _DELETED_AT_ONCE):
                    table.delete(_among(keys[start : start + _DELETED_AT_ONCE]))
                return
            rows = scan(table, ["key"]).with_row_id(True).to_arrow()
            row_ids = np.sort(rows["_rowid"].filter(pc.is_in(rows["key"], pa.array(keys))).to_numpy())
            for start in range(0, len(row_ids), _DELETED_AT_ONCE):
                table.delete(_among_rows(row_ids[start : start + _DELETED_AT_ONCE]))

    def drop(self, name: str) -> None:
        with self.writing(), suppress(FileNotFoundError):
            self._handles.pop(name, None)
            self._connection.drop_table(name, ignore_missing=True)
