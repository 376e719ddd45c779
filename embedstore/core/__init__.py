"""The plain data that every layer shares. Nothing here reads or writes anything."""

from embedstore.core.bank import ConceptBank, Projection, unit
from embedstore.core.classes import names_in_order, output_named
from embedstore.core.queries import Term
from embedstore.core.records import (
    SPLITS,
    Artifact,
    Classifier,
    ConceptHit,
    Embeddings,
    Failure,
    Head,
    Hit,
    Item,
    Source,
)
from embedstore.core.results import DatasetInfo, IngestResult, LabelChange, Relabelling, StoreInfo
from embedstore.core.spaces import BackboneSpec, Modality, Space
from embedstore.core.splits import folds, holdout

__all__ = [
    "SPLITS",
    "Artifact",
    "BackboneSpec",
    "Classifier",
    "ConceptBank",
    "ConceptHit",
    "DatasetInfo",
    "Embeddings",
    "Failure",
    "Head",
    "Hit",
    "IngestResult",
    "Item",
    "LabelChange",
    "Modality",
    "Projection",
    "Relabelling",
    "Source",
    "Space",
    "StoreInfo",
    "Term",
    "folds",
    "holdout",
    "names_in_order",
    "output_named",
    "unit",
]
