"""The classifier heads that a store holds, so that one can be chosen without naming a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from embedstore import backbones
from embedstore.core import BackboneSpec, Head, Space
from pcbm.subjects.original import NoOriginalError
from pcbm.subjects.subject import Classifier, SubjectOptions, of_classifier

if TYPE_CHECKING:
    from embedstore import Store

__all__ = ["StoredHead", "head_id", "known_checkpoints", "stored_heads"]


@dataclass(frozen=True, eq=False, repr=False)
class StoredHead:
    space: Space
    head: Head
    spec: BackboneSpec
    backbone: str  # a name by which the store finds this head without loading a model

    def __repr__(self) -> str:
        return f"StoredHead({self.name!r})"

    @property
    def id(self) -> str:
        return head_id(self.space, self.head)

    @property
    def name(self) -> str:
        return Path(self.spec.checkpoint).name if self.spec.checkpoint else self.spec.name

    @property
    def options(self) -> SubjectOptions:
        """The checkpoint is named where it can be, so that a repair can be written back into it."""
        checkpoint = self.spec.checkpoint
        readable = checkpoint and Path(checkpoint).exists() and not backbones.runs_code(self.spec)
        own = checkpoint == self.space.spec.checkpoint
        return {"backbone": self.backbone, "checkpoint": checkpoint if readable and not own else None}

    def answers_for(self, store: "Store", dataset: str) -> bool:
        """False for an ImageNet head that lacks the labels. A user's own head is kept, so that its error is seen."""
        if not self.head.imagenet:
            return True
        try:
            of_classifier(store, self.name, dataset, self.space, Classifier(self.head, None))
        except NoOriginalError:
            return False
        return True


def head_id(space: Space, head: Head) -> str:
    return f"{space.fingerprint}-{head.key}"


def stored_heads(store: "Store", space: Space) -> list[StoredHead]:
    """The head that was ingested last, and those of the other checkpoints. ImageNet's own come last."""
    specs, latest = _models(store, space)
    named = {name: spec for name, spec in specs.items() if spec.checkpoint}
    named.setdefault(f"{space.name}@{space.fingerprint}", specs.get(latest, space.spec))
    found: dict[str, StoredHead] = {}
    for name, spec in named.items():
        head = store.head(space, model=name)
        if head is not None:
            found.setdefault(head.key, StoredHead(space, head, spec, name))
    return sorted(found.values(), key=lambda one: one.head.imagenet)


def known_checkpoints(store: "Store", space: Space) -> set[str]:
    """The files that the store itself has read for a space. An uploaded audit or model could name any other."""
    return {spec.checkpoint for spec in (space.spec, *_models(store, space)[0].values()) if spec.checkpoint}


def _models(store: "Store", space: Space) -> tuple[dict[str, BackboneSpec], str]:
    """Each model that has given the space's vectors, by name, and the name of the one that was ingested last."""
    for origin in store.artifacts.describe("origin"):
        if origin.space.matches(space):
            return {name: BackboneSpec(**spec) for name, spec in origin.meta["specs"].items()}, origin.meta["latest"]
    return {}, ""
