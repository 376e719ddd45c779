"""Vectors for texts and files that are not being added to a dataset."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from embedstore import backbones
from embedstore.backbones import quick_text, text_cache
from embedstore.backbones.protocols import TextEncoder
from embedstore.core.records import Embeddings, Failure, Item, Source, unstored_embeddings
from embedstore.core.spaces import Space
from embedstore.errors import BackboneError, InputError, NotFoundError, StoreError, counted
from embedstore.feedback import note, track, warn
from embedstore.ingest.pipeline import Outcome, Worker, batched, in_threads, thumbnail_worker
from embedstore.ingest.ranges import scaled_like
from embedstore.readers.detect import absolute_items
from embedstore.resolve.agreement import embed_bytes
from embedstore.resolve.choices import spaces_in_use, spelled_out
from embedstore.resolve.loading import Loader
from embedstore.spelling import advice
from embedstore.storage.catalog import SpaceRecord
from embedstore.storage.items import ItemTable
from embedstore.storage.tables import Tables

_BATCH, _SAVE_EVERY = 16, 128


class Embedder:
    def __init__(self, tables: Tables, loader: Loader) -> None:
        self._tables, self._loader = tables, loader

    def texts(self, texts: Sequence[str], record: SpaceRecord) -> np.ndarray:
        def compute(missing: list[str]) -> np.ndarray:
            warm = self._loader.warm(record)
            quick = None if warm else quick_text.embed_if_prepared(_text_key(record.space), missing)
            if quick is not None:
                return quick
            if len(kept := text_cache.kept_vectors(record.space, missing)) == len(missing):
                return np.stack([kept[text] for text in missing])
            worth_loading = warm or backbones.has_text_encoder(record.space.spec) is not False
            backbone = self._loader.for_space(record) if worth_loading else None
            if not isinstance(backbone, TextEncoder):
                remedy = advice(
                    cli="Map text into it with `embedstore concepts map`.",
                    python="Use `store.concepts.text_vectors`, which maps text into it.",
                )
                raise BackboneError(f"{record.space.name} has no text encoder. {remedy}".strip())
            vectors = text_cache.embed_and_keep(backbone, backbone.space, missing)
            if not warm:  # a later process would have to load it for text too
                quick_text.prepare(_text_key(backbone.space), getattr(backbone, "text", backbone))
            return vectors

        return self.cached_texts(record.table, texts, compute)

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        if not len(texts):
            raise InputError("There is no text to embed. Give at least one.")
        table = self._tables.vectors(text_table(encoder))
        # Hashed, so that what people searched for is not left in the store.
        keys = {text: hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32] for text in texts}
        vectors = table.get(list(keys.values()))
        if missing := [text for text, key in keys.items() if key not in vectors]:
            fresh = np.asarray(compute(missing), np.float32)
            if not np.isfinite(fresh).all():
                raise BackboneError("The text encoder gave vectors that are not finite. Check its weights.")
            vectors.update(zip([keys[text] for text in missing], fresh, strict=True))
            if self._tables.database.writable:
                with suppress(StoreError):  # a full disk is no reason to withhold the answer
                    table.add([keys[text] for text in missing], fresh)
        return np.stack([vectors[keys[text]] for text in texts])

    def source(self, source: Source, record: SpaceRecord) -> tuple[Embeddings, list[Failure]]:
        space, entries = record.space, list(absolute_items(source))
        items = [entry for entry in entries if isinstance(entry, Item)]
        if source.ready_vectors:
            if source.space:
                space.require(source.space, "the model", repr(source.name))
            if wrong := [item for item in items if item.vector is None or item.vector.shape != (space.dim,)]:
                raise InputError(
                    f"The vector of {wrong[0].id!r} is not {space.dim} wide, as those of {space.name} are."
                )
            outcomes = [Outcome(item, vector=item.vector) for item in items]
            for outcome in outcomes:
                outcome.failure = "" if np.isfinite(np.asarray(outcome.vector)).all() else "The vector is not finite."
        elif source.modality not in (None, space.modality):
            raise InputError(f"{source.name!r} holds {source.modality}, but {space.name} embeds {space.modality}.")
        else:
            outcomes = self._embed(scaled_like(self._tables, record.table, items), record, keep=False)
        failed = [entry for entry in entries if isinstance(entry, Failure)]
        failed += [Failure(outcome.item.id, outcome.failure) for outcome in outcomes if outcome.failure]
        return _embeddings([outcome for outcome in outcomes if not outcome.failure], space, source.name), failed

    def media(self, datas: Sequence[bytes], record: SpaceRecord) -> np.ndarray:
        items = scaled_like(self._tables, record.table, [Item("", data=data) for data in datas])
        return embed_bytes(self._loader.for_space(record), [item.data or b"" for item in items])

    def items(self, dataset: str, ids: Sequence[str], backbone: str) -> Embeddings:
        stored, table = self._tables.dataset(dataset)
        record = self._describer(dataset, backbone)
        rows = table.find(ids)
        items = table.items(rows)
        keys = vector_keys(self._tables, dataset, record, rows)
        cached = self._tables.vectors(record.table).get(list(set(keys)))
        outcomes = {
            item.id: Outcome(item, item.content_hash or "", vector=cached[key])
            for item, key in zip(items, keys, strict=True)
            if key in cached
        }
        missing = list({item.id: item for item in items if item.id not in outcomes}.values())
        for outcome in self._embed(
            self._with_data(missing), record, keep=self._tables.database.writable, total=len(missing)
        ):
            outcomes |= {} if outcome.failure else {outcome.item.id: outcome}
        if lost := {item.id for item in items} - outcomes.keys():
            warn(f"Leaving out {counted(len(lost))} whose file is gone or changed.")
        found = _embeddings([outcomes[item.id] for item in items if item.id in outcomes], record.space, dataset)
        return replace(found, groups=table.groups[table.find(found.ids.tolist())], version=stored.version)

    def _describer(self, dataset: str, backbone: str) -> SpaceRecord:
        """The space of a spec, without loading it where the store knows it. The dataset does not join it."""
        contents = self._tables.catalog.read()
        if record := spelled_out(contents, backbone):
            return record
        spec = backbones.parse_spec(backbone)
        imported = [record for record in spaces_in_use(contents) if record.space.spec == spec and not record.stamps]
        imported.sort(key=lambda record: record.table not in contents.datasets[dataset].spaces)
        record = self._loader.known(spec) or next(iter(imported), None)
        return record or self._loader.register(self._loader.load(spec), latest=False)

    def refill(self, dataset: str, record: SpaceRecord, ids: Sequence[str]) -> int:
        """Embed these items from their files, and keep the vectors. Returns how many it made."""
        items = self._tables.dataset(dataset)[1]
        outcomes = self._embed(self._with_data(items.items(items.find(ids))), record, keep=True)
        return len({one.content_hash for one in outcomes if not one.failure})

    def refill_thumbnails(self, dataset: str) -> None:
        (record, items), thumbnails = self._tables.dataset(dataset), self._tables.thumbnails
        bare = items.rows["has_media"].to_numpy() & ~thumbnails.keys().holds(items.rows["content_hash"].to_pylist())
        worker = thumbnail_worker(record.modality, lambda _: True)
        outcomes = in_threads(worker, batched(self._with_data(items.items(np.flatnonzero(bare))), _BATCH))
        for batch in batched(outcomes, 1024):
            thumbnails.add({one.content_hash: one.thumbnail for one in batch if one.thumbnail})

    def _with_data(self, items: Iterable[Item]) -> Iterable[Item]:
        for item in items:
            with suppress(NotFoundError):
                yield replace(item, data=self._tables.media_of(item))

    def _embed(self, items: Iterable[Item], record: SpaceRecord, keep: bool, total: int | None = None) -> list[Outcome]:
        table = self._tables.vectors(record.table)
        held = table.keys()
        worker = Worker(
            record.space.modality, lambda: self._loader.for_space(record), lambda one: one.content_hash not in held
        )
        total = len(items) if isinstance(items, list) else total
        done: list[Outcome] = []
        for outcomes in batched(track(in_threads(worker, batched(items, _BATCH)), "Embedding", total), _SAVE_EVERY):
            fresh = {one.content_hash: one.vector for one in outcomes if one.vector is not None}
            if keep and fresh:
                table.add(list(fresh), np.stack(list(fresh.values())))
            stored = table.get([one.content_hash for one in outcomes if one.vector is None and not one.failure])
            for one in outcomes:
                one.vector, one.item = stored.get(one.content_hash, one.vector), replace(one.item, data=None)
            done += outcomes
        return done


def _text_key(space: Space) -> str:
    return f"{space.fingerprint} {space.name}"


def text_table(encoder: str) -> str:
    return "texts-" + hashlib.sha256(encoder.encode()).hexdigest()[:12]


def _embeddings(outcomes: list[Outcome], space: Space, name: str) -> Embeddings:
    items = [replace(one.item, vector=one.vector, content_hash=one.content_hash) for one in outcomes]
    return unstored_embeddings(items, space, name)


def vector_keys(tables: Tables, dataset: str, record: SpaceRecord, rows: np.ndarray) -> list[str]:
    """The key under which each of these rows has its vector in the space, or would have.

    That is its content, or the ready vector that was imported for it, or the one of the same id in a twin: another
    dataset that is the same items, imported as ready vectors.
    """
    items, held = tables.dataset(dataset)[1], tables.vectors(record.table).keys()
    keys = np.array(items.vector_keys(record.table).take(rows).fill_null("").to_pylist(), object)
    for name, other in tables.catalog.read().datasets.items():
        lacking = np.flatnonzero(~held.holds(keys.tolist()))
        if name != dataset and record.table in other.spaces and len(lacking):
            imported = _imports_of_twin(items, tables.dataset(name)[1], record.table)
            found = [imported.get(id) for id in items.text("id", rows[lacking])]
            keys[lacking] = [key or own for key, own in zip(found, keys[lacking], strict=True)]
            if any(found):
                note(f"Using the vectors of {name!r}, whose ids and labels are those of {dataset!r}.")
    return keys.tolist()


def _imports_of_twin(ours: ItemTable, theirs: ItemTable, table: str) -> dict[str, str]:
    """The keys of their imported vectors by id, or nothing unless they are the same items as ours.

    Unrelated datasets often number their items alike, so labels or content must bear every shared id out.
    """
    keys = theirs.imported_keys(table).to_pylist()
    if not any(keys):
        return {}
    our_ids, their_ids = (table.rows["id"].to_numpy() for table in (ours, theirs))
    shared, our_rows, their_rows = np.intersect1d(our_ids, their_ids, assume_unique=True, return_indices=True)
    with_files = ours.rows["has_media"].to_numpy()[our_rows] & theirs.rows["has_media"].to_numpy()[their_rows]
    same_files = ours.text("content_hash", our_rows) == theirs.text("content_hash", their_rows)
    labels = [frozenset(labels) for labels in ours.labels(our_rows)]
    same_labels = labels == [frozenset(labels) for labels in theirs.labels(their_rows)] and len(set(labels)) > 1
    if not same_files[with_files].all() or not (same_labels or with_files.all()):
        return {}
    return {id: keys[row] for id, row in zip(shared, their_rows, strict=True) if keys[row]}
