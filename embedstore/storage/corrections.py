"""The record of the labels that were changed in the store, and not in a dataset's source.

A change is recorded before it is made, and forgotten after it is undone. Only the changes that explain the items'
present labels count, so a kill between the two steps leaves nothing to clean up.
"""

import hashlib
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.records import Artifact
from embedstore.core.results import LabelChange, Relabelling
from embedstore.errors import counted
from embedstore.feedback import note
from embedstore.storage.items import with_column
from embedstore.storage.tables import Tables

KIND = "corrections"


class Corrections:
    def __init__(self, tables: Tables, dataset: str) -> None:
        self._tables, self._dataset = tables, dataset
        self._name = hashlib.sha256(dataset.encode()).hexdigest()[:16]

    @property
    def _exist(self) -> bool:
        return self._name in self._tables.artifacts.names(KIND)

    def _saved(self) -> tuple[list[Relabelling], int]:
        if not self._exist:
            return [], 0
        meta = self._tables.artifacts.load(KIND, self._name).meta
        return list(map(Relabelling.from_dict, meta["steps"])), meta["last_number"]

    @property
    def next_number(self) -> int:
        """Never one that was used before, so that a repeated request to undo cannot take back a later change."""
        return self._saved()[1] + 1

    def in_effect(self) -> list[Relabelling]:
        """Oldest first."""
        steps = self._saved()[0]
        if not steps:
            return []
        ids = {change.id for step in steps for change in step.changes}
        labels, kept = labels_of(self._tables.dataset(self._dataset)[1].rows, ids), []
        for step in reversed(steps):
            changes = [change for change in step.changes if labels.get(change.id) == change.after]
            labels |= {change.id: change.before for change in changes}
            kept += [replace(step, changes=changes)] if changes else []
        return kept[::-1]

    def save(self, steps: list[Relabelling]) -> None:
        """It lies in one of the dataset's spaces, so it must be saved again when the dataset leaves that."""
        if steps or self._exist:
            contents, last = self._tables.catalog.read(), max([self._saved()[1], *(step.number for step in steps)])
            space = contents.spaces[contents.datasets[self._dataset].spaces[0]].space
            meta = {"steps": list(map(asdict, steps)), "last_number": last}
            self._tables.artifacts.save(KIND, Artifact(self._name, space, meta, {}), replace=True)

    def forget(self) -> None:
        if self._exist:
            self._tables.artifacts.remove(KIND, self._name)

    def kept_in(self, found: pa.Table) -> pa.Table:
        """Rows from the source, with each correction made again where they still have the old label."""
        if self._dataset not in self._tables.catalog.read().datasets:
            return found
        changes = net_changes(self.in_effect())
        if not changes:
            return found
        ids = [change.id for change in changes]
        given, stored = labels_of(found, set(ids)), self._tables.dataset(self._dataset)[1].rows
        contents = [_by_id(rows, set(ids), "content_hash") for rows in (found, stored)]
        kept = {
            change.id: change.after
            for change in changes
            if given.get(change.id) == change.before and contents[0][change.id] == contents[1][change.id]
        }
        if kept:
            note(f"Keeping the corrected labels of {counted(len(kept))}, for which the source still has the old ones.")
        return with_labels(found, kept)


def net_changes(steps: list[Relabelling]) -> list[LabelChange]:
    """Each item's first and last labels, by id."""
    net: dict[str, LabelChange] = {}
    for change in (change for step in steps for change in step.changes):
        net[change.id] = replace(net.get(change.id, change), after=change.after)
    return [change for _, change in sorted(net.items()) if change.before != change.after]


def labels_of(rows: pa.Table, ids: set[str]) -> dict[str, tuple[str, ...]]:
    return {id: tuple(labels) for id, labels in _by_id(rows, ids, "labels").items()}


def with_labels(rows: pa.Table, labels: dict[str, tuple[str, ...]]) -> pa.Table:
    column = rows["labels"].combine_chunks()
    given = pc.index_in(rows["id"], pa.array(list(labels), pa.string())).fill_null(-1).to_numpy()
    choices = pa.concat_arrays([column, pa.array(list(labels.values()), column.type)])
    return with_column(rows, "labels", choices.take(np.where(given < 0, np.arange(len(rows)), len(rows) + given)))


def _by_id(rows: pa.Table, ids: set[str], column: str) -> dict[str, Any]:
    chosen = rows.select(["id", column]).filter(pc.is_in(rows["id"], pa.array(ids, pa.string())))
    return dict(zip(chosen["id"].to_pylist(), chosen[column].to_pylist(), strict=True))
