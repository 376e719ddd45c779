import csv

import numpy as np
import pytest

from embedstore import Store
from embedstore.cli import app
from embedstore.core import LabelChange
from embedstore.errors import ConflictError, InputError, NotFoundError
from embedstore.storage.tables import Datasets
from tests.helpers import TinyBackbone, run_json, write_colour_image

RED, BLUE = "red/000.png", "blue/001.png"


def labels(store):
    return [item.labels for item in store.items(ids=[RED, BLUE])]


def test_labels_change_are_exported_and_come_back(either, tmp_path):
    before = either.embeddings()
    first = either.relabel({RED: "green", BLUE: ["red", "blue", "red"], "green/000.png": "green"})
    assert first.changes == [LabelChange(RED, ("red",), ("green",)), LabelChange(BLUE, ("blue",), ("blue", "red"))]
    with pytest.warns(UserWarning, match="had the label '=1'"):
        second = either.relabel({RED: "=1"})
    assert labels(either) == [("=1",), ("blue", "red")] and either.relabellings() == [first, second]
    after = either.embeddings()
    assert after.version > before.version and after.splits.tolist() == before.splits.tolist()
    np.testing.assert_array_equal(after.vectors, before.vectors)

    assert either.export_label_changes(tmp_path / "changes.csv") == 2
    rows = list(csv.reader((tmp_path / "changes.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["id", "old_label", "label"], [BLUE, "blue", "blue|red"], [RED, "red", "'=1"]]

    with pytest.raises(ConflictError, match="Change 2"):
        either.undo_relabel(1)
    assert (either.undo_relabel(), either.undo_relabel(1)) == (second, first)
    assert either.embeddings().labels == before.labels and either.relabellings() == []
    assert either.relabel({RED: []}).number == 3
    with pytest.raises(NotFoundError, match="number 1"):
        either.undo_relabel(1)


def test_one_bad_entry_changes_nothing(either):
    for wrong, error in (({"none": "red"}, NotFoundError), ({BLUE: " "}, InputError), ({BLUE: 1}, InputError)):
        with pytest.raises(error):
            either.relabel({RED: "green"} | wrong)
    assert labels(either) == [("red",), ("blue",)] and either.relabellings() == []


def test_a_correction_outlasts_an_ingest_and_a_backbone_but_not_its_picture(store, photos):
    store.relabel({RED: "green", BLUE: "green"})
    version = store.version()
    store.ingest(photos)
    assert store.version() == version
    write_colour_image(photos / BLUE, "blue", 99)
    with pytest.warns(UserWarning, match=f"Dropping the corrected labels of 1 item.*{BLUE}"):
        store.ingest(photos, backbone=TinyBackbone("hf:test/second", "other weights"))
    store.remove(backbone="hf:test/tiny")
    assert labels(store) == [("green",), ("blue",)]
    assert [change.id for change in store.undo_relabel().changes] == [RED]
    store.remove(dataset="photos")
    assert store.artifacts.names("corrections") == []


def test_a_change_that_was_killed_halfway_does_not_count(store, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Datasets, "write", lambda *_: exit())
        store.relabel({RED: "green"})
    assert Store(store.path).relabellings() == [] and labels(store) == [("red",), ("blue",)]


def test_the_command_and_the_download(store, http, tmp_path):
    run_json(app, "relabel", RED, BLUE, "--label", "green", "--store", store.path)
    assert run_json(app, "relabel", "--export", tmp_path / "out.csv", "--store", store.path)["items"] == 2
    assert http.get("/v1/labels/export").content == (tmp_path / "out.csv").read_bytes()
    assert run_json(app, "relabel", "--store", store.path) == http.get("/v1/labels").json()
    run_json(app, "relabel", "--undo", 1, "--store", store.path)
    assert labels(store) == [("red",), ("blue",)]


@pytest.mark.parametrize("label", ["👩\u200d🔬", "می\u200cخواهم", "no\xa0break", "cafe\u0301"])
def test_a_label_that_ingest_takes_can_be_given_to_other_items(store, photos, label):
    write_colour_image(photos / label / "0.png", "gold", 1)
    (stored,) = set(store.ingest(photos).labels) - {"red", "green", "blue"}
    store.relabel({RED: label})
    assert store.count(label=stored) == 2


def test_no_part_of_an_exported_label_can_be_a_formula(store, tmp_path):
    with pytest.warns(UserWarning):
        store.relabel({RED: "x;=2+2"})
    store.export_label_changes(tmp_path / "changes.csv")
    assert (tmp_path / "changes.csv").read_text("utf-8-sig").splitlines()[1] == f"{RED},red,x;'=2+2"


@pytest.mark.parametrize("place", ["red/renamed.png", "green/moved.png", "red/001.png"])
def test_a_correction_and_its_history_follow_the_file(store, photos, place):
    store.relabel({RED: "blue"})
    store.relabel({RED: "green", BLUE: "red"})
    other = (photos / place).read_bytes() if (photos / place).exists() else None
    (photos / RED).replace(photos / place)
    if other:  # two files have swapped names
        (photos / RED).write_bytes(other)
    for _ in range(2):
        store.ingest(photos)
        assert [item.labels for item in store.items(ids=[place, BLUE])] == [("green",), ("red",)]
    assert store.count(label="green") == 21
    history = [{change.id: change.after for change in step.changes} for step in store.relabellings()]
    assert history == [{place: ("blue",)}, {place: ("green",), BLUE: ("red",)}]
    store.undo_relabel()
    assert store.items(ids=[place])[0].labels == ("blue",)


def test_a_copy_takes_no_correction_from_a_file_that_stays(store, photos):
    store.relabel({RED: "green"})
    (photos / "red/copy.png").write_bytes((photos / RED).read_bytes())
    with pytest.warns(UserWarning, match="different labels"):
        store.ingest(photos)
    assert [item.labels for item in store.items(ids=[RED, "red/copy.png"])] == [("green",), ("red",)]


def test_a_move_that_was_killed_halfway_keeps_the_correction(store, photos, monkeypatch):
    step = store.relabel({RED: "green"})
    (photos / RED).rename(photos / "red/renamed.png")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Datasets, "write", lambda *_: exit())
        store.ingest(photos)
    assert store.relabellings() == [step]
    store.ingest(photos)
    assert store.relabellings()[0].changes == [LabelChange("red/renamed.png", ("red",), ("green",))]
