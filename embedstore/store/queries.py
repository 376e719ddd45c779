"""Top items for a text, concept or example, and the concepts nearest to one."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from embedstore import media
from embedstore.core.bank import ConceptBank, unit
from embedstore.core.queries import Example, Scope, Search, StoredId, Term
from embedstore.core.records import ConceptHit, Hit
from embedstore.core.spaces import Space
from embedstore.errors import EmbedstoreError, InputError, NotFoundError, counted, not_found, only_choice
from embedstore.feedback import note
from embedstore.index.approximate import MIN_RECALL
from embedstore.index.exact import FAISS_IS_SAFE, Query, best, cosine_query, weighted_sum
from embedstore.index.searcher import IndexReport, Searcher
from embedstore.io.hits import Hits
from embedstore.resolve import choices
from embedstore.spelling import option
from embedstore.storage.artifacts import how_to_make
from embedstore.storage.tables import Tables, View
from embedstore.store.protocol import StoreLike

_CALIBRATION_QUERIES = 128


class Queries:
    """Behind the Store's methods of the same names. Keeps each searched dataset warm."""

    def __init__(self, store: StoreLike, tables: Tables) -> None:
        self._store, self._tables = store, tables
        self._searchers: dict[tuple[str, str], Searcher] = {}
        self._guard = threading.Lock()
        self._loaded_banks: tuple[object, dict[str, ConceptBank]] = None, {}

    def search(self, wanted: Search, k: int, scope: Scope, exact: bool) -> Hits:
        _check_k(k)
        bank = None if wanted.bank is None else self._bank(wanted.bank)
        if bank is None and wanted.concept is not None:
            bank = self._bank_with(wanted.concept, scope)
        view = self._view(scope, bank)
        rows, searcher = _filtered(view, scope), self._searcher(view)
        query = self._query(wanted, bank, searcher)
        calibration = None if exact else lambda kind: self._calibration(searcher, kind)
        found = _hits(view, *searcher.search(query, k, rows, calibration))
        return Hits(found, partial(self._store.thumbnails, dataset=view.dataset.name))

    def _query(self, wanted: Search, bank: ConceptBank | None, searcher: Searcher) -> Query:
        view, terms = searcher.view, [*wanted.terms, *wanted.unwanted]
        vectors, weights = self._term_vectors(view, terms), [term.weight for term in terms]
        if bank and wanted.concept is not None:
            row = bank.index(wanted.concept)
            length = float(np.linalg.norm(bank.vectors[row]))
            first, weight = Query(bank.vectors[row] / length, float(bank.intercepts[row]) / length), 1.0
        else:
            has_text = any(term.text is not None for term in wanted.terms)
            center = self._store.concepts.text_center(view.space) if has_text else None
            if center is not None:  # the items are centred then, so examples must be too
                vectors = [one if term.text else one - center for term, one in zip(terms, vectors, strict=True)]
            first, weight = cosine_query(vectors.pop(0), center), weights.pop(0)
        return weighted_sum(first, weight, list(zip(vectors, weights, strict=True)), searcher.sample)

    def _term_vectors(self, view: View, terms: Sequence[Term]) -> list[np.ndarray]:
        texts = [term.text for term in terms if term.text is not None]
        of_texts = iter(self._store.concepts.text_vectors(texts, view.space, view.dataset.name)[0] if texts else ())
        return [next(of_texts) if term.like is None else self._example_vector(view, term.like) for term in terms]

    def top_items(self, bank: ConceptBank, k: int, lowest: bool, scope: Scope, exact: bool) -> dict[str, list[Hit]]:
        _check_k(k)
        view = self._view(scope, bank)
        (matrix, offsets), sign = bank.affine(), -1 if lowest else 1
        rows, products = self._searcher(view).top(sign * matrix, k, _filtered(view, scope), exact)
        found, each = _hits(view, rows.ravel(), (sign * products + offsets[:, None]).ravel()), rows.shape[1]
        return {name: found[row * each : (row + 1) * each] for row, name in enumerate(bank.names)}

    def similar(
        self,
        text: str | None,
        concept: str | None,
        like: Example | None,
        k: int,
        scope: Scope,
        bank: str | None,
    ) -> list[ConceptHit]:
        _check_k(k)
        store = self._store
        named = None if bank is None else self._bank(bank)
        scope = replace(scope, backbone=scope.backbone or (named.space if named else None))
        if concept is not None:
            home = named if named and concept in named else self._bank_with(concept, scope)
            space, vector = home.space, home.vectors[home.index(concept)]
            if named is home and len(home) == 1:
                named = None  # its neighbours can only be in other banks
        elif like is not None:
            view = self._view(scope)
            # Items share a large mean, which would rank the same concepts first for all of them.
            space, vector = view.space, self._example_vector(view, like) - self._searcher(view).sample().mean(axis=0)
        else:
            space = self._view(scope).space if scope.dataset else store.space(scope.backbone)
            vector = store.concepts.from_text([text or ""], backbone=space, dataset=scope.dataset, save=False).vectors[
                0
            ]
        if not (banks := [named] if named else self._banks([space])):
            raise NotFoundError(f"There is no bank in {space.name}. {how_to_make('bank')}".strip())
        banks[0].space.require(space, f"the bank {banks[0].name!r}", "the query")
        names = [(name, one.name) for one in banks for name in one.names]
        scores = np.concatenate([unit(one.vectors) @ unit(vector) for one in banks])
        hits: list[ConceptHit] = []
        seen = {} if concept is None else {concept: [1.0]}  # a merged bank repeats its parts' concepts
        for row in best(scores, (k + 1) * len(banks)):
            if not np.isclose(seen.setdefault(names[row][0], []), scores[row], rtol=0, atol=1e-5).any():
                seen[names[row][0]].append(scores[row])
                hits.append(ConceptHit(*names[row], float(scores[row])))
        return hits[:k]

    def index(self, scope: Scope, recall: float) -> list[IndexReport]:
        if not MIN_RECALL <= recall <= 1:
            raise InputError(f"{option('recall')} must be from {MIN_RECALL} to 1, not {recall}.")
        if not FAISS_IS_SAFE:
            raise EmbedstoreError(
                "FAISS can crash beside torch on macOS, so searches there are exact. Use Linux to index."
            )
        self._tables.database.require_writable()
        searcher = self._searcher(self._view(scope))
        if len(searcher.rows) < 256:
            raise InputError(f"An index needs 256 items, and there are {len(searcher.rows)}. Search without one.")
        any_direction, center = np.ones(searcher.view.space.dim), self._store.concepts.text_center(searcher.view.space)
        kinds = [Query(any_direction), cosine_query(any_direction), cosine_query(any_direction, center)]
        distinct = {one.kind: one for one in kinds}.values()
        return [searcher.build(self._calibration(searcher, kind), recall) for kind in distinct]

    def _calibration(self, searcher: Searcher, kind: Query) -> list[Query]:
        """The space's concept vectors, topped up with items: as they are for cosines, and otherwise centred."""
        items = searcher.sample(_CALIBRATION_QUERIES)
        items = items if kind.cosine and kind.center is None else items - items.mean(axis=0)
        concepts = np.concatenate([items[:0], *(bank.vectors for bank in self._banks([searcher.view.space]))])
        concepts = concepts[:: len(concepts) // _CALIBRATION_QUERIES + 1]
        # Only concepts ask for products, and items are easier queries, so there they make up no more than they must.
        count = _CALIBRATION_QUERIES if kind.cosine else max(len(concepts), _CALIBRATION_QUERIES // 2)
        return [replace(kind, direction=one) for one in unit(np.concatenate([concepts, items])[:count])]

    def _view(self, scope: Scope, bank: ConceptBank | None = None) -> View:
        backbone = scope.backbone or (bank.space if bank else None)
        view = self._tables.view(*choices.choose(self._tables.catalog.require(), scope.dataset, backbone))
        if bank:
            bank.space.require(view.space, f"the bank {bank.name!r}", f"the dataset {view.dataset.name!r}")
        return view

    def _searcher(self, view: View) -> Searcher:
        key = view.dataset.name, view.record.table
        with self._guard:
            if (searcher := self._searchers.get(key)) is None or searcher.view is not view:
                searcher = self._searchers[key] = Searcher(view, self._tables.artifacts, searcher)
                datasets = self._tables.catalog.read().datasets
                for name, table in list(self._searchers):  # what was removed gives its memory back
                    if name not in datasets or table not in datasets[name].spaces:
                        del self._searchers[name, table]
        lacking = len(view.items) - len(searcher.rows)
        if lacking:
            note(f"No search finds {counted(lacking)} of {key[0]!r} with no vector in {view.space.name}.")
        return searcher

    def _bank(self, name: str) -> ConceptBank:
        return self._named_banks([name])[0]

    def _banks(self, spaces: Sequence[Space]) -> list[ConceptBank]:
        names = {name for space in spaces for name in self._tables.artifacts.names("bank", space)}
        return self._named_banks(sorted(names))

    def _named_banks(self, names: Sequence[str]) -> list[ConceptBank]:
        """Kept until a bank or a space changes, since loading a large bank takes longer than a search."""
        state = self._tables.artifacts.version("bank"), self._tables.catalog.require().spaces
        seen, loaded = self._loaded_banks
        if seen != state:
            loaded = {}
            self._loaded_banks = state, loaded
        for name in names:
            if name not in loaded:
                loaded[name] = self._store.concepts.get(name)
        return [loaded[name] for name in names]

    def _bank_with(self, concept: str, scope: Scope) -> ConceptBank:
        """The bank in scope that has the concept."""
        banks = self._banks(choices.spaces_of(self._tables.catalog.require(), scope))
        if not (having := {one.name: one for one in banks if concept in one}):
            known = {name for one in banks for name in one.names}
            raise not_found("concept", concept, known, "Build a bank, or search by text.")
        first, *others = having.values()
        vector = first.vectors[first.index(concept)]
        if all(
            one.space == first.space and np.allclose(one.vectors[one.index(concept)], vector, atol=1e-5)
            for one in others
        ):
            return first
        return having[only_choice("bank", having, "")]

    def _example_vector(self, view: View, like: Example) -> np.ndarray:
        if isinstance(like, np.ndarray):
            if like.shape != (view.space.dim,) or not np.isfinite(like).all():
                raise InputError(
                    f"A query vector must be {view.space.dim} finite numbers; this has shape {like.shape}."
                )
            if not like.any():
                raise InputError("The query vector is all zeros, so it has no direction. Give another.")
            return like.astype(np.float32)
        if isinstance(like, str) and like in view.items:
            if not len(rows := view.embedded(view.items.find([like]))):
                raise NotFoundError(
                    f"The item {like!r} has no vector in {view.space.name}. Ingest it with that backbone."
                )
            searcher = self._searcher(view)
            return searcher.read(searcher.within(rows))[0].copy()
        if isinstance(like, StoredId):
            raise not_found("item", like, view.items.rows["id"][:5_000].to_pylist())
        if isinstance(like, str) and not os.path.isfile(like):  # noqa: PTH113 - pathlib raises on an overlong name
            raise not_found("file or item", like, view.items.rows["id"][:5_000].to_pylist())
        data = like if isinstance(like, bytes) else media.read_file(like)
        return self._store.embed_media([self._store.with_picture_range(data, view.dataset.name)], view.space)[0]


def _check_k(k: int) -> None:
    if k < 1:
        raise InputError(f"{option('k', flag='-k')} is the number of results, so it must be at least 1, not {k}.")


def _filtered(view: View, scope: Scope) -> np.ndarray | None:
    if scope.split is None and scope.label is None and not scope.where:
        return None
    return view.items.select(scope.split, scope.label, where=scope.where)


def _hits(view: View, rows: np.ndarray, scores: np.ndarray) -> list[Hit]:
    items = view.items
    return list(map(Hit, items.text("id", rows), scores.tolist(), items.labels(rows), items.splits(rows)))
