"""The views that are figures. Each gives its pictures, and the numbers in them."""

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from embedstore.errors import not_found
from pcbm.concepts.separation import Spread
from pcbm.pages.figures import BLUE, GREEN, GREY, INK, MUTED, ORANGE, new_figure, plain, render, style
from pcbm.paper.reproduce.grids import Entry, Grid, pivot
from pcbm.paper.reproduce.runs import Outcome
from pcbm.paper.reproduce.schema import Exhibit
from pcbm.reporting.plots import tradeoff_figure, weights_figure
from pcbm.training.sweep import Point, Sweep

Outcomes = Sequence[Outcome]

_RECIPES = {"paper": "the paper's recipe", "ours": "our recipe"}
_COLOURS = (BLUE, ORANGE, GREEN, GREY)
_MEASURES = ("score", "nonzero", "nec", "weight_sum")


@dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes


Drawn = tuple[list[Picture], Grid]


def weights(outcomes: Outcomes, exhibit: Exhibit) -> Drawn:
    pictures, entries = [], []
    for title, (one, *_) in _panels([one for one in outcomes if one.job.kind == "train"]).items():
        found, case = one.result["weights"], one.job.case.name
        for label in exhibit.classes[case]:
            if label not in found:
                raise not_found("class", label, found)
            entries += [Entry(one, (case, label, name), "Weight", weight) for name, weight in found[label].items()]
        figure = weights_figure({label: found[label] for label in exhibit.classes[case]})
        empty = "" if any(found[label] for label in exhibit.classes[case]) else " Every weight is zero."
        for axes in figure.axes if empty else ():
            axes.set_xticks([0])
        pictures.append(Picture(f"{title}, seed {one.job.seed}.{empty}", render(figure)))
    return pictures, pivot(entries, ("Data", "Class", "Concept"), "The largest weights")


def shift_weights(outcomes: Outcomes, exhibit: Exhibit) -> Drawn:
    shown: dict[str, dict[str, dict[str, float]]] = {}
    entries = []
    for one, *_ in _panels(outcomes).values():
        job, found = one.job, one.result["weights"]
        title = f"{job.scenario}, {_RECIPES[job.recipe or '']}, seed {job.seed}."
        shown.setdefault(title, {})[job.case.name] = found
        entries += [Entry(one, (job.case.name, name), "Weight", weight) for name, weight in found.items()]
    pictures = [Picture(title, render(weights_figure(panels, top=10, columns=4))) for title, panels in shown.items()]
    return pictures, pivot(entries, ("Bank", "Concept"), "The shifted class's largest weights")


def tradeoff(outcomes: Outcomes, exhibit: Exhibit) -> Drawn:
    pictures = []
    for title, runs in _panels(outcomes).items():
        results, first = [one.result for one in runs], runs[0].result
        curves = _curve(results, "points"), _curve(results, "random")
        probe = Spread.of([result["probe"]["mean"] for result in results])
        sweep = Sweep(first["dataset"], first["bank"], first["metric"], len(runs), first["test_items"], *curves, probe)
        pictures.append(Picture(f"{title}.", render(tradeoff_figure(sweep))))
    entries = [
        Entry(one, (one.job.case.name, bank, f"{point['lam']:.3g}"), measure, point[measure]["mean"])
        for one in outcomes
        for key, bank in (("points", "concepts"), ("random", "random"))
        for point in one.result[key]
        for measure in _MEASURES
    ]
    return pictures, pivot(entries, ("Data", "Bank", "λ"), "Mean and standard deviation over seeds")


def _curve(results: list[dict[str, Any]], key: str) -> list[Point]:
    return [
        Point(
            lam=seeds[0]["lam"],
            lam_raw=seeds[0]["lam_raw"],
            **{measure: Spread.of([point[measure]["mean"] for point in seeds]) for measure in _MEASURES},
        )
        for seeds in zip(*(result[key] for result in results), strict=True)
    ]


def editing_gains(outcomes: Outcomes, exhibit: Exhibit) -> Drawn:
    panels, entries = _panels(outcomes), []
    methods = list(dict.fromkeys(name for one in outcomes for name in one.result["methods"] if name != "unedited"))
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure, first = new_figure(5.25 * columns, 0.4 + 3.3 * rows), None
    for position, (title, runs) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, position, sharey=first)
        first, gains = first or axes, [entry for one in runs for entry in _gains(one)]
        _boxes(axes, gains, methods)
        axes.set_title(plain(title, 60), loc="left", fontsize=10, fontweight="bold", color=INK)
        entries += gains
    keys = [Patch(color=_colour(at), alpha=0.6, label=method) for at, method in enumerate(methods)]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False, labelcolor=INK)
    picture = Picture("Each box holds every scenario and seed.", render(figure))
    caption = "Gain in accuracy, with the standard error over scenarios"
    return [picture], pivot(entries, ("Case", "Penalty"), caption, over="scenario", error=True)


def _gains(outcome: Outcome) -> list[Entry]:
    job, methods = outcome.job, outcome.result["methods"]
    row, before = (job.case.name, f"{job.penalty:g}" if job.penalty else "as set"), methods["unedited"]["accuracy"]
    return [
        Entry(outcome, row, name, after["accuracy"] - before) for name, after in methods.items() if name != "unedited"
    ]


def _boxes(axes: Axes, gains: list[Entry], methods: list[str]) -> None:
    penalties, width = list(dict.fromkeys(entry.row[1] for entry in gains)), 0.8 / len(methods)
    for at, method in enumerate(methods):
        axes.boxplot(
            [[100 * one.value for one in gains if (one.row[1], one.column) == (step, method)] for step in penalties],
            positions=[step - 0.4 + (at + 0.5) * width for step in range(len(penalties))],
            widths=0.8 * width,
            patch_artist=True,
            manage_ticks=False,
            boxprops={"facecolor": _colour(at), "edgecolor": _colour(at), "alpha": 0.6},
            medianprops={"color": INK},
            whiskerprops={"color": _colour(at)},
            showcaps=False,
            flierprops={"markersize": 3, "markerfacecolor": _colour(at), "markeredgewidth": 0},
        )
    axes.axhline(0, color=MUTED, linewidth=0.8, linestyle=(0, (4, 3)), zorder=1)
    axes.set_xticks(range(len(penalties)), penalties)
    style(axes, "Penalty (undivided)", "Gain in accuracy (points)")


def _colour(position: int) -> str:
    return _COLOURS[position] if position < len(_COLOURS) else f"C{position}"


def saliency(outcomes: Outcomes, exhibit: Exhibit) -> Drawn:
    shown = [runs[0] for runs in _panels(outcomes).values()]
    pictures = []
    for one in shown:
        like_random = Spread.of([drawn["like_random"] for drawn in one.result["maps"]]).mean
        caption = f"{one.job.case.name}. On average a map correlates by {like_random:.2f} with a random direction's."
        pictures.append(Picture(caption, base64.b64decode(one.result["png"])))
    column = "Correlation with a random direction's map"
    entries = [
        Entry(one, (one.job.case.name, drawn["bank"], drawn["concept"]), column, drawn["like_random"])
        for one in shown
        for drawn in one.result["maps"]
    ]
    return pictures, pivot(entries, ("Item", "Bank", "Concept"), "Saliency maps")


def _panels(outcomes: Outcomes) -> dict[str, list[Outcome]]:
    """The runs of each case and recipe, by a title."""
    panels: dict[str, list[Outcome]] = {}
    for one in outcomes:
        recipe = f", {_RECIPES[one.job.recipe]}" if one.job.recipe else ""
        panels.setdefault(one.job.case.name + recipe, []).append(one)
    return panels


FIGURES: dict[str, Callable[[Outcomes, Exhibit], Drawn]] = {
    "weights": weights,
    "shift-weights": shift_weights,
    "tradeoff": tradeoff,
    "editing-gains": editing_gains,
    "saliency": saliency,
}
