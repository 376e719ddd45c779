"""Public datasets, recognised by the files that their publishers ship."""

import fnmatch
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from embedstore.core.records import Source
from embedstore.errors import InputError, listing
from embedstore.readers.datasets import audioset, cifar, coco, cub, skin, sounds
from embedstore.readers.options import ReadOptions

_TABLE_FOLDERS = ("meta", "metadata", "annotations")


@dataclass(frozen=True)
class Layout:
    read: Callable[[Path, ReadOptions], Source]  # takes the dataset's folder, or one of its marker files
    markers: tuple[str, ...]  # lower-case names, any of which gives it away, so that half a download is recognised too
    confirm: Callable[[Path], bool] = lambda path: True


LAYOUTS = {
    "cifar": Layout(cifar.read_cifar, ("cifar-10*-py*", "batches.meta", "data_batch_?", "meta"), cifar.is_cifar),
    "cub": Layout(cub.read_cub, ("cub_200_2011", "image_class_labels.txt", "class_attribute_labels_continuous.txt")),
    "coco": Layout(coco.read_coco, ("instances_*.json", "train201[47]", "val201[47]"), coco.is_coco),
    "ham10000": Layout(skin.read_ham10000, ("ham10000_metadata*", "ham10000_images*")),
    "siim-isic": Layout(skin.read_siim_isic, ("*.csv",), skin.is_siim_isic),
    "derm7pt": Layout(skin.read_derm7pt, ("meta.csv", "*_indexes.csv"), skin.is_derm7pt),
    "esc50": Layout(sounds.read_esc50, ("esc50.csv", "audio"), sounds.is_esc50),
    "urbansound8k": Layout(sounds.read_urbansound8k, ("urbansound8k.csv", "audio", "fold1"), sounds.is_urbansound8k),
    "audioset": Layout(audioset.read_audioset, (*audioset.SEGMENT_LISTS, "class_labels_indices.csv")),
}


def recognise(path: Path) -> str | None:
    """The layout of a folder, or the layout that a file is the table or archive of."""
    places = {path.parent: [path.name]}
    if path.is_dir():
        places = {folder: _names(folder) for folder in (path, *(path / name for name in _TABLE_FOLDERS))}
    found = [name for name, layout in LAYOUTS.items() if _is_marked(layout, places)]
    if len(found) > 1:
        raise InputError(f"{path} holds parts of several datasets: {listing(found)}. Choose one with --layout.")
    return found[0] if found else None


def _names(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a flat folder may hold a million files)
    except OSError:
        return []
    return [name for name in names if not name.endswith((".jpg", ".png", ".wav")) and name[0] != "."]


def _is_marked(layout: Layout, places: dict[Path, list[str]]) -> bool:
    for folder, names in places.items():
        spelled = {name.lower(): name for name in names}
        for marker in layout.markers:
            if any(layout.confirm(folder / spelled[name]) for name in fnmatch.filter(spelled, marker)):
                return True
    return False
