import shlex
from dataclasses import replace

import numpy as np
import pytest

from embedstore import Store
from pcbm.cli import app
from pcbm.editing import METHODS
from pcbm.editing.workflow import edit
from pcbm.subjects.models import load_model, model_name
from tests.helpers import run, run_error, run_json
from tests.pcbm.planted import SPACE, as_source
from tests.pcbm.shifted import snow_store, snowy

SNOW_CAT = "--concept", "snow", "--class", "cat"


@pytest.fixture
def shifted(tmp_path, monkeypatch):
    store = snow_store(tmp_path / "store")
    monkeypatch.setenv("EMBEDSTORE_PATH", store.path)
    return store


def test_the_only_model_need_not_be_named(shifted):
    name = model_name(shifted, None)
    found = run_json(app, "shortcuts", "--split", "test", "--tries", 0)
    assert found["model"] == shlex.split(found["suspects"][0]["command"])[2] == name
    assert run_json(app, "edit", *SNOW_CAT)["parent"] == name


def test_the_command_offers_every_method():
    assert run_json(app, "edit", "--methods")["methods"] == METHODS
    assert "prune-normalize" in run(app, "edit", "--methods").stdout


def test_the_printed_command_removes_the_shortcut_as_the_preview_said(shifted):
    first = run_json(app, "shortcuts", "m", "--split", "test", "--tries", 1)["suspects"][0]
    assert (first["class"], first["concept"], first["confirmed"]) == ("cat", "snow", True)
    shown = run(app, "shortcuts", "m", "--split", "test", "--tries", 1).stdout
    assert first["command"] in shown and first["missed"][0] in shown
    words = shlex.split(first["command"])[1:]
    preview = run_json(app, *words, "--preview")
    assert preview["model"] is None and shifted.artifacts.names("model") == ["m"]
    assert "worst concept slice is 'cat' without the concept" in run(app, *words, "--preview").stdout

    assert run_json(app, *words)["model"] == "m-edited"
    scores = [run_json(app, "evaluate", name)["score"] for name in ("m", "m-edited")]
    overall = preview["preview"]["overall"]
    assert scores == pytest.approx([overall["before"], overall["after"]]) and overall["low"] > 0.1


def test_a_history_replays_to_the_same_model(shifted):
    run_json(app, "edit", "m", *SNOW_CAT, "--name", "one")
    run_json(app, "edit", "one", "--method", "fine-tune", "--seed", 3, "--name", "two")
    history = run_json(app, "edit", "two", "--concept", "fins", "--method", "prune", "--name", "three")["history"]
    assert [entry["method"] for entry in history] == ["project", "fine-tune", "prune"]
    assert run_json(app, "edit", "m", "--replay", "three", "--name", "again")["history"] == history
    test = snowy(split="test")
    assert load_model(shifted, "again").logits(test) == pytest.approx(load_model(shifted, "three").logits(test))


def test_a_fine_tuned_model_is_judged_on_the_half_that_it_has_not_seen(shifted):
    result = edit(Store(shifted.path, read_only=True), "m", method="fine-tune", preview=True, save=False)
    assert result.preview.overall.items == 200 and result.preview.overall.low > 0
    run_json(app, "edit", "m", "--method", "fine-tune", "--name", "tuned")
    assert run_json(app, "shortcuts", "tuned", "--split", "test", "--tries", 0)["items"] == 200
    assert run_json(app, "edit", "tuned", "--concept", "fins", "--preview")["preview"]["overall"]["items"] == 200
    assert "has changed" not in run(app, "evaluate", "tuned").stderr
    shifted.ingest(as_source(snowy(split="test", items=40, seed=7)), backbone=SPACE.name)
    assert "or their copies: 200," in run(app, "evaluate", "tuned").stderr
    replayed = run(app, "edit", "m", "--replay", "tuned").stderr
    assert "trains on other items" in replayed and "220 items of the test split" in replayed


def test_another_dataset_is_searched_whole_and_needs_no_labels(shifted):
    wild = snowy(split="test", seed=4)
    wild = replace(wild, labels=[()] * len(wild), splits=np.full(len(wild), ""))
    shifted.ingest(as_source(wild, name="wild"), backbone=SPACE.name)
    result = run_json(app, "shortcuts", "m", "--dataset", "wild")
    assert (result["items"], result["labelled"], result["suspects"][0]["concept"]) == (400, False, "snow")
    assert "Without labels" in run(app, "shortcuts", "m", "--dataset", "wild").stdout
    assert "model's labels" in run_error(app, "edit", "m", *SNOW_CAT, "--preview", "--dataset", "wild")


def test_a_target_with_training_items_or_unknown_labels_says_so(shifted):
    copies, fresh = snowy().take(range(40)), snowy(split="test", seed=4)
    fresh = replace(fresh, labels=[("yak",) if labels == ("hen",) else labels for labels in fresh.labels])
    shifted.ingest(as_source(copies, fresh, name="mixed"), backbone=SPACE.name)
    shown = run(app, "edit", "m", *SNOW_CAT, "--preview", "--dataset", "mixed").stderr
    assert "seen 40 of the 440 items" in shown and "'yak'" in shown


def test_bad_edits_save_nothing(shifted):
    for arguments, message in [
        ((), "needs a concept"),
        (("--concept", "snwo"), "Did you mean 'snow'"),
        ((*SNOW_CAT, "--name", "m", "--replace"), "stays as it is"),
        ((*SNOW_CAT, "--replay", "m"), "Leave out --concept"),
        (("--replay", "m"), "no edits to replay"),
        ((*SNOW_CAT, "--preview", "--split", "val"), "has no items"),
        ((*SNOW_CAT, "--dataset", "planted"), "--preview"),
    ]:
        assert message in run_error(app, "edit", "m", *arguments)
    assert shifted.artifacts.names("model") == ["m"]
    assert "has no weight" in run(app, "edit", "m", "--concept", "winter", "--class", "hen", "--preview").stderr
