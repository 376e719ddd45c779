"""The record of the labels that were changed in the store, and not in a dataset's source.

A change is recorded before it is made, and forgotten after it is undone. Only the changes that explain the items'
present labels count, so a kill between the two steps leaves nothing to clean up.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.records import Artifact
from embedstore.core.results import LabelChange, Relabelling
from embedstore.errors import counted, listing
from embedstore.feedback import note, warn
from embedstore.storage.items import with_column
from embedstore.storage.tables import Tables

KIND = "corrections"


class Corrections:
    def __init__(self, tables: Tables, dataset: str) -> None:
        self._tables, self._dataset = tables, dataset
        self._name = hashlib.sha256(dataset.encode()).hexdigest()[:16]
        self._heirs: dict[str, str | None] = {}  # by corrected id, the id that its content is about to have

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

    def carried_into(self, stored: pa.Table, found: pa.Table, staying: pa.ChunkedArray) -> pa.Table:
        """Rows from the source, with each correction made again on the item that has its content now.

        `staying` has the stored ids that the source lacks and the dataset keeps. Write the dataset inside `moving`.
        """
        changes = net_changes(self.in_effect())
        kept_apart = set(staying.filter(pc.is_in(staying, _array(one.id for one in changes))).to_pylist())
        changes = [change for change in changes if change.id not in kept_apart]
        if not changes:
            return found
        self._heirs = _heirs(changes, stored, found)
        given = labels_of(found, set(filter(None, self._heirs.values())))
        kept, lost = {}, []
        for change in changes:
            heir = self._heirs[change.id]
            if heir and given[heir] == change.before:
                kept[heir] = change.after
            elif not heir or given[heir] != change.after:
                lost.append(change.id)
        if kept:
            note(f"Keeping the corrected labels of {counted(len(kept))}, for which the source still has the old ones.")
        if lost:
            warn(
                f"Dropping the corrected labels of {counted(len(lost))}, whose file is gone, changed or has a third "
                f"label now: {listing(lost, 3)}."
            )
        return with_labels(found, kept)

    @contextmanager
    def moving(self) -> Iterator[None]:
        """The history stands under both ids while the block writes the dataset, and then under the new ones."""
        moved = {id: heir for id, heir in self._heirs.items() if heir != id}
        if not moved:
            yield
            return
        steps = self.in_effect()
        self.save([replace(step, changes=step.changes + _inherited(step, moved)) for step in steps])
        yield
        unmoved = [[change for change in step.changes if change.id not in moved] for step in steps]
        pairs = zip(steps, unmoved, strict=True)
        self.save([replace(step, changes=changes + _inherited(step, moved)) for step, changes in pairs])


def _inherited(step: Relabelling, heirs: dict[str, str | None]) -> list[LabelChange]:
    return [replace(change, id=heir) for change in step.changes if (heir := heirs.get(change.id))]


def _heirs(changes: list[LabelChange], stored: pa.Table, found: pa.Table) -> dict[str, str | None]:
    """For each corrected id, the found row with its content: under that id, or else one that is new to the content."""
    contents = _by_id(stored, {change.id for change in changes}, "content_hash")
    holders = found.filter(pc.is_in(found["content_hash"], _array(contents.values())))
    now = dict(zip(holders["id"].to_pylist(), holders["content_hash"].to_pylist(), strict=True))
    earlier, labels = _by_id(stored, set(now), "content_hash"), labels_of(holders, set(now))
    arrivals = defaultdict(list)
    for id, content in now.items():
        if earlier.get(id) != content:
            arrivals[content].append(id)

    heirs: dict[str, str | None] = {}
    for change in changes:
        copies = arrivals[contents[change.id]]
        if now.get(change.id) == contents[change.id]:
            heirs[change.id] = change.id
        else:
            fitting = [id for id in copies if labels[id] in (change.before, change.after)]
            heir = heirs[change.id] = next(iter(fitting), None)
            if heir:
                copies.remove(heir)
    return heirs


def _array(texts: Iterable[str]) -> pa.Array:
    return pa.array(list(texts), pa.string())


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
    chosen = rows.select(["id", column]).filter(pc.is_in(rows["id"], _array(ids)))
    return dict(zip(chosen["id"].to_pylist(), chosen[column].to_pylist(), strict=True))
