import numpy as np
import pytest

from embedstore import Item, Source, Store

FACTS = [
    {"place": "water", "age": 7, "flash": True, "background": "o/ocean/1.jpg", "Labels": "x", "tags": ["a"]},
    {"place": "land", "age": 9, "flash": False, "background": "b/bamboo/2.jpg", "Labels": "y", "weight": 1.5},
]


@pytest.mark.parametrize("suffix", [".npz", ".parquet"])
def test_metadata_comes_back_from_an_export(tmp_path, suffix):
    items = [
        Item(f"{n}.jpg", None, ("bird",), "train", None, facts, vector=np.eye(3)[n]) for n, facts in enumerate(FACTS)
    ]
    first, second = Store(tmp_path / "first"), Store(tmp_path / "second")
    first.ingest(Source("d", None, items, ready_vectors=True), test_size=0)
    first.export(tmp_path / f"d{suffix}")
    second.ingest(tmp_path / f"d{suffix}", test_size=0)
    expected = [{name.replace("Labels", "metadata_Labels"): value for name, value in one.items()} for one in FACTS]
    if suffix == ".npz":
        expected[0]["tags"] = '["a"]'  # an array cannot hold lists without a pickle
    assert [(item.id, item.labels, item.metadata) for item in second.items()] == [
        (item.id, item.labels, facts) for item, facts in zip(items, expected, strict=True)
    ]


def test_what_a_store_returns_prints_briefly(store, photos):
    found = (
        store.embeddings(),
        store.datasets(),
        store.ingest(photos),
        store.verify(),
        store.artifacts,
        store.items()[0],
    )
    assert max(len(repr(one)) for one in found) < 300
    assert repr(found[0]) == "<Embeddings of 'photos': 60 × 12 in hf:test/tiny>"
