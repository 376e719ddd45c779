"""The model routes answer as the commands do, under the service's guards."""

import base64
import io
import re
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from embedstore import Client, Store
from embedstore.concepts import vocabulary_entries
from embedstore.core import ConceptBank
from embedstore.errors import InputError
from embedstore.server import Access, Limits
from pcbm.cli import app
from pcbm.concepts.gap import Gaps
from pcbm.editing.workflow import Edited
from pcbm.paper.study.workflow import StudyResults
from pcbm.scoring.evaluate import Evaluation
from pcbm.server.schemas import schema
from pcbm.subjects.models import load_model
from pcbm.training.workflow import Trained
from tests.helpers import run_json
from tests.pcbm.server.world import picture, repaired_head

GRASS = {"concepts": ["grass"], "label": "red"}
ANSWER = {"participant": "p1", "scripted": True, **GRASS}


def finish(http, path, **body):
    started = http.post(f"/v1/{path}", json=body)
    assert started.status_code == 202, started.text
    job = started.json()
    while job["state"] in ("queued", "running"):
        job = http.get(f"/v1/jobs/{job['id']}", params={"wait": 30}).json()
    return job


def result(http, path, **body):
    job = finish(http, path, **body)
    assert job["state"] == "done", job["error"]
    return job["result"]


def command(store, line):
    return run_json(app, *line.split(), "--store", store.path)


@pytest.mark.parametrize(
    ("path", "body", "line", "shape"),
    [
        ("models/train", {"nec": 1, "hybrid": True, "name": "b"}, "train --nec 1 --hybrid --name b --replace", Trained),
        ("models/evaluate", {}, "evaluate first", Evaluation),
        ("models/edit", {**GRASS, "name": "b"}, "edit first --concept grass --class red --name b --replace", Edited),
        ("gap", {"cards": True}, "gap", Gaps),
        ("study/results", {"labels": ["red"]}, "study results first --class red", StudyResults),
    ],
)
def test_a_job_gives_what_the_command_prints(http, store, path, body, line, shape):
    served, printed = result(http, path, **body), command(store, line)
    schema(shape).model_validate(served)
    if shape is StudyResults:  # its trials hold the seconds that they took
        served, printed = ({"scores": [row["shifted"] for row in one["rows"]]} for one in (served, printed))
    given = {key: value for key, value in served.items() if value is not None and key in printed}
    assert len(given) >= len(printed) - 2 and given == {key: printed[key] for key in given}


def test_controls_are_those_of_training_and_follow_an_edit(http, store):
    assert result(http, "models/compare")["scores"] == load_model(store).results_["scores"]
    result(http, "models/edit", name="b", **GRASS)
    compared = result(http, "models/compare", model="b", split="all")
    evaluated = command(store, "evaluate b --split all")
    assert (compared["scores"]["pcbm"], compared["test_items"]) == (evaluated["score"], 144)
    result(http, "models/train", nec=1, name="a")
    assert http.get("/v1/model", params={"model": "b"}).json()["unedited"] == "first"
    store.remove(model="first")
    assert http.get("/v1/model", params={"model": "b"}).json()["unedited"] is None


def test_shortcuts_name_the_planted_one(http, store):
    served, printed = (
        result(http, "models/shortcuts", split="test")["suspects"],
        command(store, "shortcuts first --split test")["suspects"],
    )
    assert (served[0]["class"], served[0]["concept"]) == ("red", "grass")
    assert served == [{key: one[key] for key in served[0]} for one in printed]


def test_weights_and_decisions(http, store):
    model, vectors = load_model(store), store.embeddings(ids=["test-blue-00"]).vectors
    assert http.get("/v1/model").json()["weights"] == command(store, "explain first")["weights"]
    decision = http.post("/v1/models/explain", json={"id": "test-blue-00", "label": "red"}).json()
    assert decision["logit"] == pytest.approx(model.logits(vectors)[0, model.task_.index("red")], abs=1e-4)
    assert decision["logit"] == pytest.approx(decision["bias"] + sum(decision["contributions"].values()), abs=1e-4)

    data = store.media("test-blue-00")
    uploaded = http.post("/v1/models/explain/file", params={"label": "red"}, files={"file": ("a.png", data)}).json()
    assert uploaded["contributions"] == pytest.approx(decision["contributions"])
    (stored,) = http.post("/v1/models/predict", json={"ids": ["test-blue-00"]}).json()["predictions"]
    assert list(stored["probabilities"].values()) == pytest.approx(model.predict_proba(vectors)[0])


def test_uploads_are_labelled_by_name_and_not_stored(http, store):
    named = [("a.png", picture("red", True)), ("torn.png", b"no picture"), ("a.png", picture("blue", False))]
    found = http.post("/v1/models/predict/files", files=[("files", one) for one in named]).json()
    assert [(one["id"], one["labels"]) for one in found["predictions"]] == [("a.png", ["red"]), ("a.png", ["blue"])]
    assert [one["id"] for one in found["failed"]] == ["torn.png"]
    assert store.count() == 144


def test_examples_are_the_class_s_own_top_items(http, store):
    hits = http.post("/v1/models/examples", json={"labels": ["red"], "k": 2}).json()["hits"]["red"]["grass"]
    red = store.embeddings(label="red")
    assert [hit["score"] for hit in hits] == pytest.approx(
        np.sort(red.vectors[:, [7, 10]].sum(axis=1))[:-3:-1] / 2**0.5
    )
    assert {label for hit in hits for label in hit["labels"]} == {"red"}


def test_cards_follow_the_dataset_as_it_changes(http, store):
    def positives():
        return result(http, "cards", concepts=["grass"], dataset="part")["cards"][0]["separation"]["positives"]

    store.derive("part", "things", store.items("things"))
    assert positives() == 24 + 36
    store.derive("part", "things", store.items("things", split="test"), replace=True)
    assert positives() == 36


def test_saliency_lights_up_the_half_that_a_concept_reads(http):
    found = result(http, "saliency", id="test-red-00", model="first", concepts=["warm", "grass"], method="gradient")
    light = {
        one["concept"]: np.asarray(Image.open(io.BytesIO(base64.b64decode(one["png"]))).convert("L")) > 128
        for one in found["maps"]
    }
    assert light["warm"].tolist() == [[True, True], [False, False]] == (~light["grass"]).tolist()


def test_a_participant_answers_once(http):
    assert "grass" in http.get("/v1/study/question", params={"label": "red"}).json()["concepts"]
    assert [http.post("/v1/study/answers", json=ANSWER).status_code for _ in range(2)] == [201, 409]
    assert [one["concepts"] for one in http.get("/v1/study/answers").json()["answers"]] == [["grass"]]
    results = result(http, "study/results")
    assert results["participants"] == 0 and "scripted" in {row["strategy"] for row in results["rows"]}


def test_read_only_refuses_writes_and_allows_dry_runs(serve, store):
    http = serve(store, read_only=True)
    for path, body in {
        "models/train": {},
        "models/edit": GRASS,
        "study/answers": ANSWER,
        "concepts/make": {"name": "a", "words": "red"},
        "concepts/verify": {"concept": "cool"},
    }.items():
        assert http.post(f"/v1/{path}", json=body).status_code == 403
    assert result(http, "models/train", nec=1, dry_run=True)["model"] is None
    assert result(http, "models/preview", **GRASS)["preview"]["overall"]["items"] == 72
    assert store.artifacts.names("model") == ["first"]


def test_bad_requests_are_refused_at_once(http, tmp_path):
    (file := tmp_path / "outside.png").write_bytes(picture("red", True))
    for path, body, status in [
        ("models/train", {"name": "first"}, 409),
        ("models/train", {"nec": 2, "lam": 1}, 422),
        ("models/train", {"backbone": "py:model.py:build"}, 404),
        ("models/train", {"attributes": str(file)}, 422),
        ("models/explain", {"id": str(file)}, 404),
        ("models/preview", {**GRASS, "model": "frist"}, 404),
        ("models/preview", {**GRASS, "method": "wish"}, 422),
        ("models/shortcuts", {"top": 51}, 422),
        ("saliency", {"id": "test-red-00", "samples": 201}, 422),
        ("cards", {"concepts": ["gras"]}, 404),
    ]:
        assert http.post(f"/v1/{path}", json=body).status_code == status, (path, body)
    assert http.get("/v1/jobs").json()["jobs"] == []
    assert finish(http, "saliency", id=str(file))["error"]["kind"] == "NotFoundError"


def test_a_model_that_could_not_be_listed_is_not_saved(http, store):
    saved = store.artifacts.load("model", "first")
    with Client(str(http.base_url)) as client, pytest.raises(InputError, match="whole model"):
        client.artifacts.save("model", replace(saved, name="b", meta=saved.meta | {"nec": None}))
    assert [model["name"] for model in http.get("/v1/models").json()["models"]] == ["first"]


def test_a_repaired_head_is_uploaded_and_scored_but_not_listed(http, store):
    with Client(str(http.base_url)) as client:
        client.artifacts.save("model", repaired_head(store))
    assert [model["name"] for model in http.get("/v1/models").json()["models"]] == ["first"]
    assert result(http, "models/evaluate", model="head")["score"] == command(store, "evaluate head")["score"] > 0.6


def test_only_datasets_with_the_model_s_labels_can_score_it(http, store):
    items = store.items("things", split="test")
    for name, labels in {"bare": (), "other": ("mauve",), "reds": ("red",)}.items():
        store.derive(name, "things", [replace(item, labels=labels) for item in items])
    (model,) = http.get("/v1/models").json()["models"]
    assert len(model["datasets"]) == 4 and sorted(model["scorable"]) == ["reds", "things"] and model["current"]
    store.relabel({"test-red-00": "blue"}, "things")
    assert not http.get("/v1/model").json()["current"]


def test_the_vocabulary_joins_other_banks_and_is_built_once(http, store, monkeypatch):
    words = vocabulary_entries("image")[:20]
    monkeypatch.setattr("embedstore.concepts.word_banks.vocabulary_entries", lambda *_: words)
    monkeypatch.setattr("pcbm.server.routes.models.vocabulary", lambda _: [word.name for word in words])
    assert http.get("/v1/vocabulary").json() == {"size": 20, "bank": None}
    request = {"vocabulary": True, "controls": False}
    alone, joined = (result(http, "models/train", banks=banks, **request) for banks in ([], ["parts"]))
    assert alone["bank"] == "vocabulary" and joined["concepts"] == alone["concepts"] + 4
    assert http.get("/v1/vocabulary").json() == {"size": 20, "bank": "vocabulary"}
    assert store.concepts.names() == ["parts", "vocabulary"]


def test_marks_verify_a_concept_for_the_commands_too(http, store):
    def card():
        return command(store, "gap --concept cool")["cards"][0]

    first = http.post("/v1/concepts/sample", json={"concept": "cool"}).json()["unmarked"]
    assert len(first) == 12 and {hit.id for hit in store.search(concept="cool", split="train", k=6)} < set(first)
    assert all(id.startswith("train") for id in first) and card().get("marked") is None
    assert http.post("/v1/concepts/verify", json={"concept": "cool", "negatives": first}).status_code == 200
    assert card()["verdict"] == "fails" and "0 of its 6 top items" in card()["summary"]
    assert not set(first) & set(http.post("/v1/concepts/sample", json={"concept": "cool"}).json()["unmarked"])
    assert http.post("/v1/concepts/verify", json={"concept": "cool", "positives": ["gone"]}).status_code == 404


def test_a_concept_that_follows_a_class_is_verified_within_it(http, store):
    colours = store.embeddings(label="blue").vectors.mean(axis=0) - store.embeddings().vectors.mean(axis=0)
    store.concepts.save(ConceptBank("kinds", ("navy",), [colours], [0], store.space(), {"kind": "text"}))
    scope = {"bank": "kinds", "concept": "navy"}

    def checks():
        (card,) = result(http, "cards", bank="kinds")["cards"]
        return {finding["check"]: finding["verdict"] for finding in card["findings"]}

    assert "class" in checks()
    ids = http.post("/v1/concepts/sample", json=scope).json()["unmarked"]
    ranked = [hit.id for hit in store.search(concept="navy", label="blue", k=48) if hit.id in ids]
    assert len(ranked) == 12
    http.post("/v1/concepts/verify", json=scope | {"positives": ranked})
    assert checks()["marks"] == "doubtful" and "class" in checks()
    http.post("/v1/concepts/verify", json=scope | {"positives": ranked[:6], "negatives": ranked[6:]})
    assert checks() == {"marks": "sound"}


def test_an_answer_about_a_model_that_has_changed_since_is_refused(http):
    assert http.post("/v1/study/answers", json=ANSWER | {"offered": ["grass", "moss"]}).status_code == 409
    assert http.get("/v1/study/answers").json()["answers"] == []


def test_the_guards_cover_the_model_routes(serve, store):
    http, signed = serve(store, Access(token="sesame"), Limits(queued_jobs=1)), {"authorization": "Bearer sesame"}
    assert [http.get(path).status_code for path in ("/", "/static/js/main.js", "/v1/models")] == [200, 200, 401]
    assert http.post("/v1/models/train", json={}, headers=signed | {"origin": "http://a.example"}).status_code == 403
    http.service.jobs.submit("wait", (release := threading.Event()).wait)
    try:
        assert http.post("/v1/models/train", json={}, headers=signed).status_code == 429
    finally:
        release.set()


def test_a_store_that_does_not_exist_yet_has_no_models(serve, tmp_path):
    assert serve(Store(tmp_path / "none")).get("/v1/models").json() == {"models": []}


def test_the_description_of_the_api_names_no_flag(serve, store):
    assert re.findall(r"(?<!\w)--[a-z][a-z-]+", serve(store).get("/openapi.json").text) == []


def test_the_command_serves_the_workbench(store, monkeypatch):
    served = []
    monkeypatch.delenv("EMBEDSTORE_TOKEN", raising=False)
    monkeypatch.setattr("embedstore.server.run", lambda app, port: served.append(app) or f"port {port}")
    assert run_json(app, "serve", "--from-store", store.path, "--read-only", "--port", 0) == {"url": "port 0"}
    assert "/v1/models/train" in served[0].openapi()["paths"] and not served[0].state.service.store.writable
