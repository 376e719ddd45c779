"""Finds an item's vector in a space that its dataset was not embedded in."""

import numpy as np

from embedstore.feedback import note
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables


def vector_keys(tables: Tables, dataset: str, record: SpaceRecord, rows: np.ndarray) -> list[str]:
    """The key under which each of these rows has its vector in the space, or would have.

    That is its content, or the ready vector that was imported for it, or the one of the same id in a twin: another
    dataset that is the same items, imported as ready vectors.
    """
    items, held = tables.dataset(dataset)[1], tables.vectors(record.table).keys()
    keys = np.array(items.vector_keys(record.table).take(rows).fill_null("").to_pylist(), object)
    for name, other in tables.catalog.read().datasets.items():
        lacking = np.flatnonzero(~held.holds(keys.tolist()))
        if name != dataset and record.table in other.spaces and len(lacking):
            imported = _imports_of_twin(items, tables.dataset(name)[1], record.table)
            found = [imported.get(id) for id in items.text("id", rows[lacking])]
            keys[lacking] = [key or own for key, own in zip(found, keys[lacking], strict=True)]
            if any(found):
                note(f"Using the vectors of {name!r}, whose ids and labels are those of {dataset!r}.")
    return keys.tolist()


def _imports_of_twin(ours: ItemTable, theirs: ItemTable, table: str) -> dict[str, str]:
    """The keys of their imported vectors by id, or nothing unless they are the same items as ours.

    Unrelated datasets often number their items alike, so labels or content must bear every shared id out.
    """
    keys = theirs.imported_keys(table).to_pylist()
    if not any(keys):
        return {}
    our_ids, their_ids = (table.rows["id"].to_numpy() for table in (ours, theirs))
    shared, our_rows, their_rows = np.intersect1d(our_ids, their_ids, assume_unique=True, return_indices=True)
    with_files = ours.rows["has_media"].to_numpy()[our_rows] & theirs.rows["has_media"].to_numpy()[their_rows]
    same_files = ours.text("content_hash", our_rows) == theirs.text("content_hash", their_rows)
    labels = [frozenset(labels) for labels in ours.labels(our_rows)]
    same_labels = labels == [frozenset(labels) for labels in theirs.labels(their_rows)] and len(set(labels)) > 1
    if not same_files[with_files].all() or not (same_labels or with_files.all()):
        return {}
    return {id: keys[row] for id, row in zip(shared, their_rows, strict=True) if keys[row]}
