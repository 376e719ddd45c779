"""Run on a small disk of its own: fills that to the last byte, then removes a dataset and compacts."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from embedstore import Item, Source, Store
from embedstore.errors import StoreError


def source(name, seed, rows):
    vectors = np.random.default_rng(seed).normal(size=(rows, 512)).astype(np.float32)
    return Source(name, None, [Item(str(row), vector=one) for row, one in enumerate(vectors)], ready_vectors=True)


def fill(disk):
    while shutil.disk_usage(disk).free:  # Lance may still be deleting what a failed write left
        with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))


def check(disk, reserve, merged):
    store, rows = Store(disk / "store"), 1200 if reserve else 600  # a deletion is recorded with all its keys
    for seed, name in enumerate(["kept", "removed"]):
        store.ingest(source(name, seed, rows), backbone="hf:test/any")
    if merged:
        store.compact(now=True)
    kept = store.embeddings("kept").vectors
    if not reserve:  # as in a store of the first release
        (disk / "store/.reserve").unlink()
    fill(disk)
    with pytest.raises(StoreError, match="disk is full"):
        Store(store.path).ingest(source("third", 2, rows), backbone="hf:test/any")
    fill(disk)
    Store(store.path).remove(dataset="removed")
    fill(disk)
    result = Store(store.path).compact(now=True)
    if merged:  # the kept half of the one file is larger than the reserve
        assert "too full" in result["reason"]
        (disk / "filler").unlink()
        result = Store(store.path).compact(now=True)
    assert result["bytes_before"] - result["bytes_after"] > kept.nbytes * 0.95 and "reason" not in result
    np.testing.assert_array_equal(Store(store.path).embeddings().vectors, kept)
    assert store.verify().ok
    shutil.rmtree(store.path)
    (disk / "filler").unlink(missing_ok=True)


if __name__ == "__main__":
    for case in ((True, False), (False, False), (True, True)):
        check(Path(sys.argv[1]), *case)
