"""Open or unpack a zip archive, but only if it unpacks to a reasonable size."""

import hashlib
import os
import shutil
import zipfile
import zlib
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError, LimitError, listing
from embedstore.feedback import note, track
from embedstore.io.downloads import cache_folder

# What the zipfile module raises for damaged, encrypted or exotic archives.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError)


def open_zip(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except ZIP_ERRORS as error:
        raise InputError(f"{path} is damaged or cut short. Export or download it again.") from error
    unpacked = sum(member.file_size for member in archive.infolist())  # zipfile never reads past the stated sizes
    if unpacked > limits.unpacked_allowance(path.stat().st_size):
        archive.close()
        raise LimitError(
            f"{path} would unpack to {unpacked:,} bytes, over {limits.MAX_EXPANSION} times its size. "
            "Save it without compression."
        )
    return archive


def unpacked_copy(folder: Path, names: list[str]) -> Path:
    """A folder in the cache with each of these archives unpacked under its own name, made again when they change."""
    copy = cache_folder() / "unpacked" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    statuses = {name: (folder / name).stat() for name in names}
    stamp = ascii([(name, status.st_size, status.st_mtime_ns) for name, status in statuses.items()])
    finished = copy / ".unpacked"
    if finished.is_file() and finished.read_text() == stamp:
        return copy
    note(f"Unpacking {listing(names, 3)} into {copy}")
    shutil.rmtree(copy, ignore_errors=True)
    for name in names:
        with open_zip(folder / name) as archive:
            try:
                for member in track(archive.infolist(), f"Unpacking {name}"):
                    archive.extract(member, (copy / name).with_suffix(""))  # which keeps every path inside
            except ZIP_ERRORS as error:
                raise InputError(f"Cannot unpack {folder / name}: {error}. Check it, and the free space.") from error
    copy.mkdir(parents=True, exist_ok=True)
    finished.write_text(stamp)
    return copy
