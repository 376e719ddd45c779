"""Which parts of an input move a concept's feature, and what such maps are worth."""

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from embedstore.backbones import Differentiable, Locating, View
from embedstore.feedback import Advance

_BLUR = 1 / 56  # of each side: 4 pixels in 224
_COARSE = 7  # cells a side; a finer feature map is noisy from cell to cell, and is smoothed


def feature_maps(backbone: Differentiable, view: View, directions: np.ndarray) -> np.ndarray | None:
    """Directions × height × width: how far each place scores above the map's mean. None without a feature map."""
    cells = backbone.locate(view, directions) if isinstance(backbone, Locating) else None
    if cells is None:
        return None
    sides = np.array(cells.shape[1:])
    widths = (0, sides[1] * _BLUR) if view.seconds else np.where(sides > _COARSE, sides / (2 * _COARSE), 0)
    smooth = gaussian_filter(cells.astype(np.float32), (0, *widths), mode="nearest")
    size = view.picture.shape[1::-1]
    enlarged = [Image.fromarray(one - one.mean()).resize(size, Image.Resampling.BILINEAR) for one in smooth]
    return np.maximum(np.stack([np.asarray(image) for image in enlarged]), 0)


def saliency_maps(
    backbone: Differentiable,
    view: View,
    directions: np.ndarray,
    *,
    samples: int = 1,
    noise: float = 0.0,
    seed: int = 0,
    advance: Advance = lambda steps: None,
) -> np.ndarray:
    """Directions × height × width: squared gradients, summed over channels and averaged over noisy copies."""
    generator, spread = np.random.default_rng(seed), np.float32(noise * np.ptp(view.input))
    maps = np.zeros((len(directions), *view.input.shape[1:]), np.float32)
    for _ in range(samples):
        noisy = view.input + spread * generator.standard_normal(view.input.shape, np.float32)
        maps += np.square(backbone.gradients(view, noisy[None], directions)[0]).sum(axis=1)
        advance(1)
    return maps / samples


def for_display(saliency: np.ndarray) -> np.ndarray:
    """From 0 to 1, clipped at the 99th percentile."""
    ceiling = np.percentile(saliency, 99) or saliency.max() or 1
    return np.minimum(saliency / ceiling, 1)


def overlay(picture: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """The picture in its own colours where the map is strong, with a glow there, and dim and grey elsewhere."""
    strength = for_display(gaussian_filter(saliency, np.multiply(saliency.shape, _BLUR)))[..., None]
    dim, lit = 0.4 * picture.mean(2, keepdims=True), 0.72 * picture + 0.28 * np.array([255, 170, 0])
    return np.rint(dim + (lit - dim) * np.minimum(1.4 * strength, 1)).astype(np.uint8)


def peak(saliency: np.ndarray) -> tuple[float, float]:
    """The x and y at which a map is strongest. Blurred, since a single pixel's spike is mostly noise."""
    blurred = gaussian_filter(saliency, np.multiply(saliency.shape, _BLUR), mode="constant")
    row, column = np.unravel_index(blurred.argmax(), blurred.shape)
    return float(column) + 0.5, float(row) + 0.5


def likeness(maps: np.ndarray) -> np.ndarray:
    """The correlation of every two maps, NaN for a flat one. A slight blur compares regions, not pixel noise."""
    blurred = np.stack([gaussian_filter(for_display(one), np.multiply(one.shape, _BLUR)).ravel() for one in maps])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.atleast_2d(np.corrcoef(blurred))


def peak_second(saliency: np.ndarray, seconds: tuple[float, float]) -> float:
    """When a clip's map is strongest. Blurred, since a single frame's spike is mostly noise."""
    width = saliency.shape[1]
    profile = gaussian_filter(for_display(saliency).sum(axis=0), width * _BLUR)
    return float(np.interp(profile.argmax() + 0.5, (0, width), seconds))


def boxes_in_view(view: View, boxes: Iterable[Sequence[float]]) -> list[tuple[float, float, float, float]]:
    """Boxes of the source image on the picture's grid, cut to it. Those outside the crop are dropped."""
    if view.box is None:
        return []
    size, corner = np.array(view.picture.shape[1::-1]), np.array(view.box[:2])
    zoom = size / (np.array(view.box[2:]) - corner)
    moved = (np.clip((np.reshape(box, (2, 2)) - corner) * zoom, 0, size).ravel().tolist() for box in boxes)
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in moved if x1 - x0 >= 1 and y1 - y0 >= 1]


def box_mask(shape: Sequence[int], boxes: Iterable[Sequence[float]]) -> np.ndarray:
    """True for the pixels whose centre lies in any of the boxes."""
    y, x = np.indices((shape[0], shape[1])) + 0.5
    return np.any([(x0 <= x) & (x < x1) & (y0 <= y) & (y < y1) for x0, y0, x1, y1 in boxes], axis=0)


def share_inside(saliency: np.ndarray, mask: np.ndarray) -> float:
    total = float(saliency.sum(dtype=float))
    return float(saliency[mask].sum(dtype=float)) / total if total else float("nan")
