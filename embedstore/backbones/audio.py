"""From a clip to a model's inputs, in fixed windows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from embedstore.backbones.protocols import View
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, MediaError
from embedstore.media import Clip

_FRAME_SECONDS = 0.032  # of the spectrogram that stands for a waveform
_PICTURE_RANGE = np.log(1e4)  # 80 dB of amplitude


@dataclass(frozen=True)
class PreparedClip:
    """Only the first window is ready, so an hour of sound takes no more memory than its samples."""

    clip: Clip
    first: np.ndarray


@dataclass(frozen=True)
class Windows:
    """Cuts a clip into back-to-back windows. Its vector is the mean of theirs, weighted by their real lengths."""

    modality: ClassVar[Modality] = "audio"
    min_side: ClassVar[int | None] = None

    rate: int
    seconds: float
    features: Callable[[np.ndarray], np.ndarray]  # from one window's samples to the model's input
    details: dict[str, Any]  # what `features` does, for the space's identity
    time_axis: int = -1  # of a spectrogram, whose other long axis is frequency
    fills: bool = False  # `features` pads or repeats a short window to the full length
    masked: bool = False  # `features` pads a spectrogram, and adds a last row that is 1 under the real frames
    shortest: float = 0.1  # seconds; less is padded with silence
    as_one: float | None = None  # a classifier takes up to this many seconds in one piece, as its own code does
    drops_rest: bool = False  # and its own code ignores what follows

    def describe(self) -> dict[str, Any]:
        return {"kind": "mean over windows", "rate": self.rate, "seconds": self.seconds, **self.details}

    @property
    def long_clips(self) -> dict[str, Any]:
        """Corrects `describe` for a classifier. That is part of a stored space's identity, so it cannot change."""
        seconds = self.as_one or self.seconds
        return {"kind": "first window", "seconds": seconds} if self.drops_rest else {"seconds": seconds}

    def prepare(self, clip: Clip) -> PreparedClip:
        if not len(clip.samples):
            raise MediaError("The clip holds no sound.")
        return PreparedClip(clip, self._window(clip, self._spans(clip)[0]))

    def pieces(self, prepared: PreparedClip) -> Iterator[tuple[np.ndarray, float]]:
        spans = self._spans(prepared.clip)
        for span in spans:
            yield self._window(prepared.clip, span) if span.start else prepared.first, len(span) / spans[-1].stop

    def to_input(self, batch: Tensor) -> Tensor:
        return batch

    def probes(self) -> list[Clip]:
        return probe_clips(self.rate)

    def view(self, clip: Clip, at: float) -> View:
        span = next((span for span in self._spans(clip) if int(at * clip.rate) in span), None)
        if span is None:
            raise InputError(f"The clip has no second {at:g}: it is {len(clip.samples) / clip.rate:.1f} s long.")
        window, start = self._window(clip, span), span.start / clip.rate
        seconds = (start, start + self.seconds if self.fills else span.stop / clip.rate)
        if window.squeeze().ndim == 1:
            levels, restore = _waveform_as_spectrogram(window, self.rate)
        elif self.masked:
            levels, restore = _real_frames(window)
        else:
            levels, restore = _upright_spectrogram(window, self.time_axis)
        shades = (levels[0] - levels.min()) / max(np.ptp(levels), 1e-6)
        picture = np.rint(shades * 255).astype(np.uint8)[..., None].repeat(3, axis=2)
        return View(picture, levels, seconds=seconds, restore=restore)

    def _spans(self, clip: Clip) -> list[range]:
        length, step = len(clip.samples), round((self.as_one or self.seconds) * clip.rate)
        length = min(length, step) if self.drops_rest else length
        spans = [range(start, min(start + step, length)) for start in range(0, length, step)]
        # A last sliver, such as an encoder's padding, would cost a whole pass and change nothing.
        return spans[:-1] if len(spans) > 1 and len(spans[-1]) < self.shortest * clip.rate else spans

    def _window(self, clip: Clip, span: range) -> np.ndarray:
        samples = np.pad(
            clip.samples[span.start : span.stop], (0, max(0, round(self.shortest * clip.rate) - len(span)))
        )
        samples = Clip(samples, clip.rate).resampled(self.rate).samples
        samples = samples[: round((self.as_one or self.seconds) * self.rate)]
        return np.asarray(self.features(samples), dtype=np.float32)


def probe_clips(rate: int) -> list[Clip]:
    """Fixed rising tones, of two lengths. They are part of a space's identity: never change them."""
    time = np.arange(rate) / rate
    low, high = ((0.4 * np.sin(pitch * time * (1 + 3 * time))).astype(np.float32) for pitch in (900, 4000))
    return [Clip(low, rate), Clip(high, rate), Clip(low[: rate // 2], rate)]


def _upright_spectrogram(window: np.ndarray, time_axis: int) -> tuple[np.ndarray, Callable[[Tensor], Tensor]]:
    """The window as (channels, frequency, time) with high notes on top, and the way back for a batch."""
    time_last = time_axis == -1

    def restore(levels: Tensor) -> Tensor:
        levels = levels.flip(2)
        return (levels if time_last else levels.transpose(2, 3)).reshape(len(levels), *window.shape)

    channels = window.reshape(-1, *window.shape[-2:])
    return (channels if time_last else channels.swapaxes(1, 2))[:, ::-1].copy(), restore


def _real_frames(window: np.ndarray) -> tuple[np.ndarray, Callable[[Tensor], Tensor]]:
    """A masked window without its padding and its mask, upright, and the way back for a batch."""
    frames = int(window[-1].sum())
    levels, turn_back = _upright_spectrogram(window[:-1, :frames], -1)

    def restore(changed: Tensor) -> Tensor:
        whole = torch.tensor(window).repeat(len(changed), 1, 1)
        whole[:, :-1, :frames] = turn_back(changed)
        return whole

    return levels, restore


def _waveform_as_spectrogram(window: np.ndarray, rate: int) -> tuple[np.ndarray, Callable[[Tensor], Tensor]]:
    """The log amplitudes of a waveform, and a differentiable way back to it that keeps the phases."""
    size = 2 ** round(np.log2(_FRAME_SECONDS * rate))
    taper = torch.hann_window(size)
    spectrum = torch.stft(torch.tensor(window).flatten(), size, size // 4, window=taper, return_complex=True)
    amplitudes = spectrum.abs().clamp(min=1e-10).log()
    levels = amplitudes.clamp(min=amplitudes.max() - _PICTURE_RANGE)

    def restore(changed: Tensor) -> Tensor:
        gains = (changed[:, 0].flip(1) - levels).exp()
        return torch.istft(spectrum * gains, size, size // 4, window=taper, length=window.size).view(-1, *window.shape)

    return levels.flip(0)[None].numpy(), restore
