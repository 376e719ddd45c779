"""CIFAR-10 and CIFAR-100, from the official Python archives or their unpacked folders."""

import functools
import gzip
import io
import posixpath
import tarfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from embedstore import limits
from embedstore.core.records import Item, Source
from embedstore.errors import InputError, LimitError
from embedstore.io.downloads import download
from embedstore.media import read_file
from embedstore.readers.datasets.common import dataset_reader, incomplete
from embedstore.readers.names import storable
from embedstore.readers.options import ReadOptions
from embedstore.readers.pickles import load_pickle


@dataclass(frozen=True)
class Release:
    url: str
    checksum: str
    folder: str
    names_file: str
    batches: dict[str, str]  # each file's split
    label_key: str
    names_key: str


RELEASES = {
    "cifar10": Release(
        "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz",
        "md5:c58f30108f718f92721af3b95e74349a",
        "cifar-10-batches-py",
        "batches.meta",
        {**{f"data_batch_{number}": "train" for number in range(1, 6)}, "test_batch": "test"},
        "labels",
        "label_names",
    ),
    "cifar100": Release(
        "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz",
        "md5:eb9058c3a382ffc7106e4002c42a8d85",
        "cifar-100-python",
        "meta",
        {"train": "train", "test": "test"},
        "fine_labels",
        "fine_label_names",
    ),
}


@dataclass(frozen=True)
class _Batch:
    split: str
    pixels: np.ndarray  # images × 3 × 32 × 32
    labels: list[str]
    names: list[str]
    metadata: list[dict[str, str]]


def is_cifar(marker: Path) -> bool:
    """`meta` is a common name, and marks CIFAR-100 only as a file beside the file `train` or `test`."""
    return marker.name != "meta" or (marker.is_file() and any(marker.with_name(n).is_file() for n in ("train", "test")))


def fetch_cifar(name: str) -> Source:
    release = RELEASES[name]
    archive = download(release.url, release.checksum, offline_route="Fetch it another way, and ingest that file.")
    return read_cifar(archive, ReadOptions())


def read_cifar(path: Path, options: ReadOptions) -> Source:
    path = _innermost(path)
    files = _folder_files(path) if path.is_dir() else _archive_files(path)
    is_hundred = "cifar-100" in path.name or bool({"meta", "train", "test"} & files.keys())
    name = "cifar100" if is_hundred else "cifar10"
    release = RELEASES[name]

    def load(file: str) -> Any:
        if file not in files:
            raise incomplete(name.replace("cifar", "CIFAR-"), path / file)
        return load_pickle(files[file](), str(path / file))

    names = load(release.names_file)
    batches = [_batch(path / file, split, load(file), names, release) for file, split in release.batches.items()]
    return Source(name, None, _items(batches), "image", sum(len(batch.labels) for batch in batches), "cifar")


def _innermost(path: Path) -> Path:
    """The archive or the folder of batches itself, given what holds it or a file in it."""
    if not path.is_dir():
        return path if path.suffix in (".gz", ".tgz", ".tar") else path.parent
    inside = {}
    for name, release in RELEASES.items():
        for candidate in (path / posixpath.basename(release.url), path / release.folder):
            if candidate.exists():
                inside[name] = candidate
    if len(inside) > 1:
        raise InputError(f"{path} holds both CIFAR-10 and CIFAR-100. Give one, such as {inside['cifar10']}.")
    return next(iter(inside.values()), path)


def _folder_files(folder: Path) -> dict[str, Callable[[], bytes]]:
    return {file.name: functools.partial(read_file, file) for file in folder.iterdir() if file.is_file()}


def _archive_files(path: Path) -> dict[str, Callable[[], bytes]]:
    """Unpacked in memory, so that no name in the archive ever reaches the disk."""
    try:
        with path.open("rb") if path.suffix == ".tar" else gzip.open(path) as file:
            unpacked = file.read(limits.MAX_CIFAR_BYTES + 1)
        if len(unpacked) <= limits.MAX_CIFAR_BYTES:
            with tarfile.open(fileobj=io.BytesIO(unpacked), mode="r:") as archive:
                spans = {
                    posixpath.basename(m.name): slice(m.offset_data, m.offset_data + m.size)
                    for m in archive
                    if m.isfile()
                }
            return {name: memoryview(unpacked)[span].tobytes for name, span in spans.items()}
    except (OSError, EOFError, ValueError, zlib.error, tarfile.TarError) as error:
        raise InputError(f"{path} is damaged or cut short. Download it again.") from error
    raise LimitError(
        f"{path} unpacks to more than {limits.MAX_CIFAR_BYTES:,} bytes, so it is not CIFAR. Check the file."
    )


def _batch(path: Path, split: str, content: Any, names: Any, release: Release) -> _Batch:
    try:
        labels = [str(names[release.names_key][number]) for number in content[release.label_key]]
        pixels = content["data"].astype(np.uint8, casting="equiv", copy=False).reshape(len(labels), 3, 32, 32)
        files = [storable(str(name)) for _, name in zip(labels, content["filenames"], strict=True)]
        coarse = [{"superclass": str(names["coarse_label_names"][n])} for n in content.get("coarse_labels", ())]
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a batch of CIFAR's Python version. Download it again.") from error
    return _Batch(split, pixels, labels, files, coarse if len(coarse) == len(labels) else [{}] * len(labels))


def _items(batches: list[_Batch]) -> Iterator[Item]:
    """Ids are `split/class/file name`, as in copies that were saved as class folders."""
    uses: Counter[str] = Counter()
    for batch in batches:
        for pixels, label, name, metadata in zip(batch.pixels, batch.labels, batch.names, batch.metadata, strict=True):
            identifier = f"{batch.split}/{label}/{name}"
            uses[identifier] += 1
            repeat = f"#{uses[identifier]}" if uses[identifier] > 1 else ""
            png = io.BytesIO()
            Image.fromarray(pixels.transpose(1, 2, 0)).save(png, "PNG", compress_level=0)
            yield Item(identifier + repeat, None, (label,), batch.split, None, metadata, data=png.getvalue())


READER = dataset_reader("cifar", read_cifar, ("cifar-10*-py*", "batches.meta", "data_batch_?", "meta"), is_cifar, ())
