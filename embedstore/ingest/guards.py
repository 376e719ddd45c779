"""What an ingest checks before it changes a dataset, so that no mistake in a command costs or mixes data."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.errors import ConflictError, counted
from embedstore.feedback import warn
from embedstore.resolve.agreement import require_agreement
from embedstore.spelling import option
from embedstore.storage.catalog import DatasetRecord, SpaceRecord
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables

_BATCH = 65_536
_COMPARED = 32


def require_related(record: DatasetRecord, old: ItemTable, found: pa.Table) -> None:
    """Two unrelated folders that are both called `images` must not become one dataset by accident."""
    shared = pc.any(pc.is_in(found["content_hash"], old.rows["content_hash"])).as_py()
    if not shared and pc.any(old.rows["has_media"]).as_py():
        raise ConflictError(
            f"The dataset {record.name!r} came from {record.root} and shares no content with this source. "
            f"Give {option('dataset')} another name, or that name to add to it."
        )


def require_own_ids(name: str, old: ItemTable, found: pa.Table, table: str, other_file: bool, uploaded: bool) -> None:
    """Two parts of a dataset often number their items alike, and the second must not overwrite the first.

    `other_file` says that items without a path come from a file other than the one that the dataset is named after.
    An upload has no path that could show it to be an edit of the stored file, so any change counts.
    """
    earlier = pc.index_in(found["id"], old.rows["id"])
    columns = ["id", "source", "content_hash", "has_media", "imports"]
    new, before = found.select(columns).filter(earlier.is_valid()), old.rows.select(columns).take(earlier.drop_null())
    # Files are compared with files, and bare vectors with those of the same space.
    files = pc.and_(new["has_media"], before["has_media"])
    ours, theirs = (
        pc.if_else(files, rows["content_hash"], ItemTable(rows).imported_keys(table)) for rows in (new, before)
    )
    changed, moved = pc.not_equal(ours, theirs), pc.not_equal(new["source"], before["source"])
    file_meets_kept_bytes = pc.and_(files, pc.xor(new["source"].is_null(), before["source"].is_null()))
    foreign = pc.or_(file_meets_kept_bytes, uploaded)
    displaced = before.filter(pc.and_(changed, pc.or_(foreign, moved.fill_null(other_file))))
    # A dataset that moved may have had a few files edited. Its old files are gone.
    still_there = any(map(os.path.lexists, displaced["source"].drop_null().to_pylist()))
    if 2 * len(displaced) > len(new) or still_there or pc.any(pc.and_(changed, foreign)).as_py():
        raise ConflictError(
            f"{len(displaced):,} ids of this source, such as {displaced['id'][0].as_py()!r}, belong to other items of "
            f"{name!r}. Ingest a folder that holds both parts, give them distinct ids, or overwrite them with "
            f"{option('replace', True)}."
        )
    if pathless := pc.sum(pc.and_(changed, moved.is_null())).as_py():
        warn(
            f"Overwriting {counted(pathless)} of {name!r}, because this source has other content under the same ids.",
            kind="overwritten",
        )


def require_vectors(tables: Tables, ours: pa.Table, table: str) -> None:
    """Another process may have removed content that this ingest counted on."""
    held = tables.vectors(table).keys()
    for start in range(0, len(ours), _BATCH):
        if not held.holds(ItemTable(ours.slice(start, _BATCH)).vector_keys(table).to_pylist()).all():
            raise ConflictError("Vectors were removed from the store during this ingest. Run it again.")


def require_agreeing_imports(tables: Tables, ours: pa.Table, record: SpaceRecord) -> None:
    """Where the space has embedded an item's file itself, a ready vector for that item must be the same one."""
    if record.space.declared:
        return
    vectors, ours = tables.vectors(record.table), ours.filter(ours["has_media"])
    ours = ours.filter(vectors.keys().holds(ours["content_hash"].to_pylist()))
    if len(ours):
        sample = ours.take(np.arange(0, len(ours), len(ours) // _COMPARED + 1))
        sides = sample["content_hash"].to_pylist(), ItemTable(sample).imported_keys(record.table).to_pylist()
        stored = vectors.get([*sides[0], *sides[1]])
        embedded, imported = (np.stack([stored[key] for key in keys]) for keys in sides)
        require_agreement(record.space, embedded, imported)
