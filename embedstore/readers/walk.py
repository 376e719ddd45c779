"""List the media under a folder, without opening or even examining files whose extension says what they are."""

# pathlib costs more for each file than listing it does.
# ruff: noqa: PTH110, PTH112, PTH118, PTH123

import os
import posixpath
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from embedstore.core.records import Failure
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, listing
from embedstore.feedback import note, warn
from embedstore.media import modality_of, sniff
from embedstore.media.files import SNIFF_BYTES
from embedstore.readers.names import storable
from embedstore.spelling import option

_LITTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_LITTER |= {"Thumbs.db", "thumbs.db", "ehthumbs.db", "desktop.ini", "Desktop.ini", "Icon\r"}
_NEVER_MEDIA = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".md", ".yaml", ".yml", ".npy", ".npz", ".parquet")
_STRAY_SHARE = 0.05  # so few files of the other kind are cover art or the like


@dataclass
class Listing:
    """Paths are relative to `root`, with forward slashes. Hidden files and system litter appear nowhere."""

    root: Path
    media: dict[Modality, dict[str, list[str]]] = field(default_factory=dict)  # file names by kind and folder
    others: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    splits: dict[str, str] = field(default_factory=dict)  # by path, where a dataset card gives them

    def without(self, paths: Set[str], splits: dict[str, str]) -> "Listing":
        kept = Listing(self.root, {}, [name for name in self.others if name not in paths], self.failures, splits)
        for kind, folders in self.media.items():
            for folder, names in folders.items():
                if staying := [name for name in names if posixpath.join(folder, name) not in paths]:
                    kept.media.setdefault(kind, {})[folder] = staying
        return kept

    def counts(self) -> Counter[Modality]:
        return Counter({kind: sum(map(len, folders.values())) for kind, folders in self.media.items()})

    def media_paths(self) -> list[str]:
        return [posixpath.join(at, name) for kind in self.media.values() for at in kind for name in kind[at]]

    def lone_folder(self) -> Path | None:
        """The folder that everything is in, as when unpacking an archive has added one."""
        tops = {path.partition("/")[0] for paths in (self.others, *self.media.values()) for path in paths}
        top = tops.pop() if len(tops) == 1 else ""
        return self.root / top if top and (self.root / top).is_dir() else None

    def select(self, wanted: Modality | None) -> tuple[Modality, dict[str, list[str]]]:
        """The one kind of media to read, with its file names by folder."""
        counts = self.counts()
        if not (counts[wanted] if wanted else counts):
            kind = {"image": "images", "audio": "audio", None: "images or audio"}[wanted]
            found = f" It holds {listing(self.others, 3)}." if self.others else ""
            cause = f" {self.failures[0].id}: {self.failures[0].reason}" if self.failures else ""
            raise InputError(f"{self.root} has no {kind}.{found}{cause} Give a folder of media files, or a manifest.")
        modality = wanted or choose_modality(counts, self.root)
        if self.others:
            note(f"Passed over files that are neither images nor audio: {listing(self.others, 3)}.")
        return modality, self.media[modality]


def choose_modality(counts: Counter[Modality], root: Path) -> Modality:
    (modality, count), *_ = counts.most_common()
    strays = counts.total() - count
    if strays > _STRAY_SHARE * counts.total():
        raise InputError(
            f"{root} has both images ({counts['image']:,}) and audio ({counts['audio']:,}), and a dataset holds one "
            f"kind. Choose with {option('modality', 'image')} or {option('modality', 'audio')}."
        )
    if strays:
        warn(f"{root} is read as {modality} data. Files of the other kind are left out: {strays:,}.")
    return modality


def walk(root: Path) -> Listing:
    """In a fixed order. Links are followed, unless they lead back to a folder above them."""
    found = Listing(root)
    pending: list[tuple[str, tuple[str, ...]]] = [("", (os.path.realpath(root),))]
    while pending:
        folder, real_parents = pending.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as scan:
                entries = sorted(scan, key=attrgetter("name"))
        except OSError as error:
            reason = f"The folder cannot be read: {error.strerror}. Check its permissions."
            found.failures.append(Failure(storable(folder) or ".", reason))
            continue
        prefix = f"{folder}/" if folder else ""
        names: dict[Modality, list[str]] = {"image": [], "audio": []}
        subfolders = []
        for entry in entries:
            name = entry.name
            if name[0] == "." or name in _LITTER:
                continue
            is_link = entry.is_symlink()
            if os.path.isdir(entry) if is_link else entry.is_dir():
                real = os.path.realpath(entry) if is_link else os.path.join(real_parents[-1], name)
                if not name.endswith(".lance") and not _leads_back(real, real_parents):  # a store may lie inside
                    subfolders.append((prefix + name, (*real_parents, real)))
            elif is_link and not os.path.exists(entry):
                found.failures.append(Failure(storable(prefix + name), "The link leads nowhere. Repair or delete it."))
            elif modality := modality_of(name) or _by_content(entry):
                names[modality].append(name)
            else:
                found.others.append(storable(prefix + name))
        for kind, files in names.items():
            if files:
                found.media.setdefault(kind, {})[folder] = files
        pending.extend(reversed(subfolders))
    return found


def _leads_back(real: str, real_parents: tuple[str, ...]) -> bool:
    inside = os.path.join(real, "")
    return any(parent == real or parent.startswith(inside) for parent in real_parents)


def _by_content(entry: os.DirEntry[str]) -> Modality | None:
    if entry.name.lower().endswith(_NEVER_MEDIA) or not entry.is_file():
        return None
    try:
        with open(entry, "rb", buffering=0) as file:
            return sniff(file.read(SNIFF_BYTES))
    except OSError:
        return None
