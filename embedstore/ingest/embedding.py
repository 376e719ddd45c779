"""Takes in images or clips, and embeds only the content that the space does not hold yet."""

import os
from collections.abc import Iterable, Iterator

import pyarrow.compute as pc

from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Failure, Item
from embedstore.feedback import Advance
from embedstore.ingest.cluster import RayEngine
from embedstore.ingest.intake import Intake
from embedstore.ingest.pipeline import Needs, Outcome, Worker, batched, in_threads, once
from embedstore.ingest.ranges import has_deep_picture
from embedstore.media import read_file
from embedstore.resolve.agreement import SAMPLE_SIZE, check_agreement
from embedstore.resolve.ingesting import Destination
from embedstore.storage.content import KeySet
from embedstore.storage.files import stamp_of
from embedstore.storage.tables import Tables

_PROBED = 16


class MediaIngest:
    def __init__(
        self, tables: Tables, dataset: str, destination: Destination, intake: Intake, advance: Advance
    ) -> None:
        self._tables, self._destination, self._intake, self._advance = tables, destination, intake, advance
        record = destination.record
        self._needs = Needs(tables.vectors(record.table).keys() if record else KeySet(), tables.thumbnails.keys())
        if record and dataset in tables.catalog.read().datasets:
            self._find_imports(dataset, record.table)
        self._batch_size = destination.batch_size

    def _find_imports(self, dataset: str, table: str) -> None:
        items = self._tables.dataset(dataset)[1]
        rows = items.rows.select(["id", "content_hash", "has_media"]).append_column("key", items.imported_keys(table))
        rows = rows.drop_null()
        rows = rows.filter(self._needs.vectors.holds(rows["key"].combine_chunks()))
        files = pc.if_else(rows["has_media"], rows["content_hash"], None)
        known = zip(files.to_pylist(), rows["key"].to_pylist(), strict=True)
        self._needs.imports.update(zip(rows["id"].to_pylist(), known, strict=True))

    def run(self, items: Iterable[Item | Failure], retry_failed: bool, engine: RayEngine | None) -> None:
        changed, needs, space = self._changed(items, retry_failed), self._needs, self._destination.space
        if space.modality == "image":
            changed = self._intake.range.applied(changed)
        if engine:
            outcomes = engine.outcomes(changed, space, self._destination.load, needs)
        else:
            worker = Worker(space.modality, self._backbone, once(needs.lacks_vector), once(needs.lacks_thumbnail))
            outcomes = in_threads(worker, batched(changed, lambda: self._batch_size))
        attached: list[Item] = []
        for outcome in outcomes:
            if len(attached) < SAMPLE_SIZE and needs.awaits_file(outcome.item.id) and not outcome.failure:
                attached.append(outcome.item)
            self._intake.add(outcome)
            self._advance(1)
        self._check_imports(attached)

    def _backbone(self) -> Backbone:
        backbone = self._destination.load()
        self._batch_size = backbone.batch_size
        return backbone

    def _changed(self, items: Iterable[Item | Failure], retry_failed: bool) -> Iterator[Item]:
        """Settle the files that are as they were last time, and pass on the others."""
        intake, needs = self._intake, self._needs
        remembered = intake.memory.read()
        doubtful = needs.not_held([key for _, key, _ in remembered.values()])
        for position, item in enumerate(items):
            if position < _PROBED and has_deep_picture(item):
                remembered = {}  # they were stored without a range, as those that have one are never remembered
            stamp, key, failure = remembered.get(item.id, ("", "", ""))
            if isinstance(item, Failure):
                intake.fail(item)
            elif not stamp or stamp != _stamp(item):
                yield item
                continue
            elif failure and not retry_failed:
                intake.add(Outcome(item, key, failure=failure))
            elif needs.awaits_file(item.id) or (key in doubtful and self._lacks(Outcome(item, key))):
                yield item
                continue
            else:
                intake.add_row(item, key, True)
            self._advance(1)

    def _lacks(self, known: Outcome) -> bool:
        return self._needs.lacks_vector(known) or self._needs.lacks_thumbnail(known)

    def _check_imports(self, items: list[Item]) -> None:
        """Files that join imported vectors by id must be what those vectors were made from."""
        if items and (record := self._destination.record):
            keys = [self._needs.imports[item.id][1] for item in items]
            vectors = self._tables.vectors(record.table).get(keys)
            samples = [
                (item.data or read_file(item.source or ""), vectors[key]) for item, key in zip(items, keys, strict=True)
            ]
            check_agreement(self._destination.load(), samples)


def _stamp(item: Item) -> str:
    try:
        return stamp_of(os.stat(item.source or ""))  # noqa: PTH116 - pathlib costs more than the call
    except (OSError, ValueError):
        return ""
