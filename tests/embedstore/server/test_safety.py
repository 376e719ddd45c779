import asyncio
import io
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from embedstore import EmbedstoreError, Item, Source, Store
from embedstore.client import Client
from embedstore.errors import NotAllowedError
from embedstore.io import wire
from embedstore.io.privacy import hide_in_json, hide_in_message
from embedstore.server import Access, Limits, create_app

TOKEN = "a-token-for-these-tests"
BEARER = {"authorization": f"Bearer {TOKEN}"}
BINARY = {"content-type": wire.BINARY}


def encoded(image):
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize("options", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"names": ("store.example",)}])
def test_beyond_loopback_needs_a_token(options):
    with pytest.raises(NotAllowedError, match="EMBEDSTORE_TOKEN"):
        Access(**options)
    assert Access(token=TOKEN, **options).accepts(TOKEN)


def test_every_route_needs_the_token(serve, store):
    http = serve(store, Access(token=TOKEN))
    paths = http.get("/openapi.json", headers=BEARER).json()["paths"]
    operations = [(method, path) for path in paths if path != "/healthz" for method in paths[path]]
    assert len(operations) > 25
    for method, path in [*operations, ("get", "/openapi.json")]:
        for headers in ({}, {"authorization": "Bearer wrong"}, {"authorization": b"Bearer \xff"}):
            assert http.request(method, path, headers=headers).status_code == 401, path
    assert http.get("/healthz").json() == {"ok": True}
    with pytest.raises(NotAllowedError, match="EMBEDSTORE_TOKEN"):
        Client(str(http.base_url)).info()
    assert Client(str(http.base_url), TOKEN).count() == 60


def test_signing_in_gives_a_cookie_that_loads_media(serve, store):
    http, link = serve(store, Access(token=TOKEN)), "/v1/media?id=red%2F000.png"
    assert http.get(link, headers={"sec-fetch-dest": "document"}).next_request.url.params["next"] == link
    assert http.post("/login", data={"token": "wrong"}).status_code == 401 and not http.cookies
    answer = http.post("/login", data={"token": TOKEN, "next": link})
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and TOKEN not in cookie
    assert http.get(answer.headers["location"]).content == store.media("red/000.png")
    for elsewhere in ("//other.example", "/\\other.example", "/\t/other.example", "https://other.example"):
        assert http.post("/login", data={"token": TOKEN, "next": elsewhere}).headers["location"] == "/"
    assert "<b>" not in http.get("/login", params={"next": '/"><b>'}).text


def test_pages_open_without_the_token_and_nothing_beside_them_does(serve, store, tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "index.html").write_text("<p>home")
    (tmp_path / "private.txt").write_text("private")
    http = serve(store, Access(token=TOKEN), pages=tmp_path / "pages")
    assert http.get("/").text == http.get("/static/index.html").text == "<p>home"
    assert [http.get(f"/static/%2e%2e/{path}").status_code for path in ("private.txt", "v1/info")] == [404, 404]


def test_host_and_origin(serve, store):
    plain, named = serve(store), serve(store, Access(token=TOKEN, names=("store.example",)))
    cases = [
        (plain, {"host": "localhost:1"}, 200),
        (plain, {"host": "[::1]:1"}, 200),
        (plain, {"host": "other.example"}, 403),
        (plain, {"host": "localhost.other.example"}, 403),
        (plain, {"host": "192.0.2.1"}, 403),
        (plain, {"origin": str(plain.base_url)}, 200),
        (plain, {"origin": "http://127.0.0.1:1"}, 403),
        (plain, {"origin": "null"}, 403),
        (plain, {"sec-fetch-site": "cross-site", "sec-fetch-dest": "image"}, 403),
        (plain, {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, 200),
        (named, {"host": "Store.Example:8000"}, 200),
        (named, {"host": "192.0.2.1:8000"}, 200),
        (named, {"host": "other.example"}, 403),
        (named, {"origin": "https://store.example"}, 200),
        (named, {"origin": "https://other.example"}, 403),
    ]
    for http, headers, status in cases:
        assert http.get("/v1/info", headers=headers | BEARER).status_code == status, headers


def test_headers_are_strict_and_there_is_no_docs_page(http):
    for path, status in {"/v1/info": 200, "/login": 200, "/docs": 404, "/redoc": 404, "/v1/items?limit=x": 422}.items():
        answer = http.get(path)
        policy = answer.headers["content-security-policy"]
        assert (answer.status_code, answer.headers["x-content-type-options"]) == (status, "nosniff")
        assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy


def test_read_only_changes_no_file(serve, store):
    store.concepts.from_text(["red"], name="words")
    files = sorted(Path(store.path).rglob("*"))
    http = serve(store, read_only=True)
    saved = http.get("/v1/artifacts/bank/file?name=words").content
    refused = [
        http.post("/v1/ingest?dataset=new", files={"files": store.media("red/000.png")}),
        http.post("/v1/banks/words", json={"words": ["blue"]}),
        http.post("/v1/banks/items", json={"concepts": {"c": {"positives": ["red/000.png"]}}}),
        http.put("/v1/artifacts/bank/file?name=new&backbone=hf:test/tiny", content=saved, headers=BINARY),
        http.delete("/v1/artifacts/bank/file?name=words"),
    ]
    assert [answer.status_code for answer in refused] == [403] * 5
    client = Client(str(http.base_url))
    assert client.search("blue")[0].labels == ("blue",) and not client.writable
    assert client.concepts.from_text(["navy"], save=False).names == ("navy",)
    assert sorted(Path(store.path).rglob("*")) == files


def test_a_request_names_no_file_and_no_new_backbone(http, photos, tiny, tmp_path):
    file, work = str(photos / "red" / "000.png"), (tiny.loads, tiny.embedded)
    for path in ("/v1/search", "/v1/similar"):
        assert http.post(path, json={"like": file}).status_code == 404
    assert http.get("/v1/media", params={"id": file}).status_code == 404
    for backbone in (f"py:{tmp_path}/model.py:build", f"hf:{tmp_path}", "hf:test/other"):
        query, files = {"backbone": backbone}, {"files": Path(file).read_bytes()}
        assert http.post("/v1/ingest", params=query | {"dataset": "new"}, files=files).status_code == 404
        assert http.post("/v1/embed", params=query, files=files).status_code == 404
        assert http.post("/v1/search", json=query | {"text": "red"}).status_code == 404
    assert (tiny.loads, tiny.embedded) == work


def test_no_answer_shows_a_path(serve, photos, tiny, tmp_path):
    store, model = Store(tmp_path / "my store"), tmp_path / "my models" / "net.py"
    store.ingest(photos, backbone=f"py:{model}:build", checkpoint=model.with_name("weights.pt"))
    store.concepts.random(3, name="bank")
    http = serve(store)
    reads = "info datasets spaces space resolve items vectors banks bank artifacts/bank artifacts/bank/file?name=bank"
    answers = [http.get(f"/v1/{path}") for path in reads.split()] + [http.post("/v1/vectors/arrow", json={})]
    assert {answer.status_code for answer in answers} == {200}
    code = http.post("/v1/search/file", files={"file": store.media("red/000.png")})
    assert code.status_code == 403 and "allow code" in code.text and tiny.loads == 1
    others = [code, http.get("/v1/space?backbone=other"), serve(Store(tmp_path / "none")).get("/v1/items")]
    for answer in answers + others:
        assert tmp_path.name.encode() not in answer.content and b"my models" not in answer.content, answer.url
    client = Client(str(http.base_url))
    assert client.space().name == "py:.../net.py:build[checkpoint=.../weights.pt]"
    client.concepts.random(2, name="second", backbone=client.space().name)
    assert store.concepts.get("second").space == store.space()
    with pytest.raises(EmbedstoreError, match="only the server has"):
        client.load_backbone()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("hf:/a/b c/ü/model", "hf:.../model"),
        ("hf:/model", "hf:.../model"),
        ("hf:/a,b/[c]/model[checkpoint=/d/e.pt,layer=x]", "hf:.../model[checkpoint=.../e.pt,layer=x]"),
        ("py:C:\\Users\\me\\net.py:build", "py:.../net.py:build"),
        ("hf:google/siglip", "hf:google/siglip"),
        ("/an/id/that/is/a/path.png", "/an/id/that/is/a/path.png"),
        ("photography:/nature/birds", "photography:/nature/birds"),
        ("happy:/sad/mixed", "happy:/sad/mixed"),
    ],
)
def test_only_the_folders_of_specs_are_hidden(text, shown):
    assert json.loads(hide_in_json(json.dumps([text, "a/b"]))) == [shown, "a/b"]


def test_messages_lose_their_paths():
    message = "Cannot read the store at /a b/store: '/home/me/x.bin' of red/a/1.png. See https://example.org/a/b."
    shown = "Cannot read the store: '.../x.bin' of red/a/1.png. See https://example.org/a/b."
    assert hide_in_message(message, "/a b/store") == shown
    assert hide_in_message("No item 'pets/storefront.jpg'.", "/store") == "No item 'pets/storefront.jpg'."


def test_an_unforeseen_failure_goes_only_to_the_log(http, monkeypatch, caplog):
    monkeypatch.setattr(http.service.store, "info", lambda: Path("/no/such/secret").read_text())
    answer = http.get("/v1/info")
    assert answer.status_code == 500 and "secret" not in answer.text and "secret" in caplog.text


def test_limits_are_refused_with_their_reason(serve, store):
    http = serve(
        store, None, Limits(json_bytes=5_000, upload_bytes=50_000, embed_files=2, pixels=10_000, audio_seconds=1)
    )
    soundfile.write(clip := io.BytesIO(), np.zeros(16_000), 8_000, format="FLAC")
    picture = encoded(Image.new("RGB", (100, 100)))
    assert http.post("/v1/embed", files=[("files", picture)] * 2).status_code == 200
    cases = [
        (http.post("/v1/search", json={"text": "red", "k": 1_001}), 422, "1000"),
        (http.post("/v1/search", json={"text": "r" * 1_001}), 422, "1000 characters"),
        (http.post("/v1/search", json={"text": "red", "lable": "red"}), 422, "lable"),
        (http.post("/v1/search", json={"text": "r" * 5_000}), 413, "5.0 kB"),
        (http.post("/v1/search/file", files={"file": bytes(50_000)}), 413, "50.0 kB"),
        (http.post("/v1/search/file", files={"file": encoded(Image.new("RGB", (101, 100)))}), 413, "10,000 pixels"),
        (http.post("/v1/ingest?dataset=clips", files={"files": clip.getvalue()}), 413, "longer than 1 s"),
        (http.post("/v1/embed", files=[("files", picture)] * 3), 413, "3 files"),
    ]
    for answer, status, reason in cases:
        assert answer.status_code == status and reason in answer.json()["error"], answer.text


@pytest.mark.parametrize(
    ("path", "kind"), [("/v1/search", "application/json"), ("/v1/embed", "multipart/form-data; boundary=x")]
)
def test_a_body_of_unstated_length_is_cut_off_at_the_limit(tmp_path, path, kind):
    app, sent, read = create_app(Store(tmp_path), None, Limits(json_bytes=1_000, upload_bytes=1_000)), [], []
    start = b'--x\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'

    async def receive():
        read.append(start.ljust(300) if not read else bytes(300))
        return {"type": "http.request", "body": read[-1], "more_body": len(read) < 100}

    async def send(message):
        sent.append(message)

    headers = [(b"host", b"localhost"), (b"content-type", kind.encode())]
    asyncio.run(
        app({"type": "http", "method": "POST", "path": path, "query_string": b"", "headers": headers}, receive, send)
    )
    assert (sent[0]["status"], len(read)) == (413, 4)


def test_media_gets_its_type_from_its_content(http, store, tmp_path):
    (tmp_path / "page.html").write_bytes(encoded(Image.new("RGB", (4, 4))) + b"<p>also a page")
    store.ingest(Source("odd", tmp_path, [Item("page.html", "page.html")], "image"))
    assert http.get("/v1/media?dataset=odd&id=page.html").headers["content-type"] == "image/png"


def test_only_whole_banks_and_models_are_saved(http, store):
    arrays = {"vectors": np.ones((1, 12), np.float32), "intercepts": np.zeros(1, np.float32)}
    meta = {"names": ["a"], "origin": {}, "details": {}}

    def put(kind, data):
        return http.put(f"/v1/artifacts/{kind}/file?name=new&backbone=hf:test/tiny", content=data, headers=BINARY)

    def packed(meta=meta, **others):
        return wire.pack(arrays | others, json.dumps({"meta": meta}))

    spoilt = [
        packed([]),
        packed(meta | {"origin": 1}),
        packed(meta | {"names": ["\ud800"]}),
        packed(vectors=np.ones((1, 3))),
    ]
    for data in (pickle.dumps(arrays), b"", packed()[:-1], *spoilt):
        assert put("bank", data).status_code == put("model", data).status_code == 422
    assert put("map", packed()).status_code == 422
    assert store.info()["banks"] == store.info()["models"] == []
    assert put("bank", packed()).status_code == 200 and store.concepts.get("new").names == ("a",)
