"""What the store asks of a backbone. Importing this loads no model library."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np

from embedstore.records import Head
from embedstore.spaces import Space


@runtime_checkable
class Backbone(Protocol):
    """A space and a way to embed media into it."""

    space: Space
    head: Head | None
    batch_size: int  # what `embed` runs fastest on
    min_side: int | None  # a large image may be decoded smaller, down to this short side

    def prepare(self, media: Any) -> Any:
        """One RGB `PIL.Image` or audio `Clip` as the model's input. Runs in worker threads."""

    def embed(self, prepared: Sequence[Any]) -> np.ndarray:
        """A float32 row for each prepared input, whatever else is in the batch."""


@runtime_checkable
class TextEncoder(Protocol):
    """A backbone that also embeds text into its space."""

    def embed_text(self, texts: Sequence[str]) -> np.ndarray:
        """A float32 row for each text, not normalised."""
