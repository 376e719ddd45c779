"""`pcbm repair`."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Device, Output, jsonable, open_store, table
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import changes_view
from pcbm.repairing.options import RepairOptions

if TYPE_CHECKING:
    from pcbm.repairing.result import Repaired
    from pcbm.stats.paired import Change

Out = Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Also write the repaired checkpoint there.")]


@flags(RepairOptions, without=["out"], out=Out)
def repair(
    audit: Annotated[str | None, Argument(metavar="[AUDIT]", help="The audit, where the store has several.")] = None,
    *,
    preview: Annotated[bool, Option("--preview", help="Show what would change, and save nothing.")] = False,
    store: FromStore = None,
    device: Device = None,
    allow_code: AllowCode = False,
    **options: Unpack[RepairOptions],
) -> Output:
    """Try the remedies for an audit's findings, and save the best. If none helps, save nothing."""
    from pcbm.repairing.workflow import repair

    opened = open_store(store, allow_code=allow_code, device=device)
    result = repair(opened, audit, save=not preview, allow_code=allow_code, **options)
    ending = [f"Saved as {result.model!r}."] if result.model else []
    if result.checkpoint is not None:
        changed = "only its last layer changed" if result.model else "its layers trained again"
        ending.append(f"Wrote {result.checkpoint}: your checkpoint, with {changed}.")
    elif result.model is not None and result.kind == "head":
        ending.append(f"Get your checkpoint: {command('export', result.model, 'repaired', store=store)} --state-dict")
    elif result.method is not None and preview:
        ending.append("Nothing was saved. To keep the repair, run this again without --preview.")
    if result.weights is not None:
        ending.append(
            f"Wrote {result.weights}. In training, weight each item's loss and add its offsets to the logits."
        )
    return Output(jsonable(result), *_view(result), *result.notes, *ending)


def _view(result: "Repaired") -> Iterator[RenderableType]:
    if result.before is None or result.worst is None:
        return
    yield f"Judged on {result.judged_on}."
    remarks = {"balance-classes": "the control", result.method: "chosen"}
    rows = [
        (*astuple(result.before), "as it is"),
        *((*astuple(one), remarks.get(one.method, "")) for one in result.tried),
    ]
    yield table(["remedy", "accuracy", "worst slice", "cost", ""], rows)
    yield "The lowest cost wins. It lies halfway between the mean error of the slices and that of the worst one."
    yield ""
    if result.test_slices and result.test_worst:
        yield f"On the test split, which had no part in the choice, {_accuracy(result.test_accuracy)}"
        yield from changes_view(result.test_slices, result.test_worst, "slice")
    else:
        yield f"With the {'chosen' if result.method else 'best'} remedy, {_accuracy(result.accuracy)}"
        yield from changes_view(result.slices, result.worst, "slice")
    yield ""


def _accuracy(change: "Change | None") -> str:
    return f"accuracy goes from {change.before:.3f} to {change.after:.3f}:" if change else ""
