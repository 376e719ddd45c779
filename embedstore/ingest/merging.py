"""How the rows that an ingest found combine with those that the dataset has."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.errors import InputError
from embedstore.splits import holdout
from embedstore.storage.items import SCHEMA, ItemTable, content_codes, with_column


@dataclass(frozen=True)
class Merged:
    rows: pa.Table  # sorted by id
    renamed: int = 0
    removed: int = 0
    absent: int = 0  # kept, though the source no longer lists them


def merge(old: ItemTable | None, found: pa.Table, spoiled: list[str], prune: bool) -> Merged:
    """Both are sorted by id."""
    twins = pc.equal(found["id"][1:], found["id"][:-1])
    if pc.any(twins).as_py():
        raise InputError(f"Two items have the id {found['id'][1:].filter(twins)[0].as_py()!r}. Make the ids unique.")
    if old is None:
        return Merged(found)

    absent = old.rows.filter(pc.invert(pc.is_in(old.rows["id"], found["id"])))
    arrivals = found["content_hash"].filter(pc.invert(pc.is_in(found["id"], old.rows["id"])))
    renamed = pc.is_in(absent["content_hash"], arrivals).to_numpy().copy()
    renamed[renamed] = [
        not os.path.lexists(path) if path else False for path in absent["source"].filter(renamed).to_pylist()
    ]
    # A row whose file now holds something unusable would keep a vector that is no longer its own.
    leaving = renamed | prune | pc.is_in(absent["id"], pa.array(spoiled, pa.string())).to_numpy()
    rows = pa.concat_tables([_inherit(old.rows, found), absent.filter(~leaving)]).sort_by("id")
    return Merged(rows, int(renamed.sum()), int((leaving & ~renamed).sum()), int((~leaving).sum()))


def _inherit(old: pa.Table, found: pa.Table) -> pa.Table:
    """Where an id has imported vectors, carry over what the new row cannot know."""
    labelled = bool(pc.max(pc.list_value_length(found["labels"])).as_py())
    earlier = pc.index_in(found["id"], old["id"])
    parts = []
    for start in range(0, len(found), 16_384):
        new, matches = found.slice(start, 16_384), earlier.slice(start, 16_384)
        before = old.take(matches)
        imports = [pc.binary_join(rows["imports"], ",") for rows in (before, new)]
        lost_media = pc.and_(before["has_media"], pc.invert(new["has_media"]))
        differs = pc.or_(pc.not_equal(*imports), lost_media).fill_null(False)
        pairs = zip(before.filter(differs).to_pylist(), new.filter(differs).to_pylist(), strict=True)
        parts += [
            new.filter(pc.invert(differs)),
            pa.Table.from_pylist([_combine(*pair, labelled) for pair in pairs], SCHEMA),
        ]
    return pa.concat_tables(parts)


def _combine(old: dict[str, Any], new: dict[str, Any], labelled: bool) -> dict[str, Any]:
    if old["has_media"] and new["has_media"] and old["content_hash"] != new["content_hash"]:
        return new  # the old imports were of the old content
    replaced = tuple(entry.partition("/")[0] for entry in new["imports"])
    kept = [entry for entry in old["imports"] if not entry.startswith(replaced)]
    row = new | {"imports": sorted(kept + new["imports"])}
    if not new["has_media"] and (old["has_media"] or kept):
        row |= {name: old[name] for name in ("source", "content_hash", "has_media")}
        row |= {name: new[name] or old[name] for name in ("given_split", "group", "metadata")}
        row["labels"] = new["labels"] if labelled else old["labels"]
    return row


def assign_splits(rows: pa.Table, old: ItemTable | None, test_size: float, seed: int) -> pa.Table:
    """Hold out test rows where the source has none. Rows of `old` keep their side, under any name."""
    given = rows["given_split"].fill_null("train")
    if not test_size or pc.any(pc.equal(given, "test")).as_py():
        return with_column(rows, "split", given)

    items = ItemTable(rows)
    validation = pc.equal(given, "val").to_numpy()
    validation = validation & ~validation.all()
    settled = np.full(len(rows), -1)
    if old is not None and old.automatic_split:
        earlier = pc.coalesce(*(pc.index_in(rows[column], old.rows[column]) for column in ("id", "content_hash")))
        settled = pc.equal(old.rows["split"], "test").take(earlier).cast(pa.int8()).fill_null(-1).to_numpy().copy()
    settled[np.isin(items.groups, items.groups[validation])] = 0

    free = np.flatnonzero(~validation)
    numbers = np.ones(len(rows), np.int8)
    numbers[free] = 2 * holdout(items.labels(free), items.groups[free], test_size, seed, settled[free])
    return with_column(rows, "split", pa.array(["train", "val", "test"]).take(numbers))


def repeated_content(rows: pa.Table) -> pa.Table:
    content = content_codes(rows["content_hash"])
    return rows.filter(np.bincount(content)[content] > 1)


def duplicates_that_differ(rows: pa.Table, values: pa.ChunkedArray) -> list[list[str]]:
    """The ids of each set of rows that have the same content and not the same non-null value."""
    sets: dict[str, dict[str, str]] = {}
    for item_id, content, value in zip(
        *(column.to_pylist() for column in (rows["id"], rows["content_hash"], values)), strict=True
    ):
        if value is not None:
            sets.setdefault(content, {})[item_id] = value
    return [list(members) for members in sets.values() if len(set(members.values())) > 1]
