"""What the Store and the client both do with the source that a caller names."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError, listing
from embedstore.readers.detect import read_source
from embedstore.readers.options import DEFAULT_OPTIONS, ReadOptions


def as_source(source: str | Path | Source, options: Mapping[str, Any]) -> Source:
    if not isinstance(source, Source):
        return read_source(source, ReadOptions(**options))
    if ReadOptions(**options) != DEFAULT_OPTIONS:
        raise InputError(f"A Source has been read already, so {listing(options)} cannot apply. Give its path instead.")
    return source


def absolute_items(source: Source) -> Iterator[Item | Failure]:
    root = os.path.abspath(source.root or ".")  # noqa: PTH100 - keeps links
    for one in source.items:
        if isinstance(one, Item) and one.source is not None and not os.path.isabs(one.source):  # noqa: PTH117
            path = f"{root}{os.sep}{one.source}"
            # Spelled out, because `dataclasses.replace` costs more than the file's `stat`.
            one = Item(
                one.id, path, one.labels, one.split, one.group, one.metadata, one.content_hash, one.data, one.vector
            )
        yield one
