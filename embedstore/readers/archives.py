"""Open a zip archive only if it unpacks to a reasonable size."""

import zipfile
import zlib
from pathlib import Path

from embedstore import limits
from embedstore.errors import InputError, LimitError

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
