import numpy as np
import pytest

from embedstore import Store
from embedstore.errors import BackboneError, InputError, SpaceMismatchError
from embedstore.feedback import EmbedstoreWarning
from tests.helpers import TinyBackbone


def save(path, vectors, ids=None, **columns):
    np.savez(path, vectors=vectors, id=[f"{row:03}" for row in range(len(vectors))] if ids is None else ids, **columns)
    return path


@pytest.fixture
def vectors():
    return np.random.default_rng(0).normal(size=(30, 12)).astype(np.float32)


def test_import_loads_nothing_and_keeps_the_values(tmp_path, vectors, tiny):
    store, path = Store(tmp_path / "s"), save(tmp_path / "v.npz", vectors)
    first, second = (store.ingest(path, backbone="hf:test/tiny") for _ in range(2))
    assert (first.embedded, first.imported, second.imported, second.reused, tiny.loads) == (0, 30, 0, 30, 0)
    np.testing.assert_array_equal(store.embeddings().vectors, vectors)
    assert store.space().declared and store.thumbnails(["000"]) == [None]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300])
def test_non_finite_vectors_leave_no_trace(tmp_path, vectors, bad):
    vectors = vectors.astype(np.float64)
    vectors[29, 3] = bad
    with pytest.raises(InputError, match="029"):
        Store(tmp_path / "s").ingest(save(tmp_path / "v.npz", vectors))
    assert not (tmp_path / "s").exists()


def test_changed_vector_replaces_the_old_one(tmp_path, vectors):
    store = Store(tmp_path / "s")
    store.ingest(save(tmp_path / "v.npz", vectors))
    version, vectors[4] = store.version(), 7
    with pytest.warns(EmbedstoreWarning, match="Overwriting 1 item of 'v'"):
        assert store.ingest(save(tmp_path / "v.npz", vectors)).imported == 1
    np.testing.assert_array_equal(store.embeddings().vectors, vectors)
    assert store.version() > version


def test_one_dataset_holds_imports_of_two_spaces(tmp_path, vectors):
    store = Store(tmp_path / "s")
    store.ingest(save(tmp_path / "a.npz", vectors, label=["x", "y"] * 15), dataset="d", backbone="hf:test/a")
    store.ingest(save(tmp_path / "b.npz", -vectors[:20]), dataset="d", backbone="hf:test/b")
    first = store.embeddings(backbone="hf:test/a")
    np.testing.assert_array_equal(first.vectors, vectors)
    assert first.labels == [("x",), ("y",)] * 15
    with pytest.warns(EmbedstoreWarning, match="10 items"):
        np.testing.assert_array_equal(store.embeddings(backbone="hf:test/b").vectors, -vectors[:20])
    assert store.verify().ok


def test_equal_width_does_not_join_a_space(store, tmp_path, vectors):
    store.ingest(save(tmp_path / "v.npz", vectors))
    assert len(store.spaces()) == 2
    with pytest.raises(BackboneError, match="Nothing says which backbone"):
        store.search("red", dataset="v")
    with pytest.raises(SpaceMismatchError, match=r"11 wide.*hf:test/tiny gives 12"):
        store.ingest(save(tmp_path / "w.npz", vectors[:, :11]), backbone="hf:test/tiny")


@pytest.mark.parametrize("files_first", [True, False])
@pytest.mark.parametrize("factor", [1, -1, 10])
def test_declared_space_is_checked_before_it_is_bound(store, photos, tmp_path, files_first, factor):
    real, other = store.embeddings(), Store(tmp_path / "other")
    path = save(tmp_path / "photos.npz", real.vectors * factor, real.ids.tolist())
    other.ingest(path, backbone="hf:test/tiny", root=photos if files_first else None)
    bind = other.load_backbone if files_first else lambda: other.ingest(photos)
    if factor == 1:
        bind()
        assert other.ingest(photos).embedded == 0
        assert other.space() == store.space()
        assert other.thumbnails(["red/000.png"]) == store.thumbnails(["red/000.png"])
    else:
        with pytest.raises(SpaceMismatchError, match="do not come from"):
            bind()
        assert other.space().declared


@pytest.mark.parametrize("name", ["out.npz", "out.parquet"])
def test_export_reads_back_whole(store, tmp_path, name):
    assert store.export(tmp_path / name) == 60
    other = Store(tmp_path / "other")
    other.ingest(tmp_path / name)
    ours, theirs = store.embeddings(), other.embeddings()
    np.testing.assert_array_equal(ours.vectors, theirs.vectors)
    assert (list(ours.ids), ours.labels, list(ours.splits)) == (list(theirs.ids), theirs.labels, list(theirs.splits))
    assert ours.space == theirs.space


def test_naming_the_backbone_later_keeps_the_space_with_its_banks(tmp_path, vectors, tiny):
    store, path = Store(tmp_path / "s"), save(tmp_path / "v.npz", vectors)
    store.ingest(path)
    bank = store.concepts.random(3, name="b")
    assert store.ingest(path, backbone="hf:test/tiny").imported == 0
    assert [space.name for space in store.spaces()] == [store.concepts.get("b").space.name] == ["hf:test/tiny"]
    np.testing.assert_array_equal(store.concepts.get("b").vectors, bank.vectors)
    np.testing.assert_array_equal(store.embeddings().vectors, vectors)
    assert len(store.search("red")) == 10


def test_other_vectors_with_a_backbone_leave_the_unnamed_space_alone(tmp_path, vectors):
    store = Store(tmp_path / "s")
    store.ingest(save(tmp_path / "v.npz", vectors))
    store.ingest(save(tmp_path / "v.npz", -vectors), backbone="hf:test/tiny")
    np.testing.assert_array_equal(store.embeddings(backbone="vectors:v").vectors, vectors)
    with pytest.raises(InputError, match="More than one backbone"):
        store.ingest(tmp_path / "v.npz")


def test_export_of_other_weights_does_not_join_the_space_of_its_spec(store, photos, tmp_path):
    other = Store(tmp_path / "other")
    other.ingest(photos, backbone=TinyBackbone(weights="tuned"))
    other.export(tmp_path / "tuned.npz")
    store.ingest(tmp_path / "tuned.npz", backbone="hf:test/tiny")
    assert store.resolve("tuned")[1] == other.space() != store.resolve("photos")[1]


def test_normalised_vectors_are_reported(tmp_path, vectors):
    path = save(tmp_path / "v.npz", (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16))
    with pytest.warns(EmbedstoreWarning, match="normalised"):
        Store(tmp_path / "s").ingest(path, backbone="hf:test/tiny")
