"""The manual's examples run, and its links and command reference are current."""

import re
import shlex
from pathlib import Path

import pytest

import embedstore.cli
import pcbm.cli
from pcbm.experiments import toys
from tests import command_reference
from tests.helpers import run_json, write_colour_folder

ROOT = Path(__file__).parents[1]
APPS = {"embedstore": embedstore.cli.app, "pcbm": pcbm.cli.app}


def run_examples(page):
    """Run a page's Python blocks and commands in order. Returns each command's JSON, by its first words."""
    results = {}
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        if file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block)
            continue
        if language == "python":
            exec(block, results.setdefault("python", {}))
            continue
        for line in block.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True) or [""]
            if program in APPS and arguments[0] not in ("serve", "demo"):  # both have tests of their own
                results[" ".join([program, *arguments[:2]])] = run_json(APPS[program], *arguments)
    return results


def test_readme_examples(tmp_path, monkeypatch, tiny):
    monkeypatch.chdir(tmp_path)
    (write_colour_folder(tmp_path / "photos") / "red").rename(tmp_path / "photos/husky")
    results = run_examples(ROOT / "README.md")
    assert results["embedstore ingest photos/"]["embedded"] == 60
    assert results["pcbm train --from-store"]["scores"]["pcbm"] > 0.9
    assert "snow" not in results["python"]["fixed"].weights_["husky"]


@pytest.mark.hub
def test_demo_and_the_tutorial_that_follows_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo = run_json(pcbm.cli.app, "demo")
    assert (demo["edited"]["class"], demo["edited"]["concept"]) == toys.SHORTCUT
    assert demo["edited"]["score"] > demo["scores"]["pcbm"] + 0.1
    assert all("stripes" in toys.TOYS[hit["labels"][0]] for hit in demo["hits"])

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("EMBEDSTORE_PATH", "pcbm-demo/store")
    results = run_examples(ROOT / "docs/tutorial.md")
    suspect = results["pcbm shortcuts copy"]["suspects"][0]
    assert (suspect["class"], suspect["concept"]) == toys.SHORTCUT
    assert results["pcbm evaluate mended"]["score"] > results["pcbm train --dataset"]["scores"]["original"]


def test_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_reference.page(), "run `make commands`"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in (ROOT / "README.md").read_text()
