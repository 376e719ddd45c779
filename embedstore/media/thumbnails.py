"""Small JPEG previews: the image itself, or a clip's spectrogram."""

import io

import numpy as np
from PIL import Image

from embedstore.media.audio import Clip

THUMBNAIL_SIDE = 192
_BANDS = 128
_TOP_HERTZ = 8000  # the same for every clip, so that previews compare across sample rates
_WINDOW_SECONDS = 0.032
_RANGE_DECIBELS = 70
_MOST_FRAMES_PER_COLUMN = 8  # bounds the work for long clips
_QUIET_TO_LOUD = np.array([(5, 5, 20), (60, 20, 110), (170, 50, 110), (245, 130, 60), (255, 245, 190)])


def thumbnail(media: Image.Image | Clip) -> bytes:
    """A JPEG whose long side is at most 192 pixels. Small images are not enlarged."""
    image = _spectrogram(media) if isinstance(media, Clip) else _shrunk(media)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80, comment=b"")  # Pillow would copy the original's comment
    return buffer.getvalue()


def _shrunk(image: Image.Image) -> Image.Image:
    scale = THUMBNAIL_SIDE / max(image.size)
    if scale >= 1:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1.0)


def _spectrogram(clip: Clip) -> Image.Image:
    """Time runs left to right over the whole clip, and pitch upwards on the mel scale."""
    window = int(np.clip(clip.rate * _WINDOW_SECONDS, 16, 8192))
    samples = clip.samples if len(clip.samples) >= window else np.pad(clip.samples, (0, window - len(clip.samples)))
    per_column = int(np.clip(2 * len(samples) // (THUMBNAIL_SIDE * window), 1, _MOST_FRAMES_PER_COLUMN))
    starts = np.linspace(0, len(samples) - window, THUMBNAIL_SIDE * per_column).astype(np.intp)
    frames = np.lib.stride_tricks.sliding_window_view(samples, window)[starts] * np.hanning(window)
    power = (np.abs(np.fft.rfft(frames)) ** 2).reshape(THUMBNAIL_SIDE, per_column, -1).mean(axis=1)

    edges = 700 * np.expm1(np.linspace(0, np.log1p(_TOP_HERTZ / 700), _BANDS + 1))
    bins = np.minimum((edges * window / clip.rate).round().astype(np.intp), power.shape[1])
    silent_above_nyquist = np.pad(power, ((0, 0), (0, 1)))
    bands = np.maximum.reduceat(silent_above_nyquist, bins, axis=1)[:, :-1]

    decibels = 10 * np.log10(bands.T[::-1] + 1e-20)
    loudness = 1 + (decibels - max(decibels.max(), -40)) / _RANGE_DECIBELS  # silence stays dark
    stops = np.linspace(0, 1, len(_QUIET_TO_LOUD))
    channels = [np.interp(loudness, stops, channel) for channel in _QUIET_TO_LOUD.T]
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))
