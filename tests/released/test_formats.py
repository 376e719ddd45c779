"""Stores as releases saved them. These archives are never made again: a later release must open them as they are."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcbm
from embedstore import Store
from embedstore.concepts import Recognizer
from embedstore.core import LabelChange
from pcbm.cli import app
from pcbm.subjects.models import load_model
from tests.helpers import TinyBackbone, run_json


def test_format_1_opens_whole_and_takes_new_items(tmp_path, photos):
    shutil.unpack_archive(Path(__file__).with_name("store-1.zip"), tmp_path / "old")
    store, tiny = Store(tmp_path / "old"), TinyBackbone()
    expected = json.loads((tmp_path / "old/expected.json").read_text())
    assert store.verify().ok

    colours = store.embeddings("colours")
    pictures = [Image.open(io.BytesIO(store.media(name, "colours"))) for name in colours.ids]
    np.testing.assert_array_equal(colours.vectors, [tiny.prepare(picture) for picture in pictures])
    assert (len(colours), list(colours.split("test").ids)) == (30, expected["test_ids"])
    (item,) = store.items("colours", ids=["red/007.png"])
    assert (item.labels, item.group, item.metadata) == (("red",), "red-3", {"number": 7})
    assert all(store.thumbnails(colours.ids, "colours"))
    assert store.head(colours.space).classes == ("blue", "green", "red")
    assert store.search("navy", dataset="colours", k=1)[0].labels == ("blue",)  # cached, as no backbone can load

    ready = store.embeddings("ready")
    np.testing.assert_array_equal(ready.vectors, np.arange(6)[:, None] + np.arange(4))
    assert ready.labels == [(), ("a",), ("a", "b")] * 2

    assert store.concepts.get("words").names == ("maroon", "lime", "navy", "tan", "pink")
    for name, logits in expected["logits"].items():
        np.testing.assert_allclose(load_model(store, name).logits(colours)[::6], logits, atol=1e-3)
    assert [entry["concepts"] for entry in load_model(store, "edited").history_] == [["maroon"]]

    assert store.ingest(photos, dataset="colours", backbone=tiny).items == 60
    assert store.verify().ok


def test_a_sketch_saved_in_format_1_still_names_its_item(store, tmp_path):
    vectors = np.stack([np.arange(16) - 5, np.arange(16) + 5]).astype(np.float32)
    np.savez(tmp_path / "two.npz", vectors=vectors, id=["sketched", "unknown"])
    store.ingest(tmp_path / "two.npz", backbone="vectors:wide")
    bank = store.concepts.random(1, dataset="two")
    bank = replace(bank, details={bank.names[0]: {"sketches": "puJrH6z1zACYEPAGMgTCIA=="}})
    assert Recognizer(store.embeddings("two")).fitted(bank).tolist() == [True, False]


@pytest.fixture
def second(tmp_path):
    """The store of format 2, and what the release said of it."""
    shutil.unpack_archive(Path(__file__).with_name("store-2.zip"), tmp_path / "old")
    return Store(tmp_path / "old"), json.loads((tmp_path / "old/expected.json").read_text())


def test_format_2_keeps_its_added_items_and_its_corrected_label(second):
    store, expected = second
    assert store.verify().ok and store.info()["format"] == 2
    pets = store.embeddings("pets")
    assert len(pets) == 1000 and pets.vectors.sum(dtype=float) == pytest.approx(expected["vector_sum"])
    assert set(store.columns("pets")) == {"place", "camera"}

    (step,) = store.relabellings("pets")
    assert (step.number, step.changes) == (2, [LabelChange("train/0003", ("dog",), ("cat",))])
    store.undo_relabel(dataset="pets")
    assert store.items("pets", ids=["train/0003"])[0].labels == ("dog",)


def test_format_2_keeps_its_audit_and_its_repair(second):
    store, expected = second
    assert [one["kind"] for one in expected["findings"]] == ["worded", "worded", "wordless", "metadata"]
    findings = pcbm.load_audit(store, "first").to_dict()["findings"]
    for finding, saved in zip(findings, expected["findings"], strict=True):
        for key in ("class", "items", "confirmed", "examples"):
            assert finding[key] == saved[key]
    assert "shore" in findings[0]["sentence"] and "camera = c" in findings[3]["sentence"]

    repaired = run_json(app, "evaluate", "fixed", "--audit", "first", "--store", store.path)
    assert repaired["accuracy"] == pytest.approx(expected["accuracy"])
    sizes = {(one["label"], one["items"]) for one in repaired["slices"]}
    assert {(one["class"], one["test_items"]) for one in expected["findings"] if one["class"]} <= sizes
    assert pcbm.repair(store, "first", save=False).method is not None
