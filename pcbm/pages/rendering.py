"""Self-contained HTML pages. A template extends `base.html`, which brings the styling."""

import base64
import math
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2

from pcbm.pages.figures import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_page(package: str, template: str, **values: Any) -> bytes:
    """Fill a template of a package's own `templates` folder. Every value is escaped."""
    return _environment(package).get_template(template).render(values).encode(errors="replace")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _plot(figure: "Figure") -> str:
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
    )
    environment.filters |= {"plot": _plot, "number": _number}
    return environment
