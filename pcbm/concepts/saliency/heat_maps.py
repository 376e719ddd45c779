"""Heat maps of any phrase or direction on stored items, for pages that show where a model looks."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from embedstore import media
from embedstore.backbones import Differentiable
from embedstore.core import Space
from embedstore.errors import BackboneError, MediaError, NotFoundError, counted
from embedstore.feedback import track, warn
from pcbm.concepts.saliency import gradients as saliency

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Where one direction is strongest in one item. It says where, not whether: every map has a peak."""

    id: str
    seconds: tuple[float, float] | None  # the window of a clip
    picture: np.ndarray = field(repr=False)  # what the model sees, as uint8 RGB
    values: np.ndarray = field(repr=False)  # on the picture's grid, from zero up

    @property
    def peak(self) -> tuple[float, float]:
        """The x and y of the strongest point on the picture."""
        return saliency.peak(self.values)

    def overlay(self) -> np.ndarray:
        """The picture, lit where the map is strong."""
        return saliency.overlay(self.picture, self.values)

    def jpeg(self, side: int = 192) -> bytes:
        """The overlay as a file whose long side is at most `side`."""
        image, written = Image.fromarray(self.overlay()), io.BytesIO()
        image.thumbnail((side, side))
        image.save(written, "JPEG", quality=80)
        return written.getvalue()

    def _repr_jpeg_(self) -> bytes:
        return self.jpeg(max(self.picture.shape))


def heat_maps(
    store: "StoreLike",
    ids: Sequence[str],
    wanted: Sequence[str] | np.ndarray,
    *,
    dataset: str | None = None,
    backbone: str | Space | None = None,
) -> dict[str, list[HeatMap]]:
    """Show where stored items have some phrases or directions. Each item takes one pass through the backbone.

    Args:
        store: The store that holds the items.
        ids: The items. A clip is shown in its first window.
        wanted: Phrases, or directions in the backbone's space as rows, such as concept vectors or a head's weights.
        dataset: Where the items lie, if several datasets fit.
        backbone: The model that looks. A `Space` need not be one of the dataset's, so it can come from `embed_items`.

    Returns:
        For each id, a map for each of `wanted`. Items whose file has gone are left out, with a warning.

    Raises:
        BackboneError: The backbone cannot be loaded, or is not a torch model.
    """
    space = backbone if isinstance(backbone, Space) else store.resolve(dataset, backbone)[1]
    store.items(dataset, ids=ids)  # so that an unknown id cannot pass for a lost file
    if isinstance(wanted, np.ndarray):
        directions = np.atleast_2d(wanted)
    else:
        phrases = [wanted] if isinstance(wanted, str) else [phrase.strip() for phrase in wanted]
        bank = store.concepts.from_text(dict.fromkeys(phrases), backbone=space, save=False)
        directions = bank.vectors[[bank.index(phrase) for phrase in phrases]]
    found: dict[str, list[HeatMap]] = {}
    for id in track(ids, "Drawing heat maps"):
        try:
            decoded = media.decode(store.media(id, dataset), space.modality, min_side=512)
        except (NotFoundError, MediaError):
            continue
        network = differentiable(store, space)
        view = network.view(decoded)
        maps = saliency.feature_maps(network, view, directions)
        maps = saliency.saliency_maps(network, view, directions) if maps is None else maps
        found[id] = [HeatMap(id, view.seconds, view.picture, values) for values in maps]
    if lost := set(ids) - found.keys():
        warn(f"No heat map is drawn for {counted(len(lost))} whose file is gone or changed.")
    return found


def differentiable(store: "StoreLike", space: Space) -> Differentiable:
    network = store.load_backbone(space)
    if not isinstance(network, Differentiable):
        raise BackboneError(f"{space.name} gives no gradients, so it has no saliency. Use a PyTorch backbone.")
    return network
