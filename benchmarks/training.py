"""Sparse fits and `pcbm train` at a thousand classes and thousands of concepts, on classes that overlap.

Ratios are of CPU time on one thread. The large runs are commands of their own, on every core.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks._classes import SPACE, Overlapping
from benchmarks.harness import Result, Settings, cpu_timed
from embedstore import Store
from pcbm import PCBM, train

TEST_ITEMS = 4000


def dense_gradient(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    logits = features @ np.full((features.shape[1], labels.max() + 1), 0.01, np.float32)
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=1, keepdims=True)
    logits[np.arange(len(labels)), labels] -= 1
    return logits.T @ features


def fit(world: Overlapping, items: int, **settings: bool) -> tuple[float, float]:
    """The seconds and the test accuracy of a fit on concept features."""
    (vectors, labels), (test, answers) = world.items(items, 0), world.items(TEST_ITEMS, 1)
    features = world.bank.project(vectors)
    seconds, model = cpu_timed(lambda: PCBM(nec=5, **settings).fit(features, labels))
    return seconds, model.score(world.bank.project(test), answers)


def stored(world: Overlapping, items: int, path: Path) -> Store:
    store = Store(path)
    store.ingest(world.source(items, TEST_ITEMS), backbone=SPACE.name)
    store.concepts.save(world.bank)
    return store


def many_classes(settings: Settings) -> Iterator[Result]:
    world, items = Overlapping.draw(1000, 500), 20_000
    vectors, labels = world.items(items, 0)
    features = world.bank.project(vectors)
    unit = min(cpu_timed(lambda: dense_gradient(features, labels))[0] for _ in range(3))
    seconds, accuracy = fit(world, items)
    measured = f"{seconds / unit:.0f} gradients ({seconds:.1f} s), accuracy {accuracy:.3f}"
    case = "PCBM(nec=5).fit, 20,000 × 500, 1,000 classes"
    yield Result(case, "A dense softmax gradient in NumPy", measured, "≤ 40 gradients", seconds <= 40 * unit)
    store = stored(world, items, settings.scratch / "classes")
    whole, trained = cpu_timed(lambda: train(store, nec=5))
    scores = ", ".join(f"{name} {score:.3f}" for name, score in trained.scores.items())
    measured = f"{whole / seconds:.1f} times ({whole:.1f} s); {scores}"
    yield Result("train on that, with its controls", "The fit", measured, "≤ 3 times", whole <= 3 * seconds)


def many_concepts() -> Iterator[Result]:
    for name, positive in (("unconstrained", False), ("positive", True)):
        worlds = [Overlapping.draw(100, concepts) for concepts in (500, 5000)]
        few, many = np.median([[fit(one, 10_000, positive=positive)[0] for one in worlds] for _ in range(3)], axis=0)
        case, measured = f"5,000 concepts, 100 classes, {name}", f"{many / few:.1f} times ({many:.1f} s, {few:.1f} s)"
        yield Result(case, "500 concepts", measured, "≤ 2 times", bool(many <= 2 * few))


def command(store: Store) -> tuple[float, float, float, float]:
    """The wall seconds, CPU seconds, peak gigabytes and test accuracy of `pcbm train`."""
    arguments = ["-c", "from pcbm.cli import app; app()", "train", "--store", store.path, "--nec", "5", "--json"]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE)
    printed, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"pcbm train failed on {store.count():,} items.")
    gigabytes = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return (
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        gigabytes,
        json.loads(printed)["scores"]["pcbm"],
    )


def many_items(small: Store, large: Store) -> Result:
    (_, tenth, _, first), (wall, cpu, gigabytes, accuracy) = command(small), command(large)
    measured = (
        f"{cpu / tenth:.1f} times ({cpu:.0f} CPU s against {tenth:.0f}), {gigabytes:.1f} GB, "
        f"{cpu / wall:.1f} cores busy, accuracy {accuracy:.3f} against {first:.3f}"
    )
    case, met = "pcbm train, 200,000 × 5,000, 1,000 classes", gigabytes <= 8 and cpu <= 12 * tenth
    return Result(case, "A tenth of the items", measured, "About linear, in 8 GB", met)


def run(settings: Settings) -> Iterator[Result]:
    fit(Overlapping.draw(5, 20), 500)  # compiles, or loads the compiled loops
    with threadpool_limits(1):
        yield from many_classes(settings)
        yield from many_concepts()
    if settings.full:
        world = Overlapping.draw(1000, 5000)
        yield many_items(*(stored(world, items, settings.scratch / str(items)) for items in (20_000, 200_000)))
