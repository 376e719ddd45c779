"""Pieces of output that several commands share."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from embedstore.cli import jsonable, table
from pcbm.pages.names import METRIC_NAMES as METRIC_NAMES

if TYPE_CHECKING:
    from pcbm.paper.scenarios import Average
    from pcbm.stats.paired import Change
    from pcbm.stats.slices import SliceChange, SliceScore

_SHOWN = 24


def applicable(result: Any, **more: Any) -> dict[str, Any]:
    """A workflow's result as JSON, without the fields that do not apply."""
    return more | {key: value for key, value in jsonable(result).items() if getattr(result, key) is not None}


def interval(low: float, high: float) -> str:
    return "-" if math.isnan(low) else f"{low:.3f} to {high:.3f}"


def bar(value: float, largest: float, width: int = 16) -> str:
    """Solid for a positive value, shaded for a negative one."""
    length = 0 if math.isnan(value) or not largest else round(width * abs(value) / largest)
    return ("█" if value > 0 else "░") * length


def spread(mean: float, deviation: float, digits: int = 3) -> str:
    return "-" if math.isnan(mean) else f"{mean:,.{digits}f}" + (f" ± {deviation:,.{digits}f}" if deviation else "")


def written(paths: list[Path]) -> list[str]:
    return ["", f"Wrote {', '.join(map(str, paths))}."] if paths else []


def with_error(value: "Average", sign: str = "") -> str:
    return f"{value.mean:{sign}.3f}" + (f" ± {value.error:.3f}" if value.error >= 0 else "")


def points(change: "Change | SliceChange") -> tuple[str, str]:
    """The change and its interval, in hundredths."""
    if math.isnan(change.change):
        return "-", "-"
    return f"{100 * change.change:+6.1f}", f"{100 * change.low:+.1f} to {100 * change.high:+.1f}"


def titled(concept: str, settings: list[str]) -> str:
    return f"{concept} (setting)" if concept in settings else concept


def scores_view(slices: Sequence["SliceScore"], column: str) -> Iterator[RenderableType]:
    """`slices` come with the worst first."""
    rows = [
        (one.subject, one.value, one.items, one.score, interval(*one.interval), bar(one.score, 1))
        for one in slices[:_SHOWN]
    ]
    yield table(["class", column, "items", "accuracy", "95% interval", ""], rows)
    yield from _rest(len(slices), "score higher")


def changes_view(slices: Sequence["SliceChange"], worst: "Change", column: str) -> Iterator[RenderableType]:
    ordered = sorted(slices, key=lambda one: min(one.before, one.after))
    rows = [(one.subject, one.value, one.items, one.before, one.after, *points(one)) for one in ordered[:_SHOWN]]
    rows.append(("worst slice", "", worst.items, worst.before, worst.after, *points(worst)))
    yield table(["class", column, "items", "before", "after", "points", "95% interval"], rows)
    yield from _rest(len(ordered), "score higher both times")


def _rest(count: int, why: str) -> Iterator[str]:
    if count > _SHOWN:
        yield f"The other {count - _SHOWN:,} slices {why}. --json lists them all."
