"""Self-contained HTML pages, with their pictures and clips. A template extends `base.html`, which styles it."""

import base64
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup

from embedstore.errors import NotFoundError, listing
from embedstore.io import without_folders
from pcbm.pages.files import signature
from pcbm.pages.names import RIGHT_TO_LEFT

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TAG_OR_RIGHT_TO_LEFT = re.compile(rf"<(title|style)>.*?</\1>|<[^>]*>|(?P<run>{RIGHT_TO_LEFT})", re.DOTALL)
_CLIP_BYTES = 6_000_000


def render_page(package: str, template: str, **values: Any) -> bytes:
    """Fill a template of a package's own `templates` folder. Every value is escaped."""
    return render_html(package, template, **values, signature=signature(Path(template).stem)).encode(errors="replace")


def render_html(package: str, template: str, **values: Any) -> str:
    """The same for a part of a page, such as what a notebook shows."""
    return _TAG_OR_RIGHT_TO_LEFT.sub(_isolate, _environment(package).get_template(template).render(values))


def _isolate(found: re.Match[str]) -> str:
    return f"<bdi>{found[0]}</bdi>" if found["run"] else found[0]


def _shown(value: Any) -> Any:
    """Pages are passed around, so no model's spec in them keeps its folders."""
    if isinstance(value, Markup) or not isinstance(value, str) or value.startswith("data:"):
        return value
    return without_folders(value)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _plot(figure: "Figure") -> str:
    from pcbm.pages.figures import render  # which imports matplotlib

    return data_uri(render(figure, "svg"), "image/svg+xml")


def _number(value: float | None, format: str = ".3f") -> str:
    return "–" if value is None or math.isnan(value) else f"{value:{format}}".replace("-", "−")


@cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("pcbm.pages")]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters |= {"plot": _plot, "number": _number}
    return environment


def read_clips(shown: Sequence[str], media: Callable[[str], bytes]) -> tuple[dict[str, bytes], list[str]]:
    """The first clips that fit on a page, and a note if some have gone. `shown` has an id for each of its players."""
    clips, room, gone = {}, _CLIP_BYTES, []
    for id, players in Counter(shown).items():
        try:
            clip = media(id)
        except NotFoundError:
            gone.append(id)
            continue
        if len(clip) * players <= room:
            clips[id], room = clip, room - len(clip) * players
    return clips, [f"The files of {listing(gone, 3)} have gone or changed, so they cannot be played."] * bool(gone)
