"""`pcbm compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument

from embedstore.cli import AllowCode, Device, Output, open_store, table
from pcbm.cli.options import FromStore, flags
from pcbm.cli.views import METRIC_NAMES, points
from pcbm.scoring.options import CompareOptions

if TYPE_CHECKING:
    from pcbm.scoring.compare import Compared

_SHOWN = 15
_ONE_OF = "A stored model, a checkpoint of --backbone, or a table of predictions."


@flags(CompareOptions)
def compare(
    old: Annotated[str, Argument(help=_ONE_OF)],
    new: Annotated[str, Argument(help=_ONE_OF)],
    store: FromStore = None,
    *,
    device: Device = None,
    allow_code: AllowCode = False,
    **options: Unpack[CompareOptions],
) -> Output:
    """Score two models on the same items, and list the classes, slices and concepts that got better or worse."""
    from pcbm.scoring.compare import compare

    result = compare(open_store(store, options.get("backbone"), allow_code, device), old, new, **options)
    return Output(result, *_view(result))


def _view(result: "Compared") -> Iterator[RenderableType]:
    yield f"From {result.old} to {result.new}, on {result.items:,} items of {result.dataset!r} (split: {result.split})"
    for metric, change in {METRIC_NAMES[result.metric]: result.score, "accuracy": result.accuracy}.items():
        moved, bounds = points(change)
        yield f"{metric}: {change.before:.3f} to {change.after:.3f}, {moved} points (95% interval {bounds})"
    doubtful = f"Possibly worse, though among {len(result.slices):,} slices it may be chance"
    if not result.better:
        yield from ("", "No class or slice is clearly better.")
    if not result.worse and not result.possibly_worse:
        ranking = f"The {METRIC_NAMES[result.metric]} is clearly worse, but the accuracy of no class or slice is."
        nothing = f"Nothing is clearly worse, of {len(result.slices):,} classes and slices."
        yield from ("", ranking if result.score.high < 0 else nothing)
    for title, changes in (("Better", result.better), ("Worse", result.worse), (doubtful, result.possibly_worse)):
        if not changes:
            continue
        yield ""
        rows = [(one.subject, one.value, one.items, one.before, one.after, *points(one)) for one in changes[:_SHOWN]]
        yield table(["class", "slice", "items", "before", "after", "points", "95% interval"], rows, title)
        if len(changes) > _SHOWN:
            yield f"--json lists all {len(changes):,}."
