"""`embedstore verify`, `compact` and `index`."""

from typing import Annotated

from typer import Option

from embedstore.cli.opening import open_local_store
from embedstore.cli.options import AllowCode, Backbone, Dataset, Device, StorePath
from embedstore.cli.output import Output, table
from embedstore.errors import counted


def verify(
    store: StorePath = None,
    repair: Annotated[bool, Option("--repair", help="Set damage aside, and embed those items again.")] = False,
    device: Device = None,
    allow_code: AllowCode = False,
) -> Output:
    """Check every vector, item list, bank and model against its checksum. Exits with 1 where something is wrong."""
    found = open_local_store(store, "verify", allow_code, device).verify(repair=repair)
    lines = [f"Repaired: {problem.cause}" for problem in found.repaired]
    lines += [f"Embedded {counted(found.embedded)} again."] if found.embedded else []
    lines += [f"Problem: {problem.message}" for problem in found.problems]
    if found.ok:
        lines.append(f"The store is sound: {found.vectors:,} vectors checked.")
    elif not repair:
        lines.append("Run `embedstore verify --repair`. It deletes nothing.")
    return Output(found, *lines, exit_code=0 if found.ok else 1)


def compact(
    store: StorePath = None,
    unused: Annotated[
        bool, Option("--unused", help="Also drop vectors that no item has, such as those of an unfinished ingest.")
    ] = False,
    now: Annotated[bool, Option("--now", help="Free replaced versions at once. Nobody else may be reading.")] = False,
) -> Output:
    """Merge small files, and free the versions that were replaced over ten minutes ago."""
    sizes = open_local_store(store, "compact").compact(unused=unused, now=now)
    before, after = sizes["bytes_before"], sizes["bytes_after"]
    lines = ["Compacted."]
    if before is not None and after is not None:
        lines = [f"Compacted from {before / 1e6:,.1f} to {after / 1e6:,.1f} MB."]
    if "reason" in sizes:
        lines.append(sizes["reason"])
    return Output(sizes, *lines)


def index(store: StorePath = None, dataset: Dataset = None, backbone: Backbone = None) -> Output:
    """Build approximate indexes for a large dataset, and measure their recall."""
    reports = open_local_store(store, "index").index(dataset, backbone)
    rows = [(one.kind, one.rows, one.candidates, one.recall, "yes" if one.used else "no") for one in reports]
    return Output({"indexes": reports}, table(["Queries", "Items", "Re-ranked", "Recall@10", "Used"], rows))
