"""What every plot shares. No pyplot and no global settings, so threads may draw at once."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from pcbm.pages.files import PLOT_SUFFIXES, check_destination, signature, write

INK, MUTED, RULE = "#1c2430", "#5b6675", "#e3e7ed"
BLUE, ORANGE, GREY, GREEN = "#2563c9", "#d9742b", "#98a2b0", "#1f8a5b"


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), layout="constrained", facecolor="white")


def plain(text: str, most: int = 32) -> str:
    """Users' text as one short line that matplotlib will not read as mathematics."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    tail = most // 3  # names such as "has_wing_color::red" differ at the end
    return (line if len(line) <= most else f"{line[: most - tail - 1]}…{line[-tail:]}").replace("$", r"\$")


def style(axes: Axes, x: str = "", y: str = "", *, grid: str = "y", log_x: bool = False) -> None:
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(GREY)
    axes.tick_params(which="both", length=0, labelsize=9, labelcolor=MUTED)
    axes.set_xlabel(x, color=INK, fontsize=10)
    axes.set_ylabel(y, color=INK, fontsize=10)
    (axes.yaxis if grid == "y" else axes.xaxis).grid(color=RULE, linewidth=0.8)
    axes.set_axisbelow(True)
    if log_x:
        # The default labels go through the mathematics parser, which is not safe in threads.
        axes.set_xscale("log", nonpositive="mask")
        numbers = FuncFormatter(lambda value, _: f"{value:,g}")
        low, high = sorted(axes.get_xlim())
        axes.xaxis.set_major_formatter(numbers)
        axes.xaxis.set_minor_formatter(numbers if high < 8 * low else NullFormatter())


def render(figure: Figure, format: str = "png") -> bytes:
    """The figure as "png" or "svg"."""
    content = io.BytesIO()
    metadata = {"Creator": signature("plot"), "Date": None} if format == "svg" else {"Software": signature("plot")}
    figure.savefig(content, format=format, dpi=150, metadata=metadata)
    return content.getvalue()


def save(figure: Figure, path: Path) -> Path:
    """Write a .png or an .svg file."""
    check_destination(path, PLOT_SUFFIXES)
    return write(path, render(figure, path.suffix.lower()[1:]))


def save_both(figure: Figure, folder: Path, name: str) -> list[Path]:
    return [save(figure, folder / f"{name}{suffix}") for suffix in PLOT_SUFFIXES]
