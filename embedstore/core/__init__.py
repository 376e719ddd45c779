"""The plain data that every layer shares. Nothing here reads or writes anything."""

from embedstore.core.bank import ConceptBank, Projection, unit
from embedstore.core.records import SPLITS, Artifact, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.core.splits import folds, holdout

__all__ = [
    "SPLITS",
    "Artifact",
    "BackboneSpec",
    "ConceptBank",
    "ConceptHit",
    "Embeddings",
    "Failure",
    "Head",
    "Hit",
    "Item",
    "Projection",
    "Source",
    "Space",
    "folds",
    "holdout",
    "unit",
]
