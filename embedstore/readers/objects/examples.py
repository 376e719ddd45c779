"""What every kind of object is read as."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from embedstore import media
from embedstore.core.classes import output_named
from embedstore.core.records import Item
from embedstore.core.spaces import Modality
from embedstore.media import Clip
from embedstore.media.images import as_stored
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

    def decoded(self, modality: Modality) -> Image.Image | Clip:
        """Its sound, or its picture as `Image.open(file).convert("RGB")` gives it."""
        content = self.content()
        if isinstance(content, Image.Image | Clip):
            return content
        found = media.decode(media.read_file(str(content)) if isinstance(content, Path) else content, modality)
        return as_stored(found) if isinstance(found, Image.Image) else found

    def with_media(self, *, exact: bool = True) -> Item:
        """The item with its file or bytes. Unless `exact`, a large picture that has no file is compressed."""
        content = self.content()
        if isinstance(content, Path):
            return replace(self.item, source=str(content))
        return replace(self.item, source=None, data=encoded(content, exact=exact))


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    """One object, which may be one split of several."""

    name: str
    rows: Sequence[int]  # the positions that it has, in the order of its examples
    modality: Modality
    examples: Callable[[], Iterator[Example]]
    classes: Sequence[str] | None = None  # the object's own names for its numbered labels
    in_files: bool = False
    shuffled: bool = False  # the user's loop meets the rows in another order
    again: Callable[[], Iterator[Example]] | None = None  # reads anew what `examples` has kept of a stream

    @property
    def size(self) -> int:
        return len(self.rows)


def label_names(own: Sequence[str] | None, outputs: Sequence[str] | None) -> Sequence[str] | None:
    """What numbered labels stand for.

    A loop compares them with the model's outputs. But a folder that lacks a class numbers the others differently, so
    the object's own names hold wherever the two lists give one name two numbers.
    """
    if not (own and outputs):
        return outputs or own
    places = [output_named(name, outputs) for name in own]
    unrelated = len(own) != len(outputs) and set(places) == {None}
    return own if unrelated or any(place not in (None, at) for at, place in enumerate(places)) else outputs
