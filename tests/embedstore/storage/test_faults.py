import errno
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from embedstore import Store
from embedstore.errors import StoreError
from embedstore.storage.database import uninterrupted
from tests import crashes
from tests.helpers import write_colour_folder


@pytest.mark.slow
def test_rerun_after_a_kill_equals_a_clean_run(tmp_path, photos):
    assert crashes.kill_at_random(tmp_path, photos, 6) > 0


@pytest.mark.slow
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


@pytest.mark.slow
def test_space_can_be_freed_on_a_completely_full_disk(tmp_path):
    on_small_disk = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=96m none "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a process cannot mount a disk of its own here")
    command = [*on_small_disk, sys.executable, "-m", "tests.embedstore.storage.full_disk", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_folder_without_hard_links_is_named_as_the_cause_and_can_still_be_read(store, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr("os.link", refuse)
    with pytest.raises(StoreError, match="no hard links"):
        Store(store.path).remove(dataset="photos")
    assert Store(store.path).search("green", k=1)[0].labels == ("green",)


@pytest.mark.slow
def test_a_plain_http_endpoint_names_the_variable_that_allows_it(bucket, monkeypatch):
    monkeypatch.delenv("AWS_ALLOW_HTTP")
    with pytest.raises(StoreError, match="AWS_ALLOW_HTTP=true"):
        Store(bucket).verify(repair=True)
