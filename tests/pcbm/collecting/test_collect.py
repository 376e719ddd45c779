"""Collecting from a pool of the planted world, in which few cats are by the sea and few dogs in the forest."""

import csv
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import pcbm
from embedstore import Client, Item, Store
from embedstore.errors import InputError, NotFoundError
from pcbm.cli import app
from pcbm.collecting.adding import _as_classes
from pcbm.collecting.pools import file_names
from pcbm.collecting.ranking import disagreement, varied
from pcbm.core.tasks import Task
from pcbm.server import create_app
from tests.helpers import run_error, run_json
from tests.pcbm.audit import world
from tests.serving import client_of

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")

POOL = {item.id: item for item in world.planted_items(1, [("train", 600)], away=0.05)}
AWAY = {id for id, item in POOL.items() if (item.labels == ("dog",)) != (item.metadata["place"] == "sea")}


def ingest_pool(store, more=()):
    items = [replace(item, labels=(), split=None, metadata={}) for item in (*POOL.values(), *more)]
    world.ingest(store, items, "pool")


def audited(folder, away):
    store = Store(folder)
    own = world.planted_items(0, [("train", 300)], away) + world.planted_items(2, [("test", 200)])
    world.ingest(store, world.without_place(own))
    pcbm.audit_model(store, backbone=world.SPEC, name="first")
    return store, own


@pytest.fixture(autouse=True)
def backbone(monkeypatch):
    monkeypatch.setattr("embedstore.backbones.load_backbone", world.PlantedBackbone().load)


@pytest.fixture
def pets(tmp_path):
    store, own = audited(tmp_path / "store", 0.15)
    tested = next(item for item in own[300:] if item.labels == ("cat",) and item.metadata["place"] == "sea")
    twin = POOL[min(AWAY)]
    near = [replace(item, id=id, vector=item.vector + 0.001) for id, item in (("leak", tested), ("twin", twin))]
    ingest_pool(store, near)
    return store


def test_the_list_has_the_counterexamples_once_and_no_copy_of_a_test_item(pets):
    found = pcbm.collect(pets, pool="pool", k=len(AWAY))
    ids = [min(AWAY) if one.id == "twin" else one.id for one in found.items]
    assert len(set(ids)) == len(AWAY) and len(AWAY & set(ids)) >= 0.9 * len(AWAY) and found.copies == 1
    for id, one in zip(ids, found.items, strict=True):
        assert id not in AWAY or ((one.suggested,), one.finding) == (POOL[id].labels, 1)
    everything = {one.id for one in pcbm.collect(pets, pool="pool", k=1000).items}
    assert len(everything) == len(POOL) and "leak" not in everything
    for options in ({"finding": 1}, {"sample": 50}):
        assert {one.id for one in pcbm.collect(pets, pool="pool", k=10, **options).items} <= {*AWAY, "twin"}

    with client_of(create_app(pets)) as http, Client(str(http.base_url)) as served:
        assert pcbm.collect(served, pool="pool", k=len(AWAY)).items == found.items
        assert http.post("/v1/collections", json={"audit": "first", "pool": pets.path}).status_code == 404


@pytest.mark.parametrize("split", ["val", "train"])
def test_collected_labels_let_a_repair_help_where_training_had_no_counterexample(tmp_path, split):
    store, _ = audited(tmp_path / "store", 0)
    ingest_pool(store)
    assert pcbm.repair(store, "first").model is None
    labels = {one.id: POOL[one.id].labels for one in pcbm.collect(store, pool="pool", k=60).items}
    added = pcbm.add_collected(store, pool="pool", labels=labels, split=split)
    assert added.ids == [f"pool/{id}" for id in labels] and store.count("pets", split="test") == 200
    assert sum(one["seen"] for one in pcbm.load_audit(store, added.audit).scores.values()) == 300
    before, after = (
        pcbm.evaluate(store, dataset="pets", **subject).accuracy
        for subject in ({"backbone": world.SPEC}, {"model": pcbm.repair(store, added.audit).model})
    )
    assert before < 0.75 and after > 0.95
    assert set(labels).isdisjoint(one.id for one in pcbm.collect(store, "first", pool="pool").items)


def test_a_list_goes_out_as_a_table_and_comes_back_with_labels(pets, tmp_path):
    collect, table = ["collect", "first", "--from", "pool", "--store", pets.path], tmp_path / "list.csv"
    items = run_json(app, *collect, "-k", 5, "-o", table)["items"]
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["item_id"], row["suggested"]) for row in rows] == [(one["id"], one["suggested"]) for one in items]
    assert "may hold labels" in run_error(app, *collect, "-o", table)
    assert "No item has a label" in run_error(app, *collect, "--add", table)

    run_json(app, *collect, "-k", 5, "-o", tmp_path / "tasks.json")
    first = json.loads((tmp_path / "tasks.json").read_text())[0]
    assert first["data"]["image"] == f"/data/local-files/?d=pool/{items[0]['id']}"
    assert first["predictions"][0]["result"][0]["value"] == {"choices": [items[0]["suggested"]]}

    ids = [one["id"] for one in items]
    answers = [[7, ids[0], "cat"], [8, ids[1], ""], [9, ids[2], '{"choices": ["dog"]}'], [10, "leak", "cat"]]
    world.write_table(table, ["id", "item_id", "label"], answers)  # as Label Studio lays it out
    added = run_json(app, *collect, "--add", table)
    expected = {f"pool/{ids[0]}": ("cat",), f"pool/{ids[2]}": ("dog",)}
    assert {item.id: item.labels for item in pets.items("pets", split="val")} == expected
    assert "Left out 1 item" in added["notes"][0]
    assert run_json(app, *collect, "--add", table)["ids"] == []


def test_an_id_that_looks_like_a_formula_comes_back(pets, tmp_path):
    world.ingest(pets, [replace(POOL[min(AWAY)], id="-a;=b", labels=())], "odd")
    table = pcbm.collect(pets, pool="odd").save(tmp_path / "list.csv")
    table.write_text(table.read_text("utf-8").replace("'-a;'=b,,", "'-a;'=b,dog,"), "utf-8")
    assert pcbm.add_collected(pets, pool="odd", labels=table).ids == ["odd/-a;=b"]


def test_a_class_may_be_typed_in_any_case():
    assert _as_classes({"a": [" CAFE\u0301 table"], "b": ["Cat"]}, ["café_table", "cat", "Cat"], False) == {
        "a": ("café_table",),
        "b": ("Cat",),
    }
    with pytest.raises(NotFoundError):
        _as_classes({"a": ["CAT"]}, ["cat", "Cat"], False)


@pytest.mark.parametrize("ids", [["a/1.jpg", "a/2.jpg"], ["17", "18"]])
def test_a_file_is_named_from_the_pools_folder_on(ids):
    paths = ["a/1.jpg", "a/2.jpg" if "/" in ids[0] else "b/2.jpg"]
    items = [Item(id, f"/home/ann/pool/{path}") for id, path in zip(ids, paths, strict=True)]
    names = file_names(SimpleNamespace(items=lambda *_, **__: items), "renamed", ids)
    assert names == {id: f"pool/{path}" for id, path in zip(ids, paths, strict=True)}


def test_bad_labels_add_nothing(pets):
    id, version = min(POOL), pets.version("pets")
    for error, message, given in (
        (NotFoundError, "Did you mean 'cat'", {"labels": {id: "catt"}}),
        (NotFoundError, "gone", {"labels": {id: "cat", "gone": "cat"}}),
        (InputError, "2 labels", {"labels": {id: ["cat", "dog"]}}),
        (InputError, "bias a test", {"labels": {id: "cat"}, "split": "test"}),
    ):
        with pytest.raises(error, match=message):
            pcbm.add_collected(pets, pool="pool", **given)
    with pytest.raises(InputError, match="audited dataset"):
        pcbm.collect(pets, pool="pets")
    assert pets.version("pets") == version


def test_a_table_of_predictions_collects_for_its_finding(pets, tmp_path):
    data = pets.embeddings("pets")
    said = np.array(["cat", "dog"])[world.PlantedBackbone().head.logits(data.vectors).argmax(axis=1)]
    table = world.write_table(tmp_path / "p.csv", ["id", "prediction"], zip(data.ids, said, strict=True))
    audit = pcbm.audit_model(pets, dataset="pets", predictions=table)
    items = pcbm.collect(pets, audit, pool="pool", k=10, finding=1).items
    assert {one.id for one in items} <= {*AWAY, "twin"} and items[0].predicted is None
    assert pcbm.add_collected(pets, audit, pool="pool", labels={items[0].id: "cat"}).audit is None


def test_disagreement_is_how_often_two_draws_differ():
    generator = np.random.default_rng(0)
    ours, theirs = generator.dirichlet(np.ones(3), (2, 1))
    draws = [generator.choice(3, 20_000, p=one[0]) for one in (ours, theirs)]
    assert disagreement(Task.of("abc"), ours, theirs)[0] == pytest.approx(np.mean(draws[0] != draws[1]), abs=0.01)


def test_a_lesser_item_goes_before_the_like_of_a_chosen_one():
    vectors = np.array([[1, 0, 0], [1, 0.3, 0], [0, 0, 1], [1, 0.01, 0]])
    assert varied(np.array([1, 0.9, 0.5, 0.95]), vectors, np.zeros(4, int), 4, 0.98) == [0, 2, 1]
