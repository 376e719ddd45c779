"""What every kind of object is read as."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from embedstore.core.classes import output_named
from embedstore.core.records import Item
from embedstore.core.spaces import Modality
from embedstore.readers.objects.contents import Content, encoded


@dataclass(frozen=True, eq=False, repr=False)
class Example:
    """One row of an object.

    Attributes:
        item: Its id, labels, split, group and metadata.
        row: Its position in the object.
        content: Gives its true picture or sound: a path, a file's bytes, a Pillow image or a `Clip`.
        given: What the object yields for a model, or None where it only names or holds a file.
    """

    item: Item
    row: int
    content: Callable[[], Content]
    given: Any = None

    def __repr__(self) -> str:
        return f"Example({self.item.id!r})"

    def with_media(self, *, exact: bool = True) -> Item:
        """The item with its file or bytes. Unless `exact`, a large picture that has no file is compressed."""
        content = self.content()
        if isinstance(content, Path):
            return replace(self.item, source=str(content))
        return replace(self.item, data=encoded(content, exact=exact))


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """One object, which may be one split of several."""

    name: str
    size: int
    modality: Modality
    examples: Callable[[], Iterator[Example]]
    classes: Sequence[str] | None = None  # the object's own names for its numbered labels
    shuffled: bool = False  # the user's loop meets the rows in another order
    again: Callable[[], Iterator[Example]] | None = None  # reads anew what `examples` has kept of a stream


def label_names(own: Sequence[str] | None, outputs: Sequence[str] | None) -> Sequence[str] | None:
    """What numbered labels stand for.

    A loop compares them with the model's outputs. But a folder that lacks a class numbers the others differently, so
    the object's own names hold wherever the two lists give one name two numbers.
    """
    if own and outputs and any(output_named(name, outputs) not in (None, at) for at, name in enumerate(own)):
        return own
    return outputs or own
