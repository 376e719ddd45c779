"""Small additions to a large dataset: their time, and the disk that they leave in use."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks._synthetic import Gaussians
from benchmarks.harness import Result, Settings, timed
from embedstore import Source, Store

ADDED, ROUNDS, APPENDS = 10, 21, 100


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
    sources = {size: iter(parts(gaussians, size, 2 * ROUNDS)) for size in sizes}
    for fresh in (False, True):
        times: dict[int, list[float]] = {size: [] for size in sizes}
        for _ in range(ROUNDS):  # in turns, so that both meet the same load on the machine
            for size in sizes:
                store, source = Store(stores[size].path) if fresh else stores[size], next(sources[size])
                times[size].append(timed(lambda store=store, source=source: store.ingest(source))[0])
        small, large = (statistics.median(times[size]) for size in sizes)
        yield Result(
            f"Adding {ADDED} items to {sizes[1]:,}, " + ("opened anew each time" if fresh else "in an open store"),
            f"the same on {sizes[0]:,}",
            f"{large / small:.2f}× the time ({large * 1e3:.0f} ms against {small * 1e3:.0f} ms)",
            "-" if fresh else "at most 1.5× at 100,000",
            large <= 1.5 * small if settings.full and not fresh else None,
        )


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
