"""The top ten of 100 concepts among real vectors, against the best index of FAISS and of LanceDB at recall 0.95.

It needs the pictures of CIFAR-10 and CIFAR-100, as `cifar10` and `cifar100` in `$PCBM_PICTURES`. ResNet-18 embeds them
at their own size, and the concepts are CAVs of CIFAR-100's labels. Times are warm CPU times on one thread.
Each peer's index gets the quickest of its settings that reaches the recall on these very concepts.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import faiss
import lancedb
import numpy as np
import pyarrow as pa

from benchmarks._banks import BACKBONE
from benchmarks.harness import Result, Settings, cpu_timed, speedup
from embedstore import ConceptBank, Item, Source, Store

K, RECALL = 10, 0.95
FAISS = ("Flat", "IVF256,Flat", "IVF256,SQ8", "HNSW16,Flat", "PQ256x4fs,RFlat", "IVF256,PQ256x4fs,RFlat")
LANCEDB = ("IVF_SQ", "IVF_RQ", "IVF_PQ", "IVF_HNSW_SQ")
PROBES, REFINED = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 256), (2, 4, 8, 16, 32)

Search = Callable[[], np.ndarray]  # the rows that each concept finds


def cifar_store(path: Path, step: int = 1) -> tuple[Store, ConceptBank]:
    root, store = Path(os.environ["PCBM_PICTURES"]), Store(path)
    files = sorted([*root.glob("cifar10/*/*/*.png"), *root.glob("cifar100/*/*/*.png")])[::step]
    items = [
        Item(file.relative_to(root).as_posix(), str(file), (f"{file.parts[-4]} {file.parts[-2]}",), file.parts[-3])
        for file in files
    ]
    store.ingest(Source("cifar", "image", items), backbone=BACKBONE, size=32, resize="squash")
    bank = store.concepts.from_labels(save=False)
    return store, store.concepts.save(bank.select([name for name in bank.names if name.startswith("cifar100 ")]))


def recall(found: Iterable[Iterable[int | str]], truth: np.ndarray) -> float:
    return float(np.mean([np.isin(wanted, list(rows)).mean() for rows, wanted in zip(found, truth, strict=True)]))


def quickest(ladders: Iterable[Iterable[Search]], truth: np.ndarray) -> float:
    """The least time at the recall. Each ladder is climbed until it gets there, or is too slow to win."""
    least = np.inf
    for ladder in ladders:
        for search in ladder:
            seconds, found = cpu_timed(search)
            if recall(found, truth) >= RECALL:
                least = min(least, cpu_timed(search, 3)[0])
            if recall(found, truth) >= RECALL or seconds > 2 * least:
                break
    return least


def faiss_time(kind: str, vectors: np.ndarray, directions: np.ndarray, truth: np.ndarray) -> float:
    vectors = vectors - vectors.mean(axis=0)  # which keeps each concept's order, and suits every index better
    index = faiss.index_factory(vectors.shape[1], kind, faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[::10])
    index.add(vectors)

    def search(effort: int, refined: int) -> np.ndarray:
        settings = {"IVF": f"nprobe={effort}", "HNSW": f"efSearch={8 * effort}", "RFlat": f"k_factor_rf={refined}"}
        faiss.ParameterSpace().set_index_parameters(index, ",".join(settings[key] for key in settings if key in kind))
        return index.search(directions, K)[1]

    efforts = PROBES if "IVF" in kind or "HNSW" in kind else (1,)
    factors = REFINED if "RFlat" in kind else (1,)
    return quickest(([partial(search, effort, refined) for effort in efforts] for refined in factors), truth)


def lancedb_time(kind: str, folder: Path, vectors: np.ndarray, directions: np.ndarray, truth: np.ndarray) -> float:
    column = pa.FixedSizeListArray.from_arrays((vectors - vectors.mean(axis=0)).ravel(), vectors.shape[1])
    table = lancedb.connect(folder).create_table(kind.lower(), pa.table({"vector": column}))
    graph = {"num_partitions": 1, "m": 16, "ef_construction": 40} if "HNSW" in kind else {"num_partitions": 256}
    table.create_index("dot", index_type=kind, sample_rate=48, max_iterations=10, **graph)

    def search(effort: int, refined: int) -> np.ndarray:
        query = table.search(list(directions)).distance_type("dot").limit(K).select(["_distance"]).with_row_id(True)
        query = query.ef(8 * effort + K * refined) if "HNSW" in kind else query.nprobes(effort)
        found = (query.refine_factor(refined) if refined > 1 else query).to_arrow()
        rows, asking = found["_rowid"].to_numpy(), found["query_index"].to_numpy()  # in one fragment, an id is a row
        return np.array([np.resize(rows[asking == at], K) for at in range(len(directions))])

    return quickest(([partial(search, effort, refined) for effort in PROBES[1::2]] for refined in (1, 4, 16)), truth)


def our_time(store: Store, bank: ConceptBank, target: float | None, best_ids: np.ndarray) -> tuple[float, float]:
    """And the recall. Like the peers' settings, the index is calibrated on these concepts."""
    if target:
        store.index(recall=target)
    search = partial(store.top_items, bank, k=K, exact=not target)
    search()
    seconds, hits = cpu_timed(search, 5)
    return seconds, recall(([hit.id for hit in hits[name]] for name in bank.names), best_ids)


def compare(store: Store, bank: ConceptBank, scratch: Path) -> Iterator[Result]:
    faiss.omp_set_num_threads(1)
    data, directions = store.embeddings(), np.ascontiguousarray(bank.affine()[0], np.float32)
    truth = np.argsort(-(directions @ data.vectors.T))[:, :K]
    ours = {target: our_time(store, bank, target, data.ids[truth]) for target in (None, 0.99, RECALL)}
    for target, (seconds, found) in ours.items():
        case = f"Top ten for {len(bank)} concepts among {len(data):,} × {data.space.dim}"
        how = f"indexed for a recall of {target}" if target else "exact"
        yield Result(f"{case}, {how}", "-", f"{seconds:.3g} s at recall {found:.3f}", "-", None)
    peers = {
        "FAISS": {kind: faiss_time(kind, data.vectors, directions, truth) for kind in FAISS},
        "LanceDB": {kind: lancedb_time(kind, scratch, data.vectors, directions, truth) for kind in LANCEDB},
    }
    seconds, found = ours[RECALL]
    for library, times in peers.items():
        peer = f"{library}: " + "; ".join(f"{kind} {time:.3g} s" for kind, time in times.items())
        theirs = min(times.values())
        yield Result("The last of those", peer, speedup(seconds, theirs), "≥ 1×", seconds <= theirs and found >= RECALL)


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("Top items among real vectors", "-", "skipped: set PCBM_PICTURES", "-", None)
        return
    store, bank = cifar_store(settings.scratch / "store", 1 if settings.full else 5)
    yield from compare(store, bank, settings.scratch / "lancedb")
