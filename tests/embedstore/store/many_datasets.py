"""Runs every command of `embedstore` on a store of many datasets. Set PCBM_TEST_DATASETS=300 for a long run."""

import os
from pathlib import Path

import numpy as np

from embedstore import Store
from embedstore.cli import app
from embedstore.storage.database import Database
from tests.helpers import run, run_json, write_colour_folder

COUNT = int(os.environ.get("PCBM_TEST_DATASETS", "3"))
EACH = 4  # items in a dataset


def fill(path, scratch, count):
    store, names = Store(path), [f"set{number:03}" for number in range(count)]
    for number, name in enumerate(names):
        store.ingest(write_colour_folder(scratch / name, ["red", "blue"], EACH // 2, number), backbone="hf:test/tiny")
    return names


def exercise(path, scratch, names):
    def command(*words):
        return run_json(app, *words, "--store", path)

    store, count = Store(path), len(names)
    last = ("--dataset", names[-1])
    assert sum(name.startswith(("items-", "files-")) for name in Database(path).names()) == 2 * count
    assert [one["name"] for one in command("info")["datasets"]] == names
    assert command("ingest", scratch / names[-1])["embedded"] == 0
    assert command("doctor")["store"]["format"] == 1
    (scratch / "words.txt").write_text("red\nblue\n")
    command("concepts", "text", scratch / "words.txt", "--name", "colours", *last)
    assert command("search", "--concept", "red", "-k", 1, *last)["hits"][0]["labels"] == ["red"]
    assert command("similar", "--like", "blue/000.png", *last)["hits"][0]["concept"] == "blue"
    assert command("export", scratch / "out.npz", *last)["items"] == EACH
    assert command("relabel", "red/000.png", "--label", "blue", *last)["number"] == 1
    assert "256 items" in run(app, "index", *last, "--store", path).stderr
    checked = command("verify", "--repair")
    assert (checked["ok"], checked["vectors"], checked["repaired"]) == (True, EACH * count, [])

    removed = store.embeddings(names[0]).vectors[0].tobytes()
    command("remove", names[0])
    command("compact", "--now", "--unused")
    assert command("verify")["vectors"] == EACH * (count - 1)
    fresh = Store(path)
    assert [len(fresh.embeddings(name)) for name in names[1:]] == [EACH] * (count - 1)
    if "://" in path:
        return
    files = list(Path(path).glob("vectors-*/data/*"))
    assert not any(removed in file.read_bytes() for file in files)

    before = store.embeddings(names[-1]).vectors
    (file,) = [file for file in files if before[0].tobytes() in file.read_bytes()]
    file.write_bytes(file.read_bytes().replace(before[0].tobytes(), bytes(before[0].nbytes)))
    assert run(app, "verify", "--store", path).exit_code == 1
    assert command("verify", "--repair")["embedded"] == 1
    np.testing.assert_array_equal(Store(path).embeddings(names[-1]).vectors, before)
