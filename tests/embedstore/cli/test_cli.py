import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import embedstore
from embedstore.cli import app
from embedstore.cli.output import Output, add_command, new_app
from embedstore.feedback import warn
from tests.helpers import run, run_error, run_json


def test_ingest_info_export_and_remove(tmp_path, photos, tiny, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_PATH", str(tmp_path / "s"))
    (photos / "red/bad.png").write_bytes(b"junk")
    done = run_json(app, "ingest", photos)
    assert (done["items"], done["embedded"], done["reused"]) == (60, 60, 0)
    assert [set(one) for one in done["failed"]] == [{"id", "reason"}]
    assert "Labels: blue (20), green (20), red (20)\n" in run(app, "ingest", photos).stdout
    run_json(app, "concepts", "random", "--size", 5, "--name", "b")
    found = run_json(app, "info")
    assert found["datasets"][0]["labels"] == {"blue": 20, "green": 20, "red": 20}
    assert found["datasets"][0]["splits"] == {"train": 48, "test": 12}
    assert (found["banks"][0]["size"], found["models"], len(found["backbones"])) == (5, [], 1)
    run_json(app, "export", tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz") as exported:
        assert exported["vectors"].shape == (60, 12) and exported["id"][0] == "blue/000.png"
        assert (exported["label"][0], set(exported["split"])) == ("blue", {"train", "test"})
    run_json(app, "remove", "--dataset", "photos")
    assert run_json(app, "info")["datasets"] == []


def test_bad_input_gives_one_line_and_makes_no_store(tmp_path, photos):
    (tmp_path / "empty").mkdir()
    store = ["--store", tmp_path / "s"]
    assert "empty" in run_error(app, "ingest", tmp_path / "empty", *store)
    assert "absent" in run_error(app, "ingest", tmp_path / "absent", *store)
    assert "timm" in run_error(app, "ingest", photos, "--backbone", "tim:resnet18", *store)
    assert "no store" in run_error(app, "info", *store)
    assert list(json.loads(run(app, "info", *store, "--json").stdout)) == ["error"]
    assert run(app, "ingest").exit_code == 2
    assert not (tmp_path / "s").exists()


def test_command_says_each_thing_once():
    def repeat() -> Output:
        for message in ("a", "b", "a"):
            warn(message)
        return Output({})

    add_command(program := new_app(""), repeat)
    assert run(program, "--json").stderr == "Warning: a\nWarning: b\n"


def test_terminal_shows_users_text_as_text(tmp_path, photos, tiny):
    (photos / "red").rename(photos / "[bold]\x1b[2J")
    run_json(app, "ingest", photos, "--store", tmp_path / "s")
    shown = run(app, "search", "red", "--store", tmp_path / "s").stdout
    assert "[bold]" in shown and "\x1b" not in shown


@pytest.mark.parametrize("package", ["embedstore", "pcbm"])
def test_help_imports_nothing_heavy(package):
    heavy = "torch", "lancedb", "sklearn", "faiss", "numba", "matplotlib", "fastapi"
    code = f"import sys, {package}.cli as cli; cli.app(['--help'], standalone_mode=False)\n"
    code += f"print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1] == "[]"


def test_output_that_cannot_hold_a_character_spells_it():
    program = new_app("Prints.")
    add_command(program, lambda: Output({}, "λ ██ é 名"), "show")
    add_command(program, lambda: Output({}), "other")
    result = CliRunner(charset="cp1252").invoke(program, ["show"], catch_exceptions=False)
    assert result.stdout == "lambda ## é \\u540d\n"


@pytest.mark.slow
def test_doctor_needs_no_store(tmp_path):
    found = run_json(app, "doctor", "--device", "cpu", "--store", tmp_path / "none")
    assert (found["version"], found["libraries"]["numpy"]) == (embedstore.__version__, np.__version__)
    assert (found["device"], found["store"]["format"]) == ("cpu", None) and not (tmp_path / "none").exists()
