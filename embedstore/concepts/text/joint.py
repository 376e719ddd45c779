"""The joint model behind an aligned map.

The store keeps such a model warm and caches its vectors once it has a record of it. A read-only store cannot make that
record, and the user may remove it, so then the model is held here.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from embedstore import backbones
from embedstore.backbones import Backbone, TextEncoder
from embedstore.backbones.text_cache import embed_and_keep
from embedstore.core.records import Embeddings
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError, NotAllowedError, NotFoundError
from embedstore.feedback import track
from embedstore.protocol import VectorStore
from embedstore.resolve.agreement import embed_bytes
from embedstore.spelling import advice, option


def build_a_map() -> str:
    """Completes "You can …" in a message."""
    return advice(
        cli="run `embedstore concepts map`", python="call `store.concepts.build_map`", browser="build the map again"
    )


class JointModels:
    """Embeds items and texts with joint models, through the store where it can."""

    def __init__(self, store: VectorStore) -> None:
        self._store = store
        self._unrecorded: dict[BackboneSpec, Backbone] = {}

    def embed_items(self, own: Embeddings, joint: str) -> Embeddings:
        """Those of these items whose files can still be read, in the joint model's space."""
        spec = backbones.parse_spec(joint)
        if backbones.has_text_encoder(spec) is False:
            raise InputError(
                f"{spec} has no text encoder. Give {option('joint')} a model such as SigLIP, CLIP or CLAP."
            )
        if self._store.writable:
            # A model that cannot serve should fail before minutes are spent on items.
            space = self._store.embed_items([], own.dataset, backbone=joint).space
            if space.modality != own.space.modality:
                raise InputError(
                    f"{spec} embeds {space.modality}, not {own.space.modality}. Choose another {option('joint')}."
                )
            self._store.encode_texts(["a"], space)
            return self._store.embed_items(own.ids.tolist(), own.dataset, backbone=joint)
        model, vectors = self._load(spec), {}
        for row, id in enumerate(track(own.ids, "Embedding")):
            with suppress(NotFoundError):
                vectors[row] = embed_bytes(model, [self._store.media(id, own.dataset)])[0]
        return replace(own.take(list(vectors)), vectors=np.array(list(vectors.values())), space=model.space)

    def embed_texts(self, texts: list[str], space: Space) -> np.ndarray:
        def compute(missing: list[str]) -> np.ndarray:
            model = self._load(space.spec)
            space.require(model.space, "the text map's joint model", "what loads under that name now")
            assert isinstance(model, TextEncoder)
            return embed_and_keep(model, model.space, missing)

        try:
            recorded = self._store.space(space)
        except NotFoundError:
            return self._store.cached_texts(space.fingerprint, texts, compute)
        return self._store.encode_texts(texts, recorded)

    def _load(self, spec: BackboneSpec) -> Backbone:
        if backbones.runs_code(spec):
            raise NotAllowedError(f"A text map cannot run {spec}. You can {build_a_map()} with another joint model.")
        if spec not in self._unrecorded:
            model = backbones.load_backbone(spec)
            if not isinstance(model, TextEncoder):
                raise BackboneError(f"{spec} has no text encoder.")
            self._unrecorded[spec] = model
        return self._unrecorded[spec]
