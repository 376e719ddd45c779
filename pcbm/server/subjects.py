"""How a request names the model to look at: by what the store holds, and never by a path or a spec."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import Field

from embedstore.errors import InputError, NotFoundError
from embedstore.server import Service, Strict, Text
from pcbm.subjects.heads import StoredHead, stored_heads
from pcbm.subjects.opening import open_subject
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.subject import Subject

_TABLES_KEPT = 4
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".parquet", ".xlsx")


class WhichSubject(Strict):
    model: Text | None = Field(None, description="A stored model or repaired head.")
    head: Text | None = Field(None, description="In its place, the `head` of an entry of GET /subjects.")


class OfSubject(WhichSubject):
    dataset: Text


def known_dataset(service: Service, dataset: str) -> str:
    service.store.version(dataset)  # which raises for an unknown one, with the names that are close to it
    return dataset


def dataset_heads(service: Service, dataset: str) -> list[StoredHead]:
    spaces = [space for info in service.store.datasets(dataset) for space in info.spaces]
    return [head for space in spaces for head in stored_heads(service.store, space)]


def options_of(service: Service, dataset: str | None, named: WhichSubject) -> SubjectOptions:
    """What the workflows take. An unknown name is refused here, before any job starts."""
    if dataset is not None:
        known_dataset(service, dataset)
    if (named.model is None) == (named.head is None):
        raise InputError("Choose one model: a stored one, or a backbone's head.")
    if named.model is not None:
        service.store.artifacts.load("model", named.model)
        return {"model": named.model}
    if dataset is None:
        raise InputError("Name the dataset whose head it is.")
    for head in dataset_heads(service, dataset):
        if head.id == named.head:
            return head.options
    raise NotFoundError(f"The dataset {dataset!r} has no such head. Choose another model.")


def subject_of(service: Service, dataset: str, named: WhichSubject) -> Subject:
    return open_subject(service.store, dataset, options_of(service, dataset, named))


class Tables:
    """The last few uploaded tables of predictions, in memory."""

    def __init__(self) -> None:
        self._files: dict[str, tuple[str, bytes]] = {}
        self._lock = threading.Lock()

    def add(self, filename: str, data: bytes) -> str:
        name = "".join(one if one.isalnum() or one in "._-" else "_" for one in Path(filename).name[-50:])
        if Path(name).suffix.lower() not in _TABLE_SUFFIXES:
            raise InputError(f"{name!r} is not a table. Upload a file that ends in {', '.join(_TABLE_SUFFIXES)}.")
        id = uuid.uuid4().hex
        with self._lock:
            self._files = dict([*self._files.items(), (id, (name, data))][-_TABLES_KEPT:])
        return id

    def get(self, id: str) -> tuple[str, bytes]:
        found = self._files.get(id)
        if found is None:
            raise NotFoundError("The server no longer has that table. Upload it again.")
        return found


@contextmanager
def as_file(name: str, data: bytes) -> Iterator[Path]:
    with TemporaryDirectory(prefix="pcbm-") as folder:
        path = Path(folder, name)
        path.write_bytes(data)
        yield path
