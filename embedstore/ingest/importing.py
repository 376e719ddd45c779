"""Takes in vectors that were computed elsewhere."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from embedstore import backbones
from embedstore.core.records import Failure, Item, Source
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, SpaceMismatchError, counted, only_choice
from embedstore.feedback import Advance, note, warn
from embedstore.ingest.intake import Intake
from embedstore.ingest.pipeline import Needs, batched, in_threads, once, thumbnail_worker
from embedstore.io.privacy import with_folders
from embedstore.media import content_hash
from embedstore.resolve.choices import labelled
from embedstore.spelling import option
from embedstore.storage.catalog import Contents, SpaceRecord
from embedstore.storage.content import KeySet
from embedstore.storage.tables import Tables


def declared_space(
    contents: Contents, source: Source, dataset: str, origin: Space | BackboneSpec | None, dim: int
) -> Space:
    """The space that ready vectors are said to lie in. Equal width alone never puts them in an existing one."""
    if source.space:
        known = [record.space for record in contents.spaces.values()]
        source = replace(source, space=with_folders(source.space, known, origin))
    if isinstance(origin, Space):
        space = origin
    elif origin is not None:
        stored = labelled(record for record in contents.spaces.values() if record.space.spec == origin)
        widths = [record.space.dim for record in stored.values()]
        if widths.count(dim) > 1 and source.space is None:
            only_choice("backbone", stored, "")
        expected = dim if dim in widths else backbones.declared_dim(origin) or next(iter(widths), dim)
        space = Space(origin, expected, source.modality or backbones.guess_modality(origin))
    elif source.space is not None:
        space = source.space
    elif dataset in contents.datasets:
        held = labelled(contents.spaces[table] for table in contents.datasets[dataset].spaces)
        space = held[only_choice("backbone", held, f"Name one with {option('backbone')}.")].space
        note(f"No backbone was named, so the vectors are taken to be {space.name}, as {dataset!r} is.")
    else:
        space = Space(BackboneSpec(f"vectors:{dataset}"), dim, source.modality or "image")
        note("No backbone was named for these vectors, so text and new files cannot be compared with them.")
    if source.space and source.space.spec.scheme != "vectors":
        agree = origin.matches(source.space) if isinstance(origin, Space) else source.space.spec == space.spec
        if not agree:
            raise SpaceMismatchError(
                f"The file says that it holds {source.space.name} ({source.space.fingerprint}), not {space.name}. "
                f"Leave out {option('backbone')}."
            )
        space = source.space  # with its weights, which a spec alone does not tell
    if space.dim != dim:
        raise SpaceMismatchError(
            f"The vectors are {dim} wide, but {space.name} gives {space.dim}. "
            f"Name the right one with {option('backbone')}."
        )
    return space


def register_declared(tables: Tables, dataset: str, space: Space, first: list[Item]) -> SpaceRecord:
    """Vectors that came without a backbone and now come with one keep their record, and so their banks and models."""
    with tables.database.writing():
        contents = tables.catalog.read()
        if dataset in contents.datasets and space.spec.scheme != "vectors" and contents.find(space) is None:
            keys = _keys(first, space)
            for record in (contents.spaces[table] for table in contents.datasets[dataset].spaces):
                if record.space.spec.scheme == "vectors" and tables.vectors(record.table).keys().holds(keys).all():
                    note(f"{record.space.name} is now {space.name}, with its banks and models.")
                    tables.catalog.save(replace(record, space=space))
                    break
        return tables.catalog.register(space)


def warn_if_normalised(space: Space, first: list[Item]) -> None:
    """Without their files nothing can check the vectors, and this is the usual way for them to differ."""
    lengths = np.linalg.norm(_checked(first, space), axis=1)
    # CLAP, the usual audio model, gives unit vectors itself.
    if space.spec.scheme != "vectors" and space.modality == "image" and np.allclose(lengths, 1, atol=2e-3):
        warn(
            f"The vectors have length 1, so they seem normalised, and new files will not be. A model trained on them "
            f"may mislabel new files. Import the vectors as {space.name} gives them."
        )


def import_vectors(
    tables: Tables, items: Iterable[Item | Failure], space: Space, intake: Intake, advance: Advance
) -> None:
    worker = thumbnail_worker(space.modality, once(Needs(KeySet(), tables.thumbnails.keys()).lacks_thumbnail))
    fileless = 0
    for batch in batched(items, 2048):
        for failure in (item for item in batch if isinstance(item, Failure)):
            intake.fail(failure)
        found = [item for item in batch if isinstance(item, Item)]
        keys = {item.id: key for item, key in zip(found, _keys(found, space), strict=True)}
        for item in found:
            if item.source is None and item.data is None:
                intake.add_row(item, keys[item.id], False, keys[item.id])
        with_media = [item for item in found if item.source is not None or item.data is not None]
        for outcome in in_threads(worker, batched(with_media, 32)):
            key = keys[outcome.item.id]
            if outcome.failure:
                fileless += 1
                intake.add_row(replace(outcome.item, source=None), key, False, key)
            else:
                intake.add(outcome, key)
        advance(len(batch))
    if fileless:
        warn(f"{counted(fileless, 'file')} cannot be read, so only the vectors are stored.")


def _keys(items: list[Item], space: Space) -> list[str]:
    return [content_hash(vector.tobytes()) for vector in _checked(items, space)]


def _checked(items: list[Item], space: Space) -> np.ndarray:
    vectors = np.empty((len(items), space.dim), np.float32)
    with np.errstate(over="ignore"):
        for row, item in enumerate(items):
            if item.vector is None or item.vector.shape != (space.dim,):
                raise InputError(f"The vector of {item.id!r} is not {space.dim} wide like the first. Give one width.")
            vectors[row] = item.vector
    finite = np.isfinite(vectors).all(axis=1)
    if not finite.all():
        first = items[int(finite.argmin())].id
        raise InputError(f"The vector of {first!r} is not finite: it holds NaN or infinity. Correct or drop such rows.")
    return vectors
