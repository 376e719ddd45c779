"""Tables of means: single measurements go in, and cells with a spread and perhaps a published figure come out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from pcbm.concepts.separation import Spread
from pcbm.paper.reproduce.runs import Outcome


@dataclass(frozen=True)
class Entry:
    """One number of one run."""

    outcome: Outcome
    row: tuple[str, ...]
    column: str
    value: float
    format: str = ".3f"
    spread: float | None = None  # the run's own, to show in place of the spread between runs
    comparable: bool = True  # with a published figure, given the same set-up


@dataclass(frozen=True)
class Cell:
    mean: float
    spread: float  # NaN from a single value
    count: int
    format: str
    published: Sequence[float] = ()  # the mean, and its spread if the paper gives one

    def __str__(self) -> str:
        return _text(self.mean, self.spread, format=self.format)

    @property
    def published_text(self) -> str:
        return _text(*self.published, format=self.format) if self.published else ""


def _text(mean: float, spread: float = math.nan, *, format: str) -> str:
    if math.isnan(mean):
        return "–"
    return f"{mean:{format}}" + ("" if math.isnan(spread) else f" ± {spread:{format.lstrip('+')}}")


@dataclass(frozen=True)
class Grid:
    caption: str
    headers: tuple[str, ...]  # of the labels that start each row
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, Cell]]

    def lines(self) -> Iterator[tuple[list[str], list[Cell | None]]]:
        """Each row's labels, blank where they repeat the row above, and its cells."""
        above: tuple[str, ...] = ()
        for labels, cells in self.rows.items():
            shown = ["" if labels[: at + 1] == above[: at + 1] else label for at, label in enumerate(labels)]
            yield shown, [cells.get(column) for column in self.columns]
            above = labels


def pivot(
    entries: Iterable[Entry],
    headers: tuple[str, ...],
    caption: str,
    *,
    published: Mapping[str, Any] | None = None,
    over: Literal["seed", "scenario"] = "seed",
    error: bool = False,
    columns: Sequence[str] = (),
) -> Grid:
    """Each cell is the mean over seeds or scenarios, with their deviation, or with the standard `error`.

    Rows are grouped by recipe. `columns` come first, and are there even if empty.
    """
    groups: dict[tuple[str, tuple[str, ...], str], list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.outcome.job.recipe or "", entry.row, entry.column].append(entry)
    recipes = list(dict.fromkeys(recipe for recipe, _, _ in groups))
    rows: dict[tuple[str, ...], dict[str, Cell]] = defaultdict(dict)
    for (recipe, row, column), group in sorted(groups.items(), key=lambda item: recipes.index(item[0][0])):
        rows[(recipe, *row) if any(recipes) else row][column] = _cell(group, published or {}, over, error)
    names = list(dict.fromkeys([*columns, *(column for _, _, column in groups)]))
    return Grid(caption, ("Recipe", *headers) if any(recipes) else headers, names, dict(rows))


def _cell(entries: list[Entry], published: Mapping[str, Any], over: str, error: bool) -> Cell:
    first, units = entries[0], defaultdict(list)
    for entry in entries:
        units[getattr(entry.outcome.job, over)].append(entry.value)
    found = Spread.of([fmean(values) for values in units.values()])
    spread = found.deviation / (math.sqrt(len(units)) if error else 1) if len(units) > 1 else math.nan
    if first.spread is not None:
        spread = fmean(entry.spread or 0 for entry in entries)
    same = all(entry.comparable and entry.outcome.as_published for entry in entries)
    same &= over != "scenario" or len(units) == published.get("scenarios")
    figure = published.get("figures", {}).get(" / ".join(first.row), {}).get(first.column, ()) if same else ()
    return Cell(found.mean, spread, len(units), first.format, figure)
