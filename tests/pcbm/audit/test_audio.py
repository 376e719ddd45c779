"""Clips that no words can reach are still checked for plain causes."""

import numpy as np
import soundfile

import pcbm
from embedstore import Store
from embedstore.errors import BackboneError
from pcbm.audit.properties import measure
from tests.pcbm.audit.world import write_table


def test_quiet_clips_are_found_without_a_describer(tmp_path, monkeypatch):
    def unavailable(*arguments, **options):
        raise BackboneError("The model cannot be downloaded.")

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
