"""What one request may ask for. Uploads are checked from their headers, before anything is decoded.

The constants are part of the schema, and `Limits` is the operator's to set.
"""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fastapi import UploadFile
from PIL import Image

from embedstore import media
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


def read_upload(file: UploadFile, limits: Limits) -> bytes:
    data, name = file.file.read(), (file.filename or "the file")[:100]
    modality = media.sniff(data)
    if modality == "image" and _pixels(data) > limits.pixels:
        raise LimitError(f"{name!r} has more than {limits.pixels:,} pixels. Scale it down.")
    if modality == "audio" and _seconds(data) > limits.audio_seconds:
        raise LimitError(f"{name!r} is longer than {limits.audio_seconds} s, or states no length. Cut it into parts.")
    return data


def read_uploads(files: Sequence[UploadFile], limits: Limits, most: int) -> list[bytes]:
    if len(files) > most:
        raise LimitError(f"The request has {len(files):,} files, and the limit is {most:,}. Send them in parts.")
    return [read_upload(file, limits) for file in files]


def _pixels(data: bytes) -> float:
    if media.mime_type(data) == "image/heic":
        with suppress(ImportError):
            import pillow_heif

            pillow_heif.register_heif_opener()
    try:
        with Image.open(io.BytesIO(data)) as image:
            return image.width * image.height
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return float("inf")
    except Exception:  # a damaged header, which the decoder goes on to explain
        return 0


def _seconds(data: bytes) -> float:
    import soundfile

    try:
        found = soundfile.info(io.BytesIO(data))
    except soundfile.LibsndfileError:
        return 0
    # High rates and many channels count for more, since a few compressed bytes can hold any number of samples.
    return max(found.duration, found.frames * found.channels / 384_000)
