"""What a caller is told, and what a cancelled job leaves behind."""

import threading

import pytest

from embedstore import Item, Source
from embedstore.feedback import warn
from embedstore.spelling import option, spelled_for


def paused_job(http, before, after=lambda: None):
    """Starts a job, and returns once it waits between its two parts."""
    waiting, go_on = threading.Event(), threading.Event()

    def work():
        before()
        waiting.set()
        go_on.wait(30)
        after()

    job = http.service.jobs.submit("test", work, "Testing")
    assert waiting.wait(30)

    def finish():
        go_on.set()
        return http.get(f"/v1/jobs/{job.id}?wait=30").json()["state"]

    return job.id, finish


@pytest.mark.parametrize("then", ["nothing", "saves", "derives"])
def test_a_cancelled_job_saves_nothing(http, client, then):
    store = http.service.store
    earlier = store.concepts.random(2, name="old")
    after = {
        "nothing": lambda: None,
        "saves": lambda: store.concepts.random(4, name="last"),
        "derives": lambda: store.derive("copy", None, store.items()),
    }

    def save():
        store.concepts.random(3, name="new")
        store.concepts.random(5, name="old", replace=True)

    id, finish = paused_job(http, save, after[then])
    assert [(job["id"], job["title"], job["cancellable"]) for job in client.jobs()] == [(id, "Testing", True)]
    assert client.cancel(id)
    assert finish() == "cancelled"
    assert store.concepts.names() == ["old"] and store.concepts.get("old").names == earlier.names
    assert [one.name for one in store.datasets()] == ["photos"]


def test_a_job_that_has_changed_a_dataset_goes_on(http, client):
    store = http.service.store
    id, finish = paused_job(http, lambda: store.derive("copy", None, store.items()))
    assert not client.jobs()[0]["cancellable"] and not client.cancel(id)
    assert finish() == "done" and store.count("copy") == 60


def test_an_option_is_spelt_for_the_caller_also_in_a_job(http, store):
    store.derive("copy", None, store.items())
    for header, spelling in (("", "“dataset”"), ("cli", "--dataset"), ("python", "`dataset`")):
        assert spelling in http.get("/v1/items", headers={"embedstore-front-end": header}).json()["error"]
    with spelled_for("cli"):
        job = http.service.jobs.submit("test", lambda: [warn(option("seed"), kind="seed") for _ in range(2)])
    messages = http.get(f"/v1/jobs/{job.id}?wait=30").json()["messages"]
    assert messages == [{"number": 0, "level": "warning", "text": "--seed", "kind": "seed"}]


def test_every_caller_hears_of_items_that_no_search_finds(http, store, tiny):
    other = Source(
        "photos", None, [Item("bare", labels=("red",), vector=tiny.embed_text(["red"])[0])], ready_vectors=True
    )
    store.ingest(other, backbone="hf:test/other")
    for _ in range(2):
        answer = http.post("/v1/search", json={"text": "red", "backbone": "hf:test/tiny"})
        assert "No search finds 1 item" in answer.headers["embedstore-messages"]


@pytest.mark.parametrize(
    ("body", "message", "field"),
    [
        ({"concepts": {"c": {"positives": []}}}, "There are too few entries for “positives”. Give at least 1.", 3),
        ({"concepts": {"c": {"positives": ["a"]}}, "k": "ten"}, "Give a whole number for “k”.", 1),
        ({}, "Give a value for “concepts”.", 1),
    ],
)
def test_an_unusable_value_is_named_in_words(http, body, message, field):
    problem = http.post("/v1/banks/items", json=body).json()
    assert (problem["error"], len(problem["field"])) == (message, field)
