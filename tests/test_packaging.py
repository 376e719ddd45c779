"""The wheel, built from the sdist and installed outside the checkout, runs the main job."""

import json
import os
import shlex
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest

from embedstore.errors import EmbedstoreError, import_extra

ROOT = Path(__file__).parents[1]


def test_wheel_runs_the_main_job(tmp_path):
    def output(*command, **options):
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout

    output(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,), (sdist,) = tmp_path.glob("*.whl"), tmp_path.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as archive, tarfile.open(sdist) as source:
        shipped = {name for name in archive.namelist() if ".dist-info" not in name}
        assert any(name.count("/") == 1 and name.endswith("/cli.py") for name in source.getnames())
    files = [path for package in ("embedstore", "pcbm") for path in (ROOT / package).rglob("*") if path.is_file()]
    assert shipped == {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}

    site = tmp_path / "site"
    output(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--target", site, wheel)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in output(sys.executable, "-c", "import pcbm; print(pcbm.__file__)", **outside)

    classes = np.arange(120) % 3
    vectors = np.eye(8)[classes] + np.random.default_rng(0).normal(0, 0.1, (120, 8))
    np.savez(
        tmp_path / "v.npz", vectors=vectors, id=np.arange(120).astype(str), label=np.array(["a", "b", "c"])[classes]
    )
    output(site / "bin/embedstore", "ingest", "v.npz", **outside)
    output(site / "bin/embedstore", "concepts", "cav", **outside)
    rows = [f"{number},{'abc'[at]}" for number, at in enumerate(classes)]
    (tmp_path / "p.csv").write_text("\n".join(["id,prediction", *rows]))
    output(site / "bin/pcbm", "audit", "--predictions", "p.csv", "--out", "audit.html", **outside)
    assert "No slice" in (tmp_path / "audit.html").read_text()
    assert json.loads(output(site / "bin/pcbm", "train", "--json", **outside))["scores"]["pcbm"] > 0.9


def test_a_missing_extra_names_its_packages():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for extra in extras.keys() - {"dev"}:
        with pytest.raises(EmbedstoreError) as error:
            import_extra("no_such_module", extra, "This")
        assert shlex.split(str(error.value).partition("pip install")[2]) == extras[extra]
