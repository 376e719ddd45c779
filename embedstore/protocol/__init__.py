"""The calls of a store, whether it is a folder (`Store`) or is served (`Client`). Each is declared here, once.

A call with many arguments checks them and gathers them into a record, such as `Scope`, and then hands that to a private
method, which is all that the two kinds of store write.

Most calls take `dataset` and `backbone`, and either may be left out where only one fits. All of them raise
`NotFoundError` for an unknown name, `InputError` where an omitted name could mean several things, and `StoreError`
where the store cannot be read, written or reached. A write to a read-only store raises `NotAllowedError`.
"""

from abc import abstractmethod
from typing import Protocol

from embedstore.core.records import Artifact
from embedstore.core.spaces import Space
from embedstore.protocol.changes import Changes
from embedstore.protocol.queries import Queries


class ArtifactStore(Protocol):
    """`store.artifacts`: arrays and JSON, saved under a name.

    A kind is a lower-case word such as "bank", "model" or "audit", and needs no registering. A server keeps the kinds
    that it acts on itself ("map", "head", "origin", "index" and "corrections") from its clients.
    """

    def names(self, kind: str, space: Space | None = None) -> list[str]:
        """The sorted names of everything of this kind, or only of what lies in `space`."""

    def describe(self, kind: str) -> list[Artifact]:
        """Everything of this kind, by name, without its arrays."""

    def claim(self, kind: str, name: str | None, stem: str, *, replace: bool = False) -> str:
        """Check a name before long work starts. Nothing is reserved.

        Args:
            kind: What will be saved.
            name: The name that the user wants, or None for a fresh one.
            stem: How a fresh name begins.
            replace: Accept a name that is taken.

        Returns:
            The name to save under.

        Raises:
            ConflictError: The name is taken.
        """

    def save(self, kind: str, artifact: Artifact, *, replace: bool = False, renumber: bool = False) -> str:
        """Save an artifact in one step.

        Args:
            kind: What it is.
            artifact: Its name, space, JSON and arrays.
            replace: Overwrite what has that name.
            renumber: Nobody chose the name, so take the next free one if other work has taken it since `claim`.

        Returns:
            The name that it was saved under.

        Raises:
            ConflictError: Its name is taken, and neither option is set.
        """

    def load(self, kind: str, name: str) -> Artifact:
        """The artifact with its arrays, checked against its checksum."""

    def remove(self, kind: str, name: str) -> None:
        """Remove an artifact."""


class VectorStore(Queries, Changes):
    """Datasets, their vectors and saved artifacts. `StoreLike` adds the concept banks that are built on these.

    Attributes:
        path: The folder, bucket or address.
        artifacts: The saved banks, models and audits.
    """

    path: str
    artifacts: ArtifactStore

    @property
    @abstractmethod
    def writable(self) -> bool:
        """Whether the store accepts writes."""
