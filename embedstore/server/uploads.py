"""Uploaded files, checked against the limits from their headers, before anything is decoded."""

import io
from collections.abc import Sequence
from contextlib import suppress

from fastapi import UploadFile
from PIL import Image

from embedstore import media
from embedstore.errors import LimitError
from embedstore.server.limits import Limits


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
