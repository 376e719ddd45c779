"""What one request may ask for. The constants are part of the schema; `Limits` are the operator's to choose."""

from dataclasses import dataclass

from embedstore.errors import LimitError

MAX_K = 1_000
MAX_HITS = 200_000  # concepts × k
MAX_TEXT = 1_000  # characters of a phrase, label or name
MAX_ID = 4_096  # characters
MAX_IDS = 10_000  # in one request, and items on one page
MAX_CONCEPTS = 5_000  # in a bank that a request builds, and texts embedded at once
MAX_JSON_VECTORS = 1_000
MAX_BATCH = 65_536  # vectors in one Arrow record batch
MAX_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Limits:
    json_bytes: int = 4 * 2**20
    upload_bytes: int = 128 * 2**20  # a whole request
    upload_files: int = 500
    embed_files: int = 64  # fewer, because the request waits for them
    pixels: int = 50_000_000
    audio_seconds: int = 600
    running_jobs: int = 4
    queued_jobs: int = 16  # unfinished, the running ones included
    remembered_jobs: int = 200


def check_hits(concepts: int, k: int) -> None:
    if concepts * k > MAX_HITS:
        raise LimitError(
            f"That is {concepts * k:,} hits, and the limit is {MAX_HITS:,}. Lower k, or name fewer concepts."
        )
