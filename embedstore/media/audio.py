"""Decode audio to mono samples at the file's own rate."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from embedstore import limits
from embedstore.errors import LimitError, MediaError
from embedstore.media.files import sniff, undecodable

if TYPE_CHECKING:
    from soundfile import SoundFile

_BLOCK_SAMPLES = 2**20
_CANCELLED = 0.25  # for two equally loud channels, a correlation below -0.75
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's frame count for a stream that does not state one


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Mono float32 samples, at full scale between -1 and 1."""

    samples: np.ndarray
    rate: int

    def __repr__(self) -> str:
        return f"Clip({self.seconds:.3g} seconds at {self.rate:,} Hz)"

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def resampled(self, rate: int) -> "Clip":
        """The same sound with `rate` samples a second."""
        if rate == self.rate:
            return self
        import soxr

        samples = soxr.resample(self.samples, self.rate, rate)
        return Clip(samples if len(samples) else self.samples[:1], rate)


class _Buffer(io.BytesIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged header can point anywhere, and an error raised inside libsndfile's callback is only printed."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


def decode_audio(data: bytes) -> Clip:
    """The mean of the channels, or the loudest one where they cancel, as they do if one is wired in reverse."""
    import soundfile

    if sniff(data) != "audio":
        raise undecodable(data, "audio", "")

    class Stream(soundfile.SoundFile):
        def seekable(self) -> bool:
            """Otherwise soundfile seeks after each block, which makes the MP3 decoder lose its state and click."""
            return False

    try:
        with Stream(_Buffer(data)) as sound:
            samples, energies = _read_mono(sound, np.full(sound.channels, 1 / sound.channels, np.float32))
        # The mean of unrelated channels keeps 1/n² of their summed energy. Far less means that they cancel.
        if _energy(samples) < _CANCELLED * energies.sum() / len(energies) ** 2:
            with Stream(_Buffer(data)) as sound:
                samples, _ = _read_mono(sound, np.eye(1, sound.channels, int(energies.argmax()), np.float32)[0])
        clip = Clip(samples, sound.samplerate)
    except soundfile.LibsndfileError as error:
        raise undecodable(data, "audio", error.error_string) from error
    if not len(clip.samples):
        raise MediaError("The clip has no samples. Record or export it again.")
    return clip


def _read_mono(sound: "SoundFile", weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mix and each channel's energy. Memory depends on neither the channel count nor what the header claims."""
    most = min(limits.MAX_AUDIO_SAMPLES, limits.MAX_AUDIO_SECONDS * sound.samplerate)
    too_long = LimitError(f"The clip is longer than {most / sound.samplerate / 60:.0f} minutes. Cut it into parts.")
    if most < sound.frames < _UNKNOWN_LENGTH:
        raise too_long
    blocks, length, energies = [np.empty(0, np.float32)], 0, np.zeros(sound.channels)
    while len(block := sound.read(_BLOCK_SAMPLES // sound.channels, "float32", always_2d=True)):
        length += len(block)
        if length > most:
            raise too_long
        if not np.isfinite(block).all():
            raise MediaError("The clip has samples that are NaN or infinite. Export it again.")
        blocks.append(block[:, 0] if sound.channels == 1 else block @ weights)
        energies += [_energy(channel) for channel in block.T]
    return np.concatenate(blocks), energies


def _energy(samples: np.ndarray) -> float:
    return float(np.einsum("i,i", samples, samples, dtype=np.float64))
