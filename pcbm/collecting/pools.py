"""A pool of unlabelled items: reading it in the audited model's space, without copies of what the dataset has."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, counted
from embedstore.feedback import note, warn
from embedstore.readers import ReadOptions, read_source
from pcbm.audit.describing import Described
from pcbm.audit.duplicates import copy_cosine, find_duplicates
from pcbm.audit.properties import fingerprints
from pcbm.audit.result import Audit
from pcbm.subjects.data import dataset_info

if TYPE_CHECKING:
    from embedstore import StoreLike


def pool_name(store: "StoreLike", audit: Audit, pool: str | Path) -> str:
    """The name of a stored dataset. A folder or a manifest is ingested first, with the audited backbone."""
    if isinstance(pool, Path) or (not store.datasets(pool) and Path(pool).exists()):
        source = read_source(pool, ReadOptions())
        _require_other(audit, source.name)
        if not any(info.role == "data" for info in store.datasets(source.name)):
            source = replace(source, role="examples")  # so that no other command has to ask which dataset is meant
        backbone = audit.space.spec.name if source.ready_vectors else store.load_backbone(audit.space)
        result = store.ingest(source, backbone=backbone)
        if failed := result.failed:
            warn(f"{counted(len(failed), 'file')} could not be read, such as {failed[0].id}: {failed[0].reason}")
        pool = result.dataset
    _require_other(audit, pool)
    return store.resolve(pool, audit.space)[0]


def _require_other(audit: Audit, pool: str) -> None:
    if pool == audit.dataset:
        raise InputError(f"{pool!r} is the name of the audited dataset. Keep the unlabelled items in one of their own.")


def copies_among(store: "StoreLike", audit: Audit, pool: Embeddings) -> np.ndarray:
    """Marks the items that the dataset has in any split, even recompressed, and those of a test item's group."""
    own, ids = store.embeddings(audit.dataset, audit.space), pool.ids.tolist()
    pictures = None
    if audit.space.modality == "image" and all(dataset_info(store, one.dataset).with_media for one in (own, pool)):
        pictures = np.vstack([fingerprints(store, one.dataset, one.ids.tolist()) for one in (own, pool)])
    sides = np.repeat(["train", "test"], [len(own), len(pool)])
    pairs = find_duplicates(sides, np.vstack([own.vectors, pool.vectors]), pictures, copy_cosine(own.vectors))
    copies = np.isin(pool.hashes, own.hashes)
    copies[[row - len(own) for _, row in pairs]] = True
    groups = [item.group for item in store.items(pool.dataset, ids=ids)]
    tested = {item.group for item in store.items(audit.dataset, split="test") if item.group} if any(groups) else ()
    return copies | np.array([group in tested for group in groups], bool)


def file_names(store: "StoreLike", pool: str, ids: list[str]) -> dict[str, str]:
    """Each file's path from the name of the pool's folder on, which gives away nothing else of the machine."""
    files = {item.id: Path(item.source) for item in store.items(pool, ids=ids) if item.source}
    if not files:
        return {}
    # Ids are paths within that folder, unless a manifest gave others.
    depths = {id: len(Path(id).parts) if file.as_posix().endswith(f"/{id}") else 1 for id, file in files.items()}
    folder = Path(os.path.commonpath([file.parents[depths[id] - 1] for id, file in files.items()]))
    return {
        id: file.relative_to(folder.parent).as_posix().encode(errors="replace").decode() for id, file in files.items()
    }


def described_pool(store: "StoreLike", pool: Embeddings, described: Described) -> np.ndarray | None:
    """The items' vectors in the describer's space, or None if some cannot be had."""
    if described.space.matches(pool.space):
        return pool.vectors
    info, ids = dataset_info(store, pool.dataset), pool.ids.tolist()
    if any(map(described.space.matches, info.spaces)):
        found = store.embeddings(pool.dataset, described.space)
    elif info.with_media:
        note(f"Describing {counted(len(ids))} of {pool.dataset!r} with {described.name}.")
        found = store.embed_items(ids, pool.dataset, backbone=described.name)
    else:
        return None
    rows = {id: row for row, id in enumerate(found.ids.tolist())}
    return found.vectors[[rows[id] for id in ids]] if rows.keys() >= set(ids) else None
