"""Sends local files to a server, in parts that stay within its limits."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from rich.filesize import decimal

from embedstore import media
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.core.records import Embeddings, Failure, Item, Source, unstored_embeddings
from embedstore.core.results import IngestResult
from embedstore.core.spaces import Space
from embedstore.errors import InputError, LimitError, MediaError
from embedstore.feedback import Advance, Reporter, kind_of, note, reporting_to, track, warn
from embedstore.ingest.publishing import ABSENT
from embedstore.readers.detect import absolute_items

_FIELD_BYTES = 2**20  # the most that the server's form parser takes in a field that is not a file
_PART_BYTES = 1024  # the boundary and headers around each file
_NAME_CHARACTERS = 100


def _files(items: list[Item]) -> list[tuple[str, tuple[str, bytes]]]:
    """The name serves only for the server's messages."""
    return [("files", (item.id[-_NAME_CHARACTERS:], item.data or b"")) for item in items]


def embed(connection: Connection, source: Source, space: Space) -> tuple[Embeddings, list[Failure]]:
    if source.ready_vectors:
        raise ServedStoreError("Reading a file of ready vectors")
    if source.modality not in (None, space.modality):
        raise InputError(f"{source.name!r} holds {source.modality}, but {space.name} embeds {space.modality}.")
    failed: list[Failure] = []
    done: list[Item] = []
    for part in _parts(connection, source, connection.limit("embed_files"), failed):
        files = _files(part)
        answer = connection.json(connection.send("POST", "/embed", {"backbone": space}, files=files))
        for item, found in zip(part, answer["files"], strict=True):
            if found["failure"]:
                failed.append(Failure(item.id, found["failure"]))
            else:
                done.append(
                    replace(item, data=None, vector=np.array(found["vector"]), content_hash=found["content_hash"])
                )
    return unstored_embeddings(done, space, source.name), failed


class _Parts(Reporter):
    """Keeps the latest message of each kind, since every part of an upload would repeat it with other figures."""

    def __init__(self) -> None:
        self.number = 0
        self._notes: list[str] = []
        self._warnings: dict[str, tuple[str, list[int]]] = {}

    def begin(self) -> Self:
        self.number += 1
        self._notes.clear()  # they are about the dataset so far
        return self

    def note(self, message: str) -> None:
        if kind_of(message) != ABSENT:  # it would count the earlier parts as missing from the source
            self._notes.append(message)

    def warn(self, message: str) -> None:
        kind = kind_of(message) or message
        self._warnings[kind] = message, [*self._warnings.get(kind, ("", []))[1], self.number]

    def report(self) -> None:
        for message in self._notes:
            note(message)
        for message, parts in self._warnings.values():
            others = f", and likewise {len(parts) - 1} more" if len(parts) > 1 else ""
            origin = f"Part {parts[-1]} of the upload's {self.number}{others}: " if self.number > 1 else ""
            warn(origin + message, kind=kind_of(message))

    @contextmanager
    def progress(self, description: str, total: int | None) -> Iterator[Advance]:
        yield lambda steps: None  # the upload has its own bar


def ingest(connection: Connection, source: Source, query: dict[str, Any]) -> IngestResult:
    """Each part is a job of its own, so an interrupted upload keeps the parts that were done."""
    if source.ready_vectors:
        raise ServedStoreError("Importing ready vectors")
    failed: list[Failure] = []
    results, messages = [], _Parts()
    for part in _parts(connection, source, connection.limit("upload_files"), failed):
        if query["strict"] and failed:
            break
        form = {"files": _files(part), "data": {"items": _described(part)}}
        with reporting_to(messages.begin()):
            results.append(connection.result_of(connection.json(connection.send("POST", "/ingest", query, **form))))
    if failed and (query["strict"] or not results):
        raise InputError(f"The upload stopped at {failed[0].id!r}: {failed[0].reason}")
    if not results:
        raise InputError(f"{source.name!r} has no item that can be read. Check the path.")
    messages.report()
    failed += [Failure(**failure) for result in results for failure in result["failed"]]
    totals = {key: sum(result[key] for result in results) for key in ("embedded", "reused", "removed")}
    absent = max(results[-1]["items"] - totals["embedded"] - totals["reused"], 0)
    return IngestResult(**results[-1] | totals | {"absent": absent, "failed": sorted(failed, key=lambda one: one.id)})


def derive(connection: Connection, query: dict[str, Any], items: list[Item]) -> None:
    connection.send("POST", "/derive", query, files={"items": ("items.json", _described(items).encode())})


def _described(items: list[Item]) -> str:
    fields = ("id", "labels", "split", "group")
    described = [{key: getattr(item, key) for key in fields} | {"metadata": dict(item.metadata)} for item in items]
    return json.dumps(described, default=str)


def _parts(connection: Connection, source: Source, most_files: int, failed: list[Failure]) -> Iterator[list[Item]]:
    """Items with their bytes. Those that cannot be sent are added to `failed`."""
    room = connection.limit("upload_bytes") - _PART_BYTES
    part: list[Item] = []
    size = text = 0
    for entry in track(absolute_items(source), f"Uploading {source.name}", source.size):
        item = entry if isinstance(entry, Failure) else _with_data(entry, source, room)
        if isinstance(item, Failure):
            failed.append(item)
            continue
        own_text = len(_described([item]))
        own_size = len(item.data or b"") + own_text + _PART_BYTES
        if part and (len(part) == most_files or size + own_size > room or text + own_text > _FIELD_BYTES):
            yield part
            part, size, text = [], 0, 0
        part.append(item)
        size, text = size + own_size, text + own_text
    if part:
        yield part


def _with_data(item: Item, source: Source, room: int) -> Item | Failure:
    try:
        data = media.read_file(item.source or "") if item.data is None else item.data
        if len(data) + _PART_BYTES > room:
            raise LimitError(
                f"The file has {decimal(len(data))}, which is past the server's limit. Shrink or split it."
            )
        modality = source.modality or media.sniff(data) or "image"
        if media.sniff(data) != modality:
            media.decode(data, modality)  # raises, with the reason
    except (MediaError, LimitError) as error:
        return Failure(item.id, str(error))
    return replace(item, data=data)
