"""What a served store keeps beside its vectors: banks, models, audits and classifier heads."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from embedstore import backbones
from embedstore.backbones.signatures import signature_of
from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.reading import in_parts
from embedstore.concepts import Concepts
from embedstore.concepts.options import Backbone, TextOptions
from embedstore.core.bank import ConceptBank
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.records import Artifact, Classifier, Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import note
from embedstore.io import wire
from embedstore.protocol import ArtifactStore, VectorStore
from embedstore.protocol.contents import Contents
from embedstore.resolve.classifiers import require_head
from embedstore.resolve.origins import same_layer
from embedstore.resolve.preprocessing import announce, check_fit, inherited, unstated_settings
from embedstore.spelling import option
from embedstore.storage.artifacts import INTERNAL_KINDS, check_kind

_WORDS_PER_REQUEST = 2_000  # well under the server's limit


class ServedArtifacts(ArtifactStore):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __repr__(self) -> str:
        return f"<Artifacts of {self._connection.url}>"

    def names(self, kind: str, space: Space | None = None) -> list[str]:
        return [saved.name for saved in self._list(kind, meta=False) if space is None or saved.space.matches(space)]

    def describe(self, kind: str) -> list[Artifact]:
        return self._list(kind, meta=True)

    def claim(self, kind: str, name: str | None, stem: str, *, replace: bool = False) -> str:
        return self._connection.post(f"{_path(kind)}/claim", name=name, stem=stem or kind, replace=replace)["name"]

    def save(self, kind: str, artifact: Artifact, *, replace: bool = False, renumber: bool = False) -> str:
        data = wire.pack(artifact.arrays, json.dumps({"meta": artifact.meta}, default=lambda value: value.tolist()))
        query = {"name": artifact.name, "backbone": artifact.space, "replace": replace, "renumber": renumber}
        upload: dict[str, Any] = {"content": data, "headers": {"content-type": wire.BINARY}}
        return self._connection.json(self._connection.send("PUT", f"{_path(kind)}/file", query, **upload))["name"]

    def load(self, kind: str, name: str) -> Artifact:
        arrays, about = wire.unpack(self._connection.send("GET", f"{_path(kind)}/file", {"name": name}).content)
        return Artifact(name, Space.from_dict(about["space"]), about["meta"], arrays)

    def remove(self, kind: str, name: str) -> None:
        self._connection.send("DELETE", f"{_path(kind)}/file", {"name": name})

    def _list(self, kind: str, meta: bool) -> list[Artifact]:
        found = self._connection.get(_path(kind), meta=meta)["artifacts"]
        return [Artifact(one["name"], Space.from_dict(one["space"]), one["meta"] or {}, {}) for one in found]


def _path(kind: str) -> str:
    if check_kind(kind) in INTERNAL_KINDS:
        raise ServedStoreError(f"Using a saved {kind}")
    return f"/artifacts/{kind}"


class ServedConcepts(Concepts):
    """CAVs are fitted here, on vectors from the server. Text is embedded there, where the backbone is warm."""

    def __init__(self, store: VectorStore, connection: Connection) -> None:
        super().__init__(store)
        self._connection = connection

    def text_vectors(
        self, texts: Sequence[str], backbone: Backbone = None, dataset: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        parts = in_parts(texts, self._connection.limit("concepts"))
        pages = [
            self._connection.post("/embed/texts", texts=part, backbone=backbone, dataset=dataset) for part in parts
        ]
        vectors = np.concatenate([np.array(page["vectors"], np.float32) for page in pages])
        return vectors, np.concatenate([np.array(page["intercepts"], np.float32) for page in pages])

    def text_center(self, backbone: Backbone = None) -> np.ndarray | None:
        center = self._connection.get("/text-center", backbone=backbone)["center"]
        return None if center is None else np.array(center, np.float32)

    def build_map(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ServedStoreError("Rebuilding a text map")

    def from_examples(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ServedStoreError("Building a bank from folders of examples")

    def _embed_words(self, texts: list[str], options: TextOptions) -> ConceptBank:
        settings = {key: options.get(key) for key in ("dataset", "backbone", "templates", "route", "bare")}
        vectors, intercepts = [], []
        for start in range(0, len(texts), _WORDS_PER_REQUEST):
            words = texts[start : start + _WORDS_PER_REQUEST]
            job = self._connection.post("/banks/words", words=words, dry_run=True, k=0, vectors=True, **settings)
            built = self._connection.result_of(job)
            vectors.append(np.array(built["vectors"], np.float32))
            intercepts += built["intercepts"]
        space = Space.from_dict(built["space"])
        return ConceptBank("text", tuple(texts), np.concatenate(vectors), np.array(intercepts), space, built["origin"])


def head(connection: Connection, backbone: str | Space | None, key: str | None, model: str | None) -> Head | None:
    model = model or (backbone if isinstance(backbone, str) else None)
    data = connection.send("GET", "/head", {"backbone": backbone, "key": key, "model": model}).content
    if not data:
        return None
    arrays, about = wire.unpack(data)
    classes = about.pop("classes")
    return Head(arrays["weights"], arrays["bias"], classes and tuple(classes), **about)


def find_classifier(
    store: Contents,
    connection: Connection,
    backbone: str | None,
    checkpoint: str | Path | None,
    classes: Sequence[str] | None,
    wanted: Preprocessing,
    dataset: str | None,
    device: str | None,
) -> Classifier:
    """Loads only what the user names, never a file or code that the server does."""
    stored = None if checkpoint or classes is not None or wanted.given() else _stored(connection, backbone, dataset)
    if stored:
        announce(stored.spec, stored.space)
        return stored
    if backbone is None:
        raise InputError(f"The model must load on this machine for its head. Name it with {option('backbone')}.")
    spec = backbones.parse_spec(backbone, checkpoint=checkpoint, **wanted.given())
    note(f"Loading {spec}")
    loaded = backbones.load_backbone(spec, device=device, classes=classes)
    unstated = unstated_settings(loaded)
    relatives = (
        space.spec
        for space in map(Space.from_dict, connection.get("/spaces")["spaces"])
        if space.spec.preprocessing and signature_of(loaded).same_weights(space, head(connection, space, "", None))
    )
    if (known := inherited(loaded, relatives)) != spec:
        spec, loaded = known, backbones.load_backbone(known, device=device, classes=classes)
    announce(spec, loaded.space)
    own = require_head(loaded.head, spec)
    found = connection.post("/classifier", signature=asdict(signature_of(loaded)), dataset=dataset)
    space = Space.from_dict(found["space"])
    named = head(connection, space, None, None) if own.classes is None else None
    classifier = Classifier(found["dataset"], space, named if named and same_layer(named, own) else own, spec)
    if unstated and not _is_stored(connection, classifier):
        items = store.items(classifier.dataset)
        check_fit(loaded, classifier.head, unstated, items, lambda item: store.media(item.id, classifier.dataset))
    return classifier


def _is_stored(connection: Connection, classifier: Classifier) -> bool:
    try:
        return head(connection, classifier.space, classifier.head.key, None) is not None
    except NotFoundError:
        return False


def _stored(connection: Connection, backbone: str | None, dataset: str | None) -> Classifier | None:
    try:
        found = connection.get("/classifier", dataset=dataset, backbone=backbone)
    except NotFoundError:
        if backbone is None:
            raise
        return None
    if found is None:
        return None
    space, spec = Space.from_dict(found["space"]), BackboneSpec(**found["spec"])
    if backbone == space.spec.name != space.name:  # a bare spec means its published weights, not this checkpoint
        return None
    stored = head(connection, space, found["key"], None)
    return Classifier(found["dataset"], space, stored, spec) if stored else None
