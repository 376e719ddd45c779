"""Clips that no words can reach are still checked for plain causes."""

import numpy as np
import pytest
import soundfile

import pcbm
from embedstore import Store
from embedstore.errors import BackboneError
from pcbm.audit.properties import measure
from pcbm.audit.sources.measures import BANDS, timbre
from tests.pcbm.audit.world import write_table


def unavailable(*arguments, **options):
    raise BackboneError("The model cannot be downloaded.")


def test_quiet_clips_are_found_without_a_describer(tmp_path, monkeypatch):
    monkeypatch.setattr("embedstore.backbones.load_backbone", unavailable)
    generator, ids = np.random.default_rng(0), [f"{number:03}.wav" for number in range(160)]
    labels, quiet = np.array(["dog", "rain"])[np.arange(160) % 2], np.arange(160) < 48
    for id, is_quiet in zip(ids, quiet, strict=True):
        soundfile.write(tmp_path / id, generator.normal(0, 0.005 if is_quiet else 0.2, 1600), 16_000)
    np.savez(tmp_path / "clips.npz", vectors=generator.normal(size=(160, 8)), id=ids, label=labels, split=["val"] * 160)
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "clips.npz", root=tmp_path, modality="audio")
    answers = np.where(quiet, np.roll(labels, 1), labels)
    table = write_table(tmp_path / "p.csv", ["id", "prediction"], zip(ids, answers, strict=True))

    audit = pcbm.audit_model(store, predictions=table)
    assert [(finding.label, finding.where) for finding in audit.confirmed] == [(None, "when quieter than most")]
    assert audit.describer is None and "No words could reach" in audit.notes[0]


def test_a_file_is_measured_once_unless_it_was_missing(tmp_path):
    ids = ["loud.wav", "quiet.wav"]
    for id, level in zip(ids, (0.1, 0.01), strict=True):
        soundfile.write(tmp_path / id, np.full(16_000, level), 16_000, "FLOAT")
    np.savez(tmp_path / "clips.npz", vectors=np.eye(2, 8), id=ids, label=["dog", "rain"], split=["val"] * 2)
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "clips.npz", root=tmp_path, modality="audio")

    (tmp_path / "quiet.wav").rename(tmp_path / "away")
    np.testing.assert_allclose(measure(store, "clips", ids, "audio")["loudness"], [-20, np.nan], atol=0.01)
    (tmp_path / "away").rename(tmp_path / "quiet.wav")
    (tmp_path / "loud.wav").unlink()
    np.testing.assert_allclose(measure(store, "clips", ids, "audio")["loudness"], [-20, -40], atol=0.01)


def voice(generator, pitch, formant):
    """A third of a second of noise through two resonances: the word's and the speaker's."""
    hertz = np.fft.rfftfreq(2400, 1 / 8000)
    gains = np.exp(3 * sum(np.exp(-(((hertz - centre) / 120) ** 2)) for centre in (pitch, formant)) - 3)
    return np.fft.irfft(np.fft.rfft(generator.normal(0, 0.2, 2400)) * gains)


def test_a_rare_speaker_is_found_by_timbre_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("embedstore.backbones.load_backbone", unavailable)
    generator, ids = np.random.default_rng(0), np.array([f"{number:03}.wav" for number in range(600)])
    words, speakers = np.arange(600) % 2, np.where(np.arange(600) < 30, 2, generator.choice([0, 1, 3, 4, 5], 600))
    for id, word, speaker in zip(ids, words, speakers, strict=True):
        soundfile.write(tmp_path / id, voice(generator, 300 + 400 * word, 1200 + 450 * speaker), 8000)
    labels = np.array(["yes", "no"])[words]
    np.savez(tmp_path / "clips.npz", vectors=generator.normal(size=(600, 8)), id=ids, label=labels, split=["val"] * 600)
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "clips.npz", root=tmp_path, modality="audio")
    wrong = generator.random(600) < np.where(speakers == 2, 0.6, 0.03)
    answers = np.where(wrong, np.roll(labels, 1), labels)
    table = write_table(tmp_path / "p.csv", ["id", "prediction"], zip(ids, answers, strict=True))

    (finding,) = pcbm.audit_model(store, predictions=table).confirmed
    assert finding.label is None and 25 <= finding.items <= 30 and set(finding.examples) <= set(ids[:30])


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_timbre_peaks_at_a_tones_band_and_ignores_loudness(rate):
    seconds, noise = np.arange(rate) / rate, np.random.default_rng(0).normal(0, 0.01, rate)
    samples = np.sin(2 * np.pi * 1030 * seconds) + noise
    mels = 2595 * np.log10(1 + np.array([1030, 8000]) / 700)
    assert timbre(samples, rate).argmax() == int(BANDS * mels[0] / mels[1])
    np.testing.assert_allclose(timbre(samples / 10, rate), timbre(samples, rate), atol=1e-3)
    assert np.isfinite([timbre(np.zeros(count), rate) for count in (1, 500)]).all()
