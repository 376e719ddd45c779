"""The banks, models and audits of a served store."""

import json
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from embedstore.client.connection import Connection, ServedStoreError
from embedstore.client.reading import in_parts
from embedstore.concepts import Concepts
from embedstore.concepts.options import Backbone, TextOptions
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Artifact
from embedstore.core.spaces import Space
from embedstore.io import wire
from embedstore.protocol import ArtifactStore, VectorStore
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
