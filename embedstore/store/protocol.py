"""What `Store` and `Client` both are."""

from typing import Protocol

from embedstore.concepts import Concepts
from embedstore.protocol import VectorStore


class StoreLike(VectorStore, Protocol):
    """A store, local or served. Every function of pcbm that takes a store takes either."""

    @property
    def concepts(self) -> Concepts:
        """Builds, finds and saves concept banks."""
