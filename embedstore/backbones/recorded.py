"""A model that has already been run, on inputs that only its user's data can make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from embedstore.core.records import Head
from embedstore.core.spaces import Space
from embedstore.errors import BackboneError


@dataclass
class Recorded:
    """The `Backbone` to ingest such vectors with. It brings their head, and embeds nothing."""

    space: Space
    head: Head | None
    batch_size: int = 1
    min_side: int | None = None

    def prepare(self, media: Any) -> NoReturn:
        self.embed([])

    def embed(self, prepared: Sequence[Any]) -> NoReturn:
        raise BackboneError(
            f"{self.space.name} was run on the tensors of a Dataset, so the store cannot run it on a file. "
            "To do that, ingest with `embedstore.backbones.from_module`."
        )
