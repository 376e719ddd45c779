"""The exact top items of many concepts, against LanceDB's own scan of the same table."""

from collections.abc import Iterator

import lancedb
import numpy as np

from benchmarks._banks import BACKBONE, cifar100_cavs
from benchmarks._synthetic import Gaussians
from benchmarks.harness import Result, Settings, speedup, timed
from embedstore import Store


def run(settings: Settings) -> Iterator[Result]:
    rows, bank = 200_000 if settings.full else 40_000, cifar100_cavs(settings)
    store = Store(settings.scratch / "store")
    store.ingest(Gaussians.fit(settings.data).source(rows), backbone=BACKBONE)
    database = lancedb.connect(store.path)
    table = database.open_table(next(name for name in database.list_tables().tables if name.startswith("vectors-")))
    directions, offsets = bank.affine()

    def scan() -> np.ndarray:
        found = table.search(list(directions)).distance_type("dot").limit(10).select(["key", "_distance"]).to_arrow()
        ordered = found.sort_by([("query_index", "ascending"), ("_distance", "ascending")])
        return 1 - ordered["_distance"].to_numpy().reshape(len(bank), 10)

    cold, _ = timed(lambda: store.top_items(bank))
    ours, hits = timed(lambda: store.top_items(bank), 3)
    theirs, products = timed(scan, 3)
    scores = [[hit.score for hit in hits[name]] for name in bank.names]
    np.testing.assert_allclose(scores, products + offsets[:, None], atol=1e-3)
    measured = f"{speedup(ours, theirs)} warm; {theirs / cold:.1f}× on the first call, which loads the vectors"
    case = f"Top ten for {len(bank)} concepts, exact, on {rows:,} × 512"
    yield Result(case, "LanceDB's scan, all queries in one call", measured, "≥ 5×", theirs / ours >= 5)
