"""The items that shaped a CAV are known again, whatever has become of their hashes and names."""

import numpy as np
import pytest

from embedstore.concepts import Recognizer

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def import_rounded(store, data, path, ids):
    labels = [labels[0] for labels in data.labels]
    np.savez(path, vectors=data.vectors.astype(np.float16), id=ids, label=labels, split=data.splits.tolist())
    store.ingest(path, backbone=data.space.name)


def test_after_files_join_the_vectors_and_under_other_names(store, photos, tmp_path):
    files = store.embeddings("photos")
    import_rounded(store, files, tmp_path / "ready.npz", files.ids.tolist())
    bank = store.concepts.from_labels("ready", examples=4)
    fitted = np.isin(store.embeddings("ready").hashes, bank.details["red"]["fitted_on"])
    assert fitted.sum() == 16  # half of them were held out

    store.ingest(photos, dataset="ready")
    import_rounded(store, files, tmp_path / "renamed.npz", [f"{row:03}" for row in range(len(files))])
    assert not np.isin(store.embeddings("ready").hashes, bank.details["red"]["fitted_on"]).any()
    merged = store.concepts.merge([bank, store.concepts.random(2, dataset="ready")])
    for dataset in ("ready", "photos", "renamed"):
        for holder in (bank, merged):
            assert Recognizer(store.embeddings(dataset)).fitted(holder, ["red"]).tolist() == fitted.tolist()


def test_example_files_of_test_items_that_are_only_vectors_are_left_out(store, photos, tmp_path):
    files = store.embeddings("photos")
    import_rounded(store, files, tmp_path / "ready.npz", files.ids.tolist())
    store.remove(dataset="photos")
    bank = store.concepts.from_examples(photos)
    assert set(bank.details["red"]["fitted_on"]) == set(files.split("train").hashes)
