import io
import random

import numpy as np
import pytest
from PIL import Image

from embedstore import limits
from embedstore.errors import LimitError, MediaError
from embedstore.media import Clip, decode, sniff, thumbnail
from tests.embedstore.readers.builders import media_bytes, sound_bytes
from tests.embedstore.readers.fuzzing import FUZZ_ROUNDS, mutated


def tone(hertz=440, rate=8000, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def pitch(clip):
    return np.abs(np.fft.rfft(clip.samples)).argmax() / clip.seconds


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        *((format, None) for format in ("FLAC", "AIFF", "AU", "CAF", "W64", "RF64", "NIST")),
    ],
)
def test_every_depth_comes_at_full_scale(format, subtype):
    clip = decode(sound_bytes(tone(), 8000, format, subtype), "audio")
    assert (clip.rate, clip.samples.dtype) == (8000, np.float32)
    assert np.abs(clip.samples - tone()).max() < (0.01 if subtype == "PCM_U8" else 1e-4)


@pytest.mark.parametrize(("format", "subtype"), [("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", None)])
@pytest.mark.parametrize("rate", [8000, 48000])
def test_lossy_formats_keep_pitch_and_length(format, subtype, rate):
    data = sound_bytes(np.stack([tone(rate=rate)] * 2, axis=1), rate, format, subtype)
    clip = decode(data, "audio")
    assert sniff(data) == "audio"
    assert (pitch(clip), clip.seconds) == pytest.approx((440, 1), rel=0.02)


def test_channels_are_averaged_across_blocks():
    channels = np.random.default_rng(0).uniform(-1, 1, (400_000, 6))
    assert np.allclose(
        decode(sound_bytes(channels, subtype="FLOAT"), "audio").samples, channels.mean(axis=1), atol=1e-6
    )


@pytest.mark.parametrize("gains", [(1, -1), (-0.9, 1), (1, -1, 0, 0)])
def test_channels_that_cancel_give_the_loudest(gains):
    clip = decode(sound_bytes(np.outer(tone(), gains)), "audio")
    assert np.abs(np.abs(clip.samples) - np.abs(tone())).max() < 1e-3


def test_a_long_mp3_has_no_seams_between_blocks():
    import soundfile

    data = sound_bytes(np.stack([tone(seconds=70)] * 2, axis=1), 8000, "MP3")
    with soundfile.SoundFile(io.BytesIO(data)) as sound:
        at_once = sound.read(dtype="float32").mean(axis=1)
    assert np.allclose(decode(data, "audio").samples, at_once, atol=1e-5)


def test_resampling_keeps_the_sound():
    clip = Clip(tone(rate=44100).astype(np.float32), 44100).resampled(16000)
    assert np.abs(clip.samples - tone(rate=16000))[200:-200].max() < 1e-3
    assert len(Clip(np.ones(1, np.float32), 48000).resampled(8000).samples) == 1


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (sound_bytes(np.zeros(0)), "no samples"),
        (sound_bytes(np.array([0, np.nan]), subtype="FLOAT"), "NaN"),
        (b"\0\0\0\x20ftypM4A \0\0\0\0", "M4A"),
        (media_bytes("a.png"), "holds an image"),
        (b"RIFF\0\0\0\0WAVE", "damaged"),
    ],
    ids=range(5),
)
def test_what_cannot_be_heard_gets_a_reason(content, reason):
    with pytest.raises(MediaError, match=reason):
        decode(content, "audio")


def test_an_hour_is_read_and_five_are_refused():
    assert decode(sound_bytes(np.zeros(360_000), 100), "audio").seconds == 3600
    with pytest.raises(LimitError, match="240 minutes"):
        decode(sound_bytes(np.zeros(5 * 360_000), 100), "audio")


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3", "AIFF"])
@pytest.mark.filterwarnings("error")
def test_damaged_clips_decode_or_get_a_reason(format, monkeypatch):
    monkeypatch.setattr(limits, "MAX_AUDIO_SAMPLES", 10**6)
    original, draw = sound_bytes(tone(seconds=0.01), 8000, format), random.Random(0)
    for _ in range(FUZZ_ROUNDS):
        try:
            assert thumbnail(decode(mutated(original, draw), "audio")).startswith(b"\xff\xd8")
        except (MediaError, LimitError) as error:
            assert "\n" not in str(error)


def brightness(samples, rate):
    return np.asarray(Image.open(io.BytesIO(thumbnail(Clip(samples.astype(np.float32), rate)))).convert("L"), float)


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("hertz", [300, 3000])
def test_a_spectrogram_shows_a_tone_at_its_time_and_mel_height(hertz, rate):
    picture = brightness(np.concatenate([np.zeros(rate), tone(hertz, rate)]), rate)
    height = np.log1p(hertz / 700) / np.log1p(8000 / 700)
    assert picture.shape == (128, 192)
    assert picture[:, 110:].mean(axis=1).argmax() == pytest.approx(128 * (1 - height), abs=3)
    assert picture[:, :80].max() < 20


@pytest.mark.parametrize("length", [1, 8000])
def test_silence_of_any_length_is_dark(length):
    assert brightness(np.zeros(length), 8000).max() < 20
