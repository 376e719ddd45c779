"""The commands on ten times the rows, each in its own process, and the approximate index on the larger store."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks._banks import BACKBONE, cifar100_cavs
from benchmarks._synthetic import Gaussians, item_id
from benchmarks.harness import Result, Settings, speedup, timed
from embedstore import ConceptBank, Store
from embedstore.index.searcher import WARM_AFTER_QUERIES

# A process inherits its parent's peak memory, so a small go-between starts each command.
_GO_BETWEEN = """
import resource, subprocess, sys
command = [sys.executable, "-c", f"from {sys.argv[1]}.cli import app; app()", *sys.argv[2:]]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20))
"""


def run(settings: Settings) -> Iterator[Result]:
    sizes = (100_000, 1_000_000) if settings.full else (10_000, 100_000)
    gaussians, cavs = Gaussians.fit(settings.data), cifar100_cavs(settings)
    bank = cavs.select(cavs.names[:100])
    small, large = (_commands(settings.scratch / str(rows), gaussians, rows, bank) for rows in sizes)
    for name, (seconds, peak) in large.items():
        before, peak_before = small[name]
        measured = f"{before:.1f} to {seconds:.1f} s ({seconds / before:.1f}×), {peak_before:.2f} to {peak:.2f} GB"
        target, met = "< 4 GB, at most 12× the time", peak < 4 and seconds < 12 * before
        if name == "ingest":
            target, met = f"{target}, memory flat (≤ 1.5×)", met and peak <= 1.5 * peak_before
        yield Result(f"`{name}` from {sizes[0]:,} to {sizes[1]:,} × 512", "itself", measured, target, met)
    yield _index(Store(settings.scratch / str(sizes[1])), cavs.select(cavs.names[100:]))


def _commands(store: Path, gaussians: Gaussians, rows: int, bank: ConceptBank) -> dict[str, tuple[float, float]]:
    file = _write_vectors(store.with_suffix(".parquet"), gaussians, rows)
    costs = {"ingest": _cost("embedstore", "ingest", file, "--backbone", BACKBONE, "--store", store)}
    file.unlink()
    # Each class's mean direction is a concept with that class's name, so that `gap` has labels to match.
    directions = gaussians.means - gaussians.means.mean(axis=0)
    classes = ConceptBank("classes", gaussians.classes, directions, np.zeros(len(directions)), bank.space)
    for one in (bank, classes):
        Store(store).concepts.save(one)
    costs["train"] = _cost("pcbm", "train", "--bank", bank.name, "--nec", 10, "--store", store)
    costs["gap"] = _cost("pcbm", "gap", "--bank", classes.name, "--store", store)
    search = "search", "--concept", bank.names[0], "--bank", bank.name, "--exact"
    return costs | {"search": _cost("embedstore", *search, "--store", store)}


def _write_vectors(path: Path, gaussians: Gaussians, rows: int) -> Path:
    schema = pa.schema({"id": pa.string(), "label": pa.string(), "vector": pa.list_(pa.float32(), gaussians.dim)})
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
        done = 0
        for vectors, numbers in gaussians.blocks(rows):
            ids, labels = list(map(item_id, range(done, done + len(vectors)))), np.array(gaussians.classes)[numbers]
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), gaussians.dim)
            writer.write_table(pa.table([ids, labels, column], schema=schema))
            done += len(vectors)
    return path


def _cost(*words: object) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    seconds, printed = timed(lambda: subprocess.check_output([sys.executable, "-c", _GO_BETWEEN, *map(str, words)]))
    return seconds, float(printed)


def _index(store: Store, queries: ConceptBank) -> Result:
    import faiss

    building, _ = timed(store.index)
    store.concepts.save(replace(queries, name="unseen"))  # after the index has calibrated itself on other concepts
    first = queries.names[0]
    from_disk, _ = timed(lambda: store.search(concept=first, bank="unseen"), WARM_AFTER_QUERIES)
    store.search(concept=first, bank="unseen")  # loads the vectors
    ours = [timed(lambda name=name: store.search(concept=name, bank="unseen")) for name in queries.names]

    flat, ids = faiss.IndexFlatIP(queries.space.dim), []
    for batch in store.iter_embeddings():
        flat.add(batch.vectors)
        ids += batch.ids.tolist()
    theirs = [timed(lambda query=query: flat.search(query[None], 10)[1][0]) for query in queries.affine()[0]]
    shared = [
        {hit.id for hit in hits} & {ids[row] for row in rows} for (_, hits), (_, rows) in zip(ours, theirs, strict=True)
    ]
    recall = np.mean([len(found) / 10 for found in shared])
    fast, slow = (float(np.median([seconds for seconds, _ in runs])) for runs in (ours, theirs))
    measured = (
        f"{speedup(fast, slow)} warm, at recall@10 {recall:.3f}; {slow / from_disk:.1f}× with the vectors still on "
        f"disk. Building two indexes took {building:.0f} s"
    )
    case = f"One concept query on {len(ids):,} × 512, indexed"
    return Result(case, "exact FAISS", measured, "≥ 10× at recall ≥ 0.95", bool(slow / fast >= 10 and recall >= 0.95))
