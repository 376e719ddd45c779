"""One writer at a time in a bucket, across machines.

The lease is one object, which changes only by conditional puts. Its holder rewrites it every few seconds. Others take
it when it is empty, or when they have seen it stand still for its whole term, so no two clocks need agree.
"""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from typing import Any

from embedstore.feedback import note
from embedstore.storage.failures import UnavailableError, s3_endpoint

TERM_SECONDS = 30.0
_RENEWALS_A_TERM = 6
_POLL_SECONDS = 0.2
_SOMEONE_WAS_FIRST = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class Lease:
    """Only the thread that holds this machine's file lock may use it."""

    def __init__(self, location: str, endpoint: str | None) -> None:
        bucket, _, folder = location.removeprefix("s3://").partition("/")
        self._location, self._endpoint = location, endpoint
        self._object = {"Bucket": bucket, "Key": f"{folder}/.lease".lstrip("/")}
        self._tag: str | None = None  # the object's ETag, while the lease is ours
        self._renewed = 0.0
        self._guard = threading.Lock()
        self._done = threading.Event()
        self._depth = 0

    def acquire(self) -> None:
        """Wait for the lease. Calls nest, and each inner one checks that it is still ours."""
        if not self._depth:
            self._wait()
            self._done = threading.Event()
            threading.Thread(target=self._keep, args=(self._done,), name="embedstore-lease", daemon=True).start()
        elif time.monotonic() - self._renewed > TERM_SECONDS / 2 or self._tag is None:
            self._renew()
            if self._tag is None:
                raise UnavailableError(
                    f"Another writer took over the store at {self._location} while this one stalled. Run it again."
                )
        self._depth += 1

    def release(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._done.set()
            with self._guard, suppress(UnavailableError):  # it then runs out by itself
                tag, self._tag = self._tag, None
                if tag:
                    self._put(b"", tag)

    def _wait(self) -> None:
        seen, since, started = None, 0.0, time.monotonic()
        while True:
            holder, tag = self._get()
            if tag != seen:
                seen, since = tag, time.monotonic()
            if (not holder or time.monotonic() - since > TERM_SECONDS) and self._sign(tag):
                return
            if time.monotonic() - started > TERM_SECONDS / _RENEWALS_A_TERM:
                note("Waiting for a writer of this store on another machine, or for the lease of one that died.")
                started = float("inf")
            time.sleep(_POLL_SECONDS)

    def _keep(self, done: threading.Event) -> None:
        while not done.wait(TERM_SECONDS / _RENEWALS_A_TERM):
            with suppress(UnavailableError):  # the next write checks how long ago the last renewal was
                self._renew()

    def _renew(self) -> None:
        with self._guard:
            if self._tag:
                self._sign(self._tag)

    def _sign(self, tag: str | None) -> bool:
        mark, sent = uuid.uuid4().hex.encode(), time.monotonic()
        ours = self._put(mark, tag)
        if ours is None:  # a put whose answer was lost is sent again, and then fails against itself
            holder, now = self._get()
            ours = now if holder == mark else None
        self._tag, self._renewed = ours, sent
        return ours is not None

    def _get(self) -> tuple[bytes, str | None]:
        with self._request():
            found = self._s3.get_object(**self._object)
            return found["Body"].read(), found["ETag"]
        return b"", None

    def _put(self, body: bytes, tag: str | None) -> str | None:
        """The new ETag, or None where the object is no longer as `tag` says."""
        with self._request():
            condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
            return self._s3.put_object(**self._object, Body=body, **condition)["ETag"]
        return None

    @contextmanager
    def _request(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if not (isinstance(error, ClientError) and error.response["Error"].get("Code") in _SOMEONE_WAS_FIRST):
                raise UnavailableError(
                    f"Cannot write to the store at {self._location}: {str(error).rstrip('.')}. "
                    "Check the address and the AWS_* credentials."
                ) from error

    @cached_property
    def _s3(self) -> Any:
        import boto3
        from botocore.config import Config

        # A request must not outlast the term. The checksums are off because some S3 services lack them.
        config = Config(connect_timeout=5, read_timeout=5, request_checksum_calculation="when_required")
        return boto3.Session().client("s3", os.environ.get("AWS_REGION"), endpoint_url=self._endpoint, config=config)


_shared = cache(Lease)


def lease_of(location: str) -> Lease:
    """One for the whole process, as the file lock is, since writes through two handles may nest."""
    return _shared(location, s3_endpoint())
