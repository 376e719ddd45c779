"""The commands, and with them ontologies, filters and files."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from embedstore import ConceptBank
from embedstore.cli import app
from embedstore.concepts import vocabulary
from embedstore.concepts.words import ontology_terms
from tests.embedstore.concepts.support import ingest_vectors, serving
from tests.helpers import run, run_error, run_json, write_colour_folder

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


@pytest.fixture
def here(store, tmp_path, monkeypatch):
    """Commands find `./store`."""
    monkeypatch.chdir(tmp_path)
    return store


def concepts(*arguments):
    return run_json(app, "concepts", *arguments)


@pytest.mark.slow
def test_building_and_showing(here):
    Path("words.txt").write_text("fur\n[bold]snow\n")
    Path("table.yaml").write_text("red: [warm]\ngreen: []\nblue: []")
    Path("triples.tsv").write_text("HasProperty\tblood\twarm\n")
    built = {
        "t": concepts("text", "words.txt", "--word", "ice", "--template", "a {}", "--name", "t"),
        "vocabulary": concepts("text"),
        "cav": concepts("cav", "--dataset", "photos", "--method", "mean", "--per-side", 4),
        "examples": concepts("cav", "--examples", write_colour_folder(Path("e"), ["gold", "navy"], 4)),
        "attributes": concepts("cav", "--attributes", "table.yaml"),
        "conceptnet": concepts("conceptnet", "--source", "triples.tsv", "--alias", "red=blood"),
        "random": concepts("random", "--like", "t"),
        "merged": concepts("merge", "t", "cav"),
    }
    assert {bank["name"]: bank["concepts"] for bank in built.values()} == {
        "t": ["fur", "[bold]snow", "ice"],
        "vocabulary": vocabulary("image"),
        "cav": ["blue", "green", "red"],
        "examples": ["gold", "navy"],
        "attributes": ["warm"],
        "conceptnet": ["warm"],
        "random": ["random 1", "random 2", "random 3"],
        "merged": ["fur", "[bold]snow", "ice", "blue", "green", "red"],
    }
    assert [bank["name"] for bank in concepts("show")["banks"]] == sorted(built)
    assert len(concepts("show", "cav")["details"]["red"]["positives"]) == 4
    assert ["warm", "red", "HasProperty"] in map(
        str.split, run(app, "concepts", "show", "conceptnet").stdout.split("\n")
    )
    assert "[bold]snow" in run(app, "concepts", "show", "merged").stdout
    concepts("export", "t", "names.txt")
    assert Path("names.txt").read_text() == "fur\n[bold]snow\nice\n"


def test_bad_input_is_one_line_and_saves_nothing(here):
    Path("empty.txt").write_text("\n")
    Path("cut.npz").write_bytes(b"PK\x03\x04")
    concepts("random", "--name", "only")
    failures = {
        "text empty.txt": "no entries",
        "text missing.txt": "missing.txt",
        "text --word fur --backbone timm:other": "no backbone",
        "text --word fur --route head": "own text encoder",
        "text --word fur --name only": "--replace",
        "map": "own text encoder",
        "cav --own-attributes": "carry no attributes",
        "cav --attributes missing.csv": "no file",
        "cav --examples missing": "missing",
        "conceptnet --source missing.tsv": "no file",
        "ontology --source empty.txt": "not valid JSON",
        "ontology urbansound --source empty.txt": "built in",
        "show onyl": "Did you mean 'only'",
        "show --store nowhere": "no store",
        "filter --drop randm": "no concept",
        "filter --min-auroc 0.5": "only CAVs",
        "export only bank.pkl": ".npz",
        "export only empty.txt/bank.npz": "empty.txt",
        "import cut.npz": "not a whole bank",
        "import empty.txt": "Cannot load",
    }
    for command, message in failures.items():
        assert message in run_error(app, "concepts", *command.split()), command
    for command in ("cav --examples e --own-attributes", "cav --min-classes 2", "conceptnet --source x --alias red"):
        assert run(app, "concepts", *command.split()).exit_code == 2
    assert here.concepts.names() == ["only"]


def test_filters(here):
    red, green = here.encode_texts(["red", "green"])
    vectors = {"Reds": np.eye(12)[0], "blush": red, "weak": np.eye(12)[1], "a": -green, "b": -2 * green}
    details = {"weak": {"auroc": 0.6}, "a": {"auroc": 0.9}}
    here.concepts.save(
        ConceptBank("all", tuple(vectors), list(vectors.values()), np.zeros(5), here.space(), {}, details)
    )
    dropped = {"--drop-labels": "Reds", "--max-class-similarity=0.9": "blush", "--min-auroc=0.7": "weak"}
    for flag, gone in (dropped | {"--drop=a": "a", "--max-similarity=0.95": "b"}).items():
        assert concepts("filter", "all", flag)["concepts"] == [name for name in vectors if name != gone]
    assert concepts("filter", "all", "--keep", "b", "--keep", "a")["concepts"] == ["b", "a"]
    assert "would be left" in run_error(app, "concepts", "filter", "all", "--keep", "a", "--drop", "a")


def write_original(name, entries):
    Path(name).write_bytes(pickle.dumps(entries))
    return name


def test_an_original_pickle_gives_the_original_features(here):
    vectors = np.random.default_rng(0).normal(size=(2, 1, 12))
    cav = (vectors[0], np.float64(1), np.float64(0.9), np.array([0.5]), {"max": np.float64(2)})
    concepts("import", write_original("bank.pkl", {"fur": cav, "snow": (vectors[1], None, None, 0, {})}))
    bank, data = here.concepts.get("bank"), here.embeddings()
    expected = (data.vectors @ vectors[:, 0].T + [0.5, 0]) / np.linalg.norm(vectors[:, 0], axis=1)
    np.testing.assert_allclose(bank.project(data), expected, atol=1e-5)
    assert bank.details["fur"]["accuracy"] == 0.9

    Path("names.txt").write_text("wing\nbill\n")
    write_original("cub.pkl", {1: cav, np.int64(0): cav})
    assert concepts("import", "cub.pkl")["concepts"] == ["concept 1", "concept 0"]
    assert concepts("import", "cub.pkl", "--names", "names.txt")["concepts"] == ["bill", "wing"]


def test_names_that_differ_after_a_dot_are_different_banks(here):
    """The original code cuts them at the first dot, so that such banks share their projections."""
    for row, name in enumerate(["broden_0.1_50", "broden_0.01_50"]):
        concepts("import", write_original(f"{name}.pkl", {"fur": (np.eye(12)[[row]], 1, 1, 0, {})}))
    data = here.embeddings()
    np.testing.assert_array_equal(here.concepts.get("broden_0.1_50").project(data), data.vectors[:, [0]])
    np.testing.assert_array_equal(here.concepts.get("broden_0.01_50").project(data), data.vectors[:, [1]])


def test_a_bank_never_passes_for_another_backbones(here):
    """The original code's banks record no backbone."""
    concepts("export", concepts("random")["name"], "mine.npz")
    write_original("bank.pkl", {"fur": (np.ones((1, 12)), 1, 1, 0, {})})
    assert "taken to be in hf:test/tiny" in run(app, "concepts", "import", "bank.pkl").stderr
    ingest_vectors(here, "other", np.eye(12), backbone="timm:same-width")
    concepts("random", "--dataset", "other", "--name", "theirs")
    assert "--backbone" in run_error(app, "concepts", "import", "bank.pkl")
    assert concepts("import", "mine.npz")["backbone"] == "hf:test/tiny"
    for command in ("import mine.npz --dataset other", "merge random theirs", "show random --backbone timm:same-width"):
        message = run_error(app, "concepts", *command.split())
        assert "hf:test/tiny" in message and "timm:same-width" in message


def test_bad_pickles(here):
    class MakesAFile:
        def __reduce__(self):
            return open, ("made", "w")

    failures = {
        "could run code": {"fur": MakesAFile()},
        "not a concept bank": [1, 2],
        "512 wide": {"fur": (np.ones((1, 512)), 1, 1, 0, {})},
        "not finite": {"fur": (np.full((1, 12), np.nan), 1, 1, 0, {})},
        "at least one concept": {},
    }
    for message, entries in failures.items():
        assert message in run_error(app, "concepts", "import", write_original("bad.pkl", entries))
    assert not Path("made").exists()


def test_audioset_loses_only_the_names_that_contain_a_class(data, monkeypatch):
    content = (data / "audioset/ontology.json").read_bytes()
    with serving(lambda path: (200, content)) as (address, asked):
        monkeypatch.setattr("embedstore.concepts.words.AUDIOSET_URL", f"{address}/ontology.json")
        everything, kept = ontology_terms(), ontology_terms(classes=["rain", "car_horn"])
    assert len(asked) == 1 and list(everything) == [node["name"] for node in json.loads(content)]
    assert set(everything) - set(kept) == {"Rain", "Rain on surface", "Vehicle horn, car horn, honking"}
    assert kept["Human voice"] == {"id": "/m/09l8g", "parents": ["Human sounds"]}


def test_urbansound_has_31_inner_nodes(here):
    assert len(concepts("ontology", "urbansound")["concepts"]) == 31


def test_the_original_cub_bank_gets_koh_s_attributes(here, data):
    entry = (np.ones((1, 12)), 1, 1, 0, {})
    names = ("--names", data / "cub/attributes.txt")
    found = concepts("import", write_original("koh.pkl", dict.fromkeys(range(112), entry)), *names)["concepts"]
    assert found[:2] == ["has_bill_shape::dagger", "has_bill_shape::hooked_seabird"]
    assert found[-1] == "has_wing_pattern::multi-colored" and len(found) == 112
    whole = concepts("import", write_original("all.pkl", dict.fromkeys(range(312), entry)), *names)["concepts"]
    assert whole[0] == "has_bill_shape::curved_(up_or_down)"
    some = write_original("some.pkl", dict.fromkeys(range(100), entry))
    assert "one name for each key, from 0 to 99" in run_error(app, "concepts", "import", some, *names)


def test_finding_and_correcting(here):
    concepts("text", "--word", "puppy", "--word", "red", "--name", "mine")
    found = concepts("find", "dogs")
    assert [(one["name"], one["bank"]) for one in found["concepts"]] == [("puppy", "mine")]
    assert "The first 1 of 2" in run(app, "concepts", "find", "--limit", 1).stdout
    blue = here.items(label="blue", split="train")[0].id
    assert concepts("correct", "red", "--bank", "mine", "--no", blue)["origin"]["kind"] == "corrected"
    assert here.concepts.get("corrected").details["red"]["marked_negatives"] == [blue]
