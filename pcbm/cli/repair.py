"""`pcbm repair`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Name, Output, Replace, Seed, jsonable, open_store, table
from pcbm.cli.options import FromStore
from pcbm.cli.pasting import command
from pcbm.cli.slice_views import changes_view

if TYPE_CHECKING:
    from pcbm.repairing.workflow import Repaired
    from pcbm.stats.paired import Change


def repair(
    audit: Annotated[str | None, Argument(metavar="[AUDIT]", help="The audit, where the store has several.")] = None,
    findings: Annotated[
        list[int] | None, Option("--finding", metavar="N", help="A finding to repair. Default: confirmed or corrected.")
    ] = None,
    by: Annotated[
        list[str] | None, Option("--by", metavar="COLUMN", help="Balance by this metadata column instead.")
    ] = None,
    name: Name = None,
    replace: Replace = False,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Also write the repaired checkpoint there.")
    ] = None,
    preview: Annotated[bool, Option("--preview", help="Show what would change, and save nothing.")] = False,
    store: FromStore = None,
    seed: Seed = 0,
    allow_code: AllowCode = False,
) -> Output:
    """Try the remedies for an audit's findings, and save the best. If none helps, save nothing."""
    from pcbm.repairing.checkpoint import export_checkpoint
    from pcbm.repairing.workflow import repair

    opened = open_store(store, allow_code=allow_code)
    result = repair(
        opened, audit, findings=findings or (), by=by, name=name, replace=replace, save=not preview, seed=seed
    )
    written, ending = None, []
    if result.model is not None:
        ending.append(f"Saved as {result.model!r}.")
        if out is not None:
            written = export_checkpoint(opened, result.model, out, replace=replace, allow_code=allow_code)
            ending.append(f"Wrote {written}: your checkpoint, with only its last layer changed.")
        elif result.kind == "head":
            ending.append(
                f"Get your checkpoint: {command('export', result.model, 'repaired', store=store)} --state-dict"
            )
    elif result.method is not None:
        ending.append("Nothing was saved. To keep the repair, run this again without --preview.")
    return Output(jsonable(result) | {"checkpoint": written}, *_view(result), *result.notes, *ending)


def _view(result: "Repaired") -> Iterator[RenderableType]:
    if result.before is None or result.worst is None:
        return
    yield f"Judged on {result.judged_on}."
    rows = (
        []
        if result.before in result.tried
        else [(result.before.method, result.before.score, result.before.worst_slice, "as it is")]
    )
    for one in result.tried:
        remark = "chosen" if one.method == result.method else "the control" if one.method == "refit" else ""
        rows.append((one.method, one.score, one.worst_slice, remark))
    yield table(["remedy", "accuracy", "worst slice", ""], rows)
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
