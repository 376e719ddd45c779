"""What a model says about items that it has seen, and about the models that it came from."""

from dataclasses import replace

import numpy as np
import pytest

import pcbm
from embedstore import Store
from pcbm.cli import app
from pcbm.core.halves import halves
from pcbm.subjects.models import unedited_name
from pcbm.training.controls import compare_stored
from tests.helpers import run, run_error, run_json
from tests.pcbm.planted import SPACE, as_source, planted_bank
from tests.pcbm.shifted import snow_bank, snow_store, snowy

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
COMMANDS = [["evaluate"], ["shortcuts", "--tries", 0], ["edit", "--concept", "snow", "--preview"]]


def trained(path, *parts):
    store = Store(path)
    store.ingest(as_source(*parts), backbone=SPACE.name)
    pcbm.train(store, banks=[snow_bank()], nec=3, name="m")
    return store


def warnings_of(store, split="test"):
    return [run(app, *command, "--split", split, "--store", store.path).stderr for command in COMMANDS]


def test_every_command_knows_the_validation_items(tmp_path):
    store = trained(tmp_path, snowy(), snowy(split="val", items=80, seed=5), snowy(split="test"))
    assert all("Training has seen all the 80 val items" in text for text in warnings_of(store, "val"))
    assert not any("seen" in text for text in warnings_of(store))

    without_val = pcbm.PCBM(snow_bank(), nec=3).fit(store.embeddings(split="train"))
    assert pcbm.evaluate(store, without_val, split="val").caveats == []


def test_every_command_knows_training_items_after_the_split_is_drawn_again(tmp_path):
    unsplit = replace(snowy(), splits=np.full(400, ""))
    store = trained(tmp_path, unsplit)
    taught = set(store.embeddings(split="train").ids)
    store.ingest(as_source(unsplit), backbone=SPACE.name, seed=7)
    test = store.embeddings(split="test").ids
    moved = len(taught & set(test))
    assert 0 < moved < len(test)
    assert all(f"or their copies: {moved}," in text for text in warnings_of(store))
    assert pcbm.evaluate(store).items == len(test) - moved

    forgetful = pcbm.load(store)  # as the first release saved it
    forgetful.seen_ = {}
    assert "keeps no record" in pcbm.evaluate(store, forgetful).caveats[0]


def test_shortcuts_are_never_sought_on_the_test_split_unasked(tmp_path):
    store = trained(tmp_path, snowy(), snowy(split="test"))
    assert "--split test" in run_error(app, "shortcuts", "--store", store.path)
    store.ingest(as_source(snowy(), snowy(split="test"), snowy(split="val", items=80, seed=5)), backbone=SPACE.name)
    found = run_json(app, "shortcuts", "--tries", 0, "--store", store.path)
    assert (found["split"], found["items"]) == ("val", 80)


def test_rounded_copies_are_known_after_the_training_data_has_gone(tmp_path):
    store, copies = trained(tmp_path, snowy(), snowy(split="test")), snowy().take(range(30))
    copies = replace(copies, vectors=copies.vectors.astype("f2").astype("f4"))
    store.ingest(as_source(copies, snowy(split="test", seed=3), name="copies"), backbone=SPACE.name)
    store.remove(dataset="planted")
    assert "30 of the 430 items" in pcbm.evaluate(store, dataset="copies", split="all").caveats[0]


def test_an_edit_of_the_second_of_two_identical_models_descends_from_it(tmp_path):
    store = snow_store(tmp_path)
    pcbm.save(store, pcbm.load(store), "twin")
    first = pcbm.edit(store, "twin", "snow", method="prune", name="first")
    second = pcbm.edit(store, first.estimator, "fins", method="prune", name="second")
    assert (first.parent, second.parent, pcbm.load(store, "second").ancestors_) == ("twin", "first", ("twin", "first"))
    assert unedited_name(store, pcbm.load(store, "second")) == "twin"
    store.remove(model="twin")
    assert unedited_name(store, pcbm.load(store, "second")) is None


def test_an_edit_earns_the_concepts_no_win_over_the_unedited_control(tmp_path):
    store = trained(tmp_path, snowy(), snowy(split="test"))
    bank = store.concepts.random(len(planted_bank()) + 2, seed=0, save=False)  # the very directions of the control
    plain = pcbm.train(store, banks=[bank], nec=6, name="plain", positive=False)
    tuned = pcbm.edit(store, "plain", method="fine-tune").estimator
    found = compare_stored(store, tuned, "planted")
    assert found.scores["pcbm"] > found.scores["random"] + 0.05
    unseen = halves(store.embeddings(split="test"))[1]
    assert found.scores["unedited"] == pytest.approx(plain.estimator.score(unseen))
    assert found.verdict.outcome == plain.verdict.outcome == "no better"
    store.remove(model="plain")
    assert compare_stored(store, tuned, "planted").verdict is None
