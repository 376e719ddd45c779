"""A user's own configuration, on ready vectors with a planted shortcut."""

import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

from embedstore import Store
from pcbm.cli import app
from pcbm.core.tasks import Task
from pcbm.model.fitting import Rows
from pcbm.model.fitting.paper import fit_adam
from tests.helpers import run, run_error, run_json

THINGS, CLASSES = ["cat", "dog", "cow", "snow", "grass"], ["cat", "dog", "cow"]
CONFIG = """
seeds = 2

[backbones]
toy = { spec = "vectors:toy" }

[datasets]
scenes = { path = "scenes.npz", backbone = "toy" }
pets = { path = "pets.npz", backbone = "toy" }
snowy = { parent = "scenes", backbone = "toy", label = "snow", train_per_class = 20 }

[banks]
things = { kind = "cav", dataset = "scenes", examples = 10 }

[scenarios]
"dog(snow)" = { dataset = "scenes", classes = ["cat", "cow"], each = 15 }

[experiments.main]
kind = "train"
banks = ["things"]
paper = { lam = 0.1 }
ours = { lam = 0.1 }
cases = [{ name = "Pets", dataset = "pets" }, { name = "Snow", dataset = "snowy", drop_labels = true }]

[experiments.edits]
kind = "editing"
name = "Scenes"
scenarios = ["dog(snow)"]
banks = ["things"]
methods = ["prune"]
recipes = ["paper"]

[experiments.people]
kind = "study"
name = "Scenes"
scenarios = ["dog(snow)"]
banks = ["things"]
recipes = ["ours"]
ours = { lam = 0.01 }

[exhibits]
scores = { title = "Scores", view = "scores", experiment = "main" }
edits = { title = "Edits", view = "editing", experiment = "edits" }
people = { title = "People", view = "study-pcbm", experiment = "people" }
"""


def write_vectors(path, labels, seed=0):
    random = np.random.default_rng(seed)
    vectors = np.array([[thing in shown for thing in THINGS] for shown in labels]) + random.normal(
        0, 0.4, (len(labels), 5)
    )
    splits = np.where(np.arange(len(labels)) < 0.6 * len(labels), "train", "test")
    ids = [f"{at:04}" for at in range(len(labels))]
    np.savez(path, vectors=vectors.astype("f4"), id=ids, label=["|".join(shown) for shown in labels], split=splits)


@pytest.fixture
def project(tmp_path):
    write_vectors(tmp_path / "scenes.npz", [(CLASSES[at % 3], THINGS[3 + at % 2]) for at in range(240)])
    write_vectors(tmp_path / "pets.npz", [(CLASSES[at % 3],) for at in range(150)], 1)
    return Project(tmp_path)


class Project:
    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "mine.toml", folder / "out"
        self.file.write_text(CONFIG)

    def change(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new, 1))

    def arguments(self, *more):
        return "reproduce", self.file, "--out", self.out, *more

    def run(self, *more):
        return run_json(app, *self.arguments(*more))

    def counts(self, *more):
        result = self.run("--only", "scores", *more)
        return result["ran"], result["reused"]

    def cells(self, name):
        return list(csv.DictReader((self.out / f"{name}.csv").read_text("utf-8-sig").splitlines()))

    def records(self, kind):
        found = [json.loads(file.read_text()) for file in (self.out / "runs").glob(f"{kind}-*.json")]
        return sorted(found, key=lambda record: record["run"])


def test_scores_are_those_of_scikit_learn_on_the_same_bank(project):
    project.run("--only", "scores")
    store, data = Store(project.out / "store"), np.load(project.folder / "pets.npz")
    train, expected = data["split"] == "train", []
    for bank in map(store.concepts.get, store.concepts.names()):
        features = (data["vectors"] @ bank.vectors.T + bank.intercepts) / np.linalg.norm(bank.vectors, axis=1)
        settings = {"alpha": 0.1 / (5 * 3), "l1_ratio": 0.99, "max_iter": 10000, "random_state": bank.origin["seed"]}
        model = SGDClassifier("log_loss", penalty="elasticnet", **settings).fit(
            features[train].astype("f8"), data["label"][train]
        )
        expected.append(model.score(features[~train], data["label"][~train]))
    (cell,) = [
        row
        for row in project.cells("scores")
        if (row["recipe"], row["model"], row["column"]) == ("paper", "PCBM", "Pets")
    ]
    assert len(expected) == int(cell["count"]) == 2 and not cell["published mean"]
    assert [float(cell["mean"]), float(cell["spread"])] == pytest.approx(
        [np.mean(expected), np.std(expected, ddof=1)], abs=1e-5
    )
    snow = next(record["result"] for record in project.records("train") if "Snow" in record["run"])
    assert (snow["metric"], snow["train_items"], snow["test_items"], snow["concepts"]) == ("auroc", 40, 96, 4)


def test_a_run_is_done_again_only_if_what_it_depends_on_changes(project):
    assert project.counts("--seeds", 1) == (6, 0)
    assert project.counts() == (6, 6)
    project.change('name = "Pets"', 'name = "Animals"')
    assert project.counts("--from-store", project.folder / "fresh") == (0, 12)
    project.change("ours = { lam = 0.1 }", "ours = { lam = 0.2 }")
    assert project.counts("--seeds", 1) == (2, 4)
    project.change("examples = 10", "examples = 12")
    assert project.counts("--seeds", 1) == (4, 2)  # the original models use no bank
    write_vectors(project.folder / "pets.npz", [(CLASSES[at % 3],) for at in range(150)], 2)
    assert project.counts("--seeds", 1) == (3, 3)
    for file in (project.out / "runs").glob("original-*"):
        file.write_text('{"result": ')
    assert project.counts("--seeds", 1) == (2, 4)


def test_gains_are_paired_with_the_unedited_model(project):
    project.run("--only", "edits")
    runs = [record["result"]["methods"] for record in project.records("editing")]
    gain = np.mean([one["prune"]["shifted"] - one["unedited"]["shifted"] for one in runs])
    found = {(row["edit"], row["column"]): float(row["mean"]) for row in project.cells("edits")}
    assert gain != 0 and found["prune", "Shifted class, gain"] == pytest.approx(gain, abs=1e-5)


def test_the_user_column_takes_only_answers_from_people(project):
    def user_column(*answers):
        (file := project.folder / "answers.csv").write_text(
            "\n".join(["participant,model,class,concepts,scripted", *answers])
        )
        project.run("--only", "people", *(["--answers", file] if answers else []))
        return {row["column"]: row for row in project.cells("people") if row["items"] == "Shifted class"}

    assert "User" not in user_column() and "Nobody has answered" in (project.out / "people.md").read_text()
    (question,) = project.cells("study.questions")
    assert "snow" in question["offered"].split("|")
    assert "User" not in user_column(f"script,{question['model']},dog,snow,yes")
    # A test has no people. This answer prunes nothing, so its score is known.
    found = user_column(f"test,{question['model']},dog,,no")
    assert found["User"]["mean"] == found["Unedited"]["mean"] and found["Unedited"]["count"] == "1"
    assert "Answers from people: 1" in (project.out / "index.html").read_text()


def test_a_failing_case_is_reported_and_the_rest_run(project):
    project.change('label = "snow"', 'label = "snwo"')
    result = run(app, *project.arguments("--only", "scores", "--seeds", 1))
    assert result.exit_code == 0 and "Skipped 3 runs of main ('Snow'). There is no label 'snwo'" in result.stdout
    assert {row["column"] for row in project.cells("scores")} == {"Pets"}
    assert "snwo" in (project.out / "index.html").read_text()


def test_text_stays_text_and_the_page_needs_no_network(project):
    project.change('name = "Pets"', 'name = "=<script>|$x$"')
    project.file.write_text(
        project.file.read_text()
        + 'bars = { title = "<b>", view = "weights", experiment = "main", classes = { "=<script>|$x$" = ["dog"] } }'
    )
    project.run("--only", "scores", "--only", "bars", "--seeds", 1)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((project.out / "index.html").read_text())
    assert not {"script", "b"} & {tag for tag, _ in tags}
    links = [value for _, attributes in tags for key, value in attributes.items() if key in ("src", "href")]
    assert sum(link.startswith("data:image/png") for link in links) == 2
    assert all(link.startswith(("data:", "#")) for link in links)
    assert r"=\<script>\|\$x\$" in (project.out / "scores.md").read_text()
    assert "'=<script>|$x$" in {row["column"] for row in project.cells("scores")}


def test_code_that_a_file_names_runs_only_if_allowed(project):
    project.change("vectors:toy", "py:model.py:build")
    (project.folder / "model.py").write_text("raise SystemExit")
    (need,) = [need for need in project.run("--check")["needs"] if need["kind"] == "backbone"]
    assert need["status"] == "missing" and "--allow-code" in need["where"]
    assert "Nothing can run" in run_error(app, *project.arguments())
    assert project.run("--check", "--allow-code")["ready"]


ALIGNED = '"vocabulary", map = { route = "aligned", dataset = "scenes"%s }'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 2", "seeds = ", "not valid TOML in UTF-8: Invalid value (at line 2"),
        ("seeds = 2", "seeds = 0", "at seeds: The value should be greater than or equal to 1. It is 0."),
        ("seeds = 2", "seed = 2", "at the top: There is no key 'seed'. Did you mean 'seeds'?"),
        ("paper = { lam = 0.1 }", "paper = { lamb = 0.1 }", "experiments.main, case 1, paper: There is no key 'lamb'"),
        ("paper = { lam = 0.1 }", "paper = 2", "case 1, paper: The value should be a table"),
        ("paper = { lam = 0.1 }", "paper = { nec = 3 }", "case 'Pets': The paper's recipe has no NEC"),
        ('dataset = "pets"', 'dataset = "pet"', "case 'Pets': There is no dataset 'pet'. Did you mean 'pets'?"),
        (', dataset = "pets"', "", "case 1: The key 'dataset' is missing"),
        ('name = "Snow"', 'name = "Pets"', "Two cases have the same name"),
        ('kind = "train"', 'kind = "trian"', "experiments.main: There is no kind 'trian'. Did you mean 'train'?"),
        ('kind = "cav", ', "", "banks.things: The key 'kind' is missing"),
        ('kind = "cav", dataset = "scenes", examples = 10', 'kind = "vocabulary"', "Give the bank 'things' a map"),
        ('"cav", dataset = "scenes", examples = 10', ALIGNED % "", "Give exactly one of joint, backbone"),
        ('"cav", dataset = "scenes", examples = 10', ALIGNED % ', backbone = "clip"', "There is no backbone 'clip'"),
        ('parent = "scenes"', 'parent = "snowy"', "datasets.snowy: parent leads in a circle"),
        ('path = "pets.npz"', 'path = "pets.npz", parent = "scenes"', "Give exactly one of path, parent"),
        ('path = "pets.npz"', 'path = "pets.npz", read = { sheat = "a" }', "Did you mean 'sheet'?"),
        ('path = "pets.npz"', 'path = "pets.npz", read = { test_fold = 5 }', "test_fold cannot be 5"),
        ("vectors:toy", "resnet", "backbones.toy: Unknown backbone 'resnet'"),
        ('"dog(snow)" =', '"dog" =', "scenarios.dog: 'dog' is no scenario"),
        ('["prune"]', '["prun"]', "There is no method 'prun'"),
        ('["prune"]', '["erase"]\nadam = true', "adam takes"),
        ('view = "scores"', 'view = "gap"', "cannot show a train experiment. Use one of scores, weights"),
        ('view = "scores"', 'view = "weights"', "takes classes"),
        ("scores = {", '"../scores" = {', "at exhibits: '../scores' cannot be a name"),
    ],
)
def test_a_mistake_is_named_with_its_place(project, old, new, message):
    project.change(old, new)
    line = run_error(app, *project.arguments())
    assert line.startswith("Error: mine.toml") and message in line and not project.out.exists()


def test_unusable_arguments(project):
    assert "'paper', 'small'" in run_error(app, "reproduce", "smal")
    assert "Did you mean 'scores'" in run_error(app, *project.arguments("--only", "score"))
    assert "--answers" in run_error(app, *project.arguments("--answers", project.folder / "none.csv"))
    assert "is a file" in run_error(app, "reproduce", project.file, "--out", project.file)


def test_adam_with_a_lasso_reaches_the_elastic_net_of_scikit_learn():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    features = random.normal(size=(4000, 4)).astype("f4")
    truth = features @ [2, -1, 0, 0] + random.logistic(size=4000) > 0
    rows = Rows(Task("binary", ("no", "yes")), features, np.c_[~truth, truth].astype("f4"))
    found = fit_adam(rows, features, np.zeros((4000, 1), "f4"), 0, 0, lasso=0.05)
    expected = LogisticRegression(l1_ratio=1, C=1 / (0.05 * 4000), solver="saga").fit(features, truth)
    assert found.weights == pytest.approx(expected.coef_, abs=0.06)


def test_the_example_in_the_manual_runs(photos, tiny):
    manual = (Path(__file__).parents[4] / "docs" / "reproduction.md").read_text()
    (file := photos.with_name("mine.toml")).write_text(manual.partition("```toml")[2].partition("```")[0])
    arguments = "reproduce", file, "--out", photos.with_name("out"), "--seeds", 1
    first, second = run_json(app, *arguments), run_json(app, *arguments)
    assert first["complete"] and (first["ran"], first["embedded"], tiny.texts_embedded) == (5, 60, 4)
    assert (second["ran"], second["embedded"], tiny.embedded) == (0, 0, 60)
