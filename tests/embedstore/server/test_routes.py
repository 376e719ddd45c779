import dataclasses
import io
import threading

import numpy as np
import pyarrow as pa
import pytest
import soundfile

from embedstore import EmbedstoreError, Item, Source, Store
from embedstore.client import Client
from embedstore.client.connection import Connection
from embedstore.errors import InputError, SpaceMismatchError, StoreError
from embedstore.feedback import EmbedstoreWarning, note, progress, reporting_to, warn
from embedstore.server import Limits
from embedstore.server.jobs import Recorder
from embedstore.server.responses import BusyError
from tests.helpers import write_colour_folder, write_colour_image


def finished(http, started):
    assert started.status_code == 202, started.text
    return http.get(f"/v1/jobs/{started.json()['id']}?wait=30").json()


def test_search_ranks_as_numpy_does(http, store):
    bank, data = store.concepts.random(2), store.embeddings()
    scores = data.vectors @ bank.vectors[0] + bank.intercepts[0]
    hits = http.post("/v1/search", json={"dataset": "photos", "concept": bank.names[0], "k": 5}).json()["hits"]
    assert [hit["id"] for hit in hits] == data.ids[np.argsort(-scores)[:5]].tolist()
    assert set(hits[0]) == {"id", "score", "labels", "split"}


def test_the_usual_slips_with_curl_are_named(http):
    as_json = {"content-type": "application/json"}
    assert "Content-Type" in http.post("/v1/search", data={'{"text": "red"}': ""}).json()["error"]
    assert "not valid JSON" in http.post("/v1/search", content="{text: red}", headers=as_json).json()["error"]
    assert "no field 'txet'" in http.post("/v1/search", json={"txet": "red"}).json()["error"]
    assert "another method" in http.get("/v1/search").json()["error"]
    assert http.head("/healthz").status_code == 200


def test_vectors_as_json_and_as_arrow(http, store):
    data = store.embeddings(label="red")
    page = http.get("/v1/vectors?label=red&offset=15&limit=10").json()
    assert (page["total"], page["ids"], page["vectors"]) == (20, data.ids[15:].tolist(), data.vectors[15:].tolist())
    table = pa.ipc.open_stream(
        http.post("/v1/vectors/arrow", json={"label": "red", "batch_size": 7}).content
    ).read_all()
    assert table["vector"].num_chunks == 3 and table["vector"].to_pylist() == data.vectors.tolist()


@pytest.mark.filterwarnings("ignore")
def test_a_stream_that_breaks_is_an_error_and_not_fewer_rows(http, client, store, monkeypatch):
    def breaking(*arguments, **options):
        yield store.embeddings(label="red")
        raise StoreError("Damaged.")

    monkeypatch.setattr(http.service.store, "iter_embeddings", breaking)
    with pytest.raises(StoreError):
        client.embeddings()


def test_a_published_backbone_loads_here_only_with_the_servers_weights(http, client, tiny):
    assert client.load_backbone() is tiny
    tiny.space = dataclasses.replace(tiny.space, weights="others")
    with pytest.raises(SpaceMismatchError):
        Client(str(http.base_url)).load_backbone()


def test_ranges_of_a_clip(http, store):
    soundfile.write(file := io.BytesIO(), np.sin(np.arange(8_000.0)), 8_000, format="WAV")
    clip, url = file.getvalue(), "/v1/media?dataset=clips&id=tone"
    store.ingest(Source("clips", None, [Item("tone", data=clip, vector=np.ones(2))], "audio", ready_vectors=True))
    whole = http.get(url)
    assert (whole.content, whole.headers["content-type"]) == (clip, "audio/wav")
    parts = {"0-": clip, "10-19": clip[10:20], "-5": clip[-5:], "100-999999": clip[100:], "-999999": clip}
    for wanted, part in parts.items():
        answer = http.get(url, headers={"range": f"bytes={wanted}"})
        first, last = map(
            int, answer.headers["content-range"].removeprefix("bytes ").removesuffix(f"/{len(clip)}").split("-")
        )
        assert (answer.status_code, answer.content, clip[first : last + 1]) == (206, part, part)
    statuses = [
        ({"range": f"bytes={len(clip)}-"}, 416),
        ({"range": "bytes=9-1"}, 200),
        ({"range": "bytes=0-1,5-6"}, 200),
        ({"range": "bytes=0-1", "if-range": '"older"'}, 200),
        ({"if-none-match": whole.headers["etag"]}, 304),
    ]
    for headers, status in statuses:
        assert http.get(url, headers=headers).status_code == status, headers
    assert http.get("/v1/thumbnail?dataset=clips&id=tone").headers["content-type"] == "image/jpeg"


def test_writes_of_another_store_appear_and_the_backbone_stays_warm(client, store, photos, tiny):
    assert "pink" not in client.search("pink")[0].id
    write_colour_image(photos / "pink" / "new.png", "pink", 0)
    store.ingest(photos)
    store.concepts.from_text(["pink"], name="late")
    loads = tiny.loads
    assert client.search("hotpink", k=61) == store.search("hotpink", k=61)
    assert client.search(concept="pink")[0].id == "pink/new.png" and tiny.loads == loads
    store.remove(ids=["pink/new.png"])
    assert client.search(concept="pink")[0].id != "pink/new.png"


def test_a_dry_run_gives_the_hits_of_the_bank_that_it_would_save(http, store):
    blue, red = ([item.id for item in store.items(split="train", label=colour, limit=3)] for colour in ("blue", "red"))
    requests = {"words": {"words": ["blue"]}, "items": {"concepts": {"blue": {"positives": blue, "negatives": red}}}}
    for route, request in requests.items():
        dry = finished(http, http.post(f"/v1/banks/{route}", json=request | {"dry_run": True}))["result"]
        assert not dry["saved"] and route not in store.concepts.names()
        assert [hit["labels"] for hit in dry["hits"]["blue"]] == [["blue"]] * 10
        assert finished(http, http.post(f"/v1/banks/{route}", json=request | {"name": route}))["result"]["saved"]
        assert [hit.id for hit in store.search(concept="blue", bank=route)] == [
            hit["id"] for hit in dry["hits"]["blue"]
        ]
        assert http.post(f"/v1/banks/{route}", json=request | {"name": route}).status_code == 409
    assert (
        [bank["name"] for bank in http.get("/v1/banks").json()["banks"]] == store.concepts.names() == ["items", "words"]
    )


def test_a_word_is_corrected_and_found_again(http, store):
    red = [item.id for item in store.items(split="train", label="red", limit=3)]
    request = {"concept": "blue", "negatives": red, "rename": "cold", "name": "mine", "vectors": True}
    built = finished(http, http.post("/v1/banks/corrected", json=request))["result"]
    np.testing.assert_allclose(built["vectors"], store.concepts.correct("blue", [], red, save=False).vectors, atol=1e-6)
    found = http.get("/v1/banks/concepts?text=col").json()
    assert [(one["name"], one["bank"], one["kind"]) for one in found["concepts"]] == [("cold", "mine", "corrected")]
    assert http.get("/v1/banks/concepts?offset=1").json() == {"concepts": [], "total": 1}


def test_an_upload_makes_a_store_that_keeps_its_files(serve, tiny, photos, tmp_path):
    store, picture = Store(tmp_path / "fresh"), (photos / "red" / "000.png").read_bytes()
    http = serve(store)
    assert http.get("/v1/info").json()["datasets"] == []
    files = [("files", ("../red/a.png", picture)), ("files", ("b.png", picture[:40]))]
    result = finished(http, http.post("/v1/ingest?dataset=sent", files=files))["result"]
    assert (result["embedded"], [failure["id"] for failure in result["failed"]]) == (1, ["b.png"])
    (item,) = store.items()
    assert (item.id, item.labels, item.source, store.media(item.id)) == ("../red/a.png", ("red",), None, picture)
    for items in ("[", "[]", '[{"id": "a", "source": "a.png"}]'):
        assert http.post("/v1/ingest?dataset=sent", files=files[:1], data={"items": items}).status_code == 422


def test_the_client_uploads_a_folder_in_parts(serve, store, tmp_path):
    folder = write_colour_folder(tmp_path / "more", each=4, seed=1)
    (folder / "red" / "empty.png").touch()
    http = serve(store, None, Limits(upload_files=5))
    result = Client(str(http.base_url)).ingest(folder, backbone="hf:test/tiny")
    assert (result.items, result.embedded, result.absent, len(http.service.jobs.all())) == (12, 12, 0, 3)
    assert [failure.id for failure in result.failed] == ["red/empty.png"] and result.splits["test"]
    assert store.ingest(folder, dataset="local").embedded == 0
    sent, local = store.embeddings("more"), store.embeddings("local")
    assert (sent.ids.tolist(), sent.labels, sent.vectors.tolist()) == (
        local.ids.tolist(),
        local.labels,
        local.vectors.tolist(),
    )


def test_a_requests_warnings_reach_the_client(client, store):
    store.ingest(
        Source("photos", None, [Item("extra", vector=np.ones(3))], ready_vectors=True), backbone="vectors:other"
    )
    with pytest.warns(EmbedstoreWarning, match="'photos' has 1 item with no vector"):
        assert len(client.embeddings(backbone="hf:test/tiny")) == 60


def test_a_page_of_vectors_skips_items_that_have_none(http, store):
    extra = Source("photos", None, [Item("a-first", vector=np.ones(3))], ready_vectors=True)
    expected = store.embeddings()
    store.ingest(extra, backbone="vectors:other")
    page = http.get("/v1/vectors?backbone=hf:test/tiny&limit=3").json()
    assert (page["total"], page["ids"]) == (60, expected.ids[:3].tolist())
    np.testing.assert_allclose(page["vectors"], expected.vectors[:3])


def test_jobs_report_queue_and_cancel(serve, store):
    http = serve(store, None, Limits(running_jobs=1, queued_jobs=2))
    begun, go_on, jobs, ran = threading.Event(), threading.Event(), http.service.jobs, []

    def work():
        warn("Look at /home/me/file.")
        with progress("Counting", 5) as advance:
            advance(2)
            begun.set()
            go_on.wait(30)
            advance(1)
        ran.append("first")

    first, second = jobs.submit("test", work), jobs.submit("test", lambda: ran.append("second"))
    assert begun.wait(30)
    running = http.get(f"/v1/jobs/{first.id}").json()
    assert running["progress"] == [{"description": "Counting", "done": 2, "total": 5}]
    assert running["messages"] == [{"number": 0, "level": "warning", "text": "Look at .../file.", "kind": None}]
    assert [job["state"] for job in http.get("/v1/jobs").json()["jobs"]] == ["queued", "running"]
    full = http.post("/v1/banks/words", json={"words": ["red"]})
    assert full.status_code == 429 and full.headers["retry-after"]
    with pytest.raises(BusyError):
        jobs.submit("test", print)
    assert http.delete(f"/v1/jobs/{second.id}").json()["state"] == "cancelled"
    http.delete(f"/v1/jobs/{first.id}")
    go_on.set()
    assert http.get(f"/v1/jobs/{first.id}?wait=30").json()["state"] == "cancelled" and not ran


def test_the_client_relays_a_jobs_messages_and_error(serve, store):
    http = serve(store, None, Limits(remembered_jobs=1))
    connection, jobs = Connection(str(http.base_url), None), http.service.jobs

    def work():
        note("One.")
        warn("Two.")
        raise InputError("Three.")

    failing = jobs.submit("test", work)
    with reporting_to(recorder := Recorder("none")), pytest.raises(InputError, match="Three"):
        connection.result_of(failing.model_dump())
    assert [(message.level, message.text) for message in recorder.messages] == [("note", "One."), ("warning", "Two.")]
    for _ in range(2):
        assert connection.result_of(jobs.submit("test", lambda: [float("nan"), 1]).model_dump()) == [None, 1]
    with pytest.raises(EmbedstoreError, match="no such job"):
        connection.get(f"/jobs/{failing.id}")
