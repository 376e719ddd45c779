"""Queries as a server takes them. An example may be a file of this machine, which the server cannot read."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from embedstore import media
from embedstore.client.connection import Connection
from embedstore.core.bank import ConceptBank
from embedstore.core.queries import Example, Term, Which
from embedstore.core.records import Hit
from embedstore.errors import NotFoundError
from embedstore.store.protocol import StoreLike


class ServedQueries:
    def __init__(self, store: StoreLike, connection: Connection) -> None:
        self._store, self._connection = store, connection

    def term(self, term: Term, dataset: str | None, backbone: Which, bank: str | None) -> dict[str, Any]:
        """As the server takes it. A file of this machine is embedded first, unless an item has its name as id."""
        like = term.like
        if isinstance(like, bytes | Path) or (isinstance(like, str) and os.path.isfile(like)):  # noqa: PTH113
            dataset, space = self._store.resolve(
                dataset, backbone or (self._store.concepts.get(bank).space if bank else None)
            )
            if not (isinstance(like, str) and self._has_item(like, dataset)):
                data = like if isinstance(like, bytes) else media.read_file(like)
                like = self._store.embed_media([self._store.with_picture_range(data, dataset)], space)[0]
        return {"text": term.text, "weight": term.weight, "like" if isinstance(like, str) else "vector": like}

    def _has_item(self, id: str, dataset: str) -> bool:
        try:
            return bool(self._store.items(dataset, ids=[id]))
        except NotFoundError:
            return False

    def ask(
        self, path: str, subject: dict[str, Any], like: Example | None, options: dict[str, Any]
    ) -> list[dict[str, Any]]:
        """As with a Store, text in `like` is an id where the dataset has it, and otherwise a file on this machine."""
        if isinstance(like, np.ndarray):
            return self._connection.post(path, vector=like, **subject, **options)["hits"]
        if like is None or isinstance(like, str):
            try:
                return self._connection.post(path, like=like, **subject, **options)["hits"]
            except NotFoundError:
                if like is None or not os.path.isfile(like):  # noqa: PTH113 - Path raises on a very long name
                    raise
        files = {"file": ("query", like if isinstance(like, bytes) else media.read_file(like))}
        return self._connection.json(self._connection.send("POST", f"{path}/file", options, files=files))["hits"]


def as_hit(fields: dict[str, Any]) -> Hit:
    return Hit(fields["id"], fields["score"], tuple(fields["labels"]), fields["split"])


def directions_of(bank: ConceptBank) -> dict[str, Any]:
    rows = zip(bank.names, bank.vectors, bank.intercepts, strict=True)
    return {name: {"vector": vector, "intercept": intercept} for name, vector, intercept in rows}
