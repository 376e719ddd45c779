"""How the rows that an ingest found combine with those that the dataset has.

A few new items join a large dataset by `as_addition`, in a time that depends on the few.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.splits import holdout
from embedstore.errors import InputError
from embedstore.storage.items import SCHEMA, ItemTable, with_column

# From the stored rows, the found rows and the absent ids that stay: the found rows with their corrected labels.
Corrector = Callable[[pa.Table, pa.Table, pa.ChunkedArray], pa.Table]
LARGE_ITEMS = 5_000  # a smaller dataset is written whole about as fast
_FEW = 0.05  # of the dataset's items


@dataclass(frozen=True)
class Merged:
    rows: pa.Table  # sorted by id
    renamed: int = 0
    removed: int = 0
    absent: int = 0  # kept, though the source no longer lists them
    relabelled: int = 0
    unlabelled: int = 0  # had labels, and have none now


def merge(
    old: ItemTable | None,
    found: pa.Table,
    unusable: Mapping[str, str],
    prune: bool,
    corrected: Corrector = lambda stored, found, staying: found,
) -> Merged:
    """Both are sorted by id. `unusable` has the content hash of each id whose file gave no vector this time."""
    twins = pc.equal(found["id"][1:], found["id"][:-1])
    if pc.any(twins).as_py():
        raise InputError(f"Two items have the id {found['id'][1:].filter(twins)[0].as_py()!r}. Make the ids unique.")
    if old is None:
        return Merged(found)

    absent = old.rows.filter(pc.invert(pc.is_in(old.rows["id"], found["id"])))
    held_before = old.rows["content_hash"].take(pc.index_in(found["id"], old.rows["id"]))
    arrivals = found["content_hash"].filter(pc.not_equal(found["content_hash"], held_before).fill_null(True))
    renamed = pc.is_in(absent["content_hash"], arrivals).to_numpy().copy()
    renamed[renamed] = [
        not os.path.lexists(path) if path else False for path in absent["source"].filter(renamed).to_pylist()
    ]
    failed, spoiled = _failures(absent, unusable)
    leaving = renamed | spoiled | (prune & ~failed)
    updated = _inherit(old.rows, corrected(old.rows, found, absent["id"].filter(~leaving)))
    rows = pa.concat_tables([updated, absent.filter(~leaving)]).sort_by("id")
    removed, staying = leaving & ~renamed, ~leaving & ~failed
    return Merged(rows, int(renamed.sum()), int(removed.sum()), int(staying.sum()), *_label_changes(old.rows, updated))


def with_new_hashes(old: ItemTable, found: pa.Table, rescaled: set[str]) -> ItemTable:
    """A picture that only has another range is still the same item, with its corrections, split and imports."""
    if not rescaled:
        return old
    same = found.filter(pc.is_in(found["id"], pa.array(rescaled)))
    hashes = same["content_hash"].take(pc.index_in(old.rows["id"], same["id"]))
    return ItemTable(with_column(old.rows, "content_hash", pc.coalesce(hashes, old.rows["content_hash"])))


def _failures(rows: pa.Table, unusable: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The rows whose file failed, and those of them whose stored vectors are of content that the file no longer has."""
    positions = pc.index_in(rows["id"], pa.array(list(unusable), pa.string()))
    now = pa.array(list(unusable.values()), pa.string()).take(positions)
    spoiled = pc.and_(rows["has_media"], pc.not_equal(rows["content_hash"], now)).fill_null(False)
    return positions.is_valid().to_numpy(), spoiled.to_numpy()


def _label_changes(old: pa.Table, new: pa.Table) -> tuple[int, int]:
    """How many labelled items have other labels now, and how many have none."""
    before = pc.binary_join(old["labels"], "\x1e").take(pc.index_in(new["id"], old["id"]))
    after = pc.binary_join(new["labels"], "\x1e")
    changed = after.filter(pc.and_(pc.not_equal(before, after), pc.not_equal(before, "")))
    lost = len(changed.filter(pc.equal(changed, "")))
    return len(changed) - lost, lost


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
    replaced = tuple(entry.partition("/")[0] for entry in new["imports"])
    kept = [entry for entry in old["imports"] if not entry.startswith(replaced)]
    if not (kept or old["has_media"] or new["has_media"]):
        return new  # another vector in its only space
    if old["has_media"] and new["has_media"] and old["content_hash"] != new["content_hash"]:
        kept = []  # they were of the old content
    row = new | {"imports": sorted(kept + new["imports"]), "labels": new["labels"] if labelled else old["labels"]}
    row |= {name: new[name] or old[name] for name in ("given_split", "group", "metadata")}
    return row if new["has_media"] else row | {name: old[name] for name in ("source", "content_hash", "has_media")}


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
        # Content goes first: when files are numbered anew, what a model was fitted on must not become a test row.
        earlier = pc.coalesce(*(pc.index_in(rows[column], old.rows[column]) for column in ("content_hash", "id")))
        settled = pc.equal(old.rows["split"], "test").take(earlier).cast(pa.int8()).fill_null(-1).to_numpy().copy()
    settled[np.isin(items.groups, items.groups[validation])] = 0

    free = np.flatnonzero(~validation)
    numbers = np.ones(len(rows), np.int8)
    numbers[free] = 2 * holdout(items.labels(free), items.groups[free], test_size, seed, settled[free])
    return with_column(rows, "split", pa.array(["train", "val", "test"]).take(numbers))


def duplicates_that_differ(rows: pa.Table, values: pa.ChunkedArray) -> list[list[str]]:
    """The ids of each set of rows that have the same content and not the same non-null value."""
    sets: dict[str, dict[str, str]] = {}
    for item_id, content, value in zip(
        *(column.to_pylist() for column in (rows["id"], rows["content_hash"], values)), strict=True
    ):
        if value is not None:
            sets.setdefault(content, {})[item_id] = value
    return [list(members) for members in sets.values() if len(set(members.values())) > 1]


def as_addition(
    old: ItemTable, found: pa.Table, failed: Mapping[str, str], test_size: float, seed: int
) -> pa.Table | None:
    """The found rows with their splits, or None where they could change anything about a stored item."""
    if len(old) < LARGE_ITEMS or len(found) > _FEW * len(old):
        return None
    for column, others in (("id", list(failed)), ("content_hash", [])):
        values = pc.unique(pa.chunked_array([*found[column].chunks, pa.array(others, pa.string())]))
        if len(values) < len(found) + len(others) or pc.any(pc.is_in(old.rows[column], values)).as_py():
            return None
    new, given = ItemTable(found), found["given_split"].fill_null("train")
    if not test_size or "test" in old.given_splits:
        return with_column(found, "split", given)
    plain = new.given_splits <= {None, "train"} and found["group"].null_count == len(found)
    if plain and old.automatic_split and old.given_splits != {"val"} and set(new.label_counts) <= set(old.label_counts):
        return with_column(found, "split", np.where(_held_out(old, new, test_size, seed), "test", "train"))
    return None


def _held_out(old: ItemTable, new: ItemTable, test_size: float, seed: int) -> np.ndarray:
    """The new rows that keep each label's share of test rows. As in `holdout`, a row goes by its rarest label."""

    def stratum(labels: tuple[str, ...]) -> str | None:
        return min(labels, key=lambda label: (old.label_counts[label], label), default=None)

    sizes: dict[str, Counter[str | None]] = {"train": Counter(), "test": Counter()}
    for split, counts in sizes.items():
        for labels, count in old.label_set_counts(split).items():
            counts[stratum(labels)] += count
    members, labels_of_row = defaultdict(list), new.labels()
    for row in np.random.default_rng([seed, len(old)]).permutation(len(new)).tolist():
        members[stratum(labels_of_row[row])].append(row)
    held = np.zeros(len(new), bool)
    for label, rows in members.items():
        total = sizes["train"][label] + sizes["test"][label] + len(rows)
        held[rows[: max(round(test_size * total) - sizes["test"][label], 0)]] = True
    return held
