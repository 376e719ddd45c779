"""Stored items' thumbnails, and the small grids of colour by which a copy of a picture is known."""

import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from embedstore import StoreLike

SAME_PICTURE = 0.2  # no cell of two copies differs by more, in standard deviations of the picture
_SIDE = 16
_BATCH = 2000


def thumbnails(store: "StoreLike", dataset: str, ids: Sequence[str]) -> Iterator[Image.Image | None]:
    for start in range(0, len(ids), _BATCH):
        batch = store.thumbnails(ids[start : start + _BATCH], dataset)
        yield from (Image.open(io.BytesIO(jpeg)) if jpeg else None for jpeg in batch)


def grid(thumbnail: Image.Image | None) -> np.ndarray:
    """Cells × colours, which resizing and recompression leave alone. A blank one, for None, has no copies."""
    if thumbnail is None:
        return np.zeros((_SIDE**2, 3), np.uint8)
    thumbnail.draft("RGB", (4 * _SIDE, 4 * _SIDE))
    return np.asarray(thumbnail.convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)).reshape(-1, 3)
