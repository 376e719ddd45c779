"""Fetch a public file once into the user's cache, checked and with progress."""

import os
from contextlib import ExitStack
from pathlib import Path

from embedstore.errors import EmbedstoreError
from embedstore.feedback import note, progress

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

    `checksum` is "sha256:…" or "md5:…", or None where the publisher states none. `offline_route` is a sentence that
    ends the error message and tells how to manage without the network.
    """
    import pooch

    name = name or url.rsplit("/", 1)[-1]
    pooch.get_logger().setLevel("WARNING")
    with ExitStack() as stack:
        downloader = pooch.HTTPDownloader(
            progressbar=_Progress(url, name, stack), chunk_size=2**18, timeout=_TIMEOUT_SECONDS
        )
        try:
            return Path(pooch.retrieve(url, checksum, name, cache_folder(), downloader=downloader))
        except OSError as error:  # the errors of `requests` are among these
            raise DownloadError(f"Cannot download {url}: {_cause(error)}. {offline_route}") from error
        except ValueError as error:
            raise DownloadError(f"The download of {url} does not match its checksum. {offline_route}") from error


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if error.strerror:
        return f"{error.strerror} in {cache_folder()}"
    return f"the connection failed ({type(error).__name__})"


class _Progress:
    """The part of tqdm's interface that pooch calls. It stays silent when the file is already cached."""

    total = 0

    def __init__(self, url: str, name: str, stack: ExitStack) -> None:
        self._url, self._name, self._stack = url, name, stack
        self._bytes: int | None = None

    def update(self, size: int) -> None:
        if self._bytes is None:
            note(f"Downloading {self._url} to {cache_folder()}")
            self._advance = self._stack.enter_context(progress(f"{self._name} (MB)", self.total // _MEGABYTE or None))
            self._bytes = 0
        self._advance((self._bytes + size) // _MEGABYTE - self._bytes // _MEGABYTE)
        self._bytes += size

    def reset(self) -> None:
        """Pooch resets the bar and fills it once more at the end."""
        self._advance = lambda steps: None

    def close(self) -> None:
        self._stack.close()
