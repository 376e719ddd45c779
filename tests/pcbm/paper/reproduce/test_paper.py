"""The shipped configurations. `paper` runs on miniature data with stand-in backbones, so nothing is downloaded."""

import csv
import shutil
import socket
from collections import defaultdict
from itertools import product
from statistics import fmean

import pytest

import pcbm
from embedstore import Store
from pcbm.cli import app
from pcbm.paper.reproduce import published
from pcbm.paper.reproduce.config import SHIPPED, read_config
from tests.embedstore.readers.builders import write
from tests.helpers import run, run_error, run_json
from tests.pcbm.paper.reproduce import paper_data

TABLES = {f"table-{number}" for number in (1, 2, 3, 4, 5, 6, 7, 10, 12, 13, 14, 15)}
FIGURES = {f"figure-{number}" for number in (1, 2, "3a", "3b", 4, 5, 6, 7, 8, 11)}
OUR_OWN = {"bank-size", "five-concepts", "waterbirds"}


@pytest.fixture(scope="module", autouse=True)
def offline():
    def refuse(*_):
        raise AssertionError("a connection was opened")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", refuse)
        patch.setattr("embedstore.backbones.load_backbone", lambda spec, **_: paper_data.StandIn(spec))
        yield


@pytest.fixture(scope="module")
def miniature(tmp_path_factory):
    return paper_data.write_all(tmp_path_factory.mktemp("data"), read_config("paper"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory, miniature):
    out = tmp_path_factory.mktemp("paper")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcbm.paper.reproduce.plan.find_spec", lambda name: True)  # pytorchcv
        return out, run_json(app, "reproduce", "paper", "--data", miniature, "--out", out, "--seeds", 1)


def cells(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def beside_published(file, *labels):
    return {
        tuple(row[label] for label in labels): float(row["published mean"])
        for row in cells(file)
        if row["published mean"]
    }


@pytest.mark.parametrize("name", ["paper", "small"])
def test_check_names_all_that_is_missing_and_writes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checked = run_json(app, "reproduce", name, "--check")
    assert {one["name"] for one in checked["exhibits"]} == TABLES | FIGURES | (OUR_OWN if name == "paper" else set())
    assert not checked["ready"] and not any(one["runs"] for one in checked["exhibits"])
    missing = [need for need in checked["needs"] if need["status"] == "missing"]
    sources = {key for key, dataset in read_config(name).document.datasets.items() if dataset.path}
    assert {need["name"] for need in missing if need["kind"] == "dataset"} == sources
    shown = run(app, "reproduce", name, "--check").stdout
    assert all(need["where"] and need["where"] in shown for need in missing)
    assert "--check" in run_error(app, "reproduce", name)
    assert not list(tmp_path.iterdir())


def test_small_finds_all_its_data(data):
    assert run_json(app, "reproduce", "small", "--check", "--data", data)["ready"]


def test_paper_runs_every_exhibit(finished):
    out, result = finished
    assert result["skipped"] == [] and result["complete"]
    for name in TABLES | FIGURES | OUR_OWN:
        assert (out / f"{name}.csv").is_file() and (out / f"{name}.md").is_file()
        assert (out / f"{name}.1.png").is_file() == (name in FIGURES)
    scores = {(row["model"], row["column"]): float(row["mean"]) for row in cells(out / "table-1.csv")}
    assert scores["Original model", "CUB"] == scores["Original model", "HAM10000"] == 1  # the stand-ins' own heads
    assert "CLAP, not AudioCLIP" in (out / "table-7.md").read_text()


def test_partial_copies_get_no_published_figure(finished):
    for name in ("table-1", "table-2", "table-3", "table-5", "table-7", "table-10", "table-12"):
        assert not beside_published(finished[0] / f"{name}.csv", "column")


@pytest.fixture
def whole(finished, miniature, monkeypatch, tmp_path):
    """Runs a variant of `paper`, as if the miniatures were whole copies. Returns the results folder."""
    sizes = {"60000": "72", "1000,": "36,"}
    text = (SHIPPED / "paper.toml").read_text()
    for real, small in sizes.items():
        text = text.replace(f"items = {real}", f"items = {small}")
    (reference := tmp_path / "reference.toml").write_text(text)
    monkeypatch.setattr(published, "_paper", lambda: read_config(reference))
    monkeypatch.setattr(published, "_references", published._references.__wrapped__)
    out = shutil.copytree(finished[0], tmp_path / "out")

    def reproduce(exhibits, old="", new="", seeds=1):
        assert old in text
        (file := tmp_path / "paper.toml").write_text(text.replace(old, new))
        only = [word for exhibit in exhibits for word in ("--only", exhibit)]
        run_json(app, "reproduce", file, "--data", miniature, "--out", out, "--seeds", seeds, *only)
        return out

    return reproduce


def test_published_figures_stand_beside_the_same_set_up(whole):
    out = whole(["table-2", "table-3", "table-10", "table-14"])
    # The miniature CIFAR-100 has 48 items and not 72, and COCO is set up differently.
    expected = {("Original model", "CIFAR-10"): 0.885, ("PCBM", "CIFAR-10"): 0.736, ("PCBM-h", "CIFAR-10"): 0.881}
    expected["Concepts in the bank", "CIFAR-10"] = 170
    assert beside_published(out / "table-2.csv", "model", "column") == expected
    assert beside_published(out / "table-3.csv", "edit", "column")["prune", "Accuracy, gain"] == 0.010
    assert len(beside_published(out / "table-10.csv", "data", "column")) == 5
    assert "published 0.736 ± 0.005" in (out / "table-2.md").read_text()
    assert "published 0.736 ± 0.005" in (out / "index.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("lam = 2 }", "lam = 3 }", {"Original model"}),
        ('recipes = ["paper"]\npaper = { lam = 2 }', 'recipes = ["ours"]\nours = { lam = 2 }', {"Original model"}),
        ('dataset = "cifar10" }', 'dataset = "cifar10", hops = 2 }', {"Original model"}),
        ("RN50-quickgelu/openai", "RN101-quickgelu/openai", set()),
        ("items = 72\n", "", set()),
    ],
)
def test_another_set_up_gets_no_published_figure(whole, old, new, left):
    assert {model for (model,) in beside_published(whole(["table-2"], old, new) / "table-2.csv", "model")} == left


def test_a_mean_over_fewer_scenarios_gets_no_published_figure(whole):
    out = whole(["table-3", "table-12"], '  "bed(cat) -> bed(dog)", "bed(dog)', '  "bed(dog)')
    assert not beside_published(out / "table-3.csv", "edit")
    assert len(beside_published(out / "table-12.csv", "scenario")) == 5


def test_every_published_figure_names_a_cell(finished):
    for name in TABLES:
        rows = cells(finished[0] / f"{name}.csv")
        labels = [key for key in list(rows[0])[1:-6] if key != "recipe"]
        known = {(" / ".join(row[label] for label in labels), row["column"]) for row in rows}
        figures = published.published(name)["figures"]
        assert {(row, column) for row in figures for column in figures[row] if column != "User"} <= known


def test_whatever_is_present_runs(finished, miniature, tmp_path):
    some = tmp_path / "some"
    some.mkdir()
    for name in ("cifar-10-python.tar.gz", "conceptnet-assertions-5.7.0.csv.gz"):
        shutil.copy(miniature / name, some)
    out = shutil.copytree(finished[0], tmp_path / "out")
    result = run_json(app, "reproduce", "paper", "--data", some, "--out", out, "--seeds", 1)
    assert not result["complete"] and (result["ran"], result["embedded"]) == (0, 0)
    assert {row["column"] for row in cells(out / "table-2.csv")} == {"CIFAR-10"}
    assert {"experiment": "gap", "cases": ["Broden"], "runs": 1}.items() <= next(
        one for one in result["skipped"] if one["experiment"] == "gap"
    ).items()
    assert "the dataset 'broden'" in (out / "table-3.md").read_text()
    assert not (out / "table-3.csv").exists() and not (out / "figure-7.1.png").exists()


def test_the_worst_group_is_scored_by_a_column_that_the_audit_never_sees(finished):
    store = Store(finished[0] / "store")
    assert not any(item.metadata for item in store.items("paper.waterbirds.blind"))
    assert store.count("paper.waterbirds.blind", split="test") == 0
    test, model = store.embeddings("paper.waterbirds", split="test"), pcbm.load(store, "paper.waterbirds.blind")
    places = [item.metadata["place"] for item in store.items("paper.waterbirds", ids=test.ids.tolist())]
    right = defaultdict(list)
    for (label,), place, guess in zip(test.labels, places, model.predict(test), strict=True):
        right[label, place].append(label == guess)
    rows = [row for row in cells(finished[0] / "waterbirds.csv") if row["recipe"] == "ours"]
    found = {(row["remedy"], row["column"]): float(row["mean"]) for row in rows}
    assert found["unedited", "Worst group"] == pytest.approx(min(map(fmean, right.values())))
    assert found["unedited", "Worst group"] < found["unedited", "All items"]


def test_a_random_bank_may_have_a_size_of_its_own(finished):
    sizes = {row["column"]: row["mean"] for row in cells(finished[0] / "bank-size.csv") if "bank" in row["model"]}
    assert float(sizes["CIFAR-10, 170 random"]) == 170 > float(sizes["CIFAR-10, their penalty"])


def test_other_copies_and_precisions_are_used_and_declared(tmp_path):
    for split, label, number in product(("train", "test"), ("cat", "dog"), range(8)):
        paper_data.write_picture(tmp_path / "cifar10" / split / label / f"{number}.png", label)
    write(tmp_path / "conceptnet/triples.tsv", "HasA\tcat\tfur\nHasA\tdog\ttail\nHasA\tdog\tsnout\n")
    options = "--data", tmp_path, "--out", tmp_path / "out", "--precision", "bfloat16"
    result = run_json(app, "reproduce", "paper", "--only", "table-2", "--seeds", 1, *options)
    assert (result["ran"], result["embedded"]) == (3, 32)
    assert Store(result["store"]).resolve()[1].spec.precision == "bfloat16"
    for page in ("README.md", "index.html"):
        text = (tmp_path / "out" / page).read_text()
        assert "The backbones run in bfloat16." in text and "is triples.tsv, and not conceptnet-assertions" in text


def test_each_seed_aligns_on_a_sample_of_its_own(whole):
    out = whole(["five-concepts"], "sample = 5000", "sample = 20", seeds=2)
    concepts = Store(out / "store").concepts
    banks = [concepts.get(name) for name in concepts.names() if name.startswith("cifar10-aligned.")]
    first, second = (bank for bank in banks if bank.origin["map"]["anchors"] == 20)
    assert first.origin["map"]["encoder"] == "open_clip:ViT-B-32-quickgelu/openai"
    assert first.names == second.names and (first.vectors != second.vectors).any()


def test_an_edit_with_nothing_to_remove_gets_no_score(whole, monkeypatch):
    monkeypatch.setattr("pcbm.paper.reproduce.runs.vocabulary_entries", lambda modality: [])
    out = whole(["waterbirds"], ', "parts of plants"]', "]")
    remedies = {row["remedy"] for row in cells(out / "waterbirds.csv")}
    assert {"unedited", "fine-tune"} <= remedies and not remedies & {"prune", "erase", "project"}
    assert "no concept of the topics is used" in (out / "waterbirds.md").read_text()
