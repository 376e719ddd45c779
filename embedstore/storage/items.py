"""A dataset's items: a narrow table, sorted by id, that is never changed in place. Its metadata is JSON."""

import hashlib
import json
import os
import weakref
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from embedstore.core.queries import Where, wanted_values
from embedstore.core.records import SPLITS, Item
from embedstore.errors import InputError, not_found
from embedstore.storage.database import key_field
from embedstore.storage.metadata import PARSED_ROWS, Metadata, parsed

_FEW_ROWS, _MOST_CHUNKS = 500, 64
_DIGEST_ROWS = 8192  # so that their text stays in the processor's cache
SCHEMA = pa.schema(
    [
        key_field("id"),
        pa.field("source", pa.binary()),  # an absolute path; bytes, because file names need not be UTF-8
        pa.field("content_hash", pa.string(), False),
        pa.field("has_media", pa.bool_(), False),  # otherwise the hash is that of its first imported vector
        pa.field("labels", pa.list_(pa.string()), False),
        pa.field("split", pa.string(), False),
        pa.field("given_split", pa.string()),  # what the source said
        pa.field("group", pa.string()),
        pa.field("metadata", pa.large_string()),  # JSON
        pa.field("imports", pa.list_(pa.string()), False),  # "<vector table>/<key>" for each imported vector
    ]
)


def to_rows(
    items: Sequence[Item], hashes: Sequence[str], has_media: Sequence[bool], imports: Sequence[Sequence[str]]
) -> pa.Table:
    columns = [
        [item.id for item in items],
        [item.source and os.fsencode(item.source) for item in items],
        hashes,
        has_media,
        [sorted(set(item.labels)) if len(item.labels) > 1 else item.labels for item in items],
        [item.split or "train" for item in items],
        [item.split for item in items],
        [item.group or None for item in items],
        [json.dumps(dict(item.metadata), default=str) if item.metadata else None for item in items],
        imports,
    ]
    return pa.table(columns, schema=SCHEMA)


def with_column(rows: pa.Table, name: str, values: object) -> pa.Table:
    field = SCHEMA.field(name)
    column = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, field.type)
    return rows.set_column(SCHEMA.get_field_index(name), field, column)


def without_imports(rows: pa.Table, unwanted: Callable[[str, str], bool]) -> pa.Table:
    """Drop the imports for whose vector table and key `unwanted` holds."""
    kept = [[entry for entry in row if not unwanted(*entry.split("/"))] for row in rows["imports"].to_pylist()]
    return with_column(rows, "imports", kept)


def digest(rows: pa.Table) -> str:
    """SHA-256 of the rows' values, whatever their layout in memory."""
    running = hashlib.sha256()
    for batch in filter(len, rows.to_batches(_DIGEST_ROWS)):
        lines = pc.binary_join_element_wise(*map(_as_bytes, batch.columns), b"\x1d", b"\x1f")
        running.update(memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()])
    return running.hexdigest()[:32]


def _as_bytes(cells: pa.Array) -> pa.Array | bytes:
    """A column for `digest`, or the one value of all its rows where that is quick to tell."""
    if cells.null_count == len(cells):
        return b"\x00"
    if pa.types.is_boolean(cells.type):
        if len(cells) in (cells.true_count, cells.false_count):
            return b"true" if cells.true_count else b"false"
        cells = cells.cast(pa.string())
    cells = (_joined(cells) if pa.types.is_list(cells.type) else cells).cast(pa.binary())
    return cells.fill_null(b"\x00") if cells.null_count else cells


def _joined(lists: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Each list of texts as one text. Most hold just one, and then nothing is copied."""
    single = pc.all(pc.equal(pc.list_value_length(lists), 1), skip_nulls=False).as_py()
    return pc.list_flatten(lists) if single else pc.binary_join(lists, "\x1e")


def codes(column: pa.ChunkedArray) -> np.ndarray:
    """Equal values get equal numbers, in order of first appearance. Nulls get -1."""
    return column.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()


def content_codes(hashes: pa.ChunkedArray) -> np.ndarray:
    """The same as `codes`, by sorting, which needs far less memory where nearly all values differ."""
    ranks = pc.rank(hashes, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    first_rows = np.unique(ranks, return_index=True)[1]
    return np.argsort(np.argsort(first_rows)).astype(np.int32)[ranks]


def _places(ids: pa.ChunkedArray, new: list[str]) -> list[int] | None:
    """Before which of the sorted ids each of the new, sorted ones goes. None where they scatter over many places."""
    places: list[int] = []
    place = 0
    for _ in range(_FEW_ROWS):
        if len(places) == len(new):
            return places
        place = bisect(ids, new[len(places)], place, key=lambda cell: cell.as_py())
        run_end = bisect(new, ids[place].as_py()) if place < len(ids) else len(new)
        places += [place] * (run_end - len(places))
    return None


@dataclass(frozen=True)
class Growth:
    """How an item table came from an earlier one, so that what is known of that one's rows can be kept."""

    earlier: "weakref.ref[ItemTable]"
    places: np.ndarray  # before which of its rows each new one went, as `np.insert` takes them


class ItemTable:
    """The items in memory, with what queries derive from them."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows
        self.growth: Growth | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def with_added(self, added: pa.Table) -> "ItemTable":
        """These items and some more, without working out again what is known of these.

        `added` is sorted by id, and shares no id or content with these items or within itself.
        """
        places = _places(self.rows["id"], added["id"].to_pylist())
        if places is None:
            return ItemTable(pa.concat_tables([self.rows, added]).sort_by("id").combine_chunks())
        parts, start, taken = [], 0, 0
        for place, count in Counter(places).items():
            parts += [self.rows.slice(start, place - start), added.slice(taken, count)]
            start, taken = place, taken + count
        rows = pa.concat_tables([part for part in (*parts, self.rows.slice(start)) if len(part)])
        grown, new = (
            ItemTable(rows.combine_chunks() if rows["id"].num_chunks > _MOST_CHUNKS else rows),
            ItemTable(added),
        )
        grown.growth = Growth(weakref.ref(self), np.array(places, np.intp))
        known = vars(self)  # the cached properties that have been worked out
        if "_label_sets" in known:
            sets, numbers = self._label_sets
            number_of = {labels: number for number, labels in enumerate(sets)}
            new_numbers = [number_of.setdefault(labels, len(number_of)) for labels in new.labels()]
            grown._label_sets = list(number_of), np.insert(numbers, places, new_numbers)
        if "_split_numbers" in known:
            grown._split_numbers = np.insert(self._split_numbers, places, new._split_numbers)
        if "given_splits" in known:
            grown.given_splits = self.given_splits | new.given_splits
        if "copies" in known:
            grown.copies = self.copies
        return grown

    @cached_property
    def digest(self) -> str:
        return digest(self.rows)

    @cached_property
    def given_splits(self) -> set[str | None]:
        return set(pc.unique(self.rows["given_split"]).to_pylist())

    @cached_property
    def copies(self) -> pa.Table:
        """The rows whose content is in another row too."""
        # Sorting the hashes' first bytes as numbers is ten times as fast as sorting them whole, and leaves few rows.
        starts = pc.binary_slice(self.rows["content_hash"].cast(pa.binary()), 0, 8).cast(pa.binary(8))
        numbers = starts.combine_chunks().view(pa.uint64()).to_numpy()
        ordered = np.sort(numbers)
        likely = self.rows.filter(np.isin(numbers, ordered[1:][ordered[1:] == ordered[:-1]]))
        content = codes(likely["content_hash"])
        return likely.filter(np.bincount(content)[content] > 1)

    @property
    def groups_across_splits(self) -> list[str]:
        named = self.rows.select(["group", "split"]).drop_null()
        spread = named.group_by("group").aggregate([("split", "count_distinct")])
        return sorted(spread["group"].filter(pc.greater(spread["split_count_distinct"], 1)).to_pylist())

    def label_set_counts(self, split: str | None = None) -> dict[tuple[str, ...], int]:
        """How many items, of all or of one split, have each set of labels."""
        sets, numbers = self._label_sets
        chosen = numbers if split is None else numbers[self._split_numbers == SPLITS.index(split)]
        return {labels: count for labels, count in zip(sets, np.bincount(chosen).tolist(), strict=False) if count}

    @cached_property
    def _label_sets(self) -> tuple[list[tuple[str, ...]], np.ndarray]:
        """The distinct sets of labels, and each row's. There are far fewer sets than rows."""
        numbers = codes(_joined(self.rows["labels"]))
        first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
        return [tuple(labels) for labels in self.rows["labels"].take(first_rows).to_pylist()], numbers

    def labels(self, positions: np.ndarray | slice = slice(None)) -> list[tuple[str, ...]]:
        sets, numbers = self._label_sets
        return [sets[number] for number in numbers[positions].tolist()]

    @cached_property
    def label_counts(self) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for labels, count in self.label_set_counts().items():
            counts.update(dict.fromkeys(labels, count))
        return dict(sorted(counts.items()))

    @cached_property
    def _split_numbers(self) -> np.ndarray:
        return pc.index_in(self.rows["split"], pa.array(SPLITS)).to_numpy().astype(np.int8)

    def splits(self, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        return np.array(SPLITS, object)[self._split_numbers[positions]]

    @cached_property
    def split_counts(self) -> dict[str, int]:
        counts = np.bincount(self._split_numbers, minlength=len(SPLITS)).tolist()
        return {split: count for split, count in zip(SPLITS, counts, strict=True) if count}

    @cached_property
    def automatic_split(self) -> bool:
        return "test" in self.split_counts and "test" not in self.given_splits

    @cached_property
    def groups(self) -> np.ndarray:
        """One number for rows that share a group or their content, directly or through other rows."""
        content, named = content_codes(self.rows["content_hash"]), codes(self.rows["group"])
        grouped = named >= 0
        if not grouped.any():
            return content
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        links = coo_array(
            (np.ones(grouped.sum()), (content[grouped], len(self) + named[grouped])), (2 * len(self),) * 2
        )
        return connected_components(links, directed=False)[1][content]

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(self.rows["metadata"])

    def text(self, column: str, positions: np.ndarray) -> np.ndarray:
        cells = self.rows[column]
        if cells.num_chunks > 1 and len(positions) <= _FEW_ROWS:  # `take` would first join all the chunks
            return np.array([cells[position].as_py() for position in positions.tolist()], object)
        return cells.take(positions).to_numpy(zero_copy_only=False)

    def imported_keys(self, vector_table: str) -> pa.Array:
        """The key of each row's imported vector in that table, or null."""
        imports = self.rows["imports"].combine_chunks()
        entries = imports.flatten()
        ours = pc.starts_with(entries, f"{vector_table}/")
        entry_of_row = np.full(len(self), -1)
        entry_of_row[pc.list_parent_indices(imports).filter(ours).to_numpy()] = np.arange(ours.true_count)
        # As bytes, which are cut five times as fast as text.
        keys = pc.binary_slice(entries.filter(ours).cast(pa.binary()), len(vector_table) + 1, 2**20).cast(pa.string())
        return keys.take(pa.array(entry_of_row, mask=entry_of_row < 0))

    def vector_keys(self, vector_table: str) -> pa.ChunkedArray:
        """The key of each row's vector in that table. Null where there can be none."""
        from_media = pc.if_else(self.rows["has_media"], self.rows["content_hash"], None)
        return pc.coalesce(self.imported_keys(vector_table), from_media)

    def find(self, ids: Sequence[str]) -> np.ndarray:
        """The position of each id."""
        if isinstance(ids, str):  # its letters could pass for ids such as "1" and "2"
            raise InputError(f"The ids must be a list, not one string. Write [{ids!r}].")
        wanted = pa.array([str(item_id) for item_id in ids], pa.string())
        candidates = pc.indices_nonzero(pc.is_in(self.rows["id"], wanted))
        found = candidates.take(pc.index_in(wanted, self.rows["id"].take(candidates)))
        if found.null_count:
            raise not_found("item", wanted.filter(found.is_null())[0].as_py(), self.rows["id"][:5_000].to_pylist())
        return found.to_numpy().astype(np.intp)

    def __contains__(self, item_id: str) -> bool:
        return pc.index(self.rows["id"], item_id).as_py() >= 0

    def select(
        self,
        split: str | None = None,
        label: str | None = None,
        ids: Sequence[str] | None = None,
        where: Where | None = None,
    ) -> np.ndarray:
        """The positions of the rows that pass every filter: by id, or in the order of `ids` where given."""
        keep = np.ones(len(self), bool)
        if split is not None:
            if split not in SPLITS:
                raise not_found("split", split, SPLITS)
            keep &= self._split_numbers == SPLITS.index(split)
        if label is not None:
            if label not in self.label_counts:
                raise not_found("label", label, self.label_counts)
            sets, numbers = self._label_sets
            keep &= np.array([label in labels for labels in sets])[numbers]
        for column in where or {}:
            keep &= self.metadata.mask(column, wanted_values(where or {}, column))
        if ids is None:
            return np.flatnonzero(keep)
        positions = self.find(ids)
        return positions[keep[positions]]

    def column(self, name: str, positions: np.ndarray) -> list[Any]:
        """Unlike `metadata`, this reads only the given rows, and keeps nothing."""
        parts = np.array_split(positions, 1 + len(positions) // PARSED_ROWS)
        return [values.get(name) for part in parts for values in parsed(self.rows["metadata"].take(part))]

    def items(self, positions: np.ndarray) -> list[Item]:
        rows = self.rows.take(positions)
        names = "id", "source", "labels", "split", "group", "content_hash"
        metadata = parsed(rows["metadata"])
        return [
            Item(id, source and os.fsdecode(source), tuple(labels), split, group, values, content_hash)
            for id, source, labels, split, group, content_hash, values in zip(
                *(rows[name].to_pylist() for name in names), metadata, strict=True
            )
        ]
