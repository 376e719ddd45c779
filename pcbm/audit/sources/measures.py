"""Plain properties of a picture or a clip that often explain mistakes."""

import numpy as np
from PIL import Image
from scipy.ndimage import median_filter

PICTURE_MEASURES = ("brightness", "sharpness", "size", "greyscale")
CLIP_MEASURES = ("loudness", "length", "pitch", "tone")
_EDGES = 700 * np.geomspace(1, 1 + 8000 / 700, 65) - 700  # in hertz, even on the mel scale
BANDS = len(_EDGES) - 1

_GREY = 2.0  # the mean distance from neutral, in levels of 255, that JPEG leaves in a greyscale picture
_FRAME = 0.25  # seconds, which parts mains hum from its neighbours
_SHORT_FRAME = 0.064  # seconds, within which a voice holds still
_NEARBY = 25  # frequencies, 4 Hz apart, that a tone must stand above
_AUDIBLE = 25.0  # decibels below the whole sound, from which a tone is lost in it
_TONE = 12.0  # decibels by which it must; noise reaches about half of that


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
    near, far = (  # squaring twice is many times as fast as a fourth power
        sum(np.square(np.square(lines[gap:] - lines[:-gap])).sum() for lines in (light, light.T)) for gap in (1, 4)
    )
    return float((near / far) ** 0.25) if far else np.nan


def clip_measures(samples: np.ndarray, rate: int) -> dict[str, float]:
    """Loudness in decibels below full scale, length in seconds, the spectrum's centre in hertz, and a steady tone."""
    power = float(np.mean(np.square(samples, dtype=np.float64)))
    measures = {"loudness": float(10 * np.log10(power + 1e-12)), "length": round(len(samples) / rate, 1)}
    width = round(_FRAME * rate)
    if len(samples) < 4 * width:  # too short to call anything steady
        return measures
    frames = np.lib.stride_tricks.sliding_window_view(samples, width)[:: max(width // 2, len(samples) // 200)]
    spectra = np.abs(np.fft.rfft(frames * np.hanning(width))) ** 2 + 1e-9 * width
    steady = 10 * np.log10(np.quantile(spectra, 0.25, axis=0))  # what sounds for three quarters of the time
    audible = steady > 10 * np.log10(spectra.mean(axis=0).sum()) - _AUDIBLE
    peak = ((steady - median_filter(steady, _NEARBY)) * audible)[int(20 * _FRAME) :].max()
    centre = np.average(np.fft.rfftfreq(width, 1 / rate), weights=spectra.mean(axis=0))
    return measures | {"pitch": float(centre), "tone": float(peak >= _TONE)}


def timbre(samples: np.ndarray, rate: int) -> np.ndarray:
    """The mean level of each band, less that of all. It tells voices, rooms and microphones apart, whatever is said."""
    width = max(round(_SHORT_FRAME * rate), 4)
    samples = np.pad(samples, (0, max(width - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(samples, width)[:: max(width // 4, len(samples) // 200)]
    bands = np.digitize(np.fft.rfftfreq(width, 1 / rate), _EDGES)[:, None] == np.arange(1, BANDS + 1)
    powers = np.abs(np.fft.rfft(frames * np.hanning(width))) ** 2 @ (bands / np.maximum(bands.sum(axis=0), 1))
    levels, heard = np.log(powers / width + 1e-12).mean(axis=0), bands.any(axis=0)
    return (levels - levels[heard].mean()) * heard
