"""What the routes of the Audit, Mistakes and Map pages compute, and what they refuse."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from embedstore.errors import InputError
from pcbm.audit.correct import correct_slice
from pcbm.audit.saved import finding_regions, load_audit, save_audit
from pcbm.audit.sources.marks import moved_boundary
from pcbm.exploring.layout import lay_out
from pcbm.repairing.workflow import repair
from pcbm.scoring.compare import compare
from pcbm.scoring.evaluate import evaluate
from pcbm.subjects.opening import open_subject
from pcbm.training.workflow import train
from tests.pcbm.server.pages.screens.conftest import JOINT
from tests.serving import fuzz

pytestmark = pytest.mark.slow


def result(http, path, **body):
    started = http.post(f"/v1{path}", json=body)
    assert started.status_code == 202, started.text
    job = http.get(f"/v1/jobs/{started.json()['id']}", params={"wait": 30}).json()
    assert job["state"] == "done", job["error"]
    return job["result"]


def test_marks_move_a_boundary_for_items_that_are_not_marked():
    vectors = np.random.default_rng(0).normal(3, 1, (2000, 6)).astype(np.float32)
    truth, start = vectors[:, 0] + vectors[:, 1] > 6, np.array([1, 0, 0, 0, 0, 0, -3], np.float32)
    moved = moved_boundary(start, vectors, vectors[:40], vectors[:40, 0] - 3, truth[:40])
    before, after = (((vectors @ one[:-1] + one[-1] >= 0) == truth)[40:].mean() for one in (start, moved))
    assert before < 0.8 < 0.88 < after

    clear = vectors[np.abs(vectors[:, 0] - 3) > 1][:10]
    assert np.array_equal(moved_boundary(start, vectors, clear, clear[:, 0] - 3, clear[:, 0] > 3), start)


def test_a_corrected_slice_has_the_figures_of_its_saved_boundary_and_no_confirmation(store, backbone):
    found = correct_slice(store, "first", 1, fails_with=["turf"], outside=["train-blue-001"], name="second")
    audit = load_audit(store, "second")
    new = audit.finding(found.finding.number)
    assert (new.confirmed, new.p_value, new.where) == (False, 1, "with turf")
    assert [(one.number, one.label, one.confirmed) for one in audit.findings] == [(1, "red", True), (2, "blue", False)]
    assert np.array_equal(audit.boundaries[0], load_audit(store, "first").boundaries[1])

    data = store.embeddings("things", split="train", label="blue")
    inside = finding_regions(store, audit, [new], data)[0].inside
    wrong = backbone.head.logits(data.vectors).argmax(axis=1) == 1
    on_grass = np.array([item.metadata["ground"] == "grass" for item in store.items("things", ids=data.ids.tolist())])
    assert (inside == on_grass).mean() > 0.9
    assert (new.items, new.other_items) == (inside.sum(), (~inside).sum())
    assert (new.error_rate, new.other_error_rate) == pytest.approx((wrong[inside].mean(), wrong[~inside].mean()))


def test_a_corrected_slice_is_repaired_and_scored_by_default(store):
    correct_slice(store, "first", 1, fails_with=["turf"], name="second")
    assert "with turf" in [one.value for one in repair(store, "second", save=False).slices]
    assert "with turf" in [
        one.value for one in evaluate(store, dataset="things", backbone=JOINT, audit="second").slices
    ]


def test_a_side_that_the_audit_worded_need_not_hold_by_itself(store):
    words = {"fails_with": ["turf"], "needs": ["pizza"], "save": False}
    with pytest.raises(InputError, match="do not clearly show pizza"):
        correct_slice(store, "first", 1, **words)
    audit = load_audit(store, "first")
    faint = replace(audit, name="faint", findings=[replace(audit.findings[0], needs=["pizza"]), audit.findings[1]])
    save_audit(store, faint, open_subject(store, "things", {"backbone": JOINT}))
    assert "wrong with turf" in correct_slice(store, "faint", 1, **words).finding.sentence


def test_slices_of_two_audits_are_told_apart(store):
    correct_slice(store, "first", 1, fails_with=["turf"], name="second")
    old, new = (repair(store, audit).model for audit in ("first", "second"))
    names = [one.name for one in compare(store, old, new, concepts=False).slices]
    assert len(set(names)) == len(names) and "blue, with turf (second)" in names


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({}, "nothing to correct"),
        ({"inside": ["test-blue-000"]}, "did not read"),
        ({"inside": ["train-blue-000"], "outside": ["train-blue-000"]}, "both ways"),
    ],
)
def test_marks_that_cannot_be_used_are_refused(store, marks, message):
    with pytest.raises(InputError, match=message):
        correct_slice(store, "first", 1, **marks)
    assert store.artifacts.names("audit") == ["first"]


def test_a_request_cannot_name_a_file_of_the_server(http, store, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("id,prediction\ntrain-red-000,red\n")
    for field in ("model", "head", "table"):
        assert http.post("/v1/audits", json={"dataset": "things", field: str(table)}).status_code == 404
    for field in ("checkpoint", "predictions", "backbone", "describer", "source", "words"):
        assert http.post("/v1/audits", json={"dataset": "things", field: str(table)}).status_code in (400, 422)
    named = {"model": str(table)}
    assert http.post("/v1/comparisons", json={"dataset": "things", "old": named, "new": named}).status_code == 404

    saved = store.artifacts.load("model", repair(store, "first").model)
    store.artifacts.save("model", replace(saved, name="sent", meta=saved.meta | {"checkpoint": str(table)}))
    refused = http.get("/v1/repairs/checkpoint", params={"model": "sent"})
    assert (refused.status_code, refused.json()["kind"]) == (403, "NotAllowedError")
    store.artifacts.save("model", replace(saved, name="code", meta=saved.meta | {"spec": {"name": f"py:{table}:run"}}))
    assert http.get("/v1/repairs/checkpoint", params={"model": "code"}).status_code == 403


def test_only_models_of_the_datasets_labels_are_offered(http, store):
    saved = store.artifacts.load("model", repair(store, "first", name="fixed").model)
    store.artifacts.save("model", replace(saved, name="other", meta=saved.meta | {"classes": ["cat", "dog"]}))
    offered = http.get("/v1/subjects?dataset=things").json()["subjects"]
    assert [(one["name"], one["kind"]) for one in offered] == [(JOINT, "head"), ("fixed", "repaired")]


def test_a_read_only_server_previews_and_saves_nothing(serve, store):
    http = serve(store, read_only=True)
    assert result(http, "/repairs", audit="first", dry_run=True)["method"]
    assert result(http, "/audits/correct", audit="first", finding=1, dry_run=True)["audit"] is None
    for path, body in {"/repairs": {"audit": "first"}, "/map": {}, "/audits": {"dataset": "things"}}.items():
        assert http.post(f"/v1{path}", json=body).status_code == 403


def test_the_items_of_each_slice_add_up_to_its_score(http, store):
    scope = {"dataset": "things", "head": http.get("/v1/audit?audit=first").json()["head"]}
    for one in result(http, "/mistakes/scores", **scope, by=["age:4"])["slices"]:
        found = result(http, "/mistakes/items", **scope, label=one["label"], column="age:4", value=one["value"])
        assert (found["total"], 1 - found["wrong"] / found["total"]) == (one["items"], pytest.approx(one["score"]))
        assert [item["wrong"] for item in found["items"]] == [at < found["wrong"] for at in range(found["total"])]


def test_items_outside_the_fitted_sample_are_placed_in_their_own_cluster():
    generator, kinds = np.random.default_rng(0), np.arange(600) % 4
    points = lay_out(generator.normal(size=(4, 20))[kinds] * 2 + generator.normal(size=(600, 20)), fitted=100)
    assert 0 <= points.min() < points.max() <= 1.0001
    assert len(np.unique(points, axis=0)) == 600
    assert KNeighborsClassifier().fit(points[:300], kinds[:300]).score(points[300:], kinds[300:]) > 0.97


def test_a_map_outlives_new_labels_and_leaves_out_new_items(http, store):
    items = store.items("things")
    store.derive("some", "things", items[:30])
    assert http.get("/v1/map?dataset=some").json() == {"map": None}
    assert result(http, "/map", dataset="some")["version"] == store.version("some")
    first = http.get("/v1/map?dataset=some").json()["map"]
    store.relabel({items[0].id: "red"}, "some")
    assert http.get("/v1/map?dataset=some").json()["map"] == first

    store.derive("some", "things", items[5:33], replace=True)
    later = http.get("/v1/map?dataset=some").json()["map"]
    assert (later["x"][:25], later["clusters"][25:]) == (first["x"][5:], [-1] * 3)


def test_the_map_is_coloured_by_mistake_concept_and_number(http, store, backbone):
    data, items = store.embeddings("things"), store.items("things")
    wrong = backbone.head.logits(data.vectors).argmax(axis=1) != [labels == ("red",) for labels in data.labels]
    found = result(http, "/map/colours", by="mistake", head=http.get("/v1/audit?audit=first").json()["head"])
    assert [found["names"][code] == "wrong" for code in found["codes"]] == wrong.tolist()

    on_grass = [item.metadata["ground"] == "grass" for item in items]
    store.concepts.from_text(["turf"], name="words")
    for bank in (None, "words"):
        assert (
            roc_auc_score(on_grass, result(http, "/map/colours", by="concept", concept="turf", bank=bank)["values"])
            > 0.99
        )
    assert result(http, "/map/colours", by="column", column="age")["values"] == [item.metadata["age"] for item in items]


def test_a_pcbm_is_audited_and_its_mistakes_listed(http, store):
    store.concepts.from_text(["turf", "red", "blue"], name="words")
    train(store, name="plain", nec=2, controls=False)
    scope, expected = {"dataset": "things", "model": "plain"}, evaluate(store, "plain", split="train")
    found = result(http, "/mistakes/items", **scope, split="train")
    assert 1 - found["wrong"] / found["total"] == pytest.approx(expected.accuracy)
    assert result(http, "/audits", **scope)["scores"]["train"]["accuracy"] == pytest.approx(expected.accuracy)


def test_no_request_gets_a_server_error(http, store, tmp_path, caplog):
    names = {"dataset": "things", "audit": "first", "finding": 1, "backbone": JOINT, "label": "red", "column": "ground"}
    names["head"] = http.get("/v1/audit?audit=first").json()["head"]
    paths = "^/v1/(subjects|audit|repairs|comparisons|collections|mistakes|map)"
    fuzz(http, tmp_path, caplog, names | {"pool": "things"}, "--include-path-regex", paths)
