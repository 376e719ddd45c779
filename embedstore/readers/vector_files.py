"""Open .npz, .npy and Parquet files of ready vectors, block by block. `numpy.load` would hold a whole array."""

import json
import math
import shutil
import tempfile
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from embedstore import limits
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, InputError, LimitError, listing, quoted
from embedstore.feedback import note
from embedstore.readers.archives import ZIP_ERRORS, open_zip
from embedstore.readers.columns import KNOWN_NAMES
from embedstore.readers.names import key
from embedstore.readers.tables import Batch, Table
from embedstore.readers.tables.table import batch_rows
from embedstore.readers.tables.typed import open_parquet, parquet_table
from embedstore.spelling import option

NPY_SIGNATURE = b"\x93NUMPY"
_VECTOR_NAMES = ("vectors", "vector", "embeddings", "embedding", "features", "feature", "emb", "x")
_LONG_LIST = 16
_BLOCK_BYTES = 8 * 2**20


@dataclass(frozen=True)
class StoredArray:
    path: Path
    member: str | None  # within an .npz
    shape: tuple[int, ...]
    dtype: np.dtype
    by_column: bool  # Fortran order, as arrays taken from a data frame often have

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def blocks(self, rows: int) -> Iterator[np.ndarray]:
        """Up to `rows` rows at a time. An array with no dimensions comes as one row."""
        if self.dtype.hasobject:
            raise InputError(
                f"{(self.member or 'The array').removesuffix('.npy')!r} in {self.path} holds pickled objects, and "
                "loading those could run code. Save text as array.astype(str) and vectors with numpy.stack."
            )
        length = self.shape[0] if self.shape else 1
        with _open(self.path, self.member) as file:
            _read_header(file)
            if self.by_column and len(self.shape) == 2:
                yield from self._transposed_blocks(file, rows)
                return
            for start in range(0, length, rows):
                count = min(rows, length - start)
                yield np.frombuffer(file.read(count * self.row_bytes), self.dtype).reshape(count, *self.shape[1:])

    def _transposed_blocks(self, file: IO[bytes], rows: int) -> Iterator[np.ndarray]:
        length, width = self.shape
        with tempfile.TemporaryFile() as spool:
            if self.member:  # seeking backwards in a zip member starts it over
                shutil.copyfileobj(file, spool)
                spool.seek(0)
                file = spool
            origin, size = file.tell(), self.dtype.itemsize
            for start in range(0, length, rows):
                block = np.empty((width, min(rows, length - start)), self.dtype)
                for position, column in enumerate(block):
                    file.seek(origin + (position * length + start) * size)
                    column[:] = np.frombuffer(file.read(column.nbytes), self.dtype).reshape(column.shape)
                yield block.T


def npy_array(path: Path) -> StoredArray:
    return _describe(path, None, path.stat().st_size)


def npz_arrays(path: Path) -> dict[str, StoredArray]:
    with open_zip(path) as archive:
        members = archive.infolist()
    if not members or not all(member.filename.endswith(".npy") for member in members):
        raise InputError(f"{path} is an archive, but neither .npz nor .xlsx. Unpack it, or save it as one of these.")
    return {
        member.filename.removesuffix(".npy"): _describe(path, member.filename, member.file_size) for member in members
    }


def _describe(path: Path, member: str | None, size: int) -> StoredArray:
    with _open(path, member) as file:
        shape, by_column, dtype = _read_header(file)
        if min(shape, default=0) < 0 or (not dtype.hasobject and math.prod(shape) * dtype.itemsize > size):
            raise EOFError
    return StoredArray(path, member, shape, dtype, by_column)


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    major, _ = np.lib.format.read_magic(file)
    return (np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0)(file)


@contextmanager
def _open(path: Path, member: str | None) -> Iterator[IO[bytes]]:
    try:
        if member is None:
            with path.open("rb") as file:
                yield file
        else:
            with open_zip(path) as archive, archive.open(member) as packed:
                yield packed
    except EmbedstoreError:
        raise
    except (*ZIP_ERRORS, ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"{path} is damaged or cut short. Export or download it again.") from error


@dataclass(frozen=True)
class VectorFile:
    path: Path
    rows: int
    blocks: Callable[[], Iterator[np.ndarray]]  # of whole rows, in the file's own number type
    table: Table | None  # what the file says about each row
    space: Space | None = None


def open_npy(path: Path) -> VectorFile:
    array = npy_array(path)
    return VectorFile(path, *_matrix(array), table=None)


def open_npz(path: Path, vector_name: str | None) -> VectorFile:
    arrays = npz_arrays(path)
    space = None
    if "space" in arrays and arrays["space"].shape == ():
        space = _space(path, next(arrays.pop("space").blocks(1)).item())
    matrices = [name for name, array in arrays.items() if len(array.shape) == 2 and array.dtype.kind == "f"]
    rows, blocks = _matrix(arrays.pop(_vector_name(path, vector_name, list(arrays), matrices)))

    columns = {}
    for name, array in arrays.items():
        fits = array.shape in ((rows,), (rows, 1)) and array.dtype.kind in "biufSUO" and array.dtype.itemsize > 0
        if key(name) in KNOWN_NAMES - {"classes", "categories"} and not fits:
            raise InputError(
                f"{quoted(name)} in {path} has the shape {array.shape}, but there are {rows:,} vectors. "
                "Give one value for each, with several labels joined by |."
            )
        if fits and (key(name) in KNOWN_NAMES or not array.dtype.hasobject):
            columns[name] = array
    unused = [name for name in arrays if name not in columns]
    if unused:
        note(f"{path.name}: passed over {listing(unused)}, for not holding one plain value for each vector.")
    return VectorFile(path, rows, blocks, _array_table(path, columns) if columns else None, space)


def vector_columns(path: Path) -> list[str]:
    """The lists of numbers in a Parquet file that are named like vectors, or are too long to be anything else."""
    import pyarrow as pa

    with open_parquet(path) as file:

        def is_long(name: str) -> bool:
            first = (batch[0][0].as_py() for batch in islice(file.iter_batches(1, columns=[name]), 1))
            return len(next(first, None) or ()) >= _LONG_LIST

        return [
            name
            for name, number in _number_lists(file.schema_arrow).items()
            if key(name) in _VECTOR_NAMES or (pa.types.is_floating(number) and is_long(name))
        ]


def _number_lists(schema: Any) -> dict[str, Any]:
    """The number type of each column that holds lists of numbers."""
    import pyarrow as pa

    lists = [field for field in schema if pa.types.is_nested(field.type) and hasattr(field.type, "value_type")]
    types = {field.name: field.type.value_type for field in lists}
    return {name: inner for name, inner in types.items() if pa.types.is_floating(inner) or pa.types.is_integer(inner)}


def open_parquet_vectors(path: Path, vector_name: str | None) -> VectorFile:
    with open_parquet(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    likely = vector_columns(path)
    name = _vector_name(path, vector_name, list(_number_lists(schema)), likely)
    described = (schema.metadata or {}).get(b"embedstore.space")
    table = parquet_table(path, without=[name, *likely])

    def blocks() -> Iterator[np.ndarray]:
        done, width = 0, None
        with open_parquet(path) as file:
            for batch in file.iter_batches(1024, columns=[name], use_threads=False):
                lengths = batch[name].value_lengths().fill_null(0).to_numpy()
                width = width or _checked_width(path, int(lengths[0]))
                odd = np.flatnonzero(lengths != width)
                if len(odd):
                    raise InputError(
                        f"{table.where(done + int(odd[0]) + 1)} has a vector of {lengths[odd[0]]} numbers, but the "
                        f"first has {width}. Export vectors of one backbone only, and leave out empty rows."
                    )
                yield batch[name].flatten().to_numpy(zero_copy_only=False).reshape(-1, width)
                done += batch.num_rows

    return VectorFile(path, rows, blocks, table if table.columns else None, described and _space(path, described))


def _vector_name(path: Path, given: str | None, names: list[str], likely: list[str]) -> str:
    if given is not None:
        found = [name for name in names if name == given]
    else:
        found = [name for name in names if key(name) in _VECTOR_NAMES] or likely
    if len(found) == 1:
        return found[0]
    problem = f"has no vectors named {quoted(given)}" if given else "does not show where its vectors are"
    choices = f" It holds {listing(names)}." if names else ""
    raise InputError(f"{path} {problem}.{choices} Save them as 'vectors', or name them with {option('vector_column')}.")


def _matrix(array: StoredArray) -> tuple[int, Callable[[], Iterator[np.ndarray]]]:
    if array.dtype.hasobject:
        next(array.blocks(1))  # raises, with the remedy
    if len(array.shape) != 2 or array.dtype.kind not in "fiu":
        raise InputError(
            f"The vectors in {array.path} have the shape {array.shape} and the type {array.dtype}. "
            "Save numbers, with one row for each item."
        )
    _checked_width(array.path, array.shape[1])
    return array.shape[0], lambda: array.blocks(max(1, _BLOCK_BYTES // array.row_bytes))


def _checked_width(path: Path, width: int) -> int:
    if width == 0:
        raise InputError(f"The first vector in {path} is empty. Export the vectors again.")
    if width > limits.MAX_VECTOR_WIDTH:
        raise LimitError(
            f"The vectors in {path} have {width:,} numbers each, and the limit is {limits.MAX_VECTOR_WIDTH:,}. "
            "Check that each row is one item."
        )
    return width


def _array_table(path: Path, arrays: dict[str, StoredArray]) -> Table:
    rows = max(1, min(batch_rows(len(arrays)), _BLOCK_BYTES // sum(array.row_bytes for array in arrays.values())))

    def batches() -> Iterator[Batch]:
        done = 0
        for blocks in zip(*(array.blocks(rows) for array in arrays.values()), strict=True):
            lines = range(done + 1, done + 1 + len(blocks[0]))
            yield Batch(lines, {name: _values(path, block.ravel()) for name, block in zip(arrays, blocks, strict=True)})
            done += len(lines)

    return Table(path, tuple(arrays), batches, "row")


def _values(path: Path, block: np.ndarray) -> list[Any]:
    if block.dtype.kind == "S":
        return [value.decode(errors="backslashreplace") for value in block.tolist()]
    if block.dtype.kind == "U":
        points = block.view(f"{block.dtype.byteorder}u4")
        if points.max() >= 0xD800 and ((points > 0x10FFFF) | (points >> 11 == 0xD800 >> 11)).any():
            raise InputError(f"{path} holds text that is not valid Unicode. Export it again.")
    return block.tolist()


def _space(path: Path, described: Any) -> Space:
    try:
        space = Space.from_dict(json.loads(described))
        if not (isinstance(space.spec.name, str) and space.modality in ("image", "audio")):
            raise ValueError(space)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"The description of the space in {path} is damaged. Export it again.") from error
    return space
