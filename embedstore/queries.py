"""Top items for a text, concept or example, and the concepts nearest to one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore import media
from embedstore.bank import ConceptBank
from embedstore.errors import InputError, NotFoundError, not_found, only_choice
from embedstore.index.exact import best, top_k
from embedstore.index.resident import Query, Resident
from embedstore.records import ConceptHit, Hit
from embedstore.spaces import Space
from embedstore.storage.tables import View

if TYPE_CHECKING:
    from embedstore.store import Store

Example = str | Path | bytes | np.ndarray  # a stored id or a file; a file; a file's content; a vector
_WITHOUT_WEIGHT = 0.5  # of the query's own spread; more than this and the top items stop matching the query


def check_query(text: str | None, concept: str | None, like: Example | None, k: int) -> None:
    if sum(part is not None for part in (text, concept, like)) != 1:
        raise InputError("Give exactly one of a text, --concept NAME and --like FILE_OR_ID.")
    if text is not None and not text.strip():
        raise InputError("The text is empty. Give a word or phrase.")
    check_k(k)


def check_k(k: int) -> None:
    if k < 1:
        raise InputError(f"-k is the number of results, so it must be at least 1, not {k}.")


def bank_with(store: "Store", concept: str, bank: str | None, spaces: Sequence[Space]) -> ConceptBank:
    """The named bank, or the one among those of these spaces that has the concept."""
    if bank is not None:
        return store.concepts.get(bank)
    names = sorted({name for space in spaces for name in store.artifacts.names("bank", space)})
    banks = [store.concepts.get(name) for name in names]
    having = {one.name: one for one in banks if concept in one}
    if not having:
        known = {name for one in banks for name in one.names}
        raise not_found("concept", concept, known, "Build a bank with `embedstore concepts`, or search by text.")
    first, *others = having.values()
    vector = first.vectors[first.index(concept)]
    if all(
        one.space == first.space and np.allclose(one.vectors[one.index(concept)], vector, atol=1e-5) for one in others
    ):
        return first
    return having[only_choice("bank", having, "")]


def example_vector(store: "Store", view: View, like: Example) -> np.ndarray:
    if isinstance(like, np.ndarray):
        if like.shape != (view.space.dim,) or not np.isfinite(like).all():
            raise InputError(f"A query vector must be {view.space.dim} finite numbers; this has shape {like.shape}.")
        return like.astype(np.float32)
    if isinstance(like, str) and like in view.items:
        rows = view.embedded(view.items.find([like]))
        if not len(rows):
            raise NotFoundError(f"The item {like!r} has no vector in {view.space.name}. Ingest it with that backbone.")
        return view.read(rows)[0]
    if isinstance(like, bytes):
        return store.embed_media([like], view.space)[0]
    if isinstance(like, str) and not _is_file(like):
        raise not_found("file or item", like, view.items.rows["id"][:5_000].to_pylist())
    return store.embed_media([media.read_file(like)], view.space)[0]


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:
        return False


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def concept_query(bank: ConceptBank, concept: str) -> Query:
    row = bank.index(concept)
    length = float(np.linalg.norm(bank.vectors[row]))
    return Query(bank.vectors[row] / length, float(bank.intercepts[row]) / length)


def cosine_query(vector: np.ndarray, center: np.ndarray | None = None) -> Query:
    direction = _unit(vector)
    return Query(direction, 0.0 if center is None else -float(center @ direction), True, center)


def steered_away(resident: Resident, query: Query, unwanted: np.ndarray) -> Query:
    """Penalise each unwanted direction. Texts, images and CAVs score on different scales, so spreads are matched."""
    step = len(resident.rows) // 4096 + 1
    spread = resident.scores(query, step).std()
    for direction in _unit(unwanted):
        penalty = replace(cosine_query(direction, query.center), cosine=query.cosine)
        weight = float(_WITHOUT_WEIGHT * spread / max(resident.scores(penalty, step).std(), 1e-12))
        query = replace(
            query, direction=query.direction - weight * direction, offset=query.offset - weight * penalty.offset
        )
    return query


def hits(view: View, rows: np.ndarray, scores: np.ndarray) -> list[Hit]:
    items = view.items
    return list(map(Hit, items.text("id", rows), scores.tolist(), items.labels(rows), items.splits(rows)))


def top_items(
    resident: Resident, bank: ConceptBank, k: int, rows: np.ndarray | None, lowest: bool
) -> dict[str, list[Hit]]:
    matrix, offsets = bank.affine()
    sign = -1 if lowest else 1
    allowed = slice(None) if rows is None else resident.within(rows)
    positions, products = top_k(resident.vectors[allowed], sign * matrix, k)
    found = hits(resident.view, resident.rows[allowed][positions.ravel()], (sign * products + offsets[:, None]).ravel())
    each = positions.shape[1]
    return {name: found[row * each : (row + 1) * each] for row, name in enumerate(bank.names)}


def nearest_concepts(
    banks: Sequence[ConceptBank], vector: np.ndarray, k: int, itself: tuple[str, str] | None = None
) -> list[ConceptHit]:
    """By cosine. `itself` is the concept and bank that were asked about, and is left out."""
    names = [(concept, bank.name) for bank in banks for concept in bank.names]
    scores = np.concatenate([_unit(bank.vectors) @ _unit(vector) for bank in banks])
    return [ConceptHit(*names[row], float(scores[row])) for row in best(scores, k + 1) if names[row] != itself][:k]
