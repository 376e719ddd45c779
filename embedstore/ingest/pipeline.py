"""Read, hash, decode and embed what is still needed. Nothing here touches the store, so it can run anywhere."""

import contextvars
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NoReturn, TypeVar

import numpy as np

from embedstore import media
from embedstore.backbones.protocols import Backbone
from embedstore.core.records import Item
from embedstore.core.spaces import Modality
from embedstore.errors import LimitError, MediaError
from embedstore.storage.content import KeySet
from embedstore.storage.files import stamp_of

T = TypeVar("T")
_LONG_CLIP_SAMPLES = 2_000_000
_CLOCK_TICK_NS = 10_000_000


@dataclass(slots=True)
class Outcome:
    """What became of one item."""

    item: Item
    content_hash: str = ""  # empty where the file could not be read
    stamp: str = ""
    failure: str = ""
    lasting: bool = False  # the failure lies in the content, so a retry would fail too
    vector: np.ndarray | None = None
    thumbnail: bytes | None = None


@dataclass(frozen=True)
class Worker:
    """Does a batch from start to end.

    Several run at once, so one decodes while another waits for the backbone, which shares out the cores or the GPU.
    """

    modality: Modality
    backbone: Callable[[], Backbone]  # called only when something needs a vector
    wants_vector: Callable[[Outcome], bool] = lambda outcome: True
    wants_thumbnail: Callable[[Outcome], bool] = lambda outcome: False

    def __call__(self, items: list[Item]) -> list[Outcome]:
        outcomes = [Outcome(item) for item in items]
        waiting: list[tuple[Outcome, Any]] = []
        for outcome in outcomes:
            prepared, is_long = self._prepare(outcome)
            if prepared is not None:
                waiting.append((outcome, prepared))
            if waiting and (is_long or outcome is outcomes[-1]):  # a batch of long clips would fill the memory
                self._embed(waiting)
                waiting.clear()
            del prepared
        return outcomes

    def _embed(self, inputs: list[tuple[Outcome, Any]]) -> None:
        vectors = self.backbone().embed([prepared for _, prepared in inputs])
        for (outcome, _), vector in zip(inputs, vectors, strict=True):
            if np.isfinite(vector).all():
                outcome.vector = vector
            else:
                outcome.failure = "The backbone gave a vector that is not finite. Check its weights and precision."

    def _prepare(self, outcome: Outcome) -> tuple[Any | None, bool]:
        """The backbone's input if the item needs a vector, and whether that holds a long clip."""
        try:
            data = outcome.item.data if outcome.item.data is not None else _read(outcome)
            outcome.content_hash = media.content_hash(data)
            backbone = self.backbone() if self.wants_vector(outcome) else None
            wants_thumbnail = self.wants_thumbnail(outcome)
            if backbone is None and not wants_thumbnail:
                return None, False
            decoded = media.decode(data, self.modality, min_side=backbone.min_side if backbone else 224)
            outcome.thumbnail = media.thumbnail(decoded) if wants_thumbnail else None
            is_long = isinstance(decoded, media.Clip) and len(decoded.samples) > _LONG_CLIP_SAMPLES
            return backbone.prepare(decoded) if backbone else None, is_long
        except (MediaError, LimitError) as error:
            outcome.failure = str(error)
            outcome.lasting = bool(outcome.content_hash) and not _lacks_a_package(error)
            return None, False


def thumbnail_worker(modality: Modality, wants_thumbnail: Callable[[Outcome], bool]) -> Worker:
    """Reads, hashes and makes thumbnails, and embeds nothing."""

    def no_backbone() -> NoReturn:
        raise AssertionError("no item wants a vector")

    return Worker(modality, no_backbone, lambda outcome: False, wants_thumbnail)


def _read(outcome: Outcome) -> bytes:
    path = outcome.item.source
    if path is None:
        raise MediaError("The item has neither a file nor data.")
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib costs more than the call
    except (OSError, ValueError):
        return media.read_file(path)  # which names the cause
    if 0 <= time.time_ns() - status.st_ctime_ns < _CLOCK_TICK_NS:
        time.sleep(_CLOCK_TICK_NS / 1e9)  # a second write within this tick would leave the stamp unchanged
    outcome.stamp = stamp_of(status)
    return media.read_file(path)


def _lacks_a_package(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, ImportError) or _lacks_a_package(error.__cause__))


def batched(things: Iterable[T], size: int | Callable[[], int]) -> Iterator[list[T]]:
    """A function is asked anew for each batch's size."""
    iterator = iter(things)
    while batch := list(itertools.islice(iterator, size() if callable(size) else size)):
        yield batch


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(worker: Worker, batches: Iterable[list[Item]]) -> Iterator[Outcome]:
    """Outcomes in the order of the items, with a bounded number of batches in flight."""
    threads = min(usable_cores(), 16)
    pending: deque[Future[list[Outcome]]] = deque()
    pool = ThreadPoolExecutor(threads, "embedstore-ingest")
    try:
        for batch in batches:
            pending.append(pool.submit(contextvars.copy_context().run, worker, batch))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Needs:
    vectors: KeySet  # the keys that the store holds
    thumbnails: KeySet
    # For each id with an imported vector: the hash of its file, if it has one yet, and the vector's key.
    imports: dict[str, tuple[str | None, str]] = field(default_factory=dict)

    def lacks_vector(self, outcome: Outcome) -> bool:
        imported = outcome.item.id in self.imports and self.imports[outcome.item.id][0] in (None, outcome.content_hash)
        return not imported and outcome.content_hash not in self.vectors

    def lacks_thumbnail(self, outcome: Outcome) -> bool:
        return outcome.content_hash not in self.thumbnails

    def not_held(self, hashes: list[str]) -> set[str]:
        """Those without a vector or a thumbnail of their own. One look-up for all is far quicker than one for each."""
        return set(compress(hashes, ~(self.vectors.holds(hashes) & self.thumbnails.holds(hashes))))

    def awaits_file(self, item_id: str) -> bool:
        """Whether this id has only an imported vector so far."""
        return item_id in self.imports and self.imports[item_id][0] is None


def once(lacks: Callable[[Outcome], bool]) -> Callable[[Outcome], bool]:
    """Lets only the first thread that meets some content work on it."""
    claimed, guard = set[str](), threading.Lock()

    def claim(outcome: Outcome) -> bool:
        with guard:
            if outcome.content_hash in claimed or not lacks(outcome):
                return False
            claimed.add(outcome.content_hash)
            return True

    return claim
