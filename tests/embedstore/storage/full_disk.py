"""Run on a small disk of its own: fills that to the last byte before each removal and compaction."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from embedstore import Item, Source, Store
from embedstore.errors import StoreError

LARGE = 50_000


def vectors(seed, rows, width):
    return np.random.default_rng(seed).normal(size=(rows, width)).astype(np.float32)


def ingest(disk, name, vectors, backbone="hf:test/any"):
    items = [Item(f"{row:05}", vector=one) for row, one in enumerate(vectors)]
    Store(disk / "store").ingest(Source(name, None, items, ready_vectors=True), backbone=backbone)


def full(disk):
    """The store, as a new process finds it on a full disk."""
    while shutil.disk_usage(disk).free:  # Lance may still be deleting what a failed write left
        with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**16))
    return Store(disk / "store")


def freed(result):
    assert "reason" not in result, result
    return result["bytes_before"] - result["bytes_after"]


def holds(disk, name, expected):
    store = Store(disk / "store")
    np.testing.assert_array_equal(store.embeddings(name).vectors, expected)
    assert store.verify().ok


def a_large_dataset_without_a_reserve(disk):
    """As in a store of the first release."""
    kept, removed = vectors(0, 1200, 32), vectors(1, LARGE, 32)
    ingest(disk, "kept", kept)
    ingest(disk, "removed", removed)
    (disk / "store/.reserve").unlink()
    full(disk).remove(dataset="removed")
    assert freed(full(disk).compact(now=True)) > removed.nbytes * 0.95
    holds(disk, "kept", kept)


def scattered_items_and_a_backbone(disk):
    kept, other = vectors(0, LARGE, 32), vectors(1, LARGE, 16)
    ingest(disk, "large", kept)
    ingest(disk, "large", other, "hf:test/other")
    with pytest.raises(StoreError, match="disk is full"):
        full(disk)
        ingest(disk, "more", vectors(2, 1200, 32))
    full(disk).remove(dataset="large", ids=["00000"])
    full(disk).remove(dataset="large", ids=[f"{row:05}" for row in range(1, LARGE, 2)])
    full(disk).remove(backbone="hf:test/other")
    assert freed(full(disk).compact(now=True)) > kept.nbytes / 2
    holds(disk, "large", kept[2::2])


def a_file_whose_kept_half_is_larger_than_the_reserve(disk):
    kept = vectors(0, 1200, 512)
    ingest(disk, "kept", kept)
    ingest(disk, "removed", vectors(1, 1200, 512))
    Store(disk / "store").compact(now=True)
    full(disk).remove(dataset="removed")
    assert "too full" in full(disk).compact(now=True)["reason"]
    (disk / "filler").unlink()
    assert freed(Store(disk / "store").compact(now=True)) > kept.nbytes * 0.95
    holds(disk, "kept", kept)


if __name__ == "__main__":
    disk = Path(sys.argv[1])
    for case in (
        a_large_dataset_without_a_reserve,
        scattered_items_and_a_backbone,
        a_file_whose_kept_half_is_larger_than_the_reserve,
    ):
        case(disk)
        shutil.rmtree(disk / "store")
        (disk / "filler").unlink(missing_ok=True)
