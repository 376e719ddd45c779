"""Find the files of a table whose paths start from a folder that exists only on another machine."""

import re
from collections import defaultdict
from collections.abc import Iterable

from embedstore.errors import quoted
from embedstore.feedback import note
from embedstore.readers.locate import FileFinder, endings, folded
from embedstore.readers.walk import walk

_FULL_PATH = re.compile(r"/|\.\./|\w+:/")  # with a drive letter or an address's scheme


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
