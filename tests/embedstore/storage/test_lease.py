"""Writers on two machines, played by threads that share neither a lock file nor a lease."""

import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest

from embedstore import Item, Source, Store
from embedstore.errors import StoreError
from embedstore.storage import database, lease
from embedstore.storage.failures import s3_endpoint
from embedstore.storage.lease import Lease


def items(name, numbers):
    found = [Item(f"{n}", None, ("a",), "train", vector=np.full(4, n, np.float32)) for n in numbers]
    return Source(name, None, found, ready_vectors=True)


@pytest.fixture
def atomic_bucket(bucket, monkeypatch):
    """moto checks a put's condition and then writes, which S3 does in one step."""
    from moto.s3.responses import S3Response

    guard, put = threading.Lock(), S3Response.put_object

    def atomic_put(*arguments):
        with guard:
            return put(*arguments)

    monkeypatch.setattr(S3Response, "put_object", atomic_put)
    return bucket


@pytest.mark.slow
def test_two_machines_lose_no_change(atomic_bucket, monkeypatch, tmp_path):
    Store(atomic_bucket).ingest(items("d", range(6)))
    of_thread = cache(lambda thread: Lease(atomic_bucket, s3_endpoint()))
    monkeypatch.setattr(database, "lease_of", lambda location: of_thread(threading.get_ident()))
    monkeypatch.setattr(database, "user_cache_path", lambda name: tmp_path / uuid.uuid4().hex)

    def machine(first):
        store = Store(atomic_bucket)
        for number in (first, first + 1):
            store.relabel({str(number): []}, "d")
        store.ingest(items("d", [10 + first]))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(machine, (0, 2)))
    store = Store(atomic_bucket)
    assert [item.id for item in store.items("d") if item.labels] == ["10", "12", "4", "5"]
    assert store.count("d") == 8 and [step.number for step in store.relabellings("d")] == [1, 2, 3, 4]


def test_a_lease_is_kept_while_its_holder_lives_and_lost_when_it_stalls(bucket, monkeypatch):
    monkeypatch.setattr(lease, "TERM_SECONDS", 1.5)
    first, second = Lease(bucket, s3_endpoint()), Lease(bucket, s3_endpoint())
    first.acquire()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(second.acquire)
        time.sleep(2.5)
        assert not waiting.done()
        first._done.set()  # no more renewals, as when a laptop sleeps
        waiting.result(30)
    with pytest.raises(StoreError, match="took over"):
        first.acquire()
    first.release()
    second._renew()
    second.acquire()  # the stalled holder's release did not free it
    second.release()
    second.release()
