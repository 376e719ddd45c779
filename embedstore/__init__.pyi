from .client import Client
from .core import (
    Artifact,
    Classifier,
    ConceptBank,
    ConceptHit,
    DatasetInfo,
    Embeddings,
    Failure,
    Head,
    Hit,
    IngestResult,
    Item,
    Source,
    Space,
    StoreInfo,
    Term,
)
from .errors import EmbedstoreError
from .store import Store, StoreLike

__version__: str
__all__ = [
    "Artifact",
    "Classifier",
    "Client",
    "ConceptBank",
    "ConceptHit",
    "DatasetInfo",
    "Embeddings",
    "EmbedstoreError",
    "Failure",
    "Head",
    "Hit",
    "IngestResult",
    "Item",
    "Source",
    "Space",
    "Store",
    "StoreInfo",
    "StoreLike",
    "Term",
]
