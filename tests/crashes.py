"""Kills and races real processes at work on a store, and compares what they leave with a clean run."""

import signal
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from embedstore import Store
from embedstore.errors import NotFoundError
from embedstore.ingest import intake
from pcbm.subjects.models import load_model
from pcbm.training.workflow import train
from tests.helpers import TinyBackbone

STEPS = {
    "ingest": lambda store, photos: store.ingest(photos, backbone=TinyBackbone()),
    "bank": lambda store, photos: store.concepts.from_text(["red", "lime", "navy", "tan"], name="b", replace=True),
    "train": lambda store, photos: train(store, banks=["b"], name="m", replace=True, lam=1.0),
    "compact": lambda store, photos: store.compact(now=True),
}


def work(path, photos, steps=STEPS, announce=lambda step: None):
    store = Store(path)
    store.load_backbone(TinyBackbone())
    with warnings.catch_warnings(action="ignore"):
        for step in steps:
            announce(step)
            STEPS[step](store, photos)
    announce("done")


def outcome(path, with_model=True):
    store = Store(path)
    checked, data = store.verify(), store.embeddings()
    assert checked.ok, checked.problems  # which a repeated key fails too
    model = load_model(store, "m").coef_.round(4).tolist() if with_model else None
    return checked.vectors, list(data.ids), data.vectors.tolist(), data.labels, list(data.splits), model


def start(path, photos, steps=STEPS):
    """A process that has done its imports, and begins when it reads a line."""
    command = [sys.executable, "-m", "tests.crashes", str(path), str(photos), *steps]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, cwd=Path(__file__).parents[1], text=True, bufsize=1, **pipes)


def release(*processes):
    for process in processes:
        assert process.stdout.readline() == "ready\n"
    for process in processes:
        process.stdin.write("\n")


def kill_at_random(folder, photos, count, seed=0):
    """Every fifth kill is a Ctrl-C. Returns how many landed before the work was done."""
    with start(folder / "clean", photos) as process:
        release(process)
        times = [time.monotonic() for _ in process.stdout]
    durations, clean = dict(zip(STEPS, np.diff(times), strict=True)), outcome(folder / "clean")
    generator, landed = np.random.default_rng(seed), 0
    for trial in range(count):
        path, step = folder / f"killed{trial}", ["ingest", "bank", "ingest", "train", "ingest", "compact"][trial % 6]
        with start(path, photos) as process:
            release(process)
            assert f"{step}\n" in process.stdout
            time.sleep(generator.uniform(0, 0.9) * durations[step])
            process.send_signal(signal.SIGINT if trial % 5 == 4 else signal.SIGKILL)
            landed += "done" not in process.stdout.read()
        try:
            assert Store(path).verify().ok
        except NotFoundError:
            assert step == "ingest"  # killed before its first write
        work(path, photos)
        assert outcome(path) == clean
    return landed


def race(folder, photos, count):
    """Two ingests of one folder into a new store, while this process reads."""
    work(folder / "alone", photos, ["ingest"])
    clean = outcome(folder / "alone", with_model=False)
    for trial in range(count):
        path = folder / f"raced{trial}"
        with start(path, photos, ["ingest"]) as first, start(path, photos, ["ingest"]) as second:
            release(first, second)
            reader = Store(path)
            while first.poll() is None or second.poll() is None:
                try:
                    assert reader.embeddings().vectors.tolist() == clean[2]
                except NotFoundError:
                    time.sleep(0.01)
                time.sleep(0.02)
        assert (first.returncode, second.returncode) == (0, 0)
        assert outcome(path, with_model=False) == clean


if __name__ == "__main__":
    import lancedb  # noqa: F401 - so that kills land in the work, not in this import

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits an ignored one
    intake.COMMIT_ROWS = 8
    print("ready", flush=True)
    input()
    work(sys.argv[1], sys.argv[2], sys.argv[3:], lambda step: print(step, flush=True))
