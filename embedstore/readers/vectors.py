"""Vectors that were computed elsewhere, streamed so that memory does not grow with the file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

import numpy as np

from embedstore.core.records import Item, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, NotFoundError, quoted
from embedstore.feedback import note, progress, warn
from embedstore.media import modality_of
from embedstore.readers.archives import open_zip
from embedstore.readers.columns import Columns, assign_columns, naming_columns
from embedstore.readers.embedded import media_columns, with_class_names
from embedstore.readers.locate import FileFinder, absolute, existing_folder, relocate
from embedstore.readers.manifest import MANIFEST_OPTIONS, MANIFEST_SUFFIXES, dataset_name, open_manifest
from embedstore.readers.options import ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.rows import IdChecker, RowReader, missing_id
from embedstore.readers.tables import Batch, Table
from embedstore.readers.tables.formats import PARQUET_SIGNATURE, ZIP_SIGNATURE
from embedstore.readers.vector_files import (
    NPY_SIGNATURE,
    VectorFile,
    open_npy,
    open_npz,
    open_parquet_vectors,
    vector_columns,
)
from embedstore.spelling import option


def _recognises(request: Request) -> bool:
    path, options = request.path, request.options
    if request.head.startswith(PARQUET_SIGNATURE):
        return bool(options.vector_column or (not options.layout and vector_columns(path) and not media_columns(path)))
    if request.head.startswith(ZIP_SIGNATURE):
        with open_zip(path) as archive:
            return "[Content_Types].xml" not in archive.namelist()  # which marks a workbook
    return request.head.startswith(NPY_SIGNATURE)


def _open(request: Request) -> VectorFile:
    if request.head.startswith(PARQUET_SIGNATURE):
        return with_class_names(open_parquet_vectors(request.path, request.options.vector_column))
    if request.head.startswith(ZIP_SIGNATURE):
        return open_npz(request.path, request.options.vector_column)
    return open_npy(request.path)


def _read(request: Request) -> Source:
    """The whole file is checked before the first item is given, so that a bad row never leaves half an import."""
    file, options = _open(request), request.options
    if file.rows == 0:
        raise InputError(f"{file.path} holds no vectors. Export them again.")
    table = _row_table(file, options)
    if file.space:  # an export of a store, whose labels are exactly what they say
        options = replace(options, label_separator=options.label_separator or "|")
        if not options.manifest:  # it has no paths, whatever its metadata may look like
            options = replace(options, path_column=options.path_column or "")
    columns = assign_columns(table, options, needs_files=False)
    reader = RowReader(table, columns, options)
    rows = _Rows(table, columns, _finder(table, columns, options))
    rows.check(file, reader)
    if options.manifest and file.table:
        _check_order(file.table, table, columns)
    _check_numbers(file, rows)

    def items() -> Iterator[Item]:
        vectors = chain.from_iterable(np.ascontiguousarray(block, np.float32) for block in file.blocks())
        for batch, ids in rows.batches():
            # `vectors` comes last, so that zip takes none from it once the batch is used up.
            found = zip(ids, rows.sources(batch), reader.fields(batch), vectors, strict=False)
            for identifier, source, (labels, split, group, metadata), vector in found:
                if labels is not None:
                    yield Item(identifier, source, labels, split, group, metadata, None, None, vector)

    modality = file.space.modality if file.space else options.modality or rows.modality()
    root = rows.finder.root if rows.finder else None
    name, size = dataset_name(file.path), file.rows - reader.labels.left_out
    return Source(name, root, items(), modality, size, "vectors", ready_vectors=True, space=file.space)


class _Rows:
    """The ids and files of the vectors."""

    def __init__(self, table: Table, columns: Columns, finder: FileFinder | None) -> None:
        self.table, self.finder = table, finder
        self._id, self._file = columns.id, columns.path or columns.id

    def batches(self) -> Iterator[tuple[Batch, list[str]]]:
        """Without an id or a path, an item's id is its position, from 0."""
        done = 0
        for batch in self.table.batches():
            if self._id:
                yield batch, batch.text(self._id)
            elif self._file and self.finder:
                yield batch, [self.finder.tidy(name) for name in batch.text(self._file)]
            else:
                yield batch, list(map(str, range(done, done + len(batch.lines))))
            done += len(batch.lines)

    def numbered_ids(self) -> Iterator[tuple[int, str]]:
        return chain.from_iterable(zip(batch.lines, ids, strict=True) for batch, ids in self.batches())

    def sources(self, batch: Batch) -> list[str | None]:
        if self.finder is None or self._file is None:
            return [None] * len(batch.lines)
        return [self.finder.find(name) for name in batch.text(self._file)]

    def modality(self) -> Modality | None:
        names = [*filter(None, self.sources(self.table.sample))]
        names = names or (self.table.sample.text(self._file) if self._file else [])
        counts = Counter(filter(None, map(modality_of, names)))
        return counts.most_common(1)[0][0] if counts else None

    def check(self, file: VectorFile, reader: RowReader) -> None:
        checker, count, without_file = IdChecker(), 0, 0
        for batch, ids in self.batches():
            if "" in ids:
                raise missing_id(self.table, batch.lines[ids.index("")])
            reader.check(batch)
            checker.add(ids)
            count += len(ids)
            without_file += self.sources(batch).count(None)
        if count != file.rows:
            raise InputError(
                f"{file.path} has {file.rows:,} vectors, but {self.table.path} has {count:,} rows. "
                f"They are paired in order, so give one row for each vector, and check {option('header_line')}."
            )
        checker.require_unique(self.table, self.numbered_ids())
        reader.finish_checks()
        if self.finder and without_file:
            warn(
                f"The files of {without_file:,} of {count:,} vectors are not under {self.finder.root}, so those items "
                f"have no preview. If they are elsewhere, give their folder with {option('root')}."
            )


def _row_table(file: VectorFile, options: ReadOptions) -> Table:
    if options.manifest:
        return open_manifest(absolute(options.manifest), options)
    if file.table:
        return file.table
    for stem in (file.path.stem, "manifest"):
        beside = [file.path.with_name(stem + suffix) for suffix in MANIFEST_SUFFIXES]
        manifest = next((path for path in beside if path != file.path and path.is_file()), None)
        if manifest:
            note(f"Taking ids and labels from {manifest}, row for row.")
            return open_manifest(manifest, options)
    if not options.unlabelled:
        raise NotFoundError(
            f"{file.path} has no ids or labels. Give a table with one row for each vector with {option('manifest')}, "
            f"or pass {option('unlabelled', True)}."
        )
    return _blank_table(file.path, file.rows)


def _blank_table(path: Path, rows: int) -> Table:
    def batches() -> Iterator[Batch]:
        return (Batch(range(start + 1, min(start + 4096, rows) + 1), {}) for start in range(0, rows, 4096))

    return Table(path, (), batches, "row")


def _finder(table: Table, columns: Columns, options: ReadOptions) -> FileFinder | None:
    if not options.root:
        return FileFinder(table.path.parent) if columns.path else None
    finder, column = FileFinder(existing_folder(options.root)), columns.path or columns.id
    if column and not any(map(finder.find, table.sample.text(column))):  # only then are all the names held in memory
        relocate(finder, table.distinct(column))
    return finder


def _check_order(own: Table, manifest: Table, columns: Columns) -> None:
    """A manifest may rename vectors. If it has the file's own names in another order, pairing would mix them up."""

    def names(table: Table, column: str) -> Iterator[tuple[int, str]]:
        for batch in table.batches():
            yield from zip(batch.lines, (cell.replace("\\", "/") for cell in batch.text(column)), strict=True)

    for ours, theirs in product(naming_columns(own), filter(None, (columns.id, columns.path))):
        pairs = zip(names(own, ours), names(manifest, theirs), strict=True)
        unmatched = {name for (_, name), (_, given) in pairs if name != given}
        for line, given in names(manifest, theirs) if unmatched else ():
            if given in unmatched:
                raise InputError(
                    f"{manifest.where(line)} has {quoted(given)}, which {own.path.name} has in another row. "
                    "Rows are paired in order, so sort the manifest as the vectors are."
                )


def _check_numbers(file: VectorFile, rows: _Rows) -> None:
    done = 0
    with progress("Checking vectors", file.rows) as advance:
        for block in file.blocks():
            if file.space and block.shape[1] != file.space.dim:
                raise InputError(
                    f"The vectors in {file.path} are {block.shape[1]} wide, but its space is {file.space.dim} wide. "
                    "Export them again."
                )
            with np.errstate(over="ignore", invalid="ignore"):
                finite = np.isfinite(block.astype(np.float32, copy=False))
            if not finite.all():
                position = done + int(finite.all(axis=1).argmin())
                identifier = next(name for row, (_, name) in enumerate(rows.numbered_ids()) if row == position)
                raise InputError(
                    f"The vector of {quoted(identifier)} ({file.path.name}, row {position + 1}) is not finite: it "
                    "holds NaN or infinity. Compute it again, or leave the row out."
                )
            done += len(block)
            advance(len(block))


READER = Reader("vectors", _recognises, _read, (*MANIFEST_OPTIONS, "manifest", "vector_column"), by_name=False)
