"""Pictures and sounds as programs hold them, and the way back from a model's input to a picture."""

import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from embedstore.core.spaces import Modality
from embedstore.errors import InputError
from embedstore.media import Clip, modality_of, sniff
from embedstore.media.files import SNIFF_BYTES
from embedstore.readers.tables.text import first_bytes

Content = Path | bytes | Image.Image | Clip

_LOSSLESS_PIXELS, _LONGEST_SIDE = 128 * 128, 640
_SCALINGS = (  # mean and std: none, bytes, ImageNet's, to ±1, CLIP's, two of CIFAR-10's, and MNIST's
    (0.0, 1.0),
    (0.0, 1 / 255),
    ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    (0.5, 0.5),
    ((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)),
    ((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010)),
    ((0.4914, 0.4822, 0.4465), (0.2470, 0.2435, 0.2616)),
    (0.1307, 0.3081),
)


def is_array(value: Any) -> bool:
    """Of NumPy, torch or any library like them."""
    return hasattr(value, "shape") and hasattr(value, "dtype")


def as_numpy(value: Any) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
    return np.asarray(value)


def is_waveform(value: Any) -> bool:
    return is_array(value) and (len(value.shape) == 1 or (len(value.shape) == 2 and min(value.shape) <= 2))


def as_content(value: Any, rate: int | None = None) -> Content | None:
    """The picture or sound that a value plainly is. None for anything else, such as normalised pixels."""
    if isinstance(value, Image.Image | Clip | bytes):
        return value
    if isinstance(value, str | os.PathLike):
        return Path(value).expanduser().absolute()
    if isinstance(value, Mapping):  # as the Hugging Face hub keeps media
        if value.get("array") is not None:
            return as_content(as_numpy(value["array"]), value.get("sampling_rate", rate))
        return as_content(value.get("bytes") or value.get("path"))
    if rate and is_waveform(value):
        samples = as_numpy(value)
        scale = np.iinfo(samples.dtype).max + 1 if samples.dtype.kind == "i" else 1
        samples = samples.mean(axis=int(np.argmin(samples.shape))) if samples.ndim == 2 else samples
        return Clip((samples / scale).astype(np.float32), int(rate))
    if not rate and is_array(value) and "uint8" in str(value.dtype) and (pixels := _channels_last(value)) is not None:
        return _picture(pixels)
    return None


def modality_in(content: Content) -> Modality:
    if isinstance(content, Path):
        named = modality_of(content.name)
        return named or (sniff(first_bytes(content, SNIFF_BYTES)) if content.is_file() else None) or "image"
    if isinstance(content, bytes):
        return sniff(content) or "image"
    return "audio" if isinstance(content, Clip) else "image"


def encoded(content: bytes | Image.Image | Clip, *, exact: bool) -> bytes:
    if isinstance(content, bytes):
        return content
    file = io.BytesIO()
    if isinstance(content, Clip):
        from scipy.io import wavfile  # libsndfile would write the time into a file of floats, and so change its hash

        wavfile.write(file, content.rate, content.samples)
    elif not exact and content.mode in ("RGB", "L") and content.width * content.height > _LOSSLESS_PIXELS:
        smaller = content.copy()
        smaller.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        smaller.save(file, "JPEG", quality=95)
    elif content.mode in ("RGB", "RGBA", "L", "LA", "P", "1", "I;16"):
        content.save(file, "PNG", compress_level=1)
    else:
        content.save(file, "TIFF")
    return file.getvalue()


@dataclass(frozen=True)
class Unscaler:
    """Turns a model's inputs back into pictures, all by one rule, so that a dark picture stays dark."""

    sample: Callable[[], Sequence[Any]]  # inputs from all over the data

    def picture(self, given: Any) -> Image.Image:
        mean, std = self._scaling
        return _picture(np.rint(255 * (_pixels(given) * std + mean)).clip(0, 255).astype(np.uint8))

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """A usual scaling under which the values are whole bytes, or else their own range."""
        pictures = [_pixels(given) for given in self.sample()]
        rows = [picture.reshape(-1, picture.shape[-1]) for picture in pictures]
        low, high = np.min([one.min(0) for one in rows], 0), np.max([one.max(0) for one in rows], 0)
        some = np.concatenate([one[:: len(one) // 256 + 1] for one in rows] + [[low, high]])
        for mean, std in (map(np.array, scaling) for scaling in _SCALINGS):
            if mean.size in (1, len(low)):
                levels = 255 * (some * std + mean)
                if np.abs(levels - np.rint(levels).clip(0, 255)).max() < 0.02:
                    return mean, std
        if low.min() >= 0 and (high.max() <= 1 or 16 < high.max() <= 255):  # resized after it left whole numbers
            return np.array(0.0), np.array(1.0 if high.max() <= 1 else 1 / 255)
        span = np.maximum(high - low, 1e-12)
        return -low / span, 1 / span


def _pixels(given: Any) -> np.ndarray:
    pixels = _channels_last(given) if is_array(given) else None
    if pixels is None:
        found = f"arrays of the shape {tuple(given.shape)}" if is_array(given) else f"a {type(given).__name__}"
        raise InputError(
            f"The data gives {found}, which is no picture. A picture has 1, 3 or 4 channels, first or last. "
            "If these are samples of sound, give their rate with `sample_rate`."
        )
    return np.nan_to_num(pixels[..., :3].astype(np.float32), posinf=0, neginf=0)


def _channels_last(value: Any) -> np.ndarray | None:
    pixels = as_numpy(value)
    if pixels.ndim == 2 and min(pixels.shape) > 2:
        return pixels[..., None]
    if pixels.ndim == 3 and min(pixels.shape[0], pixels.shape[2]) in (1, 3, 4):
        return pixels if pixels.shape[2] <= pixels.shape[0] else pixels.transpose(1, 2, 0)
    return None


def _picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
