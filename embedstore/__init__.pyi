from .client import Client
from .core import Artifact, ConceptBank, ConceptHit, Embeddings, Failure, Head, Hit, Item, Source, Space
from .errors import EmbedstoreError
from .store import DatasetInfo, Store, StoreLike

__version__: str
__all__ = [
    "Artifact",
    "Client",
    "ConceptBank",
    "ConceptHit",
    "DatasetInfo",
    "Embeddings",
    "EmbedstoreError",
    "Failure",
    "Head",
    "Hit",
    "Item",
    "Source",
    "Space",
    "Store",
    "StoreLike",
]
