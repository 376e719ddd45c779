"""The trade-off, the gap and a model's weights as figures."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcbm.pages.figures import BLUE, GREEN, GREY, INK, MUTED, ORANGE, new_figure, plain, style
from pcbm.pages.names import metric_title

if TYPE_CHECKING:
    from pcbm.concepts.gap import Gaps
    from pcbm.training.sweep import Point, Sweep

_AXES = {"lam": "λ (weaker to the right)", "nonzero": "Non-zero weights", "weight_sum": "Sum of absolute weights"}


def tradeoff_figure(sweep: "Sweep", model: Mapping[str, float] | None = None) -> Figure:
    """The score against λ, the number of weights and their sum. `model` marks one by those keys and "score"."""
    figure = new_figure(10.5, 3.7)
    panels = figure.subplots(1, len(_AXES), sharey=True)
    for axes, (key, label) in zip(panels, _AXES.items(), strict=True):
        _curve(axes, sweep.points, key, BLUE, "Concepts")
        if sweep.random:
            _curve(axes, sweep.random, key, GREY, "Random directions")
        probe = sweep.probe
        axes.axhline(probe.mean, color=GREEN, linestyle=(0, (4, 3)), linewidth=1.3, label="Linear probe")
        axes.axhspan(probe.mean - probe.deviation, probe.mean + probe.deviation, color=GREEN, alpha=0.12, linewidth=0)
        if model and model.get(key):
            axes.plot(model[key], model["score"], "D", color=ORANGE, mec="white", markersize=8, label="This model")
        style(axes, label, f"{metric_title(sweep.metric)} (test)" if key == "lam" else "", log_x=_has_values(axes))
    panels[0].invert_xaxis()
    title = f"Mean ± deviation of {sweep.seeds} seeds" if sweep.seeds > 1 else None
    entries = panels[1].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, frameon=False, labelcolor=INK, title=title)
    return figure


def _curve(axes: Axes, points: Sequence["Point"], key: str, colour: str, label: str) -> None:
    places = np.array([point.lam if key == "lam" else getattr(point, key).mean for point in points])
    scores, deviations = np.array([(point.score.mean, point.score.deviation) for point in points]).T
    shown = np.array([point.nonzero.mean > 0 for point in points])  # no weights, no place on a log scale
    axes.plot(places[shown], scores[shown], "o-", color=colour, markersize=3.5, linewidth=1.6, label=label)
    band = (scores - deviations)[shown], (scores + deviations)[shown]
    axes.fill_between(places[shown], *band, color=colour, alpha=0.18, linewidth=0)


def _has_values(axes: Axes) -> bool:
    return any(np.isfinite(line.get_ydata()).any() for line in axes.lines[:2])


def gap_figure(gaps: "Gaps") -> Figure:
    """A dot for each concept, and each bank's mean ± deviation."""
    banks = [*gaps.banks, *filter(None, [gaps.control])]
    figure, jitter = new_figure(10.5, 1.1 + 0.6 * len(banks)), np.random.default_rng(0)
    figures = (("gap", "Gap", 0), ("standardized_gap", "Standardised gap", 0), ("auroc", "Held-out AUROC", 0.5))
    for axes, (key, label, chance) in zip(figure.subplots(1, 3, sharey=True), figures, strict=True):
        for row, bank in enumerate(banks):
            values = [getattr(one, key) for one in gaps.concepts if one.bank == bank.bank and bank is not gaps.control]
            colour, spread = GREY if bank.kind == "random" else BLUE, getattr(bank, key)
            axes.scatter(values, row + jitter.uniform(-0.2, 0.2, len(values)), 16, colour, alpha=0.5, linewidths=0)
            axes.errorbar(spread.mean, row, xerr=spread.deviation, fmt="o", color=INK, markersize=5, linewidth=1.4)
        axes.axvline(chance, color=MUTED, linewidth=0.8, linestyle=(0, (4, 3)))
        style(axes, label, grid="x")
        names = ["random directions" if bank is gaps.control else plain(bank.bank, 24) for bank in banks]
        axes.set_yticks(range(len(banks)), [f"{name} ({one.measured})" for name, one in zip(names, banks, strict=True)])
        axes.set_ylim(len(banks) - 0.5, -0.5)
    return figure


def weights_figure(weights: Mapping[str, Mapping[str, float]], top: int = 7, columns: int = 3) -> Figure:
    """For each class, a bar chart of its `top` largest weights, all on one scale."""
    columns = min(columns, len(weights))
    shown = {label: strongest(row, top) for label, row in weights.items()}
    bars, rows = max(1, *map(len, shown.values())), math.ceil(len(weights) / columns)
    values = [0, *(weight for row in shown.values() for weight in row.values())]
    margin = 0.05 * (max(values) - min(values)) or 1
    figure = new_figure(3.6 * columns, (0.75 + 0.22 * bars) * rows)
    for position, (label, row) in enumerate(shown.items()):
        axes = figure.add_subplot(rows, columns, position + 1)
        axes.barh(range(len(row)), list(row.values()), 0.68, color=[BLUE if w > 0 else ORANGE for w in row.values()])
        axes.axvline(0, color=MUTED, linewidth=0.8)
        style(axes, grid="x")
        axes.set_yticks(range(len(row)), [plain(concept, 26) for concept in row], color=INK)
        axes.set(xlim=(min(values) - margin, max(values) + margin), ylim=(bars - 0.4, -0.6))
        axes.set_title(plain(label, 24), loc="left", fontsize=10, fontweight="bold", color=INK)
    return figure


def strongest(weights: Mapping[str, float], top: int) -> dict[str, float]:
    """The `top` weights by magnitude, from the most positive to the most negative."""
    largest = sorted(weights.items(), key=lambda entry: -abs(entry[1]))[:top]
    return dict(sorted(largest, key=lambda entry: -entry[1]))
