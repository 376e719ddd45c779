"""The audit and the repair on many stored items, in CPU seconds on one thread.

The 15,000 items are real vectors. The larger sets are drawn from a Gaussian for each of CIFAR-10's classes, and 5% of
their items are moved aside and towards the other classes, so that there is a slice to find and to repair.
"""

import contextlib
import io
import multiprocessing
import resource
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import pcbm
from benchmarks._heads import save_head
from benchmarks._synthetic import Gaussians, item_id
from benchmarks.harness import Result, Settings, cpu_timed, speedup
from benchmarks.suite import fit_head
from embedstore import Head, Item, Source, Store
from pcbm.scoring.check import Rules

VALUES = (2, 5, 20, 300, 3000, 0) * 5  # of each metadata column; 0 is a column of numbers


def cpu_seconds(work: Callable[[], object]) -> float:
    with threadpool_limits(1):
        return cpu_timed(work)[0]


def planted(settings: Settings, count: int, *, width: int = 512, columns: bool = False) -> Path:
    """A store with a dataset and its model, "head". Wider vectors are random ReLU features of the narrow ones."""
    gaussians, generator = Gaussians.fit(settings.data), np.random.default_rng(0)
    centre, path = gaussians.means.mean(axis=0), settings.scratch / f"{count}-{width}-{columns}"
    aside = generator.standard_normal(gaussians.dim, np.float32) * gaussians.vectors(1000).std(axis=0) / 2
    widening = generator.standard_normal((gaussians.dim, width), np.float32)

    def items() -> Iterator[Item]:
        row = 0
        for vectors, numbers in gaussians.blocks(count):
            weak = generator.random(len(vectors)) < 0.05
            vectors[weak] += aside + (centre - gaussians.means[numbers[weak]]) / 2
            vectors = vectors if width == gaussians.dim else np.maximum((vectors - centre) @ widening, 0)
            for vector, number, moved in zip(vectors, numbers, weak.tolist(), strict=True):
                metadata = noisy_metadata(generator, moved) if columns else {}
                split = "train" if row % 4 else "val"
                yield Item(item_id(row), None, (gaussians.classes[number],), split, None, metadata, vector=vector)
                row += 1

    store = Store(path)
    store.ingest(Source("items", None, items(), "image", count, "vectors", ready_vectors=True), test_size=0)
    first = next(store.iter_embeddings(split="train", batch_size=10_000))
    head = fit_head(first.vectors, np.array([labels[0] for labels in first.labels]))
    save_head(store, head, store.embeddings(split="train"))
    return path


def many_classes(settings: Settings, count: int, classes: int) -> Path:
    """A store with `count` items to audit, and a test split. "head" leans on a slice, and "new" does not."""
    generator, path, total = np.random.default_rng(0), settings.scratch / "classes", count * 5 // 4
    spread = np.arange(1, 513, dtype=np.float32) ** -0.3
    means, aside = generator.standard_normal((classes, 512), np.float32) * 0.27, generator.normal(0, 0.5, 512)
    numbers, weak = generator.integers(classes, size=total), generator.random((total, 1)) < 0.1
    vectors = generator.standard_normal((total, 512), np.float32) + means[numbers]
    vectors += weak * (aside.astype(np.float32) - means[numbers] / 4)
    names, splits = np.array([f"class {at:03}" for at in range(classes)]), np.array([*["train"] * 3, "val", "test"])
    np.savez(
        file := path.with_suffix(".npz"), vectors=vectors * spread, label=names[numbers], split=np.resize(splits, total)
    )
    store, bias = Store(path), -np.vecdot(means, means) / 2
    store.ingest(file, backbone="vectors:classes")
    for name, lean in (("head", 0.3), ("new", 0)):
        head = Head(means / spread, (bias + lean * means @ aside).astype(np.float32), tuple(names.tolist()))
        save_head(store, head, store.embeddings(split="train"), name)
    return path


def noisy_metadata(generator: np.random.Generator, weak: bool) -> dict[str, object]:
    """One column marks the weak slice, and the others are noise."""
    drawn = zip(VALUES, generator.random(len(VALUES)).tolist(), strict=True)
    noise = {f"column {at}": f"v{int(one * values)}" if values else one for at, (values, one) in enumerate(drawn)}
    return noise | {"column 0": "weak" if weak else "usual"}


def _job(path: Path, job: str) -> tuple[float, float, str]:
    """CPU seconds, peak gigabytes and what came of it."""
    warnings.simplefilter("ignore")
    store, audit_model, repair, said = Store(path), pcbm.audit_model, pcbm.repair, []
    compare, check = pcbm.compare, pcbm.check  # imported before the clock starts
    jobs = {
        "audit": lambda: said.append(audit_model(store, model="head", name="audit").findings[0].sentence),
        "repair": lambda: said.append(repair(store, "audit").method or "declined"),
        "compare": lambda: compare(store, "head", "new"),
        "check": lambda: check(store, Rules(min_score=0.5, min_worst_slice=0.1, baseline="head"), model="new"),
    }
    seconds = cpu_seconds(jobs[job])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    return seconds, peak, "".join(said)


def against_cleanlab(settings: Settings) -> Result:
    case, store = "An audit of 15,000 stored items of CIFAR-100, 1,024 wide", Store(settings.scratch / "real")
    if not find_spec("cleanlab"):
        return Result(case, "cleanlab", "skipped: install cleanlab[datalab]", "-", None)
    from cleanlab import Datalab

    with np.load(settings.data / "vectors" / "cifar100-clip-rn50.npz") as file:
        rows = file["split"] == "train"
        vectors, ids, labels = file["vectors"][rows].astype(np.float32), file["id"][rows], file["label"][rows]
    val = np.random.default_rng(0).random(len(ids)) < 0.25
    items = [
        Item(str(id), None, (str(label),), vector=one) for id, label, one in zip(ids, labels, vectors, strict=True)
    ]
    items = [replace(item, split="val" if held else "train") for item, held in zip(items, val, strict=True)]
    store.ingest(Source("cifar100", None, items, ready_vectors=True), test_size=0)
    head = fit_head(vectors[~val], labels[~val])
    save_head(store, head, store.embeddings(split="train"))
    beliefs, kinds = softmax(head.logits(vectors), axis=1), ("label", "near_duplicate", "underperforming_group")

    def find_issues() -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            lab = Datalab({"label": labels}, label_name="label", verbosity=0)
            lab.find_issues(features=vectors, pred_probs=beliefs, issue_types={kind: {} for kind in kinds})

    ours, theirs = (
        min(cpu_seconds(work) for _ in range(2))
        for work in (lambda: pcbm.audit_model(store, model="head"), find_issues)
    )
    return Result(case, "cleanlab's Datalab", speedup(ours, theirs), "≥ 3×", theirs >= 3 * ours)


def run(settings: Settings) -> Iterator[Result]:
    warnings.simplefilter("ignore")
    # A process inherits its parent's peak memory, so each job forks from a server that starts while this one is small.
    with multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1) as pool:
        count = 100_000 if settings.full else 10_000

        def measure(path: Path, job: str) -> tuple[float, float, str]:
            return pool.apply(_job, (path, job))

        yield against_cleanlab(settings)
        path = planted(settings, count)
        audit, peak, said = measure(path, "audit")
        yield Result(
            f"An audit of {count:,} × 512", "-", f"{audit:.1f} s, {peak:.1f} GB: {said}", "≤ 15 s", audit <= 15
        )
        repair, peak, said = measure(path, "repair")
        yield Result("Its repair", "-", f"{repair:.1f} s, {peak:.1f} GB: {said}", "≤ 15 s", repair <= 15)

        seconds, _, said = measure(planted(settings, count, columns=True), "audit")
        measured = f"{seconds / audit:.2f}× ({seconds:.1f} s): {said}"
        yield Result(f"The audit with {len(VALUES)} columns", "itself", measured, "≤ 1.3×", seconds <= 1.3 * audit)

        paths = [planted(settings, 15_000, width=width) for width in (512, 2048)]
        narrow, wide = ([measure(path, job) for job in ("audit", "repair")][1][0] for path in paths)
        measured = f"{wide / narrow:.1f}× ({wide:.1f} s against {narrow:.1f} s)"
        yield Result("A repair of 15,000 items at 2,048 wide", "itself at 512", measured, "≤ 3×", wide <= 3 * narrow)

        path = many_classes(settings, count // 2, count // 200)
        for job in ("audit", "repair", "compare", "check"):
            seconds, peak, said = measure(path, job)
            case = f"`{job}` on {count // 2:,} × 512, with {count // 200} classes"
            yield Result(case, "-", f"{seconds:.1f} s, {peak:.1f} GB. {said}", "-", None)

        seconds, peak, said = measure(planted(settings, 10 * count), "audit")
        measured, met = f"{seconds / audit:.1f}× ({seconds:.0f} s), {peak:.1f} GB", seconds <= 12 * audit and peak <= 4
        yield Result(f"An audit of {10 * count:,} × 512", "itself", measured, "≤ 12×, in 4 GB", met)
