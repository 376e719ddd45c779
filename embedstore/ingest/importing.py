"""Takes in vectors that were computed elsewhere. No backbone is loaded."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from embedstore import backbones
from embedstore.errors import InputError, SpaceMismatchError
from embedstore.feedback import Advance, note, warn
from embedstore.ingest.intake import Intake
from embedstore.ingest.needs import Needs, once
from embedstore.ingest.pipeline import batched, in_threads, thumbnail_worker
from embedstore.media import content_hash
from embedstore.records import Failure, Item, Source
from embedstore.spaces import BackboneSpec, Space
from embedstore.storage.catalog import Contents
from embedstore.storage.keys import KeySet
from embedstore.storage.tables import Tables


def declared_space(contents: Contents, source: Source, dataset: str, spec: BackboneSpec | None, dim: int) -> Space:
    """The space that ready vectors are said to lie in. Equal width alone never puts them in an existing one."""
    if spec is None and source.space is not None:
        space = source.space
    elif spec is None:
        held = contents.datasets[dataset].spaces if dataset in contents.datasets else []
        if len(held) == 1:
            space = contents.spaces[held[0]].space
            note(f"No --backbone was given, so the vectors are taken to be {space.name}, as {dataset!r} is.")
        else:
            space = Space(BackboneSpec(f"vectors:{dataset}"), dim, source.modality or "image")
            note(
                "No --backbone says where these vectors came from, so text and new files cannot be compared with them."
            )
    else:
        widths = [record.space.dim for record in contents.spaces.values() if record.space.spec == spec]
        expected = dim if dim in widths else backbones.declared_dim(spec) or next(iter(widths), dim)
        space = Space(spec, expected, source.modality or backbones.guess_modality(spec))
        if source.space and source.space.spec.scheme != "vectors" and source.space.spec != spec:
            raise SpaceMismatchError(
                f"The file says that it holds {source.space.name}, not {spec}. Leave --backbone out."
            )
    if space.dim != dim:
        raise SpaceMismatchError(
            f"The vectors are {dim} wide, but {space.name} gives {space.dim}. Name the right one with --backbone."
        )
    return space


def import_vectors(
    tables: Tables, items: Iterable[Item | Failure], space: Space, intake: Intake, advance: Advance
) -> None:
    worker = thumbnail_worker(space.modality, once(Needs(KeySet(), tables.thumbnails.keys()).lacks_thumbnail))
    fileless = 0
    for batch in batched(items, 2048):
        for failure in (item for item in batch if isinstance(item, Failure)):
            intake.fail(failure)
        found = [item for item in batch if isinstance(item, Item)]
        keys = {
            item.id: content_hash(vector.tobytes()) for item, vector in zip(found, _checked(found, space), strict=True)
        }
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
        warn(f"The files of {fileless:,} items cannot be read, so those are stored as vectors alone.")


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
        raise InputError(f"The vector of {first!r} is not finite: it holds NaN or infinity. Mend or drop such rows.")
    return vectors
