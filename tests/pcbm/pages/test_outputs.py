"""What we write costs the user no file, and tells nothing of their folders."""

import json
from pathlib import Path

import numpy as np
import pytest

import pcbm
from embedstore import Store
from pcbm.cli import app
from pcbm.pages.figures import new_figure, save
from pcbm.pages.files import default_path
from pcbm.pages.names import isolated
from tests.helpers import TinyBackbone, run_error, run_json, write_colour_folder

CAT = "قطة سوداء"


@pytest.fixture
def private(tmp_path, monkeypatch):
    """A store with a model named "index", on a backbone that lies in a private folder."""
    monkeypatch.chdir(tmp_path)
    photos = write_colour_folder(tmp_path / "photos", each=10)
    (photos / "red").rename(photos / CAT)
    store = Store()
    store.ingest(photos, backbone=TinyBackbone("hf:/home/someone/secret project/tiny"))
    store.concepts.from_text(["maroon", "lime", "navy"], name="words")
    pcbm.train(store, name="index", nec=2)
    return store


def test_a_report_spares_other_files_hides_folders_and_isolates_names(private):
    Path("index.html").write_text("mine")
    Path("classes.csv").write_text("mine")
    assert [run_json(app, "report", "--quick")["report"] for _ in range(2)] == ["index-2.html"] * 2
    assert "'classes.csv', which would be overwritten" in run_error(app, "report", "--assets", ".")
    assert Path("index.html").read_text() == Path("classes.csv").read_text() == "mine"
    assert default_path("index", ".html", "audit") == Path("index-3.html")

    page = Path("index-2.html").read_text()
    assert "hf:.../tiny" in page and "someone" not in page and f"<bdi>{CAT}</bdi>" in page


@pytest.mark.parametrize("suffix", [".png", ".svg"])
def test_a_plot_replaces_only_a_plot(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    Path(f"saliency{suffix}").write_text("mine")
    first = save(new_figure(1, 1), default_path("saliency", suffix, "plot"))
    assert first == default_path("saliency", suffix, "plot") == Path(f"saliency-2{suffix}")


def test_exports_hide_folders_and_still_find_their_space(private):
    private.export("v.npz")
    private.export("v.parquet")
    private.concepts.export("words", "bank.npz")
    run_json(app, "export", "index", "out")
    assert json.loads(Path("out/model.json").read_text())["backbone"]["spec"]["name"] == "hf:.../tiny"
    assert "someone" not in np.load("v.npz")["space"].item() + np.load("bank.npz")["meta"].item()
    assert b"someone" not in Path("v.parquet").read_bytes() + Path("out/model.json").read_bytes()

    private.ingest("v.parquet", dataset="again")
    assert private.resolve("again")[1] == private.resolve("photos")[1]
    assert private.concepts.from_file("bank.npz", name="back").space == private.space()


def test_only_the_right_to_left_part_of_a_sentence_is_isolated():
    assert isolated(f"{CAT}: 76% wrong, 2% otherwise") == f"\u2067{CAT}\u2069: 76% wrong, 2% otherwise"
    assert isolated("cat: 76% wrong") == "cat: 76% wrong"
