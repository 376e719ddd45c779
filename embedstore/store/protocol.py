"""What `Store` and `Client` both are."""

from typing import TYPE_CHECKING, Protocol

from embedstore.protocol import VectorStore

if TYPE_CHECKING:
    from embedstore.concepts import Concepts


class StoreLike(VectorStore, Protocol):
    """A store, local or served. Every function of pcbm that takes a store takes either."""

    @property
    def concepts(self) -> "Concepts":
        """Builds, finds and saves concept banks."""
