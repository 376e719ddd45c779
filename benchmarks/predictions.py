"""Reading a large table of predictions, against pyarrow's bare reading of the same file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Result, Settings, timed
from embedstore import Item
from pcbm.subjects.predictions import read_predictions

CLASSES = 300


def run(settings: Settings) -> Iterator[Result]:
    pa.set_cpu_count(1)
    rows, path = 100_000 if settings.full else 20_000, settings.scratch / "predictions.csv"
    names = [f"class {number:03}" for number in range(CLASSES)]
    shares = np.random.default_rng(0).dirichlet(np.ones(CLASSES), rows).astype(np.float32)
    items = [Item(f"photos/{row:06}.jpg", labels=(names[row % CLASSES],)) for row in range(rows)]
    csv.write_csv(pa.table({"path": [item.id for item in items]} | dict(zip(names, shares.T, strict=True))), path)

    theirs, _ = timed(lambda: csv.read_csv(path).num_rows, 3)
    ours, read = timed(lambda: read_predictions(path, items), 3)
    np.testing.assert_array_equal(read.logits.argmax(axis=1), shares.argmax(axis=1))
    measured = f"{ours / theirs:.2f} times as long ({ours:.3g} s against {theirs:.3g} s)"
    case = f"A table of {rows:,} × {CLASSES} probabilities, matched to its items"
    yield Result(case, "pyarrow.csv.read_csv", measured, "≤ 2 times", ours <= 2 * theirs)
