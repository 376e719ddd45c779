"""How long the commands that read a model take: on 10,000 items, and with 1,000 classes. In CPU time."""

import compileall
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

import embedstore
import pcbm
from benchmarks.harness import Result, Settings
from embedstore import ConceptBank, Store

DIM, TEST_ITEMS = 512, 10_000
PCBM = [sys.executable, "-c", "from pcbm.cli import app; app()"]


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def planted_store(settings: Settings, classes: int, items: int, concepts: int) -> Store:
    """Each class is five concepts plus noise, and the model "m" is fitted on `items` of them.

    In training the first class always has the first concept too, and in the test split it never has.
    """
    generator, store = np.random.default_rng(0), Store(settings.scratch / f"store-{classes}")
    directions = generator.standard_normal((concepts, DIM), np.float32) / DIM**0.5
    means = directions[generator.integers(1, concepts, (classes, 5))].sum(axis=1)
    labels, training = np.arange(items + TEST_ITEMS) % classes, np.arange(items + TEST_ITEMS) < items
    vectors = 2 * means[labels] + generator.standard_normal((len(labels), DIM), np.float32)
    vectors[training & (labels == 0)] += 6 * directions[0]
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


def many_classes(settings: Settings) -> Iterator[Result]:
    store, page = planted_store(settings, 1000, 20_000, 500), settings.scratch / "m.html"
    fit = (
        "import sys, pcbm, embedstore; s = embedstore.Store(sys.argv[1]); pcbm.load(s).fit(s.embeddings(split='train'))"
    )
    peer = cpu_seconds([sys.executable, "-c", fit, store.path])
    for command in (["evaluate"], ["shortcuts"], ["report", "--out", str(page)]):
        seconds = cpu_seconds([*PCBM, *command, "--store", store.path])
        size = f", a page of {page.stat().st_size / 1e6:.1f} MB" if page.exists() else ""
        case = f"`pcbm {command[0]}`, 1,000 classes, 20,000 + {TEST_ITEMS:,} items"
        yield Result(case, f"fitting the model, {peer:.0f} s", f"{seconds / peer:.2f}×{size}", "-", None)


def run(settings: Settings) -> Iterator[Result]:
    yield from start_up(planted_store(settings, 10, 2000, 4000), repeats=7 if settings.full else 3)
    if settings.full:
        yield from many_classes(settings)
