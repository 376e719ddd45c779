"""The datasets of sound: ESC-50 and UrbanSound8K along their official folds, and AudioSet's segment lists."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError, NotFoundError, quoted
from embedstore.feedback import note, warn
from embedstore.readers.datasets.common import (
    dataset_reader,
    dataset_root,
    dataset_source,
    files_by_stem,
    incomplete,
    main_table,
    media_root,
    other_cells,
    required_file,
)
from embedstore.readers.manifest import missing_file
from embedstore.readers.names import key
from embedstore.readers.options import ReadOptions
from embedstore.readers.rows import fold_number, require_folds
from embedstore.readers.tables import Table
from embedstore.readers.tables.text import PADDING, detect_encoding, text_lines
from embedstore.spelling import option

SEGMENT_LISTS = {
    "balanced_train_segments.csv": "train",
    "unbalanced_train_segments.csv": "train",
    "eval_segments.csv": "test",
}
_COLUMNS = ("YTID", "start_seconds", "end_seconds", "positive_labels")
_VIDEO_ID_LENGTH, _MOST_TITLE_LINES = 11, 30
_SEPARATORS = re.compile(r'[,;"\s]+')
_SEGMENT = re.compile(r"(?P<video>\S+) (?P<start>\d{1,9}(\.\d*)?) (?P<end>\d{1,9}(\.\d*)?) (?P<labels>/.+)")
_LABEL_CODE = re.compile(r"/[gmt]/\w")


def is_esc50(marker: Path) -> bool:
    return marker.suffix.lower() == ".csv" or _holds(marker, r"[1-5]-\d+-[A-Z]-\d+\.wav")


def is_urbansound8k(marker: Path) -> bool:
    """Without its table, the folds would pass for class folders."""
    first_fold = marker if marker.name == "fold1" else marker / "fold1"
    return marker.suffix.lower() == ".csv" or _holds(first_fold, r"\d+-\d-\d+-\d+\.wav")


def _holds(folder: Path, pattern: str) -> bool:
    clip = next(folder.glob("[!.]*.wav"), None)
    return bool(clip and re.fullmatch(pattern, clip.name))


def read_esc50(path: Path, options: ReadOptions) -> Source:
    table = main_table("ESC-50", path, ("filename", "fold", "category", "src_file"), "meta/esc50.csv", "esc50.csv")
    root = media_root(path, options)
    items = _clips(table, root, "filename", "category", "src_file", options.test_fold or (5,))
    return dataset_source("ESC-50", "esc50", path, root, "audio", items)


def read_urbansound8k(path: Path, options: ReadOptions) -> Source:
    places = ("metadata/UrbanSound8K.csv", "UrbanSound8K.csv")
    table = main_table("UrbanSound8K", path, ("slice_file_name", "fold", "fsID"), *places)
    root = media_root(path, options)
    label = table.require("class", "class_name")
    items = _clips(table, root, "slice_file_name", label, "fsID", options.test_fold or (9, 10))
    return dataset_source("UrbanSound8K", "urbansound8k", path, root, "audio", items)


def _clips(
    table: Table, root: Path, name: str, label: str, recording: str, test_folds: Sequence[int]
) -> Iterator[Item | Failure]:
    """Slices of one recording form a group, so that validation folds never part them."""
    files, folds = files_by_stem(root, "audio"), set()
    for line, cells in table:
        if not (cells[label] and cells["fold"]):
            raise InputError(f"{table.where(line)} lacks its class or fold, so it may be cut short. Download it again.")
        fold, file = fold_number(table, line, cells["fold"]), files.get(cells[name].rsplit(".", 1)[0])
        folds.add(fold)
        if file:
            split = "test" if fold in test_folds else "train"
            yield Item(file, file, (cells[label],), split, cells[recording], other_cells(cells, name, label, recording))
        else:
            yield missing_file(cells[name], cells[name], table.where(line))
    if folds.isdisjoint(test_folds):
        require_folds(table, test_folds, folds)


_OPTIONS = ("root", "test_fold")
ESC50 = dataset_reader("esc50", read_esc50, ("esc50.csv", "audio"), is_esc50, _OPTIONS)
URBANSOUND8K = dataset_reader(
    "urbansound8k", read_urbansound8k, ("urbansound8k.csv", "audio", "fold1"), is_urbansound8k, _OPTIONS
)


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
        for number, segment in _segments(file, clips):
            listed += 1
            if segment["video"] in clips:
                items.append(_item(file, number, segment, clips[segment["video"]], names))
    if not items:
        raise NotFoundError(
            f"None of the {listed:,} segments in {lists[0]} has a clip under {root}. AudioSet ships no audio: cut the "
            f"clips from the videos, name each after its YTID, and give their folder with {option('root')}."
        )
    if len(items) < listed:  # videos are deleted all the time, so nobody has them all
        note(f"{len(items):,} of AudioSet's {listed:,} listed segments have a clip. The others are left out.")
    unlisted = sorted(set(clips.values()) - {item.id for item in items})
    if unlisted and path.is_dir():  # a spreadsheet turns an id that starts with "-" into #NAME?
        warn(f"Clips that no segment list names are left out: {len(unlisted):,}, such as {quoted(unlisted[0])}.")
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


def _segments(file: Path, clips: dict[str, str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Spreadsheets split the quoted labels at their commas, so any run of separators and quotes divides the fields."""
    for number, line in _in_published_order(file):
        fields = _SEPARATORS.sub(" ", line).strip(PADDING)
        segment = _SEGMENT.fullmatch(fields)
        if segment:
            yield number, segment
        elif _LABEL_CODE.search(fields) or fields.partition(" ")[0] in clips:  # and so neither a title nor the header
            raise InputError(f"Line {number} of {file} is not a segment of AudioSet. Download it again.")


def _in_published_order(file: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines. Where the header shows further columns or another order, only the four of a segment."""
    encoding, wanted = detect_encoding(file), [key(column) for column in _COLUMNS]
    for line in islice(text_lines(file, encoding), _MOST_TITLE_LINES):
        names = [key(name) for name in _SEPARATORS.split(line) if key(name)]
        if set(names) >= set(wanted) and names != wanted:
            for number, cells in main_table("AudioSet", file, _COLUMNS):
                if cells["positive_labels"].count('"') % 2:
                    raise InputError(f"Line {number} of {file} has its labels in several columns. Download it again.")
                yield number, " ".join(cells[column] for column in _COLUMNS)
            return
    yield from enumerate(text_lines(file, encoding), 1)


def _item(file: Path, number: int, segment: re.Match[str], clip: str, names: dict[str, str]) -> Item:
    codes = segment["labels"].split()
    unknown = [code for code in codes if code not in names]
    if unknown:
        raise InputError(
            f"Line {number} of {file} has the label {quoted(unknown[0])}, which class_labels_indices.csv lacks. "
            "Download both again."
        )
    metadata = {"start_seconds": float(segment["start"]), "end_seconds": float(segment["end"])}
    return Item(clip, clip, tuple(names[code] for code in codes), SEGMENT_LISTS[file.name], segment["video"], metadata)


AUDIOSET = dataset_reader("audioset", read_audioset, (*SEGMENT_LISTS, "class_labels_indices.csv"))
