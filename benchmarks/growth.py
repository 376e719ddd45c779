"""Small additions to a large dataset: their time, and the disk that they leave in use."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks._synthetic import Gaussians
from benchmarks.harness import Result, Settings, timed
from embedstore import Source, Store

ADDED, ROUNDS, COMMANDS, APPENDS = 10, 21, 5, 100


def run(settings: Settings) -> Iterator[Result]:
    gaussians = Gaussians.fit(settings.data)
    sizes = (10_000, 100_000) if settings.full else (10_000, 30_000)
    yield from additions(settings, gaussians, sizes)
    yield disk(settings.scratch / "disk", gaussians)


def parts(gaussians: Gaussians, start: int, count: int) -> list[Source]:
    """Drawn beforehand, so that drawing them is not timed."""
    source = gaussians.source(count * ADDED, start=start)
    items = list(source.items)
    return [replace(source, items=items[first : first + ADDED], size=ADDED) for first in range(0, len(items), ADDED)]


def additions(settings: Settings, gaussians: Gaussians, sizes: tuple[int, int]) -> Iterator[Result]:
    stores = {size: Store(settings.scratch / str(size)) for size in sizes}
    for size, store in stores.items():
        store.ingest(gaussians.source(size))
    ways = {
        "in an open store": (ROUNDS, lambda store, source: timed(lambda: store.ingest(source))[0]),
        "opened anew each time": (ROUNDS, lambda store, source: timed(lambda: Store(store.path).ingest(source))[0]),
        "as a command": (COMMANDS, lambda store, source: command(store, source, settings.scratch / "added.npz")),
    }
    sources = {size: iter(parts(gaussians, size, 2 * ROUNDS + COMMANDS)) for size in sizes}
    for way, (rounds, add) in ways.items():
        times: dict[int, list[float]] = {size: [] for size in sizes}
        for _ in range(rounds):  # in turns, so that both meet the same load on the machine
            for size in sizes:
                times[size].append(add(stores[size], next(sources[size])))
        small, large = (statistics.median(times[size]) for size in sizes)
        yield Result(
            f"Adding {ADDED} items to {sizes[1]:,}, {way}",
            f"the same on {sizes[0]:,}",
            f"{large / small:.2f}× the time ({large * 1e3:.0f} ms against {small * 1e3:.0f} ms)",
            "at most 1.5× at 100,000",
            large <= 1.5 * small if settings.full else None,
        )


def command(store: Store, source: Source, file: Path) -> float:
    """The seconds that `embedstore ingest` takes for a file of these items."""
    ids, labels, splits, vectors = zip(
        *((one.id, one.labels[0], one.split, one.vector) for one in source.items), strict=True
    )
    np.savez(file, id=ids, label=labels, split=splits, vectors=vectors)
    words = ["-c", "from embedstore.cli import app; app()", "ingest", file, "--dataset", source.name]
    return timed(
        lambda: subprocess.run([sys.executable, *words, "--store", store.path], check=True, capture_output=True)
    )[0]


def disk(folder: Path, gaussians: Gaussians, rows: int = 10_000) -> Result:
    store = Store(folder)
    store.ingest(gaussians.source(rows))
    reading = store.iter_embeddings(batch_size=rows // 2)
    read = len(next(reading))
    for source in parts(gaussians, rows, APPENDS):
        store.ingest(source)
    safe = read + sum(map(len, reading)) == rows and store.verify().ok
    data = 4 * gaussians.dim * store.count()
    used = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
    return Result(
        f"Disk after {APPENDS} additions of {ADDED} items to {rows:,}",
        "the vectors' own size",
        f"{used / data:.2f}× ({used / 1e6:.0f} MB for {data / 1e6:.0f} MB); a reader from before "
        + ("finished" if safe else "FAILED"),
        "at most 2×",
        safe and used <= 2 * data,
    )
