"""Slices as tables, for every command that takes --by."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType

from embedstore.cli import table
from pcbm.cli.views import bar, interval, points

if TYPE_CHECKING:
    from pcbm.stats.paired import Change
    from pcbm.stats.slices import SliceChange, SliceScore

_SHOWN = 24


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
