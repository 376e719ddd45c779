"""Fetch a public file once into the user's cache, checked and with progress."""

import hashlib
import os
from pathlib import Path

from embedstore.errors import EmbedstoreError
from embedstore.feedback import note, progress
from embedstore.io.drafts import drafting

_TIMEOUT_SECONDS = 30
_MEGABYTE = 10**6


class DownloadError(EmbedstoreError):
    """A file could not be fetched, or is not the file that was expected."""


def cache_folder() -> Path:
    """Where downloads are kept: $EMBEDSTORE_CACHE, or else the platform's cache folder."""
    import platformdirs

    return Path(os.environ.get("EMBEDSTORE_CACHE") or platformdirs.user_cache_dir("embedstore")).expanduser()


def download(url: str, checksum: str | None, *, offline_route: str, name: str | None = None) -> Path:
    """The cached copy of `url`, fetched if it is missing or damaged. A partial download is never kept.

    Args:
        url: The file's address.
        checksum: "sha256:…" or "md5:…", or None where the publisher states none.
        offline_route: A sentence that ends the error message and tells how to manage without the network.
        name: The file's name in the cache. By default, the end of the address.

    Raises:
        DownloadError: The file cannot be fetched or saved, or does not match its checksum.
    """
    import httpx

    path = cache_folder() / (name or url.rsplit("/", 1)[-1])
    if path.is_file() and _matches(path, checksum):
        return path
    try:
        with drafting(path) as draft:
            _fetch(url, draft)
            if not _matches(draft, checksum):
                raise DownloadError(f"The download of {url} does not match its checksum. {offline_route}")
        return path
    except httpx.HTTPStatusError as error:
        cause = f"the server answered {error.response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = f"the connection failed ({type(error).__name__})"
    except OSError as error:
        cause = f"{error.strerror} in {path.parent}"
    raise DownloadError(f"Cannot download {url}: {cause}. {offline_route}")


def _fetch(url: str, path: Path) -> None:
    import httpx

    with httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        note(f"Downloading {url} to {cache_folder()}")
        megabytes = int(response.headers.get("content-length", 0)) // _MEGABYTE
        with path.open("wb") as file, progress("Downloading (MB)", megabytes or None) as advance:
            for chunk in response.iter_bytes(_MEGABYTE):
                file.write(chunk)
                advance(len(chunk) // _MEGABYTE)


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, _, expected = checksum.rpartition(":")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm or "sha256", usedforsecurity=False))
    return digest.hexdigest() == expected.lower()
