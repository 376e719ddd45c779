"""COCO's instance annotations, as one label for each kind of object in an image."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError, quoted
from embedstore.feedback import note, warn
from embedstore.readers.codes import code
from embedstore.readers.datasets.common import dataset_reader, dataset_root, dataset_source, incomplete, media_root
from embedstore.readers.locate import FileFinder
from embedstore.readers.manifest import missing_file
from embedstore.readers.names import split_named, tidy_name
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import as_number, as_text
from embedstore.readers.tables.text import load_json

PAPER_CATEGORIES = frozenset(map(str, (3, 6, 31, 35, 36, 37, 40, 41, 43, 46, 47, 50, 53, 64, 75, 76, 78, 80, 85, 89)))


def is_coco(marker: Path) -> bool:
    """A folder such as `val2017` is COCO's only if it holds files itself. Other datasets keep class folders in one."""
    return marker.is_file() or any(entry.is_file() for entry in islice(marker.glob("[!.]*"), 5))


def read_coco(path: Path, options: ReadOptions) -> Source:
    finder = FileFinder(media_root(path, options))
    parts = _parts(path, finder.root)
    splits = _splits(list(parts))
    items = (
        item
        for name, (file, folder) in parts.items()
        for item in _items(file, folder, splits[name], finder, options.as_in_paper)
    )
    return dataset_source("COCO", "coco", path, finder.root, "image", items)


def _parts(path: Path, root: Path) -> dict[str, tuple[Path, str]]:
    """The annotations and the image folder of each part, such as "val2017", whose images are there."""
    files = (
        sorted([*path.glob("annotations/instances_*.json"), *path.glob("instances_*.json")])
        if path.is_dir()
        else [path]
    )
    annotated = {file.stem.removeprefix("instances_"): file for file in files}
    if path.is_dir():
        for folder in sorted([*root.glob("train201[47]"), *root.glob("val201[47]")]):
            if folder.name not in annotated:
                raise incomplete("COCO", dataset_root(path) / "annotations" / f"instances_{folder.name}.json")
    if not annotated:
        raise incomplete("COCO", path / "annotations" / "instances_*.json")

    parts = {}
    for name, file in annotated.items():
        places = (name, f"images/{name}", *(("images",) if len(annotated) == 1 else ()))
        place = next((place for place in places if (root / place).is_dir()), None)
        if place:
            parts[name] = file, place
    if not parts:
        raise incomplete("COCO", f"the image folder {root / next(iter(annotated))}")
    for name in sorted(annotated.keys() - parts.keys()):
        warn(f"{annotated[name].name} is left out, because the image folder {root / name} is missing.")
    if len({re.sub(r"\D", "", name) for name in parts}) > 1:
        raise InputError(
            f"{path} holds COCO of several years, which share images across their splits. "
            "Link one year's folders and annotations into a folder of their own, and ingest that."
        )
    return parts


def _splits(names: list[str]) -> dict[str, str | None]:
    """COCO publishes no labels for its test images, so `val` takes their place."""
    splits = {name: split_named(re.sub(r"\d", "", name)) for name in names}
    if "train" not in splits.values():
        note("There are no training images, so COCO's own split is not used.")
        return dict.fromkeys(names)
    if "test" in splits.values():
        return splits
    return {name: "test" if split == "val" else split for name, split in splits.items()}


def _items(
    file: Path, folder: str, split: str | None, finder: FileFinder, as_in_paper: bool
) -> Iterator[Item | Failure]:
    for name, objects in _objects_by_image(file):
        wanted = [box for category, box in objects if not as_in_paper or category in PAPER_CATEGORIES]
        if as_in_paper and not wanted:
            continue
        found = finder.find(f"{folder}/{name}")
        if found:
            labels = tuple(sorted({box["label"] for box in wanted}))
            yield Item(found, found, labels, split, None, {"boxes": [box for _, box in objects]})
        else:
            yield missing_file(f"{folder}/{name}", f"{folder}/{name}", file.name)


def _objects_by_image(file: Path) -> list[tuple[str, list[tuple[str, dict[str, Any]]]]]:
    """Each image's file name, with the category id and the box of each object in it."""
    document = load_json(file, object_hook=_without_outline)
    try:
        names = {code(category["id"]): tidy_name(as_text(category["name"])) for category in document["categories"]}
        objects = defaultdict(list)
        for annotation in document["annotations"]:
            x, y, width, height = map(as_number, annotation["bbox"])
            box = [round(corner, 2) for corner in (x, y, x + width, y + height)]
            category = code(annotation["category_id"])
            objects[code(_required(annotation["image_id"]))].append((category, {"label": names[category], "box": box}))
        return [
            (str(image["file_name"]).strip(), objects[code(_required(image["id"]))]) for image in document["images"]
        ]
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} does not hold COCO's instances ({quoted(error)}). Download it again.") from error


def _required(identifier: Any) -> Any:
    if as_text(identifier) == "":
        raise ValueError("an image's id is empty")
    return identifier


def _without_outline(record: dict[str, Any]) -> dict[str, Any]:
    """Outlines are most of the file, and dropping them while parsing saves gigabytes on the training set."""
    record.pop("segmentation", None)
    return record


_MARKERS = ("instances_*.json", "train201[47]", "val201[47]")
READER = dataset_reader("coco", read_coco, _MARKERS, is_coco, ("root", "as_in_paper"))
