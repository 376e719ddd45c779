"""Folders whose names give the labels and the splits."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Role, Source
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, listing
from embedstore.feedback import note, warn
from embedstore.media import read_file
from embedstore.readers.codes import LabelNames
from embedstore.readers.locate import existing_folder
from embedstore.readers.names import SPLIT_NAMES, key, label_text, split_named, storable, warn_of_lookalikes
from embedstore.readers.options import DEFAULT_OPTIONS, ReadOptions
from embedstore.readers.walk import Listing, walk

Parts = tuple[str, ...]

_CONTEXT = re.compile(r"(.*\S)\((.+)\)")  # MetaShift's "dog(snow)"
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
    paths = _unwrapped({folder: _parts(folder) for folder in files}, keep=lambda parts: split_named(parts[0]))
    splits = _split_folders(found.root, paths.values(), options.split_folders)
    split_below = not splits and options.split_folders is None and _has_splits_below_classes(paths.values())
    has_contexts = options.layout == "metashift" or (options.layout is None and _is_metashift(paths.values()))

    inside = {folder: parts for folder, parts in paths.items() if parts and parts[0] in splits}
    inside = {folder: _below_split(parts, paths.values()) for folder, parts in inside.items()}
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
        if has_contexts and parts and (match := _CONTEXT.fullmatch(parts[-1])):
            label, metadata = match[1], {"context": label_text(match[2])}
        meanings[folder] = _Meaning((label_text(label),) if label and not options.unlabelled else (), split, metadata)

    labels = {label for meaning in meanings.values() for label in meaning.labels}
    names = LabelNames(options.label_names)
    names.require_for(labels, found.root)
    meanings = {folder: replace(meaning, labels=names.of(meaning.labels)) for folder, meaning in meanings.items()}
    warn_of_lookalikes(names.of(tuple(labels)))
    loose = sum(len(files[folder]) for folder, meaning in meanings.items() if not (meaning.labels or meaning.refusal))
    if labels and loose:
        warn(f"Files that are in no class folder get no label: {loose:,} under {found.root}.")
    return _source(found, modality, meanings, "metashift" if has_contexts else "folders")


def read_examples(folder: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Examples for CAVs: `<concept>/{positives,negatives}/*` as in Broden, or `<concept>/*` with positives only."""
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

    def items() -> Iterator[Item | Failure]:
        for folder, names in files.items():
            meaning, prefix = meanings[folder], f"{folder}/" if folder else ""
            for name in names:
                if meaning.refusal:
                    yield Failure(storable(prefix + name), meaning.refusal)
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
        note(f"Everything is inside {storable(wrapper)!r}, so the folders below it give the names.")
        paths = {folder: parts[1:] for folder, parts in paths.items()}
    return paths


def _split_folders(root: Path, paths: Collection[Parts], wanted: bool | None) -> dict[str, str]:
    """The top folders that are splits, each with its split."""
    if wanted is False:
        return {}
    children: dict[str, set[str]] = {}
    for parts in filter(None, paths):
        children.setdefault(parts[0], set()).update(parts[1:2])
    named = {top: split for top in children if (split := split_named(top))}
    worded = {top: split for top in children if (split := _split_in_words(top))}
    if wanted:
        if not worded:
            raise InputError(f"{root} has no folder named train, val or test. Drop --split-folders.")
        return worded
    if len(named) == len(children):
        return named
    # Without class folders, train_images and test_images are splits, but bullet_train and test_tube are not.
    alike = len({tuple(word for word in _words(top) if word not in SPLIT_NAMES) for top in worded}) == 1
    if len(worded) == len(children) and len(set(worded.values())) > 1 and (alike or any(children.values())):
        return worded
    if sum(bool(children[top]) for top in named) > 1:
        return named
    # A class named "train" is arranged like the other classes, and does not repeat their subfolders as a split would.
    others = {child for top in children if top not in named for child in children[top]}
    like_a_class = {top for top in named if not children[top] or (others and not children[top] & others)}
    if all(key(top) == "train" and top in like_a_class for top in named):
        return {}
    raise InputError(
        f"In {root}, {listing(named)} could be a split or a class, as it lies beside "
        f"{listing((storable(top) for top in children if top not in named), 3)}. "
        "Pass --split-folders or --no-split-folders."
    )


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def _split_in_words(name: str) -> str | None:
    """The split in a name such as "training_set", "seg_test" or "val2017"."""
    splits = {SPLIT_NAMES[word] for word in _words(name) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else split_named(name)


def _below_split(parts: Parts, paths: Collection[Parts]) -> Parts:
    """Unpacking `train.zip` into `train/` doubles the name. A class named `train` has others beside it."""
    doubled = parts[:2] == (parts[0],) * 2
    if doubled and all(other[:2] == parts[:2] for other in paths if other[:1] == parts[:1]):
        return parts[2:]
    return parts[1:]


def _has_splits_below_classes(paths: Collection[Parts]) -> bool:
    splits = {split_named(parts[1]) if len(parts) > 1 else None for parts in paths}
    return len(splits) > 1 and None not in splits


def _is_metashift(paths: Collection[Parts]) -> bool:
    """Every file is in a folder such as `dog/dog(snow)`."""
    return all(len(p) > 1 and (match := _CONTEXT.fullmatch(p[-1])) and match[1] == p[-2] for p in paths)
