"""Tables as the solvers read them: blocks × columns × rows, so that every loop over rows is vectorised."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

BLOCK_ROWS = (256, 512)  # the fewest and the most
CACHED_VALUES = 2**17  # logits that are worked on together, so that they stay in a core's own cache
_TILE_VALUES = 2**13  # transposing a whole block at once would miss the cache on every value
_LINE = 16  # values in a cache line
_FEWEST_SHARED_PARTS = 8  # below this, starting threads costs more than they save


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An array that starts on a cache line, which speeds the compiled loops up by a third."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class Layout:
    """How `rows` rows are cut into blocks, and the blocks into parts that one thread takes at a time."""

    def __init__(self, rows: int, classes: int, dtype: np.dtype) -> None:
        self.rows, self.dtype = rows, dtype
        self.count = -(-rows // int(np.clip(CACHED_VALUES // classes, *BLOCK_ROWS)))
        self.length = -(-rows // (self.count * _LINE)) * _LINE
        self.count = -(-rows // self.length)
        step = max(1, CACHED_VALUES // (classes * self.length))
        self.parts = [slice(first, first + step) for first in range(0, self.count, step)]
        step = max(1, CACHED_VALUES // rows)
        self._class_ranges = [slice(first, first + step) for first in range(0, classes, step)]

    def blocks(
        self, table: np.ndarray, chosen: np.ndarray | None = None, origin: np.ndarray | None = None, spare: int = 0
    ) -> np.ndarray:
        """`table[chosen] - origin`, with `spare` more columns, padded with zeros."""
        width = table.shape[1]
        blocks = aligned_empty((self.count, width + spare, self.length), self.dtype)
        step = _LINE * max(1, _TILE_VALUES // (_LINE * max(width, 1)))

        @np.errstate(over="ignore", invalid="ignore")  # the caller checks the result
        def fill(part: slice) -> None:
            for index, block in enumerate(blocks[part], part.start):
                start = index * self.length
                filled = min(self.length, self.rows - start)
                block[:, filled:] = block[width:] = 0
                for first in range(0, filled, step):
                    last = min(first + step, filled)
                    span = slice(start + first, start + last)
                    tile = table[span] if chosen is None else table[chosen[span]]
                    block[:width, first:last] = (tile if origin is None else tile - origin).T

        list(self.map(fill))
        return blocks

    def map(self, work: Callable[[slice], T]) -> Iterator[T]:
        """`work` on each part of the blocks. The results come in order, however many threads share the work."""
        return _shared(work, self.parts)

    def map_classes(self, work: Callable[[slice], T]) -> Iterator[T]:
        """`work` on each of some ranges of classes."""
        return _shared(work, self._class_ranges)


def _shared(work: Callable[[slice], T], parts: list[slice]) -> Iterator[T]:
    threads = _threads() if len(parts) >= _FEWEST_SHARED_PARTS else 1
    if threads == 1:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, parts)


def _threads() -> int:
    """As many as BLAS may use, so that one setting limits both."""
    return max((library["num_threads"] for library in _blas().info()), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
