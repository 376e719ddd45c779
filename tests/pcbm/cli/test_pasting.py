"""Every printed command goes through a real shell, and must then run."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from embedstore import Store
from pcbm.cli import app
from pcbm.cli.pasting import line
from tests.helpers import run
from tests.pcbm.planted import SPACE, as_source
from tests.pcbm.shifted import snow_bank, snowy

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")


def words(text):
    printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {text}"], capture_output=True, check=True).stdout
    return os.fsdecode(printed).split("\0")[:-1]


def pasted(result, program="pcbm"):
    """The arguments of the last command that the output shows."""
    assert result.exit_code == 0, result.output
    last = [text for text in result.stdout.splitlines() if f" {program} " in text][-1]
    return words(last[last.index(f" {program} ") :])[1:]


@pytest.mark.parametrize("name", ["it's $HOME", "a\tb's!", "\x1b[0m\\n", "é\u00a0a", "two\nlines", "*", "~"])
def test_the_shell_reads_any_name_back(name):
    assert line([name]).isprintable() and words(line([name])) == [name]


def test_names_that_look_like_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store, bank = Store("-store"), snow_bank()
    parts = [snowy(split=split) for split in ("train", "test")]
    parts = [replace(part, labels=[(f"--{label}",) for (label,) in part.labels]) for part in parts]
    store.ingest(as_source(*parts), backbone=SPACE.name)
    store.concepts.save(replace(bank, names=[f"-{name}\t" for name in bank.names]))
    where = "--store=-store"

    assert "--cat" in run(app, *pasted(run(app, "train", where, "--name=-m", "--nec", 3))).stdout
    edited = run(app, *pasted(run(app, "shortcuts", where, "--split", "test", "--top", 1, "--tries", 0)))
    assert "'-m-edited' on 400 items" in run(app, *pasted(edited)).stdout
    assert store.artifacts.load("model", "-m-edited").meta["history"] == [
        {"method": "project", "concepts": ["-snow\t"], "label": "--cat"}
    ]
    asked = run(app, "study", "ask", where, "--class=--cat", "--participant=p", "--scripted", "--", "-m", input="1\n")
    assert "-m: --cat" in run(app, *pasted(asked)).stdout
    script, _ = pasted(run(app, "export", where, "--", "-m", "-out"), "python")
    assert script == str(tmp_path / "-out" / "predict.py")


@pytest.mark.parametrize(
    ("name", "quoted"),
    [
        (r"C:\data\store", r"C:\data\store"),
        (r"C:\My data\store", r'"C:\My data\store"'),
        ("rock & roll", '"rock & roll"'),
        ("it's", '"it\'s"'),
        ("a,b", '"a,b"'),
        ('$5 "bill"', '"`$5 `"bill`""'),
        ("a\tb", '"a$([char]9)b"'),
    ],
)
def test_windows_gets_its_own_quotes(monkeypatch, name, quoted):
    monkeypatch.setattr("sys.platform", "win32")
    assert line([name]) == quoted
