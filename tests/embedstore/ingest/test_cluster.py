"""A real local Ray and a real S3 server on loopback, both started here."""

import subprocess
import sys

import numpy as np
import pytest

from embedstore import Store
from tests.helpers import write_colour_folder, write_colour_image

MODEL = """
import os, signal, sys, pathlib, torch, numpy as np

HERE = pathlib.Path(__file__).parent

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.head = torch.nn.Linear(48, 8), torch.nn.Linear(8, 3)

    def forward(self, batch):
        return self.head(self.body(batch.flatten(1)))

calls = 0

def preprocess(image):
    global calls
    calls += 1
    ray = sys.modules.get("ray")
    if ray and ray.is_initialized() and ray.get_runtime_context().get_actor_id():
        (HERE / f"worker-{os.getpid()}").touch()
        if calls == 90 and not (HERE / "killed").exists():
            (HERE / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
    return torch.tensor(np.asarray(image.resize((4, 4)), np.float32) / 255).permute(2, 0, 1)

def build():
    return Net(), preprocess
"""


def assert_same_contents(first, second):
    ours, theirs = first.embeddings(), second.embeddings()
    np.testing.assert_allclose(ours.vectors, theirs.vectors, atol=1e-5)
    assert first.items() == second.items()
    assert first.thumbnails(ours.ids) == second.thumbnails(ours.ids)
    assert first.verify().vectors == second.verify().vectors and first.verify().ok


def test_ray_ingest_with_a_killed_worker_equals_a_local_one(tmp_path):
    pytest.importorskip("ray")
    photos = write_colour_folder(tmp_path / "photos", each=130)
    (photos / "red/bad.png").write_bytes(b"junk")
    (photos / "red/copy.png").write_bytes((photos / "red/000.png").read_bytes())
    (tmp_path / "model.py").write_text(MODEL)
    spec = f"py:{tmp_path}/model.py:build"
    command = [sys.executable, "-c", "from embedstore.cli import app; app()", "ingest", photos, "--backbone", spec]
    command += ["--store", tmp_path / "ray", "--engine", "ray", "--ray-workers", "2"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and "red/bad.png" in done.stdout, done.stderr
    assert (tmp_path / "killed").exists() and len(list(tmp_path.glob("worker-*"))) >= 2

    local = Store(tmp_path / "local")
    local.ingest(photos, backbone=spec)
    assert_same_contents(Store(tmp_path / "ray"), local)
    assert Store(tmp_path / "ray").ingest(photos, backbone=spec, engine="ray").embedded == 0


def test_store_in_a_bucket_equals_a_local_one(bucket, store, photos):
    remote = Store(bucket)
    remote.ingest(photos, backbone="hf:test/tiny")
    write_colour_image(photos / "red/new.png", "red", 1)
    for opened in (store, Store(bucket)):
        assert opened.ingest(photos).embedded == 1
        opened.concepts.from_text(["red", "blue"], name="b")
        opened.remove(ids=["blue/000.png"])
        opened.compact(now=True)
    assert_same_contents(remote, store)
    assert remote.search(concept="red") == store.search(concept="red")
