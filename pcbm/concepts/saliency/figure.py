"""Saliency maps as a grid: the input and a random direction's map on the left, then a row or more for each bank."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from pcbm.concepts.saliency.gradients import for_display, overlay
from pcbm.pages.figures import INK, MUTED, new_figure, plain

if TYPE_CHECKING:
    from pcbm.concepts.saliency.workflow import ConceptMap, Saliency


METHODS = {"features": "The last feature map", "gradient": "Plain gradients", "smoothgrad": "SmoothGrad"}
_COLUMNS = 5
_BOX = "#5ce1e6"


def saliency_figure(*results: "Saliency") -> Figure:
    """One block for each result, such as two methods on the same item."""
    blocks = [_lines(result.maps) for result in results]
    columns = 2 + max(len(line) for lines in blocks for line in lines)
    heights = [0.4 + 2.45 * len(lines) for lines in blocks]
    figure = new_figure(max(2.0 * columns, 7), sum(heights))
    parts = figure.subfigures(len(results), 1, height_ratios=heights, squeeze=False)[:, 0]
    for part, result, lines in zip(parts, results, blocks, strict=True):
        grid, banks = part.add_gridspec(len(lines), columns, hspace=0.06), {one.bank for one in result.maps}
        alike = "" if np.isnan(result.mean_likeness) else f"  ·  correlation between maps {result.mean_likeness:.2f}"
        part.suptitle(
            f"{METHODS[result.method]}  ·  {plain(PurePath(result.item).name, 40)}{alike}", fontsize=10, color=INK
        )
        picture = _panel(part.add_subplot(grid[0, 0]), result, result.picture, "Input", "")
        if result.seconds:
            picture.set_ylabel("frequency →", fontsize=8, color=MUTED)
        _panel(part.add_subplot(grid[0, -1]), result, result.random, "Random direction", "control", MUTED)
        for row, line in enumerate(lines):
            for column, one in enumerate(line):
                caption = _caption(one, len(banks) > 1)
                axes = _panel(part.add_subplot(grid[row, column + 1]), result, one.values, one.concept, caption)
                for x0, y0, x1, y1 in one.boxes:
                    axes.add_patch(Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=_BOX, linewidth=1))
    return figure


def shown(result: "Saliency", values: np.ndarray) -> np.ndarray:
    """A map or the picture as uint8 RGB. A feature map lights the picture, and a gradient stands alone."""
    if values.ndim == 3:
        return values
    if result.method == "features":
        return overlay(result.picture, values)
    return colormaps["inferno"](for_display(values), bytes=True)[..., :3]


def _lines(maps: Sequence["ConceptMap"]) -> list[list["ConceptMap"]]:
    banks = [list(own) for _, own in groupby(maps, lambda one: one.bank)]
    return [own[start : start + _COLUMNS] for own in banks for start in range(0, len(own), _COLUMNS)]


def _caption(one: "ConceptMap", with_bank: bool) -> str:
    parts = [plain(one.bank, 24)] if with_bank else []
    if one.in_box is not None:
        parts.append(f"{one.in_box:.0%} in box (area {one.box_area:.0%})")
    if one.peak_second is not None:
        parts.append(f"peak at {one.peak_second:.1f} s")
    return "\n".join(parts)


def _panel(axes: Axes, result: "Saliency", values: np.ndarray, title: str, caption: str, colour: str = INK) -> Axes:
    height, width = values.shape[:2]
    left, right = result.seconds or (0, width)
    extent = left, right, height, 0
    axes.imshow(shown(result, values), extent=extent, aspect="auto" if result.seconds else "equal")
    axes.set_title(plain(title, 24), fontsize=9.5, color=colour)
    axes.set_xlabel(caption or ("seconds" if result.seconds else ""), fontsize=8, color=MUTED)
    axes.set_yticks([])
    axes.tick_params(labelsize=8, labelcolor=MUTED, length=0, labelbottom=bool(result.seconds))
    axes.spines[:].set_visible(False)
    return axes
