import resource
import signal

import numpy as np
import pytest

from embedstore import Store
from embedstore.errors import StoreError
from embedstore.storage.interrupts import uninterrupted
from tests import crashes
from tests.helpers import write_colour_folder


def test_rerun_after_a_kill_equals_a_clean_run(tmp_path, photos):
    assert crashes.kill_at_random(tmp_path, photos, 6) > 0


def test_racing_ingests_neither_duplicate_nor_lose_rows(tmp_path, photos):
    crashes.race(tmp_path, photos, 1)


def test_full_disk_gives_a_clear_error_and_loses_nothing(store, photos):
    before = store.embeddings()
    write_colour_folder(photos, ["yellow"], each=100)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2048, limits[1]))
    try:
        with pytest.raises(StoreError, match="disk is full"):
            store.ingest(photos)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    np.testing.assert_array_equal(Store(store.path).embeddings().vectors, before.vectors)
    assert store.ingest(photos).items == 160 and store.verify().ok


def test_interrupt_waits_for_a_write():
    finished, previous = False, signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            signal.raise_signal(signal.SIGINT)
            finished = True
    finally:
        signal.signal(signal.SIGINT, previous)
    assert finished
