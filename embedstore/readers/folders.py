"""Folders whose names give the labels and the splits."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Role, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, listing, quoted
from embedstore.feedback import note, warn
from embedstore.media import modality_of, read_file, sniff
from embedstore.readers.card import with_dataset_card
from embedstore.readers.codes import LabelNames
from embedstore.readers.locate import existing_folder
from embedstore.readers.manifest import MANIFEST_SUFFIXES
from embedstore.readers.names import key, label_text, split_named, storable, warn_of_lookalikes
from embedstore.readers.options import DEFAULT_OPTIONS, ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.readers.split_folders import (
    Parts,
    below_split,
    has_splits_below_classes,
    split_folders,
    splits_in_file_names,
)
from embedstore.readers.walk import Listing, walk

_CONTEXT = re.compile(r"(.*\S)\((.+)\)")  # MetaShift's "dog(snow)"
_CONTAINER = re.compile(
    r"((all|raw|jpe?g|png)?(images?|imgs?|audios?|wavs?|clips|files|data)(part)?|unlabell?ed)\d*"
)  # as keys
_PRESENT = {
    **dict.fromkeys(("positives", "positive", "pos", "present"), True),
    **dict.fromkeys(("negatives", "negative", "neg", "absent"), False),
}


@dataclass(frozen=True)
class _Meaning:
    """What a folder says about the files directly in it."""

    labels: tuple[str, ...] = ()
    split: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    refusal: str | None = None


_NO_MEANING = _Meaning()


def read_folders(found: Listing, options: ReadOptions) -> Source:
    """`<class>/*`, `<split>/<class>/*`, `<class>/<split>/*`, `<split>/*`, or files with no folders at all."""
    modality, files = found.select(options.modality)
    options = with_dataset_card(found.root, options)
    paths = _unwrapped({folder: _parts(folder) for folder in files}, keep=lambda parts: split_named(parts[0]))
    splits = _splits_by_card(found, files, paths) or split_folders(found.root, paths.values(), options.split_folders)
    split_below = not splits and options.split_folders is None and has_splits_below_classes(paths.values())
    has_contexts = options.layout == "metashift" or (options.layout is None and _is_metashift(paths.values()))

    inside = {folder: parts for folder, parts in paths.items() if parts and parts[0] in splits}
    inside = {folder: below_split(parts, paths.values()) for folder, parts in inside.items()}
    inside = inside and _unwrapped(inside, keep=lambda parts: False)  # as in train/images/cat

    meanings = {}
    for folder, parts in paths.items():
        split = split_named(parts[1]) if split_below else None
        if splits:
            if folder not in inside:
                meanings[folder] = _Meaning(refusal=f"It lies outside {listing(splits)}. Move it into one of them.")
                continue
            split, parts = splits[parts[0]], inside[folder]
        label, metadata = parts[0] if parts else None, {}
        match = _CONTEXT.fullmatch(parts[-1]) if has_contexts and parts else None
        if match:
            label, metadata = match[1], {"context": label_text(match[2])}
        meanings[folder] = _Meaning((label_text(label),) if label and not options.unlabelled else (), split, metadata)

    for folder in _containers(meanings):
        meanings[folder] = replace(meanings[folder], labels=())
    labels = {label for meaning in meanings.values() for label in meaning.labels}
    names = LabelNames(options.label_names)
    names.require_for(labels, found.root)
    meanings = {folder: replace(meaning, labels=names.of(meaning.labels)) for folder, meaning in meanings.items()}
    warn_of_lookalikes(names.of(tuple(labels)))
    loose = sum(len(files[folder]) for folder, meaning in meanings.items() if not (meaning.labels or meaning.refusal))
    if labels and loose:
        warn(f"Files that are in no class folder get no label: {loose:,} under {found.root}.")
    return _source(found, modality, meanings, "metashift" if has_contexts else "folders")


def _splits_by_card(found: Listing, files: dict[str, list[str]], paths: dict[str, Parts]) -> dict[str, str]:
    """The top folders, if the dataset card gives each to one split. They are then not classes, whatever their names."""
    if len(set(found.splits.values())) < 2 or not all(paths.values()):
        return {}
    pairs = {(paths[at][0], found.splits.get(posixpath.join(at, name), "")) for at in files for name in files[at]}
    return dict(pairs) if len(dict(pairs)) == len(pairs) else {}


def _containers(meanings: dict[str, _Meaning]) -> list[str]:
    """The folders that only hold files, as `val/images` does in Tiny ImageNet. A doubtful class gets a warning."""
    by_split: dict[str | None, set[str]] = defaultdict(set)
    for meaning in meanings.values():
        by_split[meaning.split].update(meaning.labels)
    no_classes = set()
    for split, labels in by_split.items():
        generic = {label for label in labels if _CONTAINER.fullmatch(key(label))}
        elsewhere = {label for other in by_split if other != split for label in by_split[other]}
        if generic == labels:
            no_classes.add(split)
        elif generic or (len(labels) == 1 and len(elsewhere) > 1 and not labels & elsewhere):
            warn(
                f"{listing(sorted(generic or labels))} is read as a class, but may be a folder that only holds files. "
                "If so, move its files into class folders, or out of the source."
            )
    folders = [folder for folder, meaning in meanings.items() if meaning.labels and meaning.split in no_classes]
    if folders:
        note(f"{listing(map(storable, folders), 3)} only holds files, so its name is not taken as a label.")
    return folders


def read_examples(folder: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Examples for CAVs: `<concept>/{positives,negatives}/*` as in Broden, or `<concept>/*` with positives only.

    Args:
        folder: The folder of concepts, or one concept's own folder.
        options: Only `modality` applies.

    Returns:
        A source whose items have `concept` and `present` in their metadata.

    Raises:
        NotFoundError: There is no such folder.
        InputError: It has no concept folders.
    """
    found = walk(existing_folder(folder))
    modality, files = found.select(options.modality)
    paths = {name: _parts(name) for name in files}
    if all(parts and key(parts[0]) in _PRESENT for parts in paths.values()):  # the folder is one concept's
        paths = {name: (found.root.name, *parts) for name, parts in paths.items()}
    paths = _unwrapped(paths, keep=lambda parts: key(parts[1]) in _PRESENT)
    if not any(paths.values()):
        raise InputError(f"{found.root} has no concept folders. Put each concept's examples in a folder of its name.")

    sided = {parts[0] for parts in paths.values() if len(parts) > 1 and key(parts[1]) in _PRESENT}
    meanings = {}
    for name, parts in paths.items():
        present = _PRESENT.get(key(parts[1])) if len(parts) > 1 else None
        if not parts:
            meanings[name] = _Meaning(refusal="It lies in no concept's folder. Move it into one.")
        elif present is None and parts[0] in sided:
            meanings[name] = _Meaning(refusal="It lies in neither 'positives' nor 'negatives'. Move it into one.")
        else:
            meanings[name] = _Meaning(metadata={"concept": label_text(parts[0]), "present": present is not False})
    return _source(found, modality, meanings, "examples", "examples")


def _source(
    found: Listing, modality: Modality, meanings: dict[str, _Meaning], layout: str, role: Role = "data"
) -> Source:
    files = found.media[modality]
    has_splits = role == "examples" or found.splits or any(one.split for one in meanings.values())
    by_name = {} if has_splits else splits_in_file_names(files)

    def items() -> Iterator[Item | Failure]:
        for folder, names in files.items():
            meaning, prefix = meanings[folder], f"{folder}/" if folder else ""
            for name in names:
                if meaning.refusal:
                    yield Failure(storable(prefix + name), meaning.refusal)
                elif split := found.splits.get(prefix + name) or by_name.get(name):
                    yield file_item(found.root, prefix + name, replace(meaning, split=split))
                else:
                    yield file_item(found.root, prefix + name, meaning)
        yield from found.failures

    size = sum(map(len, files.values())) + len(found.failures)
    return Source(storable(found.root.name), found.root, items(), modality, size, layout, role)


def file_item(root: Path, path: str, meaning: _Meaning = _NO_MEANING) -> Item | Failure:
    """A name that is not Unicode cannot be stored, so such a file's bytes go in its place."""
    identifier = storable(path)
    if identifier == path:
        return Item(path, path, meaning.labels, meaning.split, None, meaning.metadata)
    try:
        return Item(
            identifier, None, meaning.labels, meaning.split, None, meaning.metadata, data=read_file(root / path)
        )
    except InputError as error:
        return Failure(identifier, str(error))


def _parts(folder: str) -> Parts:
    return tuple(folder.split("/")) if folder else ()


def _unwrapped(paths: dict[str, Parts], keep: Callable[[Parts], object]) -> dict[str, Parts]:
    """Look inside a lone folder that only holds other folders, as unpacking leaves, unless `keep` says otherwise."""
    while all(len(parts) > 1 and not keep(parts) for parts in paths.values()):
        wrapper, *others = {parts[0] for parts in paths.values()}
        if others:
            break
        note(f"Everything is inside {quoted(storable(wrapper))}, so the folders below it give the names.")
        paths = {folder: parts[1:] for folder, parts in paths.items()}
    return paths


def _is_metashift(paths: Collection[Parts]) -> bool:
    """Every file is in a folder such as `dog/dog(snow)`."""
    return all(len(parts) > 1 and re.fullmatch(rf"{re.escape(parts[-2])}\(.+\)", parts[-1]) for parts in paths)


def _read(request: Request) -> Source:
    if not request.path.is_dir():
        raise InputError(f"The layout {request.options.layout!r} reads a folder, and {request.path} is a file.")
    found = request.listing
    tables = [name for name in found.others if "/" not in name and name.lower().endswith(MANIFEST_SUFFIXES)]
    if tables and found.media and not request.options.layout:
        note(f"Labels come from the folders. To take them from {listing(tables, 3)}, ingest that table instead.")
    return read_folders(found, request.options)


def _kind_of_file(request: Request) -> Modality | None:
    return None if request.path.is_dir() else sniff(request.head) or modality_of(request.path.name)


def _read_one_file(request: Request) -> Source:
    path = request.path
    return Source(path.stem, path.parent, [file_item(path.parent, path.name)], _kind_of_file(request), 1, "file")


READER = Reader("folders", lambda request: True, _read, ("unlabelled", "split_folders", "label_names", "split_names"))
METASHIFT = replace(READER, layout="metashift")
ONE_FILE = Reader("file", lambda request: bool(_kind_of_file(request)), _read_one_file, by_name=False)
