"""Caltech-UCSD Birds-200-2011, with its attributes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError
from embedstore.feedback import note, warn
from embedstore.readers.datasets.common import dataset_reader, dataset_source, required_file
from embedstore.readers.locate import FileFinder, existing_folder
from embedstore.readers.manifest import missing_file
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables import as_number
from embedstore.readers.tables.text import PADDING, detect_encoding, text_lines

T = TypeVar("T")

_TITLE = "CUB-200-2011"
_BY_IMAGE = "attributes/image_attribute_labels.txt"
_BY_CLASS = "attributes/class_attribute_labels_continuous.txt"


def read_cub(path: Path, options: ReadOptions) -> Source:
    root = _root(path)
    files = _by_id(root, "images.txt", str)
    classes = _by_id(root, "classes.txt", str)
    labels = _by_id(root, "image_class_labels.txt", classes.__getitem__, covering=files)
    splits = _by_id(root, "train_test_split.txt", {"1": "train", "0": "test"}.__getitem__, covering=files)
    boxes = _by_id(root, "bounding_boxes.txt", _corners) if (root / "bounding_boxes.txt").is_file() else {}
    attributes = _image_attributes(root, labels)
    finder = FileFinder(existing_folder(options.root) if options.root else root)

    def items() -> Iterator[Item | Failure]:
        for image, name in files.items():
            file = finder.find(f"images/{name}") or finder.find(name)
            metadata: dict[str, Any] = {"attributes": attributes[image]} if attributes else {}
            if image in boxes:
                metadata["boxes"] = [{"label": labels[image], "box": boxes[image]}]
            if file:
                yield Item(file, file, (labels[image],), splits[image], None, metadata)
            else:
                yield missing_file(f"images/{name}", f"images/{name}", f"images.txt, image {image}")

    return dataset_source(_TITLE, "cub", path, finder.root, "image", items())


def cub_class_attributes(folder: str | Path) -> dict[str, dict[str, float]]:
    """For each class, how often each attribute was seen in it, from 0 to 1.

    Args:
        folder: The folder of CUB-200-2011.

    Returns:
        The shares by class name, and then by attribute name.

    Raises:
        NotFoundError: One of CUB's files is missing.
        InputError: One is damaged.
    """
    root = _root(existing_folder(folder))
    classes, names = _by_id(root, "classes.txt", str), _attribute_names(root)
    file = required_file(_TITLE, root, _BY_CLASS)

    def shares(line: str) -> dict[str, float]:
        return {name: float(percent) / 100 for name, percent in zip(names.values(), line.split(), strict=True)}

    rows = dict(enumerate(cub_lines(file, shares), 1))  # row n is the class with id n, even in a subset
    missing = [number for number in classes if int(number) not in rows]
    if missing:
        raise InputError(f"{file} has no row for class {missing[0]}. Download it again.")
    return {name: rows[int(number)] for number, name in classes.items()}


def _root(path: Path) -> Path:
    root = path if path.is_dir() else path.parent
    while (root / "CUB_200_2011").is_dir() and not (root / "images.txt").exists():
        root = root / "CUB_200_2011"
    return root


def cub_names(file: Path) -> dict[str, str]:
    """The names of classes or attributes, by their numbers."""
    return dict(cub_lines(file, _id_and_rest))


def _attribute_names(root: Path) -> dict[str, str]:
    places = ("attributes.txt", "attributes/attributes.txt", "../attributes.txt")
    return cub_names(required_file(_TITLE, root, *places))


def _image_attributes(root: Path, labels: dict[str, str]) -> dict[str, list[str]]:
    """What was seen in each image, or else what at least half of its class shows."""
    if (root / _BY_IMAGE).is_file():
        names = _attribute_names(root)

        def sighting(line: str) -> tuple[str, str | None]:
            image, attribute, present, *_ = line.split()  # some lines of the published file have an extra field
            return image, names[attribute] if {"1": True, "0": False}[present] else None

        seen: dict[str, list[str]] = defaultdict(list)
        for image, name in cub_lines(root / _BY_IMAGE, sighting):
            seen[image].extend([name] if name else ())
        _require_all(root / _BY_IMAGE, seen, labels)
        return seen
    if (root / _BY_CLASS).is_file():
        note(f"There is no {_BY_IMAGE}, so each image gets the attributes that hold for most of its class.")
        table = cub_class_attributes(root)
        majority = {label: [name for name, share in row.items() if share >= 0.5] for label, row in table.items()}
        return {image: majority[label] for image, label in labels.items()}
    warn(f"{root / _BY_IMAGE} is missing, so the images have no attributes to learn concepts from.")
    return {}


def _by_id(root: Path, name: str, convert: Callable[[str], T], covering: dict[str, str] | None = None) -> dict[str, T]:
    """CUB's files are joined on their first field, never on their order."""

    def entry(line: str) -> tuple[str, T]:
        identifier, rest = _id_and_rest(line)
        return identifier, convert(rest)

    file = required_file(_TITLE, root, name)
    entries = dict(cub_lines(file, entry))
    _require_all(file, entries, covering or {})
    return entries


def _require_all(file: Path, entries: dict[str, Any], images: dict[str, str]) -> None:
    missing = [image for image in images if image not in entries]
    if missing:
        raise InputError(f"{file} has no line for image {missing[0]}, so it may be cut short. Download it again.")


def cub_lines(file: Path, parse: Callable[[str], T]) -> Iterator[T]:
    for number, line in enumerate(text_lines(file, detect_encoding(file)), 1):
        line = line.strip(PADDING)
        if line:
            try:
                yield parse(line)
            except (ValueError, KeyError) as error:
                raise InputError(f"Line {number} of {file} does not fit CUB's format. Download it again.") from error


def _id_and_rest(line: str) -> tuple[str, str]:
    identifier, rest = line.split(maxsplit=1)
    return str(int(identifier)), rest


def _corners(text: str) -> list[float]:
    x, y, width, height = map(as_number, text.split())
    return [x, y, x + width, y + height]


_MARKERS = ("cub_200_2011", "image_class_labels.txt", "class_attribute_labels_continuous.txt")
READER = dataset_reader("cub", read_cub, _MARKERS)
