"""One range for all the deep pictures of a dataset, so that one value is one grey."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

from embedstore import media
from embedstore.core.records import Failure, Item
from embedstore.errors import InputError, LimitError, MediaError, counted
from embedstore.feedback import note, track
from embedstore.media.images import is_deep, own_range
from embedstore.media.ranges import Range, spanning, stated_range, with_range
from embedstore.spelling import option
from embedstore.storage.tables import Tables

Entry = TypeVar("Entry", bound=Item | Failure)
_BATCH = 64


@dataclass(frozen=True)
class _Stored:
    id: str
    span: Range


def has_deep_picture(item: Item | Failure) -> bool:
    if isinstance(item, Failure):
        return False
    if item.data is not None:
        return is_deep(item.data)
    path = item.source or ""
    return not path.lower().endswith((".jpg", ".jpeg")) and os.path.isfile(path) and is_deep(path)  # noqa: PTH113


class DatasetRange:
    """Holds the deep pictures of an ingest back until all are seen, and passes them on with their common range."""

    def __init__(self, tables: Tables, dataset: str, prune: bool) -> None:
        self._tables, self._dataset, self._prune = tables, dataset, prune
        self.rescaled: set[str] = set()  # the ids whose stored file is unchanged, but has another range now

    def applied(self, entries: Iterable[Entry]) -> Iterator[Entry | Item]:
        deep: list[Item] = []
        for entry in entries:
            if isinstance(entry, Item) and has_deep_picture(entry):
                deep.append(entry)
            else:
                yield entry
        if deep:
            yield from self._scaled(deep)

    def _scaled(self, deep: list[Item]) -> Iterator[Item]:
        stored = list(_stored(self._tables, self._dataset))
        before, hashes = spanning(one.span for one in stored), self._hashes()
        spans, unchanged = [before], set()
        for item in track(deep, "Finding the pictures' range"):
            data = _bytes(item) or b""
            if before and hashes.get(item.id) == media.content_hash(with_range(data, before)):
                unchanged.add(item.id)
                continue
            spans.append(own_range(data))
            if hashes.get(item.id) == media.content_hash(data):  # it was stored with no range
                self.rescaled.add(item.id)
        span = spanning(spans)
        if span and span != before:
            self._require_all({one.id for one in stored} - {item.id for item in deep}, span)
            self.rescaled |= unchanged
            note(f"The pictures have more than 8 bits. In all of them {span[0]:g} is black and {span[1]:g} is white.")
        return (_with_range(item, span) for item in deep)

    def _hashes(self) -> dict[str, str]:
        if self._dataset not in self._tables.catalog.read().datasets:
            return {}
        rows = self._tables.dataset(self._dataset)[1].rows
        return dict(zip(rows["id"].to_pylist(), rows["content_hash"].to_pylist(), strict=True))

    def _require_all(self, absent: set[str], span: Range) -> None:
        if absent and not self._prune:
            raise InputError(
                f"These pictures need the range {span[0]:g} to {span[1]:g}, which is wider than that of "
                f"{counted(len(absent), 'picture')} in {self._dataset!r}, such as {min(absent)!r}. Ingest a source "
                f"that holds them all, with the brightest first if you upload, or choose another {option('dataset')}."
            )


def range_of(tables: Tables, dataset: str) -> Range | None:
    return next((one.span for one in _stored(tables, dataset)), None)


def scaled_to(span: Callable[[], Range | None], entries: Iterable[Item | Failure]) -> Iterator[Item | Failure]:
    """New files with a dataset's range, which is asked for only if one of them is deep."""
    span = cache(span)
    return (_with_range(one, span()) if isinstance(one, Item) and has_deep_picture(one) else one for one in entries)


def scaled_like(tables: Tables, space_table: str, items: list[Item]) -> list[Item]:
    """New files with the range of the pictures that a space holds, or else with their own common one."""
    deep = {position: item for position, item in enumerate(items) if has_deep_picture(item)}
    if not deep:
        return items
    names = [name for name, record in tables.catalog.read().datasets.items() if space_table in record.spaces]
    held = {span for name in names if (span := range_of(tables, name))}
    own = None if len(held) == 1 else spanning(own_range(_bytes(item) or b"") for item in deep.values())
    span = min((one for one in held if spanning([one, own]) == one), default=own)
    return [
        _with_range(item, stated_range(item.data or b"") or span) if position in deep else item
        for position, item in enumerate(items)
    ]


def _stored(tables: Tables, dataset: str) -> Iterator[_Stored]:
    """The table of media has the whole bytes of an item without a file, and just the ending of a file."""
    if dataset not in tables.catalog.read().datasets:
        return
    rows = tables.dataset(dataset)[1].rows.select(["id", "content_hash"])
    for batch in rows.filter(tables.media.keys().holds(rows["content_hash"].to_pylist())).to_batches(_BATCH):
        kept = tables.media.get(batch["content_hash"].to_pylist())
        for row in batch.to_pylist():
            if span := stated_range(kept.get(row["content_hash"], b"")):
                yield _Stored(row["id"], span)


def _bytes(item: Item) -> bytes | None:
    with suppress(MediaError, LimitError):  # the worker reports it
        return media.read_file(item.source or "") if item.data is None else item.data
    return None


def _with_range(item: Item, span: Range | None) -> Item:
    data = _bytes(item)
    return item if data is None or span is None else replace(item, data=with_range(data, span))
