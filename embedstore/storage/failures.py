"""What went wrong in Lance or the file system, as an error with a remedy.

Lance raises the same few classes for every cause, so its text is all that tells a full disk from damage.
"""

import os
from contextlib import suppress
from errno import ENOSYS, ENOTSUP, EOPNOTSUPP, EPERM
from pathlib import Path

from embedstore.errors import StoreError
from embedstore.spelling import advice

_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_NO_HARD_LINKS = (EPERM, ENOSYS, ENOTSUP, EOPNOTSUPP)


class UnavailableError(StoreError):
    """The data could not be reached. That says nothing of whether it is sound, so a repair must stop."""


class DiskFullError(UnavailableError):
    """There is no room for a write."""


def how_to_repair() -> str:
    return advice(
        cli="Run `embedstore verify --repair`.",
        python="Call `Store.verify(repair=True)`.",
        browser="Ask whoever runs the server to repair the store.",
    )


def explain(error: Exception, action: str, location: str, in_bucket: bool) -> StoreError:
    text, start = str(error), f"Cannot {action} the store at {location}"
    cause = text.split(", /")[0].split(", location:")[0][:300]  # Lance appends its source lines
    if any(sign in text for sign in ("No space left", "quota exceeded", "File too large")):
        freeing = advice(cli=" (`embedstore remove` and `compact --now` still work)", python="")
        return DiskFullError(f"{start}: the disk is full. Free some space{freeing} and try again; nothing is lost.")
    if "Permission denied" in text or "Read-only file system" in text:
        return UnavailableError(f"{start}: permission is denied. Change its permissions, or work on a copy.")
    if any(sign in text for sign in ("Too many open files", "Cannot allocate memory", "Stale file handle")):
        return UnavailableError(f"{start}: {cause}. Try again when the machine is less busy.")
    if in_bucket and any(sign in text for sign in ("Generic S3 error", "privileges", "credentials", "HTTP error")):
        return UnavailableError(f"{start}: {cause}. Check the address and the AWS_* credentials.")
    remedy = advice(cli=" Run `embedstore verify` to look for damage.", python=" `Store.verify` looks for damage.")
    return StoreError(f"{start}: {cause}.{remedy}")


def s3_endpoint() -> str | None:
    return next(filter(None, map(os.environ.get, _ENDPOINT_VARIABLES)), None)


def require_allowed_endpoint() -> None:
    endpoint = s3_endpoint() or ""
    allowed = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("1", "true", "on", "yes", "y")
    if endpoint.lower().startswith("http://") and not allowed:
        raise UnavailableError(
            "The S3 endpoint is plain HTTP, which is not encrypted. Set AWS_ALLOW_HTTP=true to use it all the same."
        )


def require_hard_links(existing: Path) -> None:
    """Lance commits a version by linking to a file. Call this under the lock, with any file in the store's folder."""
    link = existing.with_name(".link-test")
    try:
        link.unlink(missing_ok=True)
        os.link(existing, link)
    except OSError as error:
        if error.errno in _NO_HARD_LINKS:
            raise UnavailableError(
                f"Cannot write to the store at {existing.parent}: its file system has no hard links, as is usual for "
                "exFAT, FAT32 and some network shares. Keep the store on another disk; your own files may stay here."
            ) from error
    finally:
        with suppress(OSError):
            link.unlink()
