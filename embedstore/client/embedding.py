"""Embedding for a client: on the server where it has the backbone, and otherwise on this machine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from embedstore import backbones
from embedstore.backbones.protocols import Backbone, TextEncoder
from embedstore.backbones.signatures import require_current
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.reading import changed, in_parts
from embedstore.core.queries import Which
from embedstore.core.records import Embeddings, Item, unstored_embeddings
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError, NotAllowedError, NotFoundError, counted
from embedstore.feedback import note, progress, warn
from embedstore.io import wire
from embedstore.protocol import VectorStore
from embedstore.resolve.agreement import embed_bytes
from embedstore.storage.items import ItemTable, to_rows


class ServedEmbedder:
    def __init__(self, store: VectorStore, connection: Connection, device: str | None) -> None:
        self._store, self._connection, self._device = store, connection, device
        self._warm: dict[Space, Backbone] = {}
        self._own: dict[BackboneSpec, Backbone] = {}  # those that the server does not run
        self._texts: dict[str, dict[str, np.ndarray]] = {}

    def use(self, backbone: Backbone) -> Backbone:
        self._warm[backbone.space] = backbone
        return backbone

    def backbone(self, space: Space) -> Backbone:
        """Loads a published model here, for gradients and export. Never code or a file that the server names."""
        for loaded in list(self._warm.values()):
            if loaded.space.matches(space):
                return loaded
        scheme, _, target = space.spec.name.partition(":")
        published = scheme in ("hf", "timm", "torchvision", "open_clip") and not target.startswith((".", "~"))
        if not published or space.spec.checkpoint or backbones.local_stamp(backbones.parse_spec(space.spec.name)):
            raise ServedStoreError(f"Loading {space.name}, which only the server has,")
        require_current(space)
        loaded = backbones.load_backbone(space.spec, device=self._device, like=space)
        space.require(loaded.space, "the served store", "the model that loads here")
        return self.use(loaded)

    def items(self, ids: Sequence[str], dataset: str | None, backbone: str) -> Embeddings:
        spec = backbones.parse_spec(backbone)
        self._store.version(dataset)  # so that an unknown dataset cannot pass for an unknown backbone below
        try:
            self._on_server([], dataset, spec)
        except (NotFoundError, NotAllowedError):
            return self._here(ids, dataset, spec)
        parts = []
        with progress("Embedding", len(ids)) as advance:
            for part in in_parts(ids, self._connection.limit("embed_files")):
                parts.append(self._on_server(part, dataset, spec))
                advance(len(part))
        if not all(part.schema.equals(parts[0].schema, check_metadata=True) for part in parts):
            raise changed()
        return wire.from_arrow(pa.concat_tables(parts))

    def _on_server(self, ids: list[str], dataset: str | None, spec: BackboneSpec) -> pa.Table:
        body = {"ids": ids, "dataset": dataset, "backbone": spec.name}
        return pa.ipc.open_stream(self._connection.send("POST", "/embed/items", body=body).content).read_all()

    def _here(self, ids: Sequence[str], dataset: str | None, spec: BackboneSpec) -> Embeddings:
        if spec not in self._own:
            note(f"The server does not run {spec}, so it is loaded on this machine.")
            self._own[spec] = self.use(backbones.load_backbone(spec, device=self._device))
        model, items = self._own[spec], self._store.items(dataset, ids=ids)
        done: list[Item] = []
        with progress("Embedding", len(items)) as advance:
            for start in range(0, len(items), model.batch_size):
                batch = items[start : start + model.batch_size]
                done += self._embedded(model, batch, dataset)
                advance(len(batch))
        if len(done) < len(items):
            warn(f"Leaving out {counted(len(items) - len(done))} whose file is gone or changed.")
        name = dataset or next(one.name for one in self._store.datasets() if one.role == "data")
        found = unstored_embeddings(done, model.space, name)
        return replace(found, groups=_groups(done), version=self._store.version(name))

    def _embedded(self, model: Backbone, items: list[Item], dataset: str | None) -> list[Item]:
        readable, datas = [], []
        for item in items:
            with suppress(NotFoundError):
                datas.append(self._store.media(item.id, dataset))
                readable.append(item)
        return [replace(item, vector=vector) for item, vector in zip(readable, embed_bytes(model, datas), strict=True)]

    def texts(self, texts: Sequence[str], backbone: Which) -> np.ndarray:
        for spec, model in list(self._own.items()):
            if backbone in (model.space, spec.name):
                if not isinstance(model, TextEncoder):
                    raise BackboneError(f"{spec} has no text encoder.")
                return self.cached_texts(model.space.fingerprint, texts, model.embed_text)
        parts = in_parts(texts, self._connection.limit("concepts"))
        pages = [self._connection.post("/embed/texts", texts=part, backbone=backbone, raw=True) for part in parts]
        return np.concatenate([np.array(page["vectors"], np.float32) for page in pages])

    def cached_texts(
        self, encoder: str, texts: Sequence[str], compute: Callable[[list[str]], np.ndarray]
    ) -> np.ndarray:
        if not len(texts):
            raise InputError("There is no text to embed. Give at least one.")
        known = self._texts.setdefault(encoder, {})
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        if missing:
            known.update(zip(missing, np.asarray(compute(missing), np.float32), strict=True))
        return np.stack([known[text] for text in texts])


def _groups(items: list[Item]) -> np.ndarray:
    hashes = [item.content_hash or "" for item in items]
    return ItemTable(to_rows(items, hashes, [True] * len(items), [[]] * len(items))).groups
