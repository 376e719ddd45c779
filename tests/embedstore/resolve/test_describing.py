"""A joint model describes some items with the vectors that the store has, and leaves every default as it was."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from embedstore import Store
from tests.helpers import TinyBackbone

JOINT = "hf:test/joint"


@pytest.fixture
def joint(store, monkeypatch):
    backbone = TinyBackbone(JOINT, "joint")
    monkeypatch.setattr("embedstore.backbones.load_backbone", backbone.load)
    return backbone


def test_a_sample_is_embedded_once_and_is_no_choice_of_backbone(store, joint):
    own, ids = store.space(), [item.id for item in store.items()]
    space = store.embed_items(ids[:10], backbone=JOINT).space
    fresh = Store(store.path)
    assert fresh.embed_items(ids[5:15], backbone=JOINT).ids.tolist() == ids[5:15] and joint.embedded == 15
    assert_array_equal(fresh.encode_texts(["red"], space), joint.embed_text(["red"]))
    assert fresh.space() == fresh.embeddings().space == own


@pytest.mark.parametrize(("dataset", "order", "reused"), [("photos", 1, True), ("twin", 1, True), ("other", -1, False)])
def test_ready_vectors_of_the_same_items_are_used(store, joint, tmp_path, dataset, order, reused):
    data = store.embeddings()
    labels = [label for (label,) in data.labels][::order]
    np.savez(tmp_path / "v.npz", vectors=data.vectors[:40] + 5, id=data.ids.tolist()[:40], label=labels[:40])
    store.ingest(tmp_path / "v.npz", dataset=dataset, backbone=JOINT)
    found = store.embed_items(data.ids[[30, 2]], "photos", backbone=JOINT)
    assert_array_equal(found.vectors, data.vectors[[30, 2]] + 5 * reused)
    assert (joint.loads, joint.embedded) == ((0, 0) if reused else (1, 2))
    assert found.hashes.tolist() == data.hashes[[30, 2]].tolist()
