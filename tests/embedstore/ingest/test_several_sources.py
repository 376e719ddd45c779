"""One dataset that is fed from several folders, manifests, vector files or backbones."""

import shutil

import numpy as np
import pytest

from embedstore import Store
from embedstore.cli import app
from embedstore.errors import ConflictError, SpaceMismatchError
from embedstore.feedback import EmbedstoreWarning
from tests.embedstore.ingest.test_ingest import assert_vectors_are_their_files
from tests.embedstore.ingest.test_ready_vectors import save
from tests.helpers import TinyBackbone, run_error, run_json, write_colour_folder, write_colour_image


def test_second_folder_with_the_same_names_does_not_overwrite_the_first(store, photos, tmp_path):
    other = write_colour_folder(tmp_path / "test", each=5, seed=1)
    command = ("ingest", other, "--dataset", "photos", "--store", store.path)
    assert "15 ids" in run_error(app, *command)
    assert_vectors_are_their_files(store, photos)
    assert run_json(app, *command, "--replace")["items"] == 60
    assert store.media("red/000.png") == (other / "red/000.png").read_bytes()


def test_one_shared_name_is_refused_only_while_both_files_exist(store, photos, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "copy")
    write_colour_image(copy / "red/000.png", "red", 99)
    with pytest.raises(ConflictError, match=r"red/000\.png"):
        store.ingest(copy, dataset="photos")
    shutil.rmtree(photos)
    assert store.ingest(copy, dataset="photos").items == 60
    assert_vectors_are_their_files(store, copy)


def test_second_file_of_numbered_vectors_does_not_overwrite_the_first(tmp_path):
    store, (first, second) = Store(tmp_path / "s"), np.random.default_rng(0).normal(size=(2, 10, 4)).astype(np.float32)
    store.ingest(save(tmp_path / "a.npz", first), dataset="d")
    with pytest.raises(ConflictError, match="replace=True"):
        store.ingest(save(tmp_path / "b.npz", second), dataset="d")
    np.testing.assert_array_equal(store.embeddings().vectors, first)
    store.ingest(tmp_path / "b.npz", dataset="d", replace=True)
    np.testing.assert_array_equal(store.embeddings().vectors, second)


def test_split_flag_makes_a_second_manifest_the_test_split(photos, tmp_path, tiny):
    rows = [f"{path.parent.name}/{path.name},{path.parent.name}" for path in sorted(photos.glob("*/*"))]
    (photos / "train.csv").write_text("\n".join(["path,label", *rows[::2]]))
    (photos / "test.csv").write_text("\n".join(["path,label", *rows[1::2]]))
    store = Store(tmp_path / "s")
    store.ingest(photos / "train.csv", dataset="d")
    with pytest.warns(EmbedstoreWarning, match="split=.test."):
        store.ingest(photos / "test.csv", dataset="d")
    run_json(app, "ingest", photos / "test.csv", "--dataset", "d", "--split", "test", "--store", store.path)
    assert [item.split for item in store.items()] == ["train", "test"] * 30


def test_files_that_join_ready_vectors_keep_their_labels_splits_and_groups(store, photos, tmp_path):
    real, other = store.embeddings(), Store(tmp_path / "other")
    columns = {"label": ["a|b", "b"] * 30, "split": ["train", "test"] * 30, "group": [f"g{n}" for n in range(60)]}
    other.ingest(save(tmp_path / "photos.npz", real.vectors, real.ids.tolist(), **columns), backbone="hf:test/tiny")
    (photos / "red/000.png").write_bytes(b"junk")  # costs that item its picture, and not its vector
    for _ in range(2):
        other.ingest(photos, unlabelled=True)
        found = [("|".join(item.labels), item.split, item.group) for item in other.items()]
        assert found == list(zip(*columns.values(), strict=True))
    np.testing.assert_array_equal(other.embeddings().vectors, real.vectors)


def test_losing_labels_is_never_silent(store, photos):
    with pytest.warns(EmbedstoreWarning, match="60 items lost all labels"):
        store.ingest(photos, unlabelled=True)


def test_ready_vectors_must_agree_with_those_embedded_from_the_files(store, photos, tmp_path):
    real = store.embeddings().take(range(10))
    with pytest.raises(SpaceMismatchError, match="do not come from"):
        store.ingest(save(tmp_path / "v.npz", -real.vectors, real.ids.tolist()), dataset="photos")
    assert_vectors_are_their_files(store, photos)
    assert store.ingest(save(tmp_path / "v.npz", real.vectors, real.ids.tolist()), dataset="photos").items == 60


def test_failure_in_a_second_backbone_keeps_the_item_in_the_first(store, photos):
    class Overflowing(TinyBackbone):
        def embed(self, prepared):
            vectors = np.stack(prepared)
            return np.where(vectors[:, :1] > 0.3, np.inf, vectors)  # the red ones

    before = store.embeddings()
    result = store.ingest(photos, backbone=Overflowing("hf:test/other", "other"), prune=True)
    assert (len(result.failed), result.items, result.removed, result.absent) == (20, 60, 0, 0)
    np.testing.assert_array_equal(store.embeddings(backbone=before.space).vectors, before.vectors)


def test_removing_a_backbone_takes_the_items_that_only_it_held(tmp_path):
    store, vectors = Store(tmp_path / "s"), np.random.default_rng(0).normal(size=(30, 4)).astype(np.float32)
    store.ingest(save(tmp_path / "a.npz", vectors), dataset="d", backbone="hf:test/a")
    store.ingest(save(tmp_path / "b.npz", -vectors[:20]), dataset="d", backbone="hf:test/b")
    with pytest.warns(EmbedstoreWarning, match="10 items"):
        store.remove(backbone="hf:test/a")
    np.testing.assert_array_equal(store.embeddings().vectors, -vectors[:20])
    assert store.verify().ok


@pytest.mark.parametrize("whole_store", [False, True])
def test_open_store_ingests_again_what_another_has_removed(store, photos, whole_store):
    store.ingest(photos)
    shutil.rmtree(store.path) if whole_store else Store(store.path).remove(dataset="photos")
    assert store.ingest(photos, backbone="hf:test/tiny").embedded == 60
    assert_vectors_are_their_files(store, photos)
    assert store.thumbnails(["red/000.png"])[0] and store.verify().ok
