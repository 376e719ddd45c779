"""Both programs against a served store, and `embedstore serve` itself."""

import re
import shutil
import signal
import socket
import subprocess
import sys

import httpx
import numpy as np
import pytest

from embedstore import Store
from embedstore.cli import app as embedstore
from embedstore.server import Access, Limits
from pcbm.cli import app as pcbm
from tests.helpers import run, run_error, run_json, write_colour_folder, write_colour_image

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def url(serve, store, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_TOKEN", TOKEN)
    return str(serve(store, Access(token=TOKEN)).base_url)


def test_commands_print_the_same_for_a_folder_and_an_address(url, store, tmp_path):
    twin = shutil.copytree(store.path, tmp_path / "twin")
    (words := tmp_path / "words.txt").write_text("firebrick\nlime\nmediumblue\ngold\nsilver\n")
    picture = write_colour_image(tmp_path / "new" / "one.png", "red", 1)
    commands = [
        (embedstore, "concepts", "text", words, "--name", "words"),
        (embedstore, "concepts", "show", "words"),
        (embedstore, "search", "--like", picture, "--html", tmp_path / "sheet.html"),
        (embedstore, "similar", "--like", "red/000.png"),
        (pcbm, "train", "--name", "first", "--nec", "2"),
        (pcbm, "evaluate", "first"),
        (pcbm, "explain", "first", "red/000.png"),
        (pcbm, "explain", "first", picture),
        (pcbm, "predict", "first", picture.parent),
        (pcbm, "gap"),
        (pcbm, "edit", "first", "--concept", "firebrick", "--name", "second"),
        (embedstore, "remove", "--model", "first"),
        (embedstore, "info"),
    ]
    for command in commands:
        assert run_json(*command, "--store", url) == run_json(*command, "--store", twin), command[1:]
    assert store.artifacts.names("model") == ["second"]


@pytest.mark.parametrize("folders", [[""], ["test", "train"]])
def test_an_upload_in_parts_gives_the_dataset_of_a_local_ingest(serve, store, tmp_path, folders):
    source, twin = tmp_path / "more", shutil.copytree(store.path, tmp_path / "twin")
    for seed, folder in enumerate(folders, 1):
        write_colour_folder(source / folder, each=10, seed=seed)
    url, command = str(serve(store, Access(), Limits(upload_files=20)).base_url), ("ingest", source, "--dataset", "d")
    assert run_json(embedstore, *command, "--store", url) == run_json(embedstore, *command, "--store", twin)
    ours, theirs = store.embeddings("d"), Store(twin).embeddings("d")
    assert (ours.ids.tolist(), ours.labels) == (theirs.ids.tolist(), theirs.labels)
    np.testing.assert_array_equal(ours.vectors, theirs.vectors)

    write_colour_image(source / folders[0] / "blue/000.png", "blue", 99)  # in the first part
    assert "--replace" in run_error(embedstore, *command, "--store", url)
    np.testing.assert_array_equal(store.embeddings("d").vectors, ours.vectors)
    assert "--replace" in run_error(embedstore, *command, "--store", store.path)  # the store has the only copy
    done = run(embedstore, *command, "--store", url, "--replace")
    assert done.exit_code == 0 and "--prune" not in done.stderr
    assert (store.embeddings("d").vectors != ours.vectors).any(axis=1).sum() == 1


def test_commands_that_need_the_disk_say_so(url, photos, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_PATH", url)
    needing = ["verify", "compact", "index", "remove photos", "concepts map"]
    for command in [*map(str.split, needing), ("ingest", photos, "--prune"), ("concepts", "cav", "--examples", photos)]:
        assert "cannot be done over HTTP" in run_error(embedstore, *command)
    assert "served already" in run_error(embedstore, "serve")


def test_a_wrong_address_or_token_gets_one_line(url, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert "Cannot reach" in run_error(embedstore, "info", "--store", closed)
    assert "http://HOST" in run_error(embedstore, "info", "--store", "http://")
    monkeypatch.setenv("EMBEDSTORE_TOKEN", "another")
    assert "EMBEDSTORE_TOKEN" in run_error(pcbm, "train", "--from-store", url)


def test_serve_refuses_to_start_wrongly(store, tmp_path):
    assert "needs a token" in run_error(embedstore, "serve", "--store", store.path, "--host", "0.0.0.0")
    assert "no store" in run_error(embedstore, "serve", "--store", tmp_path / "none", "--read-only")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in run_error(embedstore, "serve", "--store", store.path, "--port", taken.getsockname()[1])


def test_serve_makes_a_token_sees_other_processes_and_stops_cleanly(store, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    program = "import sys; from embedstore.cli import app\ntry: app()\nfinally: print('torch' in sys.modules)"
    command = [sys.executable, "-c", program, "serve", "--store", store.path, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as http:
                link = re.search(r"http://\S+", server.stderr.readline())[0]
                assert http.get("/v1/media?id=red/000.png").status_code == 401
                assert http.get("/login?token=wrong").status_code == 401
                assert http.get(link).headers["location"] == "/"  # and the cookie serves from here on
                for address in (url, url.replace("127.0.0.1", "localhost")):
                    assert run_json(embedstore, "info", "--store", address)["datasets"][0]["items"] == 60
                (kept,) = (tmp_path / "state").rglob("*.json")
                assert kept.stat().st_mode & 0o077 == 0
                assert http.post("/v1/search", json={"concept": "blue"}).status_code == 404
                Store(store.path).concepts.from_text(["blue"])
                assert http.post("/v1/search", json={"concept": "blue"}).json()["hits"][0]["labels"] == ["blue"]
            server.send_signal(signal.SIGINT)
            output, errors = server.communicate(timeout=60)
        finally:
            server.kill()
    assert (server.returncode, output.split(), errors) == (0, ["Stopped.", "False"], "")
    assert not kept.exists()
