"""Find the file that a table names, although the table may come from another operating system."""

# pathlib costs more for each file than finding it does.
# ruff: noqa: PTH100, PTH111, PTH112, PTH113, PTH118

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from embedstore.errors import NotFoundError, quoted
from embedstore.feedback import note
from embedstore.media import modality_of
from embedstore.readers.walk import walk

_DEEPEST = 100  # folders in a path
_FULL_PATH = re.compile(r"/|\.\./|\w+:/")  # with a drive letter or an address's scheme


def existing_folder(path: str | Path) -> Path:
    folder = absolute(path)
    if not os.path.isdir(folder):
        raise NotFoundError(f"There is no folder {folder}. Check the path.")
    return folder


def absolute(path: str | Path) -> Path:
    """Links stay as they are: a manifest that is a link into a cache names files beside the link."""
    return Path(os.path.abspath(os.path.expanduser(path)))


class FileFinder:
    """Looks names up in folder listings, which costs one system call a folder instead of one a file.

    A name that does not match exactly may differ in its slashes, case or Unicode form, or lack its extension, as long
    as only one file fits.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.moved: dict[str, str] = {}  # real names, by the tidy names that they had on another machine
        self._prefix = root.as_posix().rstrip("/") + "/"
        self._listings: dict[str, _Listing] = {}
        self._folders: dict[str, str | None] = {"": ""}

    def tidy(self, name: str) -> str:
        """With forward slashes, and relative to the root if it lies inside."""
        name = name.replace("\\", "/").removeprefix("file://")
        if name.startswith("~/"):
            name = Path(name).expanduser().as_posix()
        return posixpath.normpath(name).removeprefix(self._prefix) if name else ""

    def find(self, name: str) -> str | None:
        """The file's real name, in the form that `tidy` gives."""
        tidy = self.tidy(name)
        folder, base = posixpath.split(tidy)
        real_folder = self._find_folder(folder)
        real = None if real_folder is None else self._listing(real_folder).file(base)
        if real:
            return posixpath.join(real_folder or "", real)
        if "\\" in name and os.path.isfile(self.root / name):  # the backslash was part of it
            return name
        return self.moved.get(tidy)

    def _find_folder(self, folder: str) -> str | None:
        if folder not in self._folders:
            parent, base = posixpath.split(folder)
            found: str | None = folder
            if base not in ("", "..") and not posixpath.isabs(folder) and folder.count("/") < _DEEPEST:
                real_parent = self._find_folder(parent)
                real = None if real_parent is None else self._listing(real_parent).folder(base)
                found = posixpath.join(real_parent or "", real) if real else None
            self._folders[folder] = found
        return self._folders[folder]

    def _listing(self, folder: str) -> "_Listing":
        if folder not in self._listings:
            self._listings[folder] = _Listing(os.path.join(self.root, folder))
        return self._listings[folder]


class _Listing:
    def __init__(self, folder: str) -> None:
        self._files: set[str] = set()
        self._folders: set[str] = set()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                    (self._folders if is_folder else self._files).add(entry.name)
        except (OSError, ValueError):
            pass  # its files are then reported as missing, each with its line

    def file(self, name: str) -> str | None:
        return name if name in self._files else self._loose_files.get(folded(name))

    def folder(self, name: str) -> str | None:
        if name in self._folders:
            return name
        matches = [folder for folder in self._folders if folded(folder) == folded(name)]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _loose_files(self) -> dict[str, str | None]:
        """Folded names with and without their extension. None marks one that fits several files."""
        loose: dict[str, str | None] = {}
        for name in self._files:
            plain = folded(name)
            for form in (plain, plain.rpartition(".")[0]) if modality_of(name) else (plain,):
                loose[form] = None if form in loose else name
        return loose


def endings(path: str) -> list[str]:
    """From the whole path down to its last part."""
    parts = path.split("/")[-_DEEPEST:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def relocate(finder: FileFinder, names: Iterable[str]) -> None:
    """Teach `finder` each name that it lacks, by the longest ending that exactly one file under its root has."""
    found = {finder.tidy(name): finder.find(name) for name in names if name}
    owned = set(filter(None, found.values()))
    # If some relative paths are right, the others are missing files, not files elsewhere.
    lost = [name for name, file in found.items() if not file and (_FULL_PATH.match(name) or not owned)]
    if not lost:
        return
    files: dict[str, list[str]] = defaultdict(list)
    folders: set[str] = set()
    for names_by_folder in walk(finder.root).media.values():
        for folder, file_names in names_by_folder.items():
            folders.update(folded(folder).split("/"))
            for file in (f"{folder}/{name}".lstrip("/") for name in file_names):
                for ending in endings(folded(file)):
                    files[ending].append(file)

    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in lost:
        ending = next((ending for ending in endings(folded(name)) if ending in files), "")
        folder_before = folded(name).removesuffix(ending).rstrip("/").rpartition("/")[2]
        if ending and len(files[ending]) == 1:
            file = files[ending][0]
            if folded(file) == ending or not (folder_before and folder_before in folders):  # dog/1.jpg is not cat/1.jpg
                claims[file].append((len(ending), name))
    for file, claimants in claims.items():
        most = max(claimants)[0]
        longest = [name for length, name in claimants if length == most]
        if len(longest) == 1 and file not in owned:
            finder.moved[longest[0]] = file
    if finder.moved:
        name, file = min(finder.moved.items())
        note(f"Found {len(finder.moved):,} files by the ends of their paths, such as {quoted(name)} at {quoted(file)}.")
