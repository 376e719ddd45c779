"""Parquet files that hold the images or clips themselves, as the Hugging Face hub ships datasets."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, listing, quoted
from embedstore.media import sniff
from embedstore.readers.codes import names_by_code
from embedstore.readers.columns import COLUMN_OPTIONS, SYNONYMS, assign_columns
from embedstore.readers.names import key, split_named, storable
from embedstore.readers.options import ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.rows import RowReader, missing_id
from embedstore.readers.split_folders import SKIP
from embedstore.readers.tables import Batch, Table
from embedstore.readers.tables.formats import PARQUET_SIGNATURE
from embedstore.readers.tables.typed import open_parquet, parquet_table
from embedstore.readers.vector_files import VectorFile, vector_columns
from embedstore.spelling import option

_SHARD_NUMBER = re.compile(r"-\d+-of-\d+.*")
_README_PICTURES = 10  # a folder of shards may hold up to this many images that are not its data


def media_columns(path: Path) -> dict[str, Modality | None]:
    """The columns of encoded media, each with the kind that its first rows show."""
    import pyarrow as pa

    found = {}
    with open_parquet(path) as file:
        for field in file.schema_arrow:
            is_struct = pa.types.is_struct(field.type) and field.type.get_field_index("bytes") >= 0
            if is_struct or pa.types.is_binary(field.type) or pa.types.is_large_binary(field.type):
                first = [cell for batch in islice(file.iter_batches(16, columns=[field.name]), 1) for cell in batch[0]]
                modality = next(filter(None, (sniff(_bytes(cell.as_py()) or b"") for cell in first)), None)
                if modality or is_struct:
                    found[field.name] = modality
    return found


def _files(request: Request) -> list[Path]:
    if request.head.startswith(PARQUET_SIGNATURE):
        return [request.path]
    if request.options.layout or request.listing.counts().total() > _README_PICTURES:
        return []
    return [request.path / name for name in request.listing.others if name.endswith(".parquet")]


def _recognises(request: Request) -> bool:
    return any(map(media_columns, _files(request)[:1]))


def _read(request: Request) -> Source:
    source, options = request.path, request.options
    base = source if source.is_dir() else source.parent
    shards = [_open_shard(file, file.relative_to(base), options, request.listing.splits) for file in _files(request)]
    shards = [shard for shard in shards if shard.split != SKIP]
    subsets = sorted({shard.subset for shard in shards})
    if len(subsets) > 1:
        raise InputError(
            f"{source} holds several subsets: {listing(subsets)}. Ingest one of these folders, or if they are splits, "
            f"name them with {option('split_names')}."
        )
    unknown = sorted({shard.part for shard in shards if shard.split is None and not shard.has_split_column})
    is_split = any(shard.split or _SHARD_NUMBER.search(shard.name) for shard in shards)
    if unknown and is_split and not options.split and len({shard.split or shard.part for shard in shards}) > 1:
        raise InputError(
            f"{source} has the split {listing(unknown)}, which is not train, val or test. Say which it is, as in "
            f"{option('split_names', f'{unknown[0]}=train')}, or leave it out with {quoted(f'{unknown[0]}={SKIP}')}."
        )
    places: dict[str, str] = {}
    for shard in shards:
        shard.check(places)
    modality = options.modality or next((shard.modality for shard in shards if shard.modality), None)
    if not (places and modality):
        raise InputError(f"{source} holds no image or audio bytes. Export the dataset with its files embedded.")
    name = source.name if source.is_dir() else _SHARD_NUMBER.sub("", source.stem)
    items = (item for shard in shards for item in shard.items())
    return Source(storable(name), None, items, modality, len(places), "parquet")


@dataclass(frozen=True)
class _Shard:
    table: Table  # all but the media
    reader: RowReader
    media: str
    modality: Modality | None
    id_column: str | None
    name: str
    subset: str
    part: str  # the file's name without its number, which the hub takes as the split's name
    split: str | None
    has_split_column: bool

    def check(self, places: dict[str, str]) -> None:
        """`places` gathers where each id stands, across shards."""
        for batch in self.table.batches():
            self.reader.check(batch)
            for line, identifier in zip(batch.lines, self._ids(batch), strict=True):
                if not identifier:
                    raise missing_id(self.table, line)
                if identifier in places:
                    raise InputError(
                        f"The id {quoted(identifier)} is in {places[identifier]} and in {self.table.where(line)}. "
                        f"Name another column, or pass {option('id_column', '')} to number the rows."
                    )
                places[identifier] = self.table.where(line)
        self.reader.finish_checks()

    def items(self) -> Iterator[Item | Failure]:
        contents = self._contents()
        for batch in self.table.batches():
            rows = zip(batch.lines, self._ids(batch), self.reader.fields(batch), contents, strict=False)
            for line, identifier, (labels, split, group, metadata), data in rows:
                if labels is None:
                    continue
                if data:
                    yield Item(identifier, None, labels, split or self.split, group, metadata, data=data)
                else:
                    yield Failure(identifier, f"{self.table.where(line)} holds no bytes in {quoted(self.media)}.")

    def _ids(self, batch: Batch) -> list[str]:
        return batch.text(self.id_column) if self.id_column else [f"{self.name}/{line - 1}" for line in batch.lines]

    def _contents(self) -> Iterator[bytes | None]:
        with open_parquet(self.table.path) as file:
            for batch in file.iter_batches(32, columns=[self.media], use_threads=False):
                yield from map(_bytes, batch[0].to_pylist())


def _open_shard(path: Path, relative: Path, options: ReadOptions, by_card: dict[str, str]) -> _Shard:
    media = media_columns(path)
    wanted = [name for name, kind in media.items() if options.modality in (None, kind) or kind is None]
    wanted = [name for name in wanted if options.path_column in (None, name)]
    if len(wanted) != 1:
        raise InputError(
            f"Cannot tell which column of {path} holds the media, among {listing(media) or 'none'}. "
            f"Name one with {option('path_column')}."
        )
    class_names = _class_names(path)
    table = with_names(parquet_table(path, without=[*media, *vector_columns(path)]), class_names)
    options = replace(options, path_column="", label_separator=options.label_separator or "|")
    options = replace(options, label_column=options.label_column or typed_label(class_names))
    columns = assign_columns(table, options, needs_files=False)

    given = {} if columns.split else names_by_code(options.split_names, "split_names")
    part = re.sub(r"[-_.]?\d+$", "", _SHARD_NUMBER.sub("", relative.stem)) or relative.stem
    words = [part, *re.split(r"[-_.]", relative.stem), *reversed(relative.parent.parts)]
    words = [given[word] for word in words if word in given] or words
    split = SKIP if words[0] == SKIP else next(filter(None, map(split_named, words)), None)
    subset = "/".join(folder for folder in relative.parent.parts if not (split_named(folder) or folder in given))
    if relative.as_posix() in by_card:
        split, subset = by_card[relative.as_posix()], ""
    name = storable(relative.with_suffix("").as_posix())
    reader = RowReader(table, columns, replace(options, split_names=None) if given else options)
    return _Shard(
        table, reader, wanted[0], media[wanted[0]], columns.id, name, subset, part, split, bool(columns.split)
    )


def with_class_names(file: VectorFile) -> VectorFile:
    """Vectors in a Parquet file from the hub have numbered labels too."""
    return replace(file, table=file.table and with_names(file.table, _class_names(file.path)))


def _bytes(cell: Any) -> bytes | None:
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    return data if isinstance(data, bytes) else None


def typed_label(class_names: dict[str, list[str]]) -> list[str] | None:
    """The column of labels by the hub's own typing, which says more than a column's name."""
    usual = [name for name in class_names if key(name) in SYNONYMS["label"].split()] or list(class_names)
    return usual if len(usual) == 1 else None


def _class_names(path: Path) -> dict[str, list[str]]:
    with open_parquet(path) as file:
        return class_names_in(file.schema_arrow, path)


def class_names_in(schema: Any, path: Path) -> dict[str, list[str]]:
    """The hub stores labels as numbers, and their names in the schema's metadata."""
    described, columns = (schema.metadata or {}).get(b"huggingface", b"{}"), schema.names
    names = {}
    try:
        for column, feature in json.loads(described).get("info", {}).get("features", {}).items():
            inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if column in columns and isinstance(inner, dict) and inner.get("_type") == "ClassLabel":
                names[column] = [str(name) for name in inner["names"]]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The class names in {path} are damaged. Download it again.") from error
    return names


def with_names(table: Table, class_names: dict[str, list[str]]) -> Table:
    def named(value: Any, names: list[str], line: int) -> Any:
        if isinstance(value, list):
            return [named(entry, names, line) for entry in value]
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        if not isinstance(value, int):
            return value
        if value >= len(names):
            raise InputError(f"{table.where(line)} has the class {value}, but only {len(names):,} are named, from 0.")
        return names[value] if value >= 0 else None  # the hub hides a test split's labels as -1

    def batches() -> Iterator[Batch]:
        for batch in table.batches():
            for column, names in class_names.items():
                values = zip(batch.values[column], batch.lines, strict=True)
                batch.values[column] = [named(value, names, line) for value, line in values]
            yield batch

    return replace(table, batches=batches)


READER = Reader("parquet", _recognises, _read, COLUMN_OPTIONS, by_name=False)
