"""How long the commands that read a model take: on 10,000 items, and with 1,000 classes. In CPU time."""

import compileall
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans

import embedstore
import pcbm
from benchmarks.harness import Result, Settings
from benchmarks.text import CLIP
from embedstore import ConceptBank, Store

DIM, TEST_ITEMS = 512, 10_000
PCBM = [sys.executable, "-c", "from pcbm.cli import app; app()"]


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def planted_store(settings: Settings, classes: int = 10, items: int = 2000, concepts: int = 4000) -> Store:
    """Each class is five concepts plus noise, and the model "m" is fitted on `items` of them."""
    generator, store = np.random.default_rng(0), Store(settings.scratch / "planted")
    directions = generator.standard_normal((concepts, DIM), np.float32) / DIM**0.5
    means = directions[generator.integers(1, concepts, (classes, 5))].sum(axis=1)
    labels, training = np.arange(items + TEST_ITEMS) % classes, np.arange(items + TEST_ITEMS) < items
    vectors = 2 * means[labels] + generator.standard_normal((len(labels), DIM), np.float32)
    path = settings.scratch / "planted.npz"
    np.savez(path, vectors=vectors, label=[f"class {at}" for at in labels], split=np.where(training, "train", "test"))
    store.ingest(path, backbone="vectors:planted")
    names = tuple(f"concept {at}" for at in range(concepts))
    bank = ConceptBank("planted", names, directions, np.zeros(concepts), store.space())
    pcbm.save(store, pcbm.PCBM(bank, nec=5).fit(store.embeddings(split="train")), "m")
    return store


def start_up(store: Store, repeats: int) -> Iterator[Result]:
    for package in (embedstore, pcbm):  # as an installation does, and has done for lancedb
        compileall.compile_dir(package.__path__[0], quiet=1)
    commands = {
        "import": [sys.executable, "-c", "import lancedb"],
        "explain": [*PCBM, "explain", "--store", store.path],
        "evaluate": [*PCBM, "evaluate", "--store", store.path],
    }
    rounds = [{name: cpu_seconds(command) for name, command in commands.items()} for _ in range(repeats)]
    peer = statistics.median(one["import"] for one in rounds)
    for name in ("explain", "evaluate"):
        ratio = statistics.median(one[name] / one["import"] for one in rounds)
        case = f"`pcbm {name}`, {TEST_ITEMS:,} test items, 10 classes, 4,000 concepts"
        yield Result(case, f"`import lancedb`, {peer:.2f} s", f"{ratio:.2f}×", "≤ 1.3×", ratio <= 1.3)


def fine_grained_store(settings: Settings) -> Store:
    """CLIP's vectors of CIFAR-100, with each class cut into ten by k-means, and a model on the built-in vocabulary."""
    arrays = dict(np.load(settings.data / "vectors/cifar100-clip-rn50.npz"))
    labels, training = arrays["label"].astype(object), arrays["split"] == "train"
    for label in np.unique(labels):
        rows = arrays["label"] == label
        clusters = KMeans(10, n_init=1, random_state=0).fit(arrays["vectors"][rows & training])
        labels[rows] = [f"{label} {number}" for number in clusters.predict(arrays["vectors"][rows])]
    path, store = settings.scratch / "fine.npz", Store(settings.scratch / "fine")
    np.savez(path, **arrays | {"label": labels.astype(str)})
    store.ingest(path, backbone=CLIP)
    store.concepts.from_vocabulary()
    return store


def many_classes(settings: Settings) -> Iterator[Result]:
    store, page = fine_grained_store(settings), settings.scratch / "page.html"
    peer = cpu_seconds([*PCBM, "train", "--nec", "5", "--name", "m", "--no-controls", "--store", store.path])
    for command in (["evaluate"], ["shortcuts"], ["report", "--out", page], ["audit", "--model", "m", "--out", page]):
        seconds = cpu_seconds([*PCBM, *map(str, command), "--store", store.path])
        size = f", a page of {page.stat().st_size / 1e3:,.0f} kB" if page in command else ""
        case = f"`pcbm {command[0]}`, 1,000 classes, {store.count():,} items"
        measured = f"{seconds / peer:.2f}× ({seconds:.1f} s){size}"
        yield Result(case, f"`pcbm train --no-controls`, {peer:.0f} s", measured, "-", None)


def run(settings: Settings) -> Iterator[Result]:
    yield from start_up(planted_store(settings), repeats=7 if settings.full else 3)
    if settings.full:
        yield from many_classes(settings)
