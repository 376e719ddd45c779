"""Work out what an object is, and hand it to its reader."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, MediaError, listing, quoted
from embedstore.feedback import warn
from embedstore.readers.codes import names_by_code
from embedstore.readers.names import split_named, storable
from embedstore.readers.objects import frames
from embedstore.readers.objects.contents import is_array
from embedstore.readers.objects.datasets import Pairs, read_dataset
from embedstore.readers.objects.examples import Example, Part
from embedstore.readers.options import ReadOptions

TAKEN = (
    "a torch Dataset or DataLoader, a Hugging Face dataset, a pandas or Polars DataFrame, an Arrow table, a tuple of "
    "inputs and labels, a list of such pairs, the path of a folder or manifest, or a dict of these by split"
)


class PathReader(Protocol):
    def __call__(self, source: str | Path, options: ReadOptions) -> Source: ...


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """Data in memory, as `read_objects` found it. Its examples can be read any number of times."""

    parts: Mapping[str, Part]  # by split, or under "" where none was given

    def __repr__(self) -> str:
        return f"<Objects: {self.size:,} of {self.modality}>"

    @property
    def name(self) -> str:
        names = {part.name for part in self.parts.values() if not split_named(part.name)}
        return storable(names.pop()) if len(names) == 1 else "data"

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts.values())

    @property
    def modality(self) -> Modality:
        return next(iter(self.parts.values())).modality

    @property
    def classes(self) -> Sequence[str] | None:
        """The data's own names for its numbered labels. A small split may lack some, so the longest list counts."""
        return max((part.classes or () for part in self.parts.values()), key=len) or None

    def examples(self) -> Iterator[Example]:
        """Those of every part, with distinct ids."""
        return (example for _, example in self.by_part())

    def by_part(self) -> Iterator[tuple[str, Example]]:
        """The same, each with the key of its part."""
        taken = set[str]()
        for split, part in self.parts.items():
            for example in part.examples():
                id = storable(f"{split}/{example.item.id.lstrip('/')}" if split else example.item.id)
                id = f"{id}#{example.row}" if id in taken else id
                taken.add(id)
                yield split, replace(example, item=replace(example.item, id=id, split=split or example.item.split))

    def source(self) -> Source:
        """For `Store.ingest`."""
        return Source(self.name, None, map(_item, self.examples()), self.modality, self.size, "objects")


def _item(example: Example) -> Item | Failure:
    try:
        return example.with_media()
    except MediaError as error:
        return Failure(example.item.id, str(error))


def read_parts(
    data: Any, options: ReadOptions, classes: Sequence[str] | None, rate: int | None, read_path: PathReader
) -> Objects:
    if not isinstance(data, Mapping):
        return Objects({options.split or "": _read(data, options, classes, rate, read_path)})
    splits = {name: options.split or split_named(str(name)) for name in data}
    if not data or None in splits.values() or len(set(splits.values())) < len(splits):
        raise InputError(
            f"A dict gives one object for each split, under train, val and test. This one has "
            f"{listing(map(str, data)) or 'no key'}. If these are columns, make a DataFrame of them."
        )
    parts = {str(splits[name]): _read(one, options, classes, rate, read_path) for name, one in data.items()}
    if len({part.modality for part in parts.values()}) > 1:
        raise InputError("Some splits hold pictures and others sounds. Give one kind.")
    return Objects(parts)


def _read(
    data: Any, options: ReadOptions, classes: Sequence[str] | None, rate: int | None, read_path: PathReader
) -> Part:
    if isinstance(data, str | os.PathLike):
        return _of_files(read_path(os.fspath(data), options))
    is_plain = not frames.is_hub_dataset(data) or (data.format["type"] is None and frames.holds_media(data))
    if frames.is_frame(data) and (is_plain or _names_files(data)):
        return frames.read_frame(data, options, classes, rate)
    if options.label_names:
        names = names_by_code(options.label_names, "label_names")
        last = max((int(code) for code in names if code.isdecimal()), default=-1)
        classes = [names.get(str(code), str(code)) for code in range(last + 1)]
    if isinstance(data, tuple) and len(data) == 2 and all(map(_is_column, data)):
        data = Pairs.of(*data)
    if isinstance(data, bytes | Mapping) or not (isinstance(data, Iterable) or _is_column(data)):
        raise InputError(f"Cannot read data from {quoted(type(data).__name__)}. Give {TAKEN}.")
    return read_dataset(data, options, classes, rate)


def _is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and hasattr(value, "__getitem__") and (not is_array(value) or len(value.shape) > 0)


def _names_files(dataset: Any) -> bool:
    """A Hugging Face dataset with no format and no arrays is a manifest."""
    nested = any(hasattr(feature, "feature") or hasattr(feature, "shape") for feature in dataset.features.values())
    return dataset.format["type"] is None and not nested


def _of_files(source: Source) -> Part:
    if source.ready_vectors:
        raise InputError(f"{source.name!r} holds vectors, on which no model can be run. Give the files themselves.")
    entries = list(source.items)
    items = [one for one in entries if isinstance(one, Item)]
    if failed := [one for one in entries if isinstance(one, Failure)]:
        warn(f"Leaving out {len(failed):,} of {len(entries):,} items, such as {failed[0].id}: {failed[0].reason}")

    def content(item: Item) -> bytes | Path:
        return item.data or Path(source.root or ".", item.source or "").absolute()

    def examples() -> Iterator[Example]:
        for row, item in enumerate(items):
            yield Example(replace(item, source=None, data=None), row, partial(content, item))

    return Part(source.name, range(len(items)), source.modality or "image", examples, in_files=source.root is not None)
