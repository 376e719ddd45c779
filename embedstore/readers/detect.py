"""Work out what a source is, and hand it to its reader."""

from dataclasses import replace
from pathlib import Path

from embedstore.core.records import Item, Source
from embedstore.errors import InputError, NotFoundError, listing, near_names, not_found
from embedstore.feedback import note, warn
from embedstore.media import modality_of, sniff
from embedstore.readers import datasets
from embedstore.readers.archives import open_zip
from embedstore.readers.arrays import NPY_SIGNATURE
from embedstore.readers.datasets import cifar
from embedstore.readers.embedded import media_columns, read_embedded, with_class_names
from embedstore.readers.folders import file_item, read_folders
from embedstore.readers.locate import absolute
from embedstore.readers.manifest import read_manifest
from embedstore.readers.names import key, storable
from embedstore.readers.options import DEFAULT_OPTIONS, ReadOptions
from embedstore.readers.tables.formats import PARQUET_SIGNATURE, ZIP_SIGNATURE
from embedstore.readers.tables.text import first_bytes
from embedstore.readers.vector_files import open_npy, open_npz, open_parquet_vectors, vector_columns
from embedstore.readers.vectors import MANIFEST_SUFFIXES, read_vectors
from embedstore.readers.walk import walk
from embedstore.spelling import option

LAYOUTS = ("folders", "metashift", "manifest", *datasets.LAYOUTS)

_README_PICTURES = 10  # a folder of Parquet shards may hold up to this many images that are not its data
_COLUMN_OPTIONS = (
    *("path_column", "id_column", "label_column", "split_column", "group_column", "label_separator"),
    *("unlabelled", "test_fold", "label_names", "split_names", "uncertain"),
)
_MANIFEST_OPTIONS = (*_COLUMN_OPTIONS, "root", "delimiter", "encoding", "sheet", "header_line")
_OPTIONS_IN_USE = {  # by layout, besides `layout`, `modality` and `split`
    "folders": ("unlabelled", "split_folders", "label_names"),
    "metashift": ("unlabelled", "split_folders", "label_names"),
    "manifest": _MANIFEST_OPTIONS,
    "vectors": (*_MANIFEST_OPTIONS, "manifest", "vector_column"),
    "parquet": _COLUMN_OPTIONS,
    "cub": ("root",),
    "coco": ("root", "as_in_paper"),
    "ham10000": ("root", "as_in_paper"),
    "siim-isic": ("root", "as_in_paper", "subset_seed"),
    "derm7pt": ("root",),
    "esc50": ("root", "test_fold"),
    "urbansound8k": ("root", "test_fold"),
    "audioset": ("root",),
}


def read_source(source: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Read a folder, a manifest, ready vectors, a known dataset or one media file, or fetch CIFAR by name."""
    if options.layout is not None and options.layout not in LAYOUTS:
        raise not_found("layout", options.layout, LAYOUTS)
    path = absolute(source)
    if source != "" and path.exists():
        found = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    elif isinstance(source, str) and source.lower().replace("-", "") in cifar.RELEASES:
        found = cifar.fetch_cifar(key(source))
    else:
        raise _no_source(str(source), path)
    _warn_of_idle_options(found.layout, options)
    if options.split:
        items = (replace(one, split=options.split) if isinstance(one, Item) else one for one in found.items)
        found = replace(found, items=items)
    return replace(found, name=storable(found.name) or "data")


def _read_folder(folder: Path, options: ReadOptions) -> Source:
    layout = options.layout
    if layout in (None, "manifest") and (manifest := _manifest_in(folder)):
        return _read_file(manifest, replace(options, layout="manifest"))
    if layout == "manifest":
        raise NotFoundError(f"{folder} has no manifest.csv. Give the path of the table itself.")
    layout = layout or datasets.recognise(folder)
    if layout in datasets.LAYOUTS:
        return datasets.LAYOUTS[layout].read(folder, options)

    found = walk(folder)
    if layout is None:
        shards = [folder / name for name in found.others if name.endswith(".parquet")]
        if shards and found.counts().total() <= _README_PICTURES and media_columns(shards[0]):
            return read_embedded(folder, shards, options)
        if (inner := found.lone_folder()) and (_manifest_in(inner) or datasets.recognise(inner)):
            return replace(_read_folder(inner, options), name=folder.name)
        tables = [name for name in found.others if "/" not in name and name.lower().endswith(MANIFEST_SUFFIXES)]
        if tables and found.media:
            note(f"Labels come from the folders. To take them from {listing(tables, 3)}, ingest that table instead.")
    return read_folders(found, options)


def _manifest_in(folder: Path) -> Path | None:
    stems, suffixes = ("manifest", "Manifest", "MANIFEST"), (*MANIFEST_SUFFIXES, *map(str.upper, MANIFEST_SUFFIXES))
    names = [stem + suffix for suffix in suffixes for stem in stems]
    found = {name.lower(): folder / name for name in reversed(names) if (folder / name).is_file()}
    if len(found) > 1:
        raise InputError(f"{folder} has several manifests: {listing(sorted(found))}. Give the path of one.")
    return next(iter(found.values()), None)


def _read_file(path: Path, options: ReadOptions) -> Source:
    head = first_bytes(path)
    if modality := sniff(head) or modality_of(path.name):
        return Source(path.stem, path.parent, [file_item(path.parent, path.name)], modality, 1, "file")
    if head.startswith(NPY_SIGNATURE):
        return read_vectors(open_npy(path), options)
    if head.startswith(ZIP_SIGNATURE):
        with open_zip(path) as archive:
            names = archive.namelist()
        if names and all(name.endswith(".npy") for name in names):
            return read_vectors(open_npz(path, options.vector_column), options)
        if "[Content_Types].xml" not in names:
            raise InputError(
                f"{path} is an archive, but neither .npz nor .xlsx. Unpack it, or save it as one of these."
            )
    if head.startswith(PARQUET_SIGNATURE):
        if options.vector_column is None and media_columns(path):
            return read_embedded(path, [path], options)
        if options.vector_column or (options.layout is None and vector_columns(path)):
            return read_vectors(with_class_names(open_parquet_vectors(path, options.vector_column)), options)
    layout = options.layout or datasets.recognise(path) or "manifest"
    if layout in datasets.LAYOUTS:
        return datasets.LAYOUTS[layout].read(path, options)
    if layout != "manifest":
        raise InputError(f"The layout {layout!r} reads a folder, and {path} is a file. Give the folder.")
    return read_manifest(path, options)


def _no_source(typed: str, path: Path) -> NotFoundError:
    if "://" in typed:
        return NotFoundError(f"{typed} is an address. Download the data, and give its folder or file.")
    try:
        near = near_names(path.name, sorted(entry.name for entry in path.parent.iterdir()))
    except (OSError, ValueError):
        near = []
    advice = f"Did you mean {path.with_name(near[0])}?" if near and typed else "Check the path."
    return NotFoundError(f"There is no file or folder {typed!r}. {advice}")


def _warn_of_idle_options(layout: str, options: ReadOptions) -> None:
    in_use = ("layout", "modality", "split", *_OPTIONS_IN_USE.get(layout, ()))
    for name in options.given():
        if name not in in_use:
            warn(f"{option(name)} has no effect on this source, whose layout is {layout!r}.")
