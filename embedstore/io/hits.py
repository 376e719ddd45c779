"""The results of a search, as a list that a notebook shows as pictures."""

import base64
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from embedstore.core.records import Hit
from embedstore.errors import EmbedstoreError

__all__ = ["Hits"]

Thumbnails = Callable[[Sequence[str]], Sequence[bytes | None]]
_PRINTED, _SHOWN = 10, 60


class Hits(list[Hit]):
    """A list of hits. A notebook shows their pictures, or a table where the items are only vectors."""

    def __init__(self, hits: Iterable[Hit] = (), thumbnails: Thumbnails | None = None) -> None:
        super().__init__(hits)
        self._thumbnails = thumbnails

    def __reduce__(self) -> tuple[Any, ...]:
        return Hits, (list(self),)  # without the store that has the pictures

    def __repr__(self) -> str:
        more = [f"... {len(self) - _PRINTED:,} more"] if len(self) > _PRINTED else []
        return "[" + ",\n ".join([*map(repr, self[:_PRINTED]), *more]) + "]"

    def _repr_html_(self) -> str:
        shown = self[:_SHOWN]
        try:
            pictures = self._thumbnails([hit.id for hit in shown]) if self._thumbnails else []
        except EmbedstoreError:  # the items have gone, or the server has
            pictures = []
        more = f"<p>The first {_SHOWN} of {len(self):,} hits.</p>" if len(self) > _SHOWN else ""
        if not any(pictures):
            return _table(shown) + more
        tiles = "".join(map(_tile, shown, pictures))
        return f'<div style="display:flex;flex-wrap:wrap;gap:12px">{tiles}</div>{more}'


def _tile(hit: Hit, thumbnail: bytes | None) -> str:
    picture = ""
    if thumbnail:
        source = "data:image/jpeg;base64," + base64.b64encode(thumbnail).decode()
        picture = f'<img alt="" src="{source}" style="width:128px;height:128px;object-fit:contain">'
    caption = f"<b>{hit.score:.3f}</b> {escape(', '.join(hit.labels))}<br><small>{escape(hit.id)}</small>"
    style = "width:128px;margin:0;overflow-wrap:anywhere"
    return f'<figure style="{style}">{picture}<figcaption>{caption}</figcaption></figure>'


def _table(hits: Sequence[Hit]) -> str:
    rows = [(f"{hit.score:.3f}", hit.id, ", ".join(hit.labels), hit.split) for hit in hits]
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><tr><th>Score</th><th>Item</th><th>Labels</th><th>Split</th></tr>{body}</table>"
