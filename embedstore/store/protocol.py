"""What `Store` and `Client` both are."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from embedstore.protocol import VectorStore

if TYPE_CHECKING:
    from embedstore.concepts import Concepts


class StoreLike(VectorStore):
    """A store, local or served. Every function of pcbm that takes a store takes either."""

    @property
    @abstractmethod
    def concepts(self) -> "Concepts":
        """Builds, finds and saves concept banks."""
