"""What the store asks of a backbone. Importing this loads no model library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from embedstore.core.records import Head
from embedstore.core.spaces import Space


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


@dataclass(frozen=True, eq=False)
class View:
    """What a model sees of one image, or of one window of a clip."""

    picture: np.ndarray  # uint8 (height, width, 3); for sound, time runs right and frequency up
    input: np.ndarray  # float32 (channels, height, width), on the picture's grid
    box: tuple[float, float, float, float] | None = None  # x0, y0, x1, y1 in the source image, where known
    seconds: tuple[float, float] | None = None  # the clip's times at the picture's left and right edges
    restore: Callable[[Any], Any] | None = field(default=None, repr=False)  # for the backbone's own use


@runtime_checkable
class Differentiable(Protocol):
    """A backbone that can say which parts of an input move its vector."""

    def view(self, media: Any, at: float = 0.0) -> View:
        """What the model sees of an image, or of the window of a clip that holds the second `at`."""

    def gradients(self, view: View, inputs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """The gradient of `vector @ direction` at each input, as (inputs, directions, channels, height, width).

        `inputs` is a batch of arrays like `view.input`, such as noisy copies of it.
        """


@runtime_checkable
class Locating(Differentiable, Protocol):
    """A backbone that can say where in an input it finds a direction."""

    def locate(self, view: View, directions: np.ndarray) -> np.ndarray | None:
        """Each direction's score in each cell of the model's last feature map, as (directions, rows, columns).

        The cells cover `view.picture` evenly. A sound has one row, over time. Only differences within a map count.
        The result is None for an image model that has no such map.
        """
