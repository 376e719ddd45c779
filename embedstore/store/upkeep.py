"""Changes to a store other than ingest: deriving, relabelling, removing, and freeing space even on a full disk."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.queries import NewLabels, label_lists
from embedstore.core.records import SPLITS, Item
from embedstore.core.results import Compaction, LabelChange, Relabelling, Removal
from embedstore.errors import ConflictError, InputError, NotFoundError, counted, listing, not_found
from embedstore.feedback import track, warn
from embedstore.ingest.merging import merge
from embedstore.spelling import option
from embedstore.storage import compaction
from embedstore.storage.artifacts import check_name, name_taken
from embedstore.storage.catalog import CATALOG, DatasetRecord, SpaceRecord
from embedstore.storage.corrections import Corrections, with_labels
from embedstore.storage.failures import DiskFullError
from embedstore.storage.files import FileMemory
from embedstore.storage.items import ItemTable, to_rows, with_column, without_imports
from embedstore.storage.tables import Tables
from embedstore.store.embedder import text_table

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


def derive(tables: Tables, name: str, parent: str, items: list[Item], overwrite: bool, add: bool) -> None:
    if not items:
        raise InputError(f"The dataset {name!r} would be empty. Give it at least one item.")
    if unknown := {item.split for item in items} - {None, *SPLITS}:
        raise not_found("split", str(unknown.pop()), SPLITS)
    with tables.database.writing():
        if check_name("dataset", name) in tables.catalog.require().datasets and not (overwrite or add):
            raise name_taken("dataset", name)
        record, stored = tables.dataset(parent)
        originals = stored.rows.take(stored.find([item.id for item in items]))
        rows = to_rows(items, originals["content_hash"], originals["has_media"], originals["imports"])
        rows = merge(None, with_column(rows, "source", originals["source"]).sort_by("id"), {}, False).rows
        if add:
            _add(tables, name, record, rows)
        else:
            tables.write_dataset(replace(record, name=name, layout="derived"), rows)
            Corrections(tables, name).forget()


def _add(tables: Tables, name: str, parent: DatasetRecord, rows: pa.Table) -> None:
    if name not in tables.catalog.read().datasets:
        raise not_found("dataset", name, tables.catalog.read().datasets)
    record, stored = tables.dataset(name)
    if set(record.spaces).isdisjoint(parent.spaces):
        raise InputError(f"{parent.name!r} shares no backbone with {name!r}. Ingest it with one of that dataset's.")
    rows = with_column(rows, "id", [f"{parent.name}/{id}" for id in rows["id"].to_pylist()])
    if taken := rows["id"].filter(pc.is_in(rows["id"], stored.rows["id"])).to_pylist():
        raise ConflictError(f"{name!r} has {listing(taken, 3)} already. Leave those out.")
    if stored.given_splits == {None}:  # or the dataset would seem to have come with its splits
        rows = with_column(rows, "given_split", [None] * len(rows))
    tables.write_dataset(record, pa.concat_tables([stored.rows, rows]).sort_by("id"))


def remove_artifact(tables: Tables, kind: str, name: str) -> Removal:
    with making_room(tables):
        tables.artifacts.remove(kind, name)  # a model holds its own copy of its bank
    return {"removed": kind, "name": name}


def remove_items(tables: Tables, name: str, ids: Sequence[str] | None) -> Removal:
    """Remove some items or the whole dataset, and the content that nothing else refers to."""
    with making_room(tables):
        record, items = tables.dataset(name)
        leaving = np.full(len(items), ids is None)
        leaving[items.find([] if ids is None else ids)] = True
        if leaving.all():
            _forget(tables, record)
        else:
            tables.write_dataset(record, items.rows.filter(~leaving))
        _release(tables, ItemTable(items.rows.filter(leaving)), list(tables.catalog.read().spaces))
    if leaving.any():
        _warn_of_models(tables, name)
    return {"removed": "dataset" if leaving.all() else "items", "name": name, "items": int(leaving.sum())}


def remove_space(tables: Tables, space: SpaceRecord, dataset: str | None) -> Removal:
    """Remove a backbone's vectors from one dataset, or the backbone from the store."""
    with making_room(tables):
        users = [record for record in tables.catalog.read().datasets.values() if space.table in record.spaces]
        users = [record for record in users if dataset in (None, record.name)]
        if stranded := [record.name for record in users if len(record.spaces) == 1]:
            raise ConflictError(
                f"{space.space.name} is the only backbone of {listing(stranded)}. Remove the dataset instead."
            )
        for kind in ("model", "bank", "audit") if dataset is None else ():
            if names := tables.artifacts.names(kind, space.space):
                raise ConflictError(f"{space.space.name} is used by the {kind} {listing(names)}. Remove that first.")
        for record in users:
            _leave_space(tables, record, space)
        if dataset is None:
            for kind in tables.artifacts.kinds():
                for name in tables.artifacts.names(kind, space.space):
                    tables.artifacts.remove(kind, name)
            tables.catalog.forget(space)
            tables.database.drop(space.table)
            tables.database.drop(text_table(space.table))
    return {"removed": "backbone", "name": space.space.name, "datasets": [record.name for record in users]}


def _leave_space(tables: Tables, record: DatasetRecord, space: SpaceRecord) -> None:
    """Items that have a vector in no other space leave with it."""
    items, spaces = tables.dataset(record.name)[1], tables.catalog.read().spaces
    others = [table for table in record.spaces if table != space.table]
    staying = np.any([tables.view(record.name, spaces[table]).positions >= 0 for table in others], axis=0)
    if not staying.any():
        raise ConflictError(f"{record.name!r} has vectors in {space.space.name} only. Remove the dataset instead.")
    rows = without_imports(items.rows.filter(staying), lambda table, _: table == space.table)
    tables.write_dataset(replace(record, spaces=others), rows)
    corrections = Corrections(tables, record.name)
    corrections.save(corrections.in_effect())
    _release(tables, items, [space.table])
    if not staying.all():
        warn(f"Also removed {counted(int((~staying).sum()))} of {record.name!r} that had no other vector.")
    _warn_of_models(tables, record.name)


def _forget(tables: Tables, record: DatasetRecord) -> None:
    tables.catalog.forget(record)
    for table in (*record.kept_tables, FileMemory(tables.database, record.name).name):
        tables.database.drop(table)
    Corrections(tables, record.name).forget()
    for index in tables.artifacts.describe("index"):
        if index.meta["built_on"]["dataset"] == record.name:
            tables.artifacts.remove("index", index.name)


def _release(tables: Tables, gone: ItemTable, spaces: list[str]) -> None:
    """Delete the content of these items, where no dataset still uses it."""
    for table in spaces:
        delete_unused(tables, table, gone.vector_keys(table))
    for blobs in (tables.thumbnails, tables.media):
        delete_unused(tables, blobs.name, gone.rows["content_hash"])


def _warn_of_models(tables: Tables, dataset: str) -> None:
    models = [
        model.name
        for model in tables.artifacts.describe("model")
        if model.meta.get("lineage", {}).get("dataset") == dataset
    ]
    if models:
        warn(
            f"Trained on {dataset!r}: {listing(models)}. They still predict, but their scores cannot be measured again."
        )


def relabel(tables: Tables, dataset: str, labels: NewLabels) -> Relabelling:
    wanted = label_lists(labels)
    with tables.database.writing():
        record, items = tables.dataset(dataset)
        present = items.labels(items.find(list(wanted)))
        pairs = zip(wanted.items(), present, strict=True)
        changes = [LabelChange(id, before, after) for (id, after), before in pairs if before != after]
        if not changes:
            return Relabelling(dataset, 0, time.time(), [])
        corrections = Corrections(tables, dataset)
        step = Relabelling(dataset, corrections.next_number, time.time(), changes)
        corrections.save([*corrections.in_effect(), step])
        tables.write_dataset(record, with_labels(items.rows, {change.id: change.after for change in changes}))
    unknown = sorted({label for change in changes for label in change.after} - set(items.label_counts))
    if unknown and items.label_counts:
        warn(f"No item of {dataset!r} had the label {listing(unknown)} before. Undo the change if that is a slip.")
    return step


def undo_relabel(tables: Tables, dataset: str, number: int | None) -> Relabelling:
    with tables.database.writing():
        corrections = Corrections(tables, dataset)
        steps = corrections.in_effect()
        fitting = [step for step in steps if number in (None, step.number)]
        if not fitting:
            which = "no label change" if number is None else f"no label change number {number}"
            raise NotFoundError(f"{dataset!r} has {which} to undo.")
        step = fitting[-1]
        earlier = {change.id: change.before for change in step.changes}
        for later in reversed(steps[steps.index(step) + 1 :]):
            again = [change.id for change in later.changes if change.id in earlier]
            if again:
                raise ConflictError(f"Change {later.number} relabelled {listing(again, 3)} again. Undo that one first.")
        record, items = tables.dataset(dataset)
        tables.write_dataset(record, with_labels(items.rows, earlier))
        corrections.save([other for other in steps if other is not step])
    return step
