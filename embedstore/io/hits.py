"""The results of a search as pictures: in a notebook, on a page or on a contact sheet."""

import base64
import io
import math
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image, ImageDraw, ImageFont, ImageOps

from embedstore.core.records import Hit
from embedstore.errors import EmbedstoreError, LimitError
from embedstore.spelling import option

Thumbnails = Callable[[Sequence[str]], Sequence[bytes | None]]
_PRINTED, _SHOWN = 10, 60
_TILE, _GAP, _CAPTION, _HEADING = 168, 12, 38, 48
_MOST_TILES = 1000
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<style>
  body { font: 14px/1.4 system-ui, sans-serif; margin: 24px; color: #1c2430 }
  main { display: grid; grid-template-columns: repeat(auto-fill, minmax(168px, 1fr)); gap: 16px }
  figure { margin: 0; overflow-wrap: anywhere }
  img, .blank { width: 100%; aspect-ratio: 1; object-fit: contain; background: #eef1f5; border-radius: 6px }
  .blank { display: grid; place-items: center }
  small, .blank { color: #5b6675 }
</style>
<h1>{{ title }}</h1>
<main>
{% for hit, picture in tiles %}
  <figure>
    {% if picture %}<img alt="{{ hit.id }}" src="data:image/jpeg;base64,{{ picture }}">
    {% else %}<div class="blank">no picture</div>{% endif %}
    <figcaption>
      <b>{{ "%.3f" | format(hit.score) }}</b> {{ hit.labels | join(", ") }}<br><small>{{ hit.id }}</small>
    </figcaption>
  </figure>
{% else %}
  <p>No item passes the filters.</p>
{% endfor %}
</main>
</html>
"""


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


def write_html(path: Path, title: str, hits: Sequence[Hit], thumbnails: Sequence[bytes | None]) -> None:
    pictures = [thumbnail and base64.b64encode(thumbnail).decode() for thumbnail in thumbnails]
    page = jinja2.Template(_PAGE, autoescape=True).render(title=title, tiles=zip(hits, pictures, strict=True))
    path.write_text(page, "utf-8", errors="replace")


def write_png(path: Path, title: str, hits: Sequence[Hit], thumbnails: Sequence[bytes | None]) -> None:
    if len(hits) > _MOST_TILES:
        remedy = f"Lower {option('k', flag='-k')}, or use {option('html')}."
        raise LimitError(f"A picture holds at most {_MOST_TILES} items, not {len(hits)}. {remedy}")
    columns = 5 if len(hits) <= 25 else 10
    width, height = _TILE + _GAP, _TILE + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * width + _GAP, _HEADING + math.ceil(len(hits) / columns) * height), "white")
    draw, small = ImageDraw.Draw(sheet), _font(12)
    draw.text((_GAP, _GAP), " ".join(title.split()), "#1c2430", _font(20))
    for position, (hit, thumbnail) in enumerate(zip(hits, thumbnails, strict=True)):
        left, top = _GAP + position % columns * width, _HEADING + position // columns * height
        draw.rectangle((left, top, left + _TILE - 1, top + _TILE - 1), "#eef1f5")
        if thumbnail:
            picture = ImageOps.contain(Image.open(io.BytesIO(thumbnail), formats=["JPEG"]), (_TILE, _TILE))
            sheet.paste(picture, (left + (_TILE - picture.width) // 2, top + (_TILE - picture.height) // 2))
        else:
            draw.text((left + _TILE / 2, top + _TILE / 2), "no picture", "#5b6675", small, "mm")
        draw.text((left, top + _TILE + 4), _fitted(f"{hit.score:.3f} {', '.join(hit.labels)}", small), "#1c2430", small)
        draw.text((left, top + _TILE + 20), _fitted(hit.id, small, keep_end=True), "#5b6675", small)
    sheet.save(path, "PNG")


def _font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's copy of DejaVu, which covers far more scripts than Pillow's own font."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def _fitted(text: str, font: ImageFont.FreeTypeFont, keep_end: bool = False) -> str:
    text = " ".join(text.split())
    shortened = (f"…{text[-kept:]}" if keep_end else f"{text[:kept]}…" for kept in range(min(len(text), 60), 0, -1))
    return text if font.getlength(text) <= _TILE else next(one for one in shortened if font.getlength(one) <= _TILE)
