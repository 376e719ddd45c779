"""Data in memory once it has been read, and its dataset in the store."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from embedstore import Store, backbones
from embedstore.core import Failure, Head, Item, Modality, Source, Space
from embedstore.errors import MediaError, counted
from embedstore.feedback import warn
from embedstore.readers import Example, Objects
from pcbm.subjects.seen import TrainedOn


@dataclass(frozen=True, eq=False)
class Held:
    """The examples keep no inputs, only the way to their pictures."""

    store: Store
    objects: Objects
    examples: Sequence[Example]
    keys: Sequence[str]  # of each one's input and content
    places: dict[str, tuple[str, int]]  # each id's part and its position there
    classes: Sequence[str] | None  # of the model's outputs, where the user or the model named them
    trained_on: TrainedOn
    test_size: float | None  # 0 where no test split may be drawn
    exact: bool  # pictures without a file are kept without loss
    stand_in: str  # the backbone for a model that has no vectors of its own

    @property
    def modality(self) -> Modality:
        return self.objects.modality

    @cached_property
    def items(self) -> list[Item]:
        return [example.item for example in self.examples]

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for item in self.items for label in item.labels})

    @cached_property
    def dataset(self) -> str:
        """Named after all that it holds. So it never changes, and no result of an earlier call loses its ground."""
        running = hashlib.sha256(repr([self.test_size, self.exact]).encode())
        for item, key in zip(self.items, self.keys, strict=True):
            running.update(ascii([item.id, item.labels, item.split, item.group, item.metadata, key]).encode())
        name = "".join(letter if letter.isalnum() else "-" for letter in self.objects.name[:40]).strip("-")
        return f"{name or 'data'}-{running.hexdigest()[:10]}"

    def outputs(self, count: int | None) -> Sequence[str] | None:
        """The names of this many outputs, where they are known. A single output speaks for two classes."""
        count = 2 if count == 1 else count
        own = self.objects.classes
        if self.classes or (own and count in (None, len(own))):
            return self.classes or own
        if count and all(label.isdecimal() and int(label) < count for label in self.labels):
            return [str(number) for number in range(count)]
        return None

    def without_columns(self, names: Collection[str]) -> "Held":
        """A model's own answers would pass for the cause of its mistakes."""

        def stripped(item: Item) -> Item:
            return replace(item, metadata={name: value for name, value in item.metadata.items() if name not in names})

        return replace(self, examples=[replace(one, item=stripped(one.item)) for one in self.examples])

    def source(self, vectors: np.ndarray | None = None, space: Space | None = None) -> Source:
        def items() -> Iterator[Item | Failure]:
            for row, example in enumerate(self.examples):
                try:
                    yield replace(
                        example.with_media(exact=self.exact), vector=None if vectors is None else vectors[row]
                    )
                except MediaError as error:
                    yield Failure(example.item.id, str(error))

        size, ready = len(self.examples), vectors is not None
        return Source(self.dataset, None, items(), self.modality, size, "objects", ready_vectors=ready, space=space)

    def with_vectors(self, vectors: np.ndarray, space: Space, head: Head) -> Space:
        """Store the items with these vectors, and with this head as the space's latest, unless that is so already."""
        known = any(map(space.matches, self._spaces())) and self.store.head(space)
        if not known or known.key != head.key:
            self._ingest(self.source(vectors, space), backbones.Recorded(space, head))
        return self.store.resolve(self.dataset, space)[1]

    def with_stand_in(self) -> Space:
        """Store the items with vectors that stand in for those of a model which has none."""
        spec = backbones.parse_spec(self.stand_in)
        if not any(space.spec == spec for space in self._spaces()):
            self._ingest(self.source(), spec.name)
        return self.store.resolve(self.dataset, spec.name)[1]

    def _ingest(self, source: Source, backbone: str | backbones.Backbone) -> None:
        failed = self.store.ingest(source, dataset=self.dataset, backbone=backbone, test_size=self.test_size).failed
        warn_of(failed)

    def _spaces(self) -> list[Space]:
        try:
            return self.store.datasets(self.dataset)[0].spaces
        except LookupError:  # no such dataset, or no store yet
            return []


def warn_of(failed: Sequence[Failure]) -> None:
    if failed:
        warn(f"Leaving out {counted(len(failed))} that could not be read, such as {failed[0].id}: {failed[0].reason}")
