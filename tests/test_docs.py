"""The manual's examples run, and its links and command reference are current."""

import gc
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import embedstore.cli
import pcbm.cli
from pcbm.demo import SHORTCUT
from tests import api_reference, command_reference
from tests.helpers import run_json

ROOT = Path(__file__).parents[1]
APPS = {"embedstore": embedstore.cli.app, "pcbm": pcbm.cli.app}


def run_examples(page):
    """Run a page's Python blocks and commands in order. Returns each command's JSON, by its first words."""
    results = {}
    for language, block in re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text(), re.M | re.S):
        if file := re.match(r"# (\w+\.(?:py|toml))\n", block):
            Path(file[1]).write_text(block)
            continue
        if language == "python":
            exec(block, results.setdefault("python", {}))
            continue
        for line in block.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True) or [""]
            if program in APPS and arguments[0] not in ("serve", "demo"):  # both have tests of their own
                results[" ".join([program, *arguments[:2]])] = run_json(APPS[program], *arguments)
                gc.collect()  # or the models of every command would stay in memory
    return results


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `make demo` prints, and the folder that it ran in."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("demo"))
        yield run_json(pcbm.cli.app, "demo", "--route", "audit")


@pytest.mark.hub
def test_the_demo_finds_and_repairs_its_shortcut(demo):
    first = demo["audit"]["findings"][0]
    found = {one["class"]: one["fails_with"][0] for one in (first, first["reverse"])}
    assert first["confirmed"] and found == {"ladybird": "sand", "beach ball": "grass"}
    assert demo["repair"]["test_worst"]["before"] < 0.5 and demo["repair"]["test_worst"]["after"] > 0.9
    assert Path(demo["page"]).read_text().count("data:image/jpeg") >= 20


@pytest.mark.hub
def test_the_tutorial_follows_the_demo(demo, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_PATH", demo["store"])
    results = run_examples(ROOT / "docs/tutorial.md")
    assert results["pcbm evaluate fixed"]["worst_slice"] > 0.9
    assert results["pcbm compare pcbm-demo/toys.safetensors"]["better"] and results["pcbm check rules.toml"]["ok"]


@pytest.fixture(scope="module")
def cached_demo(demo):
    """The notebook's cache starts from the demo's store, so that no picture is described twice."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pcbm.notebook.cache.cache_folder", lambda: Path("cache").resolve())
        shutil.copytree(demo["store"], "cache/notebook/store-1")
        yield


@pytest.mark.hub
def test_the_notebook_follows_the_demo(cached_demo):
    names = {}
    for cell in json.loads((ROOT / "examples/audit.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert "data:image/jpeg" in names["audit"]._repr_html_() and "ladybird" in names["repaired"]._repr_html_()
    assert names["scores"].worst_slice > 0.9


@pytest.mark.hub
def test_the_readme_follows_the_demo(demo, cached_demo, monkeypatch):
    for theirs, ours in (("photos", "pictures"), ("model.safetensors", "toys.safetensors"), ("classes.txt",) * 2):
        Path(theirs).symlink_to(Path("pcbm-demo", ours).resolve())
    shutil.copytree(demo["store"], "store")
    embedstore.Store("store").remove(dataset="pictures")  # the vectors stay, so nothing is embedded again
    results = run_examples(ROOT / "README.md")
    assert results["pcbm repair mine"]["model"] and Path("better/checkpoint.safetensors").exists()
    assert results["python"]["better"] is not None
    model, edited = results["python"]["model"], results["python"]["edited"]
    assert "grass" in model.weights_["ladybird"] and "grass" not in edited.weights_["ladybird"]


@pytest.mark.hub
def test_the_demo_of_concepts_shares_the_folder_and_the_store(demo):
    result = run_json(pcbm.cli.app, "demo")
    assert result["store"] == demo["store"]
    assert (result["edited"]["class"], result["edited"]["concept"]) == SHORTCUT
    assert result["edited"]["score"] > result["scores"]["pcbm"] + 0.05


def test_python_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == api_reference.page(), "run `make reference`"


def test_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_reference.page(), "run `make commands`"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text()
