"""Tell folders that are splits from folders that are classes."""

import re
from collections.abc import Collection
from itertools import chain
from pathlib import Path

from embedstore.errors import InputError, listing
from embedstore.feedback import note
from embedstore.readers.names import SPLIT_NAMES, key, split_named, storable
from embedstore.spelling import advice, option

Parts = tuple[str, ...]
SKIP = "skip"  # in place of a split's name, it leaves that split out


def split_folders(root: Path, paths: Collection[Parts], wanted: bool | None) -> dict[str, str]:
    """The top folders that are splits, each with its split."""
    if wanted is False:
        return {}
    children: dict[str, set[str]] = {}
    for parts in filter(None, paths):
        children.setdefault(parts[0], set()).update(parts[1:2])
    named = {top: split for top in children if (split := split_named(top))}
    worded = {top: split for top in children if (split := split_in_words(top))}
    if wanted:
        if not worded:
            raise InputError(f"{root} has no folder named train, val or test. Leave out {option('split_folders')}.")
        return worded
    if len(named) == len(children):
        return named
    # Without class folders, train_images and test_images are splits, but bullet_train and test_tube are not.
    alike = len({tuple(word for word in words(top) if word not in SPLIT_NAMES) for top in worded}) == 1
    if len(worded) == len(children) and len(set(worded.values())) > 1 and (alike or any(children.values())):
        return worded
    if sum(bool(children[top]) for top in named) > 1:
        return named
    # A class named "train" is arranged like the other classes, and does not repeat their subfolders as a split would.
    others = {child for top in children if top not in named for child in children[top]}
    like_a_class = {top for top in named if not children[top] or (others and not children[top] & others)}
    if all(key(top) == "train" and top in like_a_class for top in named):
        return {}
    not_split = advice(cli="--no-split-folders", python=option("split_folders", False), browser="switch it off")
    raise InputError(
        f"In {root}, {listing(named)} could be a split or a class, as it lies beside "
        f"{listing((storable(top) for top in children if top not in named), 3)}. "
        f"Pass {option('split_folders', True)} or {not_split}."
    )


def words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def split_in_words(name: str) -> str | None:
    """The split in a name such as "training_set", "seg_test" or "val2017"."""
    splits = {SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else split_named(name)


def below_split(parts: Parts, paths: Collection[Parts]) -> Parts:
    """Unpacking `train.zip` into `train/` doubles the name. A class named `train` has others beside it."""
    doubled = parts[:2] == (parts[0],) * 2
    if doubled and all(other[:2] == parts[:2] for other in paths if other[:1] == parts[:1]):
        return parts[2:]
    return parts[1:]


def has_splits_below_classes(paths: Collection[Parts]) -> bool:
    splits = {split_named(parts[1]) if len(parts) > 1 else None for parts in paths}
    return len(splits) > 1 and None not in splits


def splits_in_file_names(files: dict[str, list[str]]) -> dict[str, str | None]:
    """The split of each name, if all are like `train_1.jpg` and `test_1.jpg`, which Hugging Face reads as splits."""
    splits = {}
    for name in chain.from_iterable(files.values()):
        splits[name] = split_in_words(name)
        if splits[name] is None:
            return {}
    if not all(len({splits[name] for name in names}) > 1 for names in files.values()):
        return {}  # as in bullet_train/train_1.jpg
    note("Taking each item's split from its file name.")
    return splits
