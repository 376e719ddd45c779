"""Stores as releases saved them. These archives are never made again: a later release must open them as they are."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from embedstore import Store
from embedstore.concepts import Recognizer
from pcbm.subjects.models import load_model
from tests.helpers import TinyBackbone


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
