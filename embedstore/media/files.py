"""Media as bytes: reading a file, hashing it, and telling its kind without decoding it."""

import hashlib
import os
import re
import stat

from embedstore import limits
from embedstore.core.spaces import Modality
from embedstore.errors import LimitError, MediaError

SNIFF_BYTES = 64  # enough for every signature below

_IMAGE_EXTENSIONS = "jpg jpeg jpe jfif mpo png apng gif bmp tif tiff webp avif heic heif hif jp2 ppm pgm pbm pnm"
# The last four cannot be decoded. They count as audio so that they are reported, not passed over.
_AUDIO_EXTENSIONS = "wav wave flac ogg oga opus mp3 aif aiff aifc au caf w64 rf64 m4a aac wma amr"
_MODALITIES: dict[str, Modality] = {
    **dict.fromkeys(_IMAGE_EXTENSIONS.split(), "image"),
    **dict.fromkeys(_AUDIO_EXTENSIONS.split(), "audio"),
}

# filetype, puremagic and libmagic's rules each miss formats that are read here, such as NIST, CAF or bare MP3 frames.
_SIGNATURES = [
    (re.compile(pattern, re.DOTALL), mime)
    for pattern, mime in (
        (rb"\xff\xd8\xff", "image/jpeg"),
        (rb"\x89PNG\r\n\x1a\n", "image/png"),
        (rb"GIF8[79]a", "image/gif"),
        (rb"RIFF....WEBP", "image/webp"),
        (rb"II[*+]\x00|MM\x00[*+]", "image/tiff"),
        (rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00", "image/bmp"),
        (rb"....ftyp(....){0,8}avi[fs]", "image/avif"),
        (rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", "image/heic"),
        (rb"\x00\x00\x00\x0cjP  ", "image/jp2"),
        (rb"P[1-6]\s+(#|\d+\s+\d)", "image/x-portable-anymap"),
        (rb"(RIF[FX]|RF64)....WAVE|riff\x2e\x91\xcf\x11", "audio/wav"),
        (rb"fLaC", "audio/flac"),
        (rb"OggS", "audio/ogg"),
        (rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]", "audio/mpeg"),
        (rb"FORM....AIF[FC]", "audio/aiff"),
        (rb"\.snd\x00", "audio/basic"),
        (rb"NIST_1A\n", "audio/x-nist"),  # speech corpora ship these as .wav
        (rb"caff\x00", "audio/x-caf"),
        (rb"....ftypM4[AB] ", "audio/mp4"),
    )
]


def modality_of(name: str) -> Modality | None:
    """What a file name's extension promises, in any case."""
    _, dot, extension = name.rpartition(".")
    return _MODALITIES.get(extension.lower()) if dot else None


def mime_type(data: bytes) -> str:
    """The media type that the first bytes show."""
    return next((mime for signature, mime in _SIGNATURES if signature.match(data)), "application/octet-stream")


def sniff(data: bytes) -> Modality | None:
    """What the first bytes show the content to be."""
    mime = mime_type(data)
    return "image" if mime.startswith("image/") else "audio" if mime.startswith("audio/") else None


def content_hash(data: bytes) -> str:
    """The first 128 bits of the SHA-256, which most processors compute in hardware."""
    return hashlib.sha256(data).hexdigest()[:32]


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A regular file's bytes. Errors do not repeat the path: the caller lists them under the item's id."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib doubles the cost for a small file)
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise MediaError("This is not a regular file. Give an image or audio file.")
        if status.st_size > limits.MAX_FILE_BYTES:
            raise LimitError(
                f"The file has {status.st_size:,} bytes, and the limit is {limits.MAX_FILE_BYTES:,}. "
                "Shrink or split it."
            )
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except FileNotFoundError:
        raise MediaError("The file does not exist. Check its path.") from None
    except OSError as error:
        raise MediaError(f"The file cannot be read: {error.strerror}. Check its path and permissions.") from error


def undecodable(data: bytes, wanted: Modality, detail: object) -> MediaError:
    """The most helpful reason for bytes that a decoder refused."""
    noun = {"image": "an image", "audio": "audio"}
    found = sniff(data)
    if not data:
        reason = "The file is empty. Copy or download it again."
    elif data.startswith(b"version https://git-lfs"):
        reason = "The file is a Git LFS pointer. Fetch its content with: git lfs pull"
    elif data[:256].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        reason = f"The file is a web page, not {noun[wanted]}. Download it again."
    elif found is None or mime_type(data) == "audio/mp4":
        formats = "JPEG or PNG" if wanted == "image" else "WAV, FLAC, Ogg or MP3 (M4A and AAC cannot be read)"
        reason = f"The file is not {noun[wanted]} in a known format. Convert it to {formats}."
    elif found != wanted:
        reason = f"The file holds {noun[found]}, not {noun[wanted]}. Use it with a backbone for {noun[found]}."
    else:
        reason = f"The file is damaged ({' '.join(str(detail).split()).rstrip('.')}). Copy or export it again."
    return MediaError(reason)
