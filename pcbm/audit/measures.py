"""Plain properties of a picture or a clip that often explain mistakes."""

import numpy as np
from PIL import Image

_GREY = 2.0  # the mean distance from neutral, in levels of 255, that JPEG leaves in a greyscale picture


def picture_measures(thumbnail: Image.Image) -> dict[str, float]:
    """A thumbnail is never enlarged, so its size tells the pictures that are smaller than a network's input."""
    planes = np.asarray(thumbnail.convert("YCbCr"), np.float32)
    light = planes[..., 0]
    return {
        "brightness": float(light.mean() / 255),
        "sharpness": _sharpness(light),
        "size": float(max(thumbnail.size)),
        "greyscale": float(np.abs(planes[..., 1:] - 128).mean() < _GREY / 2),
    }


def _sharpness(light: np.ndarray) -> float:
    """The steepest steps between neighbours against those across four pixels, which a plain sky does not lower."""
    if min(light.shape) < 8:
        return np.nan
    near, far = (
        np.sum((light[gap:] - light[:-gap]) ** 4) + np.sum((light[:, gap:] - light[:, :-gap]) ** 4) for gap in (1, 4)
    )
    return float((near / far) ** 0.25) if far else np.nan


def clip_measures(samples: np.ndarray, rate: int) -> dict[str, float]:
    """Loudness in decibels below full scale, and length in seconds."""
    power = float(np.mean(np.square(samples, dtype=np.float64)))
    return {"loudness": float(10 * np.log10(power + 1e-12)), "length": round(len(samples) / rate, 1)}
