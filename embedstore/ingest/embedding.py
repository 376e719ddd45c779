"""Takes in images or clips, and embeds only the content that the space does not hold yet."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator

from embedstore.backbones.protocols import Backbone
from embedstore.feedback import Advance
from embedstore.ingest.intake import Intake
from embedstore.ingest.pipeline import Outcome, Worker, batched, in_threads
from embedstore.loading import SAMPLE_SIZE, check_agreement
from embedstore.media import read_file
from embedstore.records import Failure, Item
from embedstore.spaces import Modality
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.files import stamp_of
from embedstore.storage.tables import Tables


class Claims:
    """Lets the first worker that meets new content have it."""

    def __init__(self, held: set[str]) -> None:
        self.held, self._claimed, self._guard = held, set[str](), threading.Lock()

    def __call__(self, outcome: Outcome) -> bool:
        with self._guard:
            if outcome.content_hash in self.held or outcome.content_hash in self._claimed:
                return False
            self._claimed.add(outcome.content_hash)
            return True


class MediaIngest:
    def __init__(
        self, tables: Tables, dataset: str, record: SpaceRecord | None, modality: Modality, load: Callable[[], Backbone]
    ) -> None:
        self._tables, self._record, self._modality, self._load = tables, record, modality, load
        self._vectors = Claims(tables.vectors(record.table).keys() if record else set())
        self._thumbnails = Claims(tables.thumbnails.keys())
        self._imports = self._imported_items(dataset)
        self._batch_size = 4  # until the backbone is loaded and says better

    def _imported_items(self, dataset: str) -> dict[str, tuple[str | None, str]]:
        """For each id with an imported vector: the hash of its file, if it has one yet, and the vector's key."""
        if self._record is None or dataset not in self._tables.catalog.read().datasets:
            return {}
        items = self._tables.dataset(dataset)[1]
        keys = items.imported_keys(self._record.table)
        rows = items.rows.select(["id", "content_hash", "has_media"]).append_column("key", keys).drop_null()
        return {
            row["id"]: (row["content_hash"] if row["has_media"] else None, row["key"])
            for row in rows.to_pylist()
            if row["key"] in self._vectors.held
        }

    def _has_import(self, item_id: str, content_hash: str) -> bool:
        return item_id in self._imports and self._imports[item_id][0] in (None, content_hash)

    def _backbone(self) -> Backbone:
        backbone = self._load()
        self._batch_size = backbone.batch_size
        return backbone

    def _wants_vector(self, outcome: Outcome) -> bool:
        return not self._has_import(outcome.item.id, outcome.content_hash) and self._vectors(outcome)

    def run(self, items: Iterable[Item | Failure], intake: Intake, advance: Advance, retry_failed: bool) -> None:
        worker = Worker(self._modality, self._backbone, self._wants_vector, self._thumbnails)
        batches = batched(self._changed(items, intake, advance, retry_failed), lambda: self._batch_size)
        newly_attached: list[Item] = []
        for outcome in in_threads(worker, batches):
            if self._imports.get(outcome.item.id, ("",))[0] is None and not outcome.failure:
                newly_attached += [outcome.item][: SAMPLE_SIZE - len(newly_attached)]
            intake.add(outcome)
            advance(1)
        self._check_imports(newly_attached)

    def _changed(
        self, items: Iterable[Item | Failure], intake: Intake, advance: Advance, retry_failed: bool
    ) -> Iterator[Item]:
        """Settle the files that are as they were last time, and pass on the others."""
        remembered = intake.memory.read()
        for item in items:
            if isinstance(item, Failure):
                intake.fail(item)
            elif (seen := remembered.get(item.id)) is None or seen.stamp != _stamp(item):
                yield item
                continue
            elif seen.failure and not retry_failed:
                intake.add(Outcome(item, seen.content_hash, failure=seen.failure))
            elif self._is_complete(item.id, seen.content_hash):
                intake.add_row(item, seen.content_hash, True)
            else:
                yield item
                continue
            advance(1)

    def _is_complete(self, item_id: str, content_hash: str) -> bool:
        imported = self._imports.get(item_id, ("",))[0] == content_hash
        return (imported or content_hash in self._vectors.held) and content_hash in self._thumbnails.held

    def _check_imports(self, items: list[Item]) -> None:
        """Files that join imported vectors by id must be what those vectors were made from."""
        if items and self._record:
            keys = [self._imports[item.id][1] for item in items]
            vectors = self._tables.vectors(self._record.table).get(keys)
            datas = [item.data or read_file(item.source or "") for item in items]
            check_agreement(self._load(), [(data, vectors[key]) for data, key in zip(datas, keys, strict=True)])


def _stamp(item: Item) -> str:
    try:
        return stamp_of(os.stat(item.source or ""))  # noqa: PTH116 - pathlib costs more than the call
    except (OSError, ValueError):
        return ""
