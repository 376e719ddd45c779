"""Banks, models and the like: one row each, so that saving one is atomic."""

import hashlib
import itertools
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import safetensors.numpy

from embedstore.core.records import Artifact
from embedstore.core.spaces import Space
from embedstore.errors import ConflictError, InputError, StoreError, not_found
from embedstore.spelling import advice, option
from embedstore.storage import cancelling
from embedstore.storage.catalog import Catalog
from embedstore.storage.database import key_field
from embedstore.storage.failures import how_to_repair

PREFIX = "saved-"
_SCHEMA = pa.schema(
    [
        key_field(),
        pa.field("space", pa.string(), False),
        pa.field("meta", pa.large_string(), False),  # JSON
        pa.field("arrays", pa.large_binary(), False),  # safetensors
        pa.field("checksum", pa.string(), False),
    ]
)
KIND_PATTERN = "^[a-z][a-z-]{0,30}$"
INTERNAL_KINDS = ("map", "head", "origin", "index", "corrections")  # that the store makes and acts on by itself
_MAKERS = {  # in a terminal, and in Python
    "bank": ("embedstore concepts", "store.concepts"),
    "model": ("pcbm train", "pcbm.train"),
    "audit": ("pcbm audit", "pcbm.audit"),
}


def how_to_make(kind: str) -> str:
    if kind not in _MAKERS:
        return ""
    command, function = _MAKERS[kind]
    return advice(cli=f"Make one with `{command}`.", python=f"Make one with `{function}`.")


def name_taken(kind: str, name: str) -> ConflictError:
    choices = f"Choose another {option('name')}, or pass {option('replace', True)}."
    remedy = advice(cli=choices, python=choices, browser="Choose another name.")
    return ConflictError(f"{'An' if kind[0] in 'aeiou' else 'A'} {kind} named {name!r} exists. {remedy}")


def check_name(kind: str, name: str) -> str:
    if not name.strip() or len(name) > 200 or not name.isprintable():
        raise InputError(f"{name[:60]!r} cannot name a {kind}. Use 1 to 200 printable characters.")
    return name


class Artifacts:
    """The `ArtifactStore` of a folder or bucket."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._database = catalog, catalog.database
        self._listed: dict[str, tuple[int, list[dict[str, str]]]] = {}
        self._loaded: dict[tuple[str, str], tuple[int, dict[str, Any]]] = {}

    def __repr__(self) -> str:
        return f"<Artifacts of {self._database.location}>"

    def kinds(self) -> list[str]:
        return sorted(name.removeprefix(PREFIX) for name in self._database.names() if name.startswith(PREFIX))

    def version(self, kind: str) -> int:
        """A number that changes whenever something of this kind is saved or removed."""
        return self._database.version(_table(kind))

    def names(self, kind: str, space: Space | None = None) -> list[str]:
        spaces = self._catalog.require().spaces
        version, (seen, rows) = self.version(kind), self._listed.get(kind, (0, []))
        if seen != version:
            rows = self._database.read(_table(kind), ["key", "space"]).to_pylist()
            self._listed[kind] = version, rows
        if space is not None:
            rows = [row for row in rows if row["space"] in spaces and spaces[row["space"]].space.matches(space)]
        return sorted(row["key"] for row in rows)

    def describe(self, kind: str) -> list[Artifact]:
        rows = self._database.read(_table(kind), ["key", "space", "meta"]).to_pylist()
        return [self._artifact(row, {}) for row in sorted(rows, key=lambda row: row["key"])]

    def claim(self, kind: str, name: str | None, stem: str, *, replace: bool = False) -> str:
        self._database.require_writable()
        taken = set(self.names(kind)) if self._catalog.read().version else set()
        if name is None:
            candidates = itertools.chain([stem[:190]], (f"{stem[:190]}-{number}" for number in itertools.count(2)))
            return next(candidate for candidate in candidates if candidate not in taken)
        if name in taken and not replace:
            raise name_taken(kind, name)
        return check_name(kind, name)

    def save(self, kind: str, artifact: Artifact, *, replace: bool = False, renumber: bool = False) -> str:
        meta = json.dumps(artifact.meta, default=_plain)
        arrays = safetensors.numpy.save({key: np.require(value, None, "C") for key, value in artifact.arrays.items()})
        check_name(kind, artifact.name)
        with self._database.writing():
            name = self._next_free(kind, artifact.name) if renumber else artifact.name
            self.claim(kind, name, "", replace=replace)
            row: dict[str, Any] = {"key": name, "space": self._catalog.register(artifact.space).table}
            row |= {"meta": meta, "arrays": arrays}
            row["checksum"] = _checksum(row)
            if kind not in INTERNAL_KINDS:  # those are caches, or belong with a dataset's version
                cancelling.before_saving(partial(self._undoing, _table(kind), name, row["checksum"]))
            self._database.upsert(_table(kind), pa.Table.from_pylist([row], _SCHEMA))
        return name

    def _next_free(self, kind: str, fresh: str) -> str:
        """After `audit` and `audit-2` comes `audit-3`, but after `run-2024` alone comes `run-2024-2`."""
        if self.claim(kind, None, fresh) == fresh:
            return fresh
        stem = re.sub(r"-\d+$", "", fresh)
        return self.claim(kind, None, stem if stem in self.names(kind) else fresh)

    def _undoing(self, table: str, name: str, checksum: str) -> Callable[[], None]:
        """What puts back the row that is there now, unless someone else has saved under that name since."""
        earlier = self._database.read(table, keys=[name]).to_pylist()

        def undo() -> None:
            with self._database.writing():
                if self._database.read(table, ["checksum"], [name]).to_pylist() != [{"checksum": checksum}]:
                    return
                if earlier:
                    self._database.upsert(table, pa.Table.from_pylist(earlier, _SCHEMA))
                else:
                    self._database.delete(table, [name])

        return undo

    def load(self, kind: str, name: str) -> Artifact:
        self._catalog.require()
        version = self.version(kind)
        seen, row = self._loaded.get((kind, name), (-1, {}))
        if seen != version:
            rows = self._database.read(_table(kind), keys=[name]).to_pylist()
            if not rows:
                raise not_found(kind, name, self.names(kind), how_to_make(kind))
            row = rows[0]
            if _checksum(row) != row["checksum"]:
                raise StoreError(f"The {kind} {name!r} fails its checksum. {how_to_repair()}")
            if len(self._loaded) >= 32:
                self._loaded.clear()
            if len(row["arrays"]) < 2**24:
                self._loaded[kind, name] = version, row
        return self._artifact(row, safetensors.numpy.load(row["arrays"]))

    def remove(self, kind: str, name: str) -> None:
        if name not in (names := self.names(kind)):
            raise not_found(kind, name, names)
        self._database.delete(_table(kind), [name])

    def _artifact(self, row: dict[str, Any], arrays: dict[str, np.ndarray]) -> Artifact:
        # The space comes from the catalog, where a declared one may have been bound since.
        space = self._catalog.require().spaces[row["space"]].space
        return Artifact(row["key"], space, json.loads(row["meta"]), arrays)


def check_kind(kind: str) -> str:
    if not re.fullmatch(KIND_PATTERN, kind):
        raise InputError(f"{kind!r} cannot be a kind of artifact. Use lower-case letters, as in 'bank'.")
    return kind


def _table(kind: str) -> str:
    return PREFIX + check_kind(kind)


def _checksum(row: dict[str, Any]) -> str:
    running = hashlib.sha256("\n".join([row["key"], row["space"], row["meta"]]).encode())
    running.update(row["arrays"])
    return running.hexdigest()[:32]


def sound_artifacts(rows: pa.Table) -> np.ndarray:
    return np.array([_checksum(row) == row["checksum"] for row in rows.to_pylist()], bool)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON")
