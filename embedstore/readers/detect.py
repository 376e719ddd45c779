"""Work out what a source is, and hand it to its reader."""

from pathlib import Path

from embedstore.errors import InputError, NotFoundError, listing
from embedstore.media import modality_of, sniff
from embedstore.readers.arrays import NPY_SIGNATURE, npz_arrays
from embedstore.readers.folders import read_folders
from embedstore.readers.locate import absolute
from embedstore.readers.manifest import read_manifest
from embedstore.readers.options import ReadOptions
from embedstore.readers.tables.formats import PARQUET_SIGNATURE, ZIP_SIGNATURE
from embedstore.readers.tables.text import first_bytes
from embedstore.readers.vector_files import open_npy, open_npz, open_parquet_vectors
from embedstore.readers.vectors import MANIFEST_SUFFIXES, read_vectors
from embedstore.readers.walk import walk
from embedstore.records import Item, Source


def read_source(source: str | Path, options: ReadOptions = ReadOptions()) -> Source:
    path = absolute(source)
    if path.is_dir():
        for suffix in MANIFEST_SUFFIXES:
            if (path / f"manifest{suffix}").is_file():
                return read_manifest(path / f"manifest{suffix}", options)
        return read_folders(walk(path), options)
    head = first_bytes(path)
    if modality := sniff(head) or modality_of(path.name):
        return Source(path.stem, path.parent, [Item(path.name, path.name)], modality, 1, "file")
    if head.startswith(NPY_SIGNATURE):
        return read_vectors(open_npy(path), options)
    if head.startswith(ZIP_SIGNATURE) and npz_arrays(path):
        return read_vectors(open_npz(path, options.vector_column), options)
    if head.startswith(PARQUET_SIGNATURE):
        return read_vectors(open_parquet_vectors(path, options.vector_column), options)
    return read_manifest(path, options)
