"""AudioSet's segment lists, joined to whichever clips the user has cut from the videos."""

import csv
from collections.abc import Iterator
from pathlib import Path

from embedstore.core.records import Item, Source
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import note
from embedstore.readers.datasets.common import (
    dataset_reader,
    dataset_root,
    dataset_source,
    files_by_stem,
    incomplete,
    main_table,
    media_root,
    required_file,
)
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import as_number
from embedstore.readers.tables.text import detect_encoding, text_lines
from embedstore.spelling import option

SEGMENT_LISTS = {
    "balanced_train_segments.csv": "train",
    "unbalanced_train_segments.csv": "train",
    "eval_segments.csv": "test",
}
_VIDEO_ID_LENGTH = 11


def read_audioset(path: Path, options: ReadOptions) -> Source:
    home, root = dataset_root(path), media_root(path, options)
    places = [folder / name for name in SEGMENT_LISTS for folder in (home, home / "metadata", home / "meta")]
    lists = [path] if path.name in SEGMENT_LISTS else [place for place in places if place.is_file()]
    if not lists:
        raise incomplete("AudioSet", home / "balanced_train_segments.csv")
    names_file = required_file("AudioSet", lists[0].parent, "class_labels_indices.csv", "../class_labels_indices.csv")
    table = main_table("AudioSet", names_file, ("mid", "display_name"))
    names = {cells["mid"]: cells["display_name"] for _, cells in table}
    clips = _clips_by_video(root)

    items, listed = [], 0
    for file in lists:
        for number, line in _segment_lines(file):
            listed += 1
            if clip := clips.get(line.partition(",")[0]):
                items.append(_item(file, number, line, clip, names))
    if not items:
        raise NotFoundError(
            f"None of the {listed:,} segments in {lists[0]} has a clip under {root}. AudioSet ships no audio: cut the "
            f"clips from the videos, name each after its YTID, and give their folder with {option('root')}."
        )
    if len(items) < listed:  # videos are deleted all the time, so nobody has them all
        note(f"{len(items):,} of AudioSet's {listed:,} listed segments have a clip. The others are left out.")
    return dataset_source("AudioSet", "audioset", path, root, "audio", items)


def _clips_by_video(root: Path) -> dict[str, str]:
    """Download scripts name a clip after its video, some with a "Y" before it and some with its times after it."""
    files = files_by_stem(root, "audio")
    clips = {}
    for start in (1, 0):
        for stem, file in files.items():
            prefix, video, times = stem[:start], stem[start:][:_VIDEO_ID_LENGTH], stem[start + _VIDEO_ID_LENGTH :]
            if prefix in ("", "Y") and not times[:1].isalnum():
                clips[video] = file
    return clips


def _segment_lines(file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text_lines(file, detect_encoding(file)), 1):
        if line.strip() and not line.startswith(("#", "YTID")):
            yield number, line


def _item(file: Path, number: int, line: str, clip: str, names: dict[str, str]) -> Item:
    try:
        video, start, end, codes = next(csv.reader([line], skipinitialspace=True, strict=True))
        labels = tuple(names[code] for code in codes.split(","))
        metadata = {"start_seconds": as_number(start), "end_seconds": as_number(end)}
    except KeyError as error:
        raise InputError(
            f"Line {number} of {file} has the label {error}, which class_labels_indices.csv lacks. Download both again."
        ) from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"Line {number} of {file} is not a segment of AudioSet. Download it again.") from error
    return Item(clip, clip, labels, SEGMENT_LISTS[file.name], video, metadata)


READER = dataset_reader("audioset", read_audioset, (*SEGMENT_LISTS, "class_labels_indices.csv"))
