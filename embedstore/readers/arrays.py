"""Read .npy and .npz block by block. `numpy.load` would hold a whole array in memory, and can unpickle."""

import math
import shutil
import tempfile
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from embedstore.errors import EmbedstoreError, InputError
from embedstore.readers.archives import ZIP_ERRORS, open_zip

NPY_SIGNATURE = b"\x93NUMPY"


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
