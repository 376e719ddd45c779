"""What the header of a Hugging Face dataset's README.md says about which files to read, and how."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedstore.errors import InputError, counted, listing, quoted
from embedstore.feedback import note
from embedstore.readers.codes import names_by_code
from embedstore.readers.options import ReadOptions
from embedstore.readers.split_folders import SKIP, split_in_words
from embedstore.readers.tables.text import first_bytes
from embedstore.readers.walk import Listing
from embedstore.spelling import option

_DATA_SUFFIXES = (".parquet", ".zip")

ONE_HOT = "_classes.csv"  # in each split of a Roboflow export: a file name, and a 0/1 column for each class


def with_dataset_card(folder: Path, options: ReadOptions) -> ReadOptions:
    configs = _configs(folder)
    if configs and all(config.get("drop_labels") for config in _defaults(configs)):
        note(f"{folder / 'README.md'} says that the folders' names are not labels.")
        return replace(options, unlabelled=True, label_names=None)
    return options


def chooses_files(folder: Path) -> bool:
    return any(config.get("data_files") or config.get("data_dir") for config in _configs(folder))


def chosen_files(found: Listing, options: ReadOptions) -> Listing:
    """Only the files that the card's `data_files` name, with their splits. A layout that the user gave overrides it."""
    if options.layout or not chooses_files(found.root):
        return found
    card, (config, *others) = found.root / "README.md", _defaults(_configs(found.root))
    if others:
        names = listing(str(one.get("config_name")) for one in (config, *others))
        raise _unclear(card, f"has several configurations ({names}), and none is marked `default: true`")
    packed = [name for name in found.others if name.lower().endswith(_DATA_SUFFIXES) and not is_metadata(name)]
    data = [*found.media_paths(), *packed]
    named: dict[str, str | None] = {}
    for split, pattern in _patterns(card, config):
        for path in filter(pattern.match, data):
            if named.setdefault(path, split) != split:
                raise _unclear(card, f"puts {quoted(path)} in both {named[path]!r} and {split!r}")
    meanings = _splits(card, set(filter(None, named.values())), options)
    splits = {path: meanings.get(name) for path, name in named.items() if meanings.get(name) != SKIP}
    if not splits:
        raise _unclear(card, "has `data_files` that name no images, audio, Parquet or zip files in its folder")
    if len(splits) < len(data):
        note(f"Following the `data_files` of {card}, which leaves out {counted(len(data) - len(splits), 'file')}.")
    return found.without(set(data) - splits.keys(), {path: split for path, split in splits.items() if split})


def is_metadata(name: str) -> bool:
    return posixpath.basename(name).lower() in ("metadata.csv", "metadata.jsonl", "metadata.parquet", ONE_HOT)


def _configs(folder: Path) -> list[dict[str, Any]]:
    card = folder / "README.md"
    text = first_bytes(card, 2**20).decode("utf-8-sig", "replace").lstrip() if card.is_file() else ""
    if not text.startswith("---"):
        return []
    import yaml

    header = re.split(r"(?m)^---", text)[1]
    try:
        return [dict(config) for config in yaml.safe_load(header)["configs"]]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError) as error:
        if re.search("data_files|data_dir", header):
            raise InputError(f"The `configs` at the top of {card} cannot be read. Correct or remove them.") from error
        return []  # some other kind of header


def _defaults(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [one for one in configs if one.get("default") or one.get("config_name") == "default"] or configs


def _patterns(card: Path, config: dict[str, Any]) -> list[tuple[str | None, re.Pattern[str]]]:
    """Each with the name of its split, if it has one."""
    from fsspec.utils import glob_translate  # what the hub's own loader matches with

    folder, patterns = config.get("data_dir") or "", []
    try:
        for entry in _as_list(config.get("data_files") or "**"):
            split, paths = (None, entry) if isinstance(entry, str) else (str(entry["split"]), entry["path"])
            globs = [posixpath.normpath(posixpath.join(folder, path)) for path in _as_list(paths)]
            patterns += [(split, re.compile(glob_translate(one))) for one in globs]
    except (LookupError, TypeError, ValueError, re.error) as error:
        raise _unclear(card, "has `data_files` that are not patterns, or splits with their patterns") from error
    return patterns


def _splits(card: Path, names: set[str], options: ReadOptions) -> dict[str | None, str | None]:
    given = names_by_code(options.split_names, "split_names")
    splits: dict[str | None, str | None] = {}
    for name in sorted(names):
        splits[name] = SKIP if given.get(name) == SKIP else split_in_words(given.get(name, name)) or options.split
        if splits[name] is None and len(names) > 1:
            raise InputError(
                f"{card} has the split {quoted(name)}, which is not train, val or test. Say which it is, as in "
                f"{option('split_names', f'{name}=train')}, or leave it out with {quoted(f'{name}={SKIP}')}."
            )
    return splits


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unclear(card: Path, problem: str) -> InputError:
    return InputError(
        f"{card} {problem}. Correct it, ingest the folder or table that you want, or pass "
        f"{option('layout', 'imagefolder')} to read every image or clip."
    )
