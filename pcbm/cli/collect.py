"""`pcbm collect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from embedstore.cli import AllowCode, Device, Output, jsonable, open_store, table
from embedstore.errors import InputError, counted
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.collecting.options import CollectOptions

if TYPE_CHECKING:
    from pcbm.collecting.adding import Added

_SHOWN = 15
Pool = Annotated[str, Option("--from", metavar="POOL", help="The unlabelled items: a dataset, or a folder to ingest.")]
Out = Annotated[
    Path | None, Option("--out", "-o", metavar="FILE", help="Write a .csv to label, or a .json for Label Studio.")
]
Add = Annotated[
    Path | None, Option("--add", metavar="FILE", help="Add the items that this table labels, and audit again.")
]


@flags(CollectOptions)
def collect(
    audit: Annotated[str | None, Argument(metavar="[AUDIT]", help="The audit, where the store has several.")] = None,
    *,
    pool: Pool,
    out: Out = None,
    add: Add = None,
    split: Annotated[str, Option(metavar="SPLIT", help="Where --add puts them: val or train.")] = "val",
    store: FromStore = None,
    device: Device = None,
    allow_code: AllowCode = False,
    **options: Unpack[CollectOptions],
) -> Output:
    """List the unlabelled items whose labels would help an audited model most."""
    from pcbm.collecting.adding import add_collected
    from pcbm.collecting.result import SUFFIXES
    from pcbm.collecting.workflow import collect
    from pcbm.pages.files import check_destination

    if out is not None:
        check_destination(out, SUFFIXES)
        if add is not None:
            raise InputError("--out writes a list, and --add reads one that has labels. Give one of them.")
        if out.exists():
            raise InputError(f"{out} exists, and may hold labels. Choose another name.")
    opened = open_store(store, allow_code=allow_code, device=device)
    is_data = any(info.role == "data" for info in opened.datasets(pool))
    source = Path(pool) if Path(pool).exists() and not is_data else pool  # a folder may have new files
    if add is not None:
        return _added(add_collected(opened, audit, pool=source, labels=add, split=split), store)

    result = collect(opened, audit, pool=source, **options)
    rows = [(one.id, one.suggested, one.predicted or "", one.finding or "", one.score) for one in result.items[:_SHOWN]]
    view = [table(["item", "suggested", "the model says", "finding", "score"], rows)] if rows else []
    ending = [f"Chose {counted(len(result.items))} of {result.pool!r}, and left out {result.copies:,} as copies."]
    if out is not None:
        labelled = str(result.save(out).with_suffix(".csv"))
        then = command("collect", str(result.audit), options={"--from": result.pool, "--add": labelled}, store=store)
        how = "Fill in its label column" if out.suffix.lower() == ".csv" else "Label it in Label Studio, export a CSV"
        ending.append(f"Wrote {out}. {how}, then: {then}")
    elif rows:
        ending.append("Label them in `pcbm serve`, or write the whole list with --out list.csv.")
    return Output(jsonable(result), *view, *result.notes, *ending)


def _added(result: "Added", store: str | None) -> Output:
    lines = [f"Added {counted(len(result.ids))} to the {result.split} split of {result.dataset!r}.", *result.notes]
    if result.audit is not None:
        lines.append(f"Audited it again as {result.audit!r}. Repair it: {command('repair', result.audit, store=store)}")
    return Output(jsonable(result), *lines)
