"""`embedstore relabel`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from embedstore.cli.opening import open_store
from embedstore.cli.options import Dataset, StorePath
from embedstore.cli.output import Output, table
from embedstore.errors import InputError, counted


def relabel(
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The items to relabel.")] = None,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Their new label. May be repeated.")] = None,
    undo: Annotated[int | None, Option(metavar="NUMBER", help="Take this change back.")] = None,
    export: Annotated[Path | None, Option(metavar="FILE.csv", help="Write each item's old and new label.")] = None,
    store: StorePath = None,
    dataset: Dataset = None,
) -> Output:
    """Correct the labels of some items. With no arguments, list the changes so far."""
    if bool(ids) != bool(label) or sum([bool(ids), undo is not None, export is not None]) > 1:
        raise InputError("Give the ids of items with their new --label, or --undo NUMBER, or --export FILE.csv.")
    opened = open_store(store)
    if ids and label:
        step = opened.relabel(dict.fromkeys(ids, label), dataset)
        done = f"Relabelled {counted(len(step.changes))}. That is change {step.number}, which --undo takes back."
        return Output(step, done if step.changes else "Those items have these labels already.")
    if undo is not None:
        step = opened.undo_relabel(undo, dataset)
        return Output(step, f"Restored the earlier labels of {counted(len(step.changes))}.")
    if export is not None:
        count = opened.export_label_changes(export, dataset)
        return Output({"path": export, "items": count}, f"Wrote the changes of {counted(count)} to {export}")
    steps = opened.relabellings(dataset)
    rows = [
        (step.number, one.id, ", ".join(one.before), ", ".join(one.after)) for step in steps for one in step.changes
    ]
    view = table(["Change", "Item", "Was", "Is"], rows) if rows else "No label has been changed."
    return Output({"relabellings": steps}, view)
