"""Work out what a source is, and hand it to its reader."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedstore.core.records import Failure, Item, Source
from embedstore.errors import InputError, NotFoundError, listing, near_names, not_found, quoted
from embedstore.feedback import warn
from embedstore.readers import embedded, folders, imagefolder, manifest, vectors
from embedstore.readers.card import chooses_files
from embedstore.readers.datasets import cifar, coco, cub, skin, sounds
from embedstore.readers.locate import absolute
from embedstore.readers.names import key, storable
from embedstore.readers.objects.reading import Objects, read_parts
from embedstore.readers.options import DEFAULT_OPTIONS, ReadOptions
from embedstore.readers.reader import Reader, Request
from embedstore.spelling import option

_PUBLIC_DATASETS = (
    cifar.READER,
    cub.READER,
    coco.READER,
    skin.HAM10000,
    skin.SIIM_ISIC,
    skin.DERM7PT,
    sounds.ESC50,
    sounds.URBANSOUND8K,
    sounds.AUDIOSET,
)
READERS = (  # the first that recognises a source reads it
    folders.ONE_FILE,
    vectors.READER,
    *_PUBLIC_DATASETS,
    embedded.READER,
    manifest.READER,
    imagefolder.READER,
    folders.READER,
    folders.METASHIFT,
)
LAYOUTS = tuple(reader.layout for reader in READERS if reader.by_name)


def read_source(source: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> Source:
    """Find the items of a source, without opening their files.

    Args:
        source: A folder, a manifest, a file of ready vectors, a public dataset's folder or one media file. The names
            "cifar10" and "cifar100" download those datasets.
        options: What settles a source that could be read in more than one way.

    Returns:
        The source's name, root and items. A row whose file is missing is a `Failure` among the items.

    Raises:
        NotFoundError: The source, or a table that it needs, does not exist.
        InputError: The source is damaged or ambiguous. The message names the option that settles it.
    """
    if options.layout is not None and options.layout not in LAYOUTS:
        raise not_found("layout", options.layout, LAYOUTS)
    path = absolute(source)
    if source != "" and os.path.exists(path):  # noqa: PTH110 - pathlib raises for a name that is too long
        found = _read(Request(path, options))
    elif isinstance(source, str) and source.lower().replace("-", "") in cifar.RELEASES:
        found = cifar.fetch_cifar(key(source))
    else:
        raise _no_source(str(source), path)
    _warn_of_idle_options(found.layout, options)
    if options.split:
        items = (replace(one, split=options.split) if isinstance(one, Item) else one for one in found.items)
        found = replace(found, items=items)
    return replace(found, name=storable(found.name) or "data")


def _read(request: Request) -> Source:
    path, options = request.path, request.options
    table = manifest.manifest_in(path) if options.layout in (None, "manifest") else None
    if table:
        return _read(Request(table, replace(options, layout="manifest")))
    reader = next(reader for reader in READERS if _is_chosen(reader, request))
    if options.layout is None and reader in _PUBLIC_DATASETS:
        layouts = _datasets_in(request)
        if len(layouts) > 1:
            raise InputError(
                f"{path} holds parts of several datasets: {listing(layouts)}. Choose one with {option('layout')}."
            )
    if options.layout is None and reader in (embedded.READER, imagefolder.READER, folders.READER):
        inner = path.is_dir() and request.listing.lone_folder()  # as unpacking an archive leaves
        if inner and (manifest.manifest_in(inner) or chooses_files(inner) or _datasets_in(Request(inner, options))):
            return replace(_read(Request(inner, options)), name=path.name)
    return reader.read(request)


def _is_chosen(reader: Reader, request: Request) -> bool:
    layout = request.options.layout
    return reader.layout == layout if layout and reader.by_name else reader.recognises(request)


def _datasets_in(request: Request) -> list[str]:
    return [reader.layout for reader in _PUBLIC_DATASETS if reader.recognises(request)]


def _no_source(typed: str, path: Path) -> NotFoundError:
    if "://" in typed:
        return NotFoundError(f"{quoted(typed)} is an address. Download the data, and give its folder or file.")
    try:
        near = near_names(path.name, sorted(entry.name for entry in path.parent.iterdir()))
    except (OSError, ValueError):
        near = []
    advice = f"Did you mean {path.with_name(near[0])}?" if near and typed else "Check the path."
    return NotFoundError(f"There is no file or folder {quoted(typed)}. {advice}")


def _warn_of_idle_options(layout: str, options: ReadOptions) -> None:
    (reader,) = (reader for reader in READERS if reader.layout == layout)
    for name in options.given():
        if name not in ("layout", "modality", "split", *reader.options):
            warn(f"{option(name)} has no effect on this source, whose layout is {layout!r}.")


def read_objects(
    data: Any,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    classes: Sequence[str] | None = None,
    sample_rate: int | None = None,
) -> Objects:
    """Find the items of data that is held in memory. The objects are never changed.

    Args:
        data: A torch Dataset or DataLoader, a Hugging Face dataset, a pandas or Polars DataFrame, an Arrow table, a
            tuple of inputs and labels, a list of such pairs, or a path. Or a dict of these by split.
        options: As for `read_source`. A column may also be a key of a Dataset's samples.
        classes: The names of a model's outputs, which numbered labels then stand for.
        sample_rate: The rate of arrays that are sound.

    Raises:
        InputError: The object is none of these, is empty, or is ambiguous.
    """
    return read_parts(data, options, classes, sample_rate, read_source)


def as_source(source: Any, options: Mapping[str, Any], classes: Sequence[str] | None = None) -> Source:
    if isinstance(source, str | os.PathLike):
        return read_source(os.fspath(source), ReadOptions(**options))
    if not isinstance(source, Source):
        reading = ReadOptions(**{name: value for name, value in options.items() if name != "sample_rate"})
        return read_objects(source, reading, classes=classes, sample_rate=options.get("sample_rate")).source()
    if ReadOptions(**options) != DEFAULT_OPTIONS:
        raise InputError(f"A Source has been read already, so {listing(options)} cannot apply. Give its path instead.")
    return source


def absolute_items(source: Source) -> Iterator[Item | Failure]:
    root = os.path.abspath(source.root or ".")  # noqa: PTH100 - keeps links
    for one in source.items:
        if isinstance(one, Item) and one.source is not None and not os.path.isabs(one.source):  # noqa: PTH117
            path = f"{root}{os.sep}{one.source}"
            # Spelled out, because `dataclasses.replace` costs more than the file's `stat`.
            one = Item(
                one.id, path, one.labels, one.split, one.group, one.metadata, one.content_hash, one.data, one.vector
            )
        yield one
